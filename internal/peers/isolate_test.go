//go:build peers && linux

package peers

import (
	"net"
	"testing"
)

func TestOnlyLoopbackMayBeUp(t *testing.T) {
	interfaces := []net.Interface{{Name: "lo", Flags: net.FlagUp | net.FlagLoopback}, {Name: "tunl0"}}
	if err := onlyLoopback(interfaces); err != nil {
		t.Error(err)
	}
	if onlyLoopback(append(interfaces, net.Interface{Name: "eth0", Flags: net.FlagUp})) == nil {
		t.Error("a network interface that is up was let pass")
	}
}

func TestMemoryOfDescendantsIsAddedUp(t *testing.T) {
	l, err := NewLab()
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	// Each dd holds its block until the pipe's reader has gone.
	const hold = "dd if=/dev/zero bs=40M count=1 | sleep 3"
	run, err := l.run(t.Context(), "sh", []string{"-c", hold + " & " + hold + "; wait"})
	if mebibytes := run.Memory >> 20; err != nil || mebibytes < 80 || mebibytes > 100 {
		t.Errorf("got %d MiB and %v, want a little over 80", mebibytes, err)
	}
}
