package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/safelb/safelb/lbplan/gcpsim"
)

// The process dies as each write is on its way, so it never learns that the write took effect.
func TestNextRunFinishesAfterSIGKILL(t *testing.T) {
	t.Parallel()
	for fatal := int32(1); fatal <= 3; fatal++ {
		sh := newSite(t, gcpsim.Instant())
		args := []string{"apply", sh.spec(dropDomain), "--yes", "--allow", "drops-domain"}
		process := make(chan *os.Process, 1)
		var writes atomic.Int32
		sh.sim.BeforeRequest(func(r gcpsim.Request) {
			if r.Method != http.MethodGet && writes.Add(1) == fatal {
				_ = (<-process).Kill()
			}
		})
		// Like Google, this server sees a write through when its client has gone.
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			sh.sim.ServeHTTP(w, r.WithContext(context.WithoutCancel(r.Context())))
		}))
		cmd := exec.Command(os.Args[0], append(args, "--sim", server.URL)...)
		cmd.Env = append(os.Environ(), asCommand+"=1")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		process <- cmd.Process
		if err := cmd.Wait(); err == nil || cmd.ProcessState.Exited() {
			t.Fatalf("write %d: the process was not killed: %v", fatal, err)
		}
		server.Close() // it waits for the requests under way
		if !sh.hasLoggedWrites(int(fatal)) {
			t.Fatalf("write %d took no effect", fatal)
		}

		sh.run(0, args...)
		sh.run(0, "plan", args[1], "--detailed-exitcode")
		for _, outage := range sh.sim.Outages() {
			if outage.Host != "example.com" {
				t.Errorf("write %d: %+v", fatal, outage)
			}
		}
	}
}

func (sh *shell) hasLoggedWrites(n int) bool {
	return len(slices.DeleteFunc(sh.sim.Log(), func(r gcpsim.Request) bool { return r.Method == http.MethodGet })) >= n
}
