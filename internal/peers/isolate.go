//go:build peers && linux

// Package peers runs OpenTofu, gcloud and the safelb command against the simulator.
//
// OpenTofu's Google provider and gcloud call Google and the metadata address whatever
// their settings say. So a program that uses this package starts with [Main], which
// moves it to a network namespace with nothing but loopback, and no process is started
// where another interface is up.
package peers

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// workVariable names the folder that holds the built command and every temporary file.
// It is set only in the isolated process.
const workVariable = "SAFELB_PEERS_WORK"

// Main builds the safelb command, starts this program again in a network namespace of
// its own, calls run there, and exits with its status.
func Main(run func() int) {
	var status int
	var err error
	if os.Getenv(workVariable) == "" {
		status, err = restartIsolated()
	} else if err = raiseLoopback(); err == nil {
		status = run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "peers:", err)
		status = 1
	}
	os.Exit(status)
}

func restartIsolated() (status int, err error) {
	work, err := os.MkdirTemp("", "peers")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(work)
	build := exec.Command("go", "build", "-o", work, "github.com/safelb/safelb/examples/safelb")
	if output, err := build.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("building safelb: %w\n%s", err, output)
	}

	// An interrupt reaches the child too. Outlive it, to remove its files.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	self := exec.Command("/proc/self/exe", os.Args[1:]...)
	self.Env = append(os.Environ(), workVariable+"="+work)
	self.Stdout, self.Stderr = os.Stdout, os.Stderr
	self.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		Pdeathsig:   syscall.SIGKILL,
	}
	err = self.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	} else if err != nil {
		return 0, fmt.Errorf("the peers run only in a network namespace, and this user cannot make one: %w", err)
	}
	return 0, nil
}

func cliPath() string { return filepath.Join(os.Getenv(workVariable), "safelb") }

func raiseLoopback() error {
	if err := checkIsolated(); err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return os.NewSyscallError("raising loopback", unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}

func checkIsolated() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	return onlyLoopback(interfaces)
}

// onlyLoopback lets interfaces that are down pass: some kernels give every namespace a few.
func onlyLoopback(interfaces []net.Interface) error {
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("refusing to run where the network interface %s is up", i.Name)
		}
	}
	return nil
}
