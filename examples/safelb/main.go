// Safelb changes Google Cloud load balancers, their certificates and their DNS
// without dropping a request. Run "safelb help" for its commands.
//
// It is flags and printing only: whatever it does, a Go program can do through
// package lbplan and those beside it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/safelb/safelb/lbplan/gcp"
)

// exitStatus ends a command that has already said why.
type exitStatus int

const (
	exitFailed  exitStatus = 1
	exitChanges exitStatus = 2
	exitWaiting exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Most runs keep all that they allocate, and are over in a moment. The collector counts this memory
// as in use, and so leaves small heaps alone. It is never touched, so the system never supplies it.
const ballastSize = 32 << 20

func main() {
	ballast := make([]byte, ballastSize)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	status := run(ctx, systemConsole(), os.Args[1:])
	runtime.KeepAlive(ballast)
	os.Exit(status)
}

func run(ctx context.Context, c *console, args []string) int {
	return (&app{console: c}).run(ctx, args)
}

func (a *app) run(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(args)
	root.PersistentPreRunE = refuseSlips(args)
	err := root.ExecuteContext(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok && a.out.err == nil {
		return int(status)
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	if err = errors.Join(err, a.out.err); err != nil {
		a.printError(err)
		return int(exitFailed)
	}
	return 0
}

// app holds what all commands share.
type app struct {
	*console
	simURL string
	// sim, if set, is a simulator in this process that stands in for the cloud.
	sim gcp.Simulator
	// guessedDate says that the snapshot has no date, and was given the present one.
	guessedDate bool
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "safelb",
		Short: "Change Google Cloud load balancers, certificates and DNS without dropping a request",
		Long: `safelb changes Google Cloud load balancers, their certificates and their DNS without
dropping a request. There is no state file: stop it anywhere and the site still serves,
run it again and it finishes.

Exit status: 0 done, 1 error or refusal, 2 changes or findings (--detailed-exitcode,
terraform check), 3 safe but still waiting.`,
		Example: `  safelb demo
  safelb import --project acme shop-https > shop.yaml
  safelb plan -f shop.yaml
  safelb apply -f shop.yaml`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		root.Version = build.Main.Version
	}
	root.SetOut(a.out)
	root.SetErr(a.log)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.PersistentFlags().StringVar(&a.simURL, "sim", "", "talk to the simulator at this `URL`, with no credentials and on its clock")
	root.AddCommand(
		a.planCommand(), a.applyCommand(), a.destroyCommand(), a.statusCommand(),
		a.importCommand(), a.snapshotCommand(), a.schemaCommand(),
		a.routesCommand(), a.terraformCommand(), a.simCommand(), a.demoCommand(),
	)
	explainUsage(root)
	return root
}
