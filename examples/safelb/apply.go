package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/specfile"
)

// minDigest is how much of a digest a plan prints. Less would be easy to match by search.
const minDigest = 16

type applyFlags struct {
	spec                                     specFiles
	saved, digest, format, until             string
	allow                                    allowance
	timeout                                  time.Duration
	yes, noWait, emergency, verbose, destroy bool
}

func (a *app) applyCommand() *cobra.Command {
	var f applyFlags
	cmd := &cobra.Command{
		Use:   "apply -f SPEC [PLAN]",
		Short: "Make the cloud match the spec",
		Long: `Apply prints the plan, asks, and runs it. PLAN is a file from "plan --out": only its
changes are made, and only if nothing else has changed. If it has partly run, the rest is done.

It is safe to stop at any time. Run it again to finish.`,
		Example: `  safelb apply -f shop.yaml
  safelb apply -f shop.yaml --allow drops-domain=old.example.com
  safelb apply -f shop.yaml --until switched --yes
  safelb apply -f shop.yaml shop.plan --digest 3f9a1c0b5d7e2468 --yes --timeout 2h`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				f.saved = args[0]
			}
			if f.digest != "" {
				if f.digest = strings.TrimPrefix(f.digest, "sha256:"); f.saved == "" || len(f.digest) < minDigest {
					return fmt.Errorf("--digest needs a saved PLAN, and at least %d digits of its digest", minDigest)
				}
			}
			return a.apply(cmd.Context(), f)
		},
	}
	f.register(cmd)
	cmd.Flags().StringVar(&f.digest, "digest", "", "apply PLAN only if it has this `DIGEST`, from the plan that was reviewed")
	return cmd
}

func (a *app) destroyCommand() *cobra.Command {
	f := applyFlags{destroy: true}
	cmd := &cobra.Command{
		Use:     "destroy -f SPEC",
		Short:   "Remove what the spec owns, and nothing else",
		Example: "  safelb destroy -f shop.yaml --allow drops-domain --allow releases-address",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.apply(cmd.Context(), f) },
	}
	f.register(cmd)
	return cmd
}

func (f *applyFlags) register(cmd *cobra.Command) {
	specFlag(cmd, &f.spec)
	formatFlag(cmd, &f.format)
	verboseFlag(cmd, &f.verbose)
	f.allow = allowance{}
	cmd.Flags().Var(f.allow, "allow", "accept hazards of one kind, or only that of one subject; may be repeated")
	completeFlag(cmd, "allow", words(lbplan.HazardKinds()))
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&f.noWait, "no-wait", false, "exit with status 3 if a certificate or a backend is not ready; waits of a fixed length still run")
	choiceFlag(cmd, &f.until, "until", "exit with status 0 at this stage, and leave clean-up to a later run", string(gcp.Switched), string(gcp.Spread))
	cmd.Flags().BoolVar(&f.emergency, "emergency", false, "move traffic without waiting for backends to be warm or healthy; requests may fail")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 0, "stop after this long, such as 90m, and exit with status 3")
}

func (a *app) apply(ctx context.Context, f applyFlags) error {
	if f.timeout < 0 {
		return errors.New("--timeout cannot be negative")
	}
	file, err := f.spec.read()
	if err != nil {
		return err
	}
	c, err := a.connect(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	start := c.now()
	screen := a.out
	if f.format == "json" {
		screen = a.log
	}
	plan, err := f.plan(ctx, c, file, screen)
	if err != nil {
		return err
	}
	if f.timeout > 0 { // planning counts, and the time that a person takes to answer does not
		f.timeout = max(f.timeout-c.now().Sub(start), 1)
	}
	screen.plan(plan.Summary(detail(f.verbose)))
	if f.emergency && !plan.Empty() {
		printSkips(screen, gcp.EmergencySkips(plan))
	}
	if screen.err != nil {
		return errors.New("nothing was written: the plan could not be printed")
	}
	if !plan.Empty() {
		if err := a.consent(ctx, screen, plan, f); err != nil {
			return err
		}
	}

	result, err := f.execute(ctx, c, plan, a.newProgress(plan, c.now, f.format))
	var notes []lbplan.Note
	if ctx.Err() == nil {
		notes = zoneNotes(ctx, c, file.Spec, plan, result)
	}
	if f.format == "json" {
		a.out.json(resultLine{"result", result.Complete(), result, notes}, "")
	}
	if len(result.Done) > 0 || !result.Complete() {
		printOutcome(screen, result, notes, f.verbose)
	}
	if err == nil && !result.Complete() && result.Reached == "" {
		return exitWaiting
	}
	return err
}

func (f *applyFlags) plan(ctx context.Context, c cloud, file *specfile.File, screen *stream) (*lbplan.Plan, error) {
	if f.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.timeout)
		defer cancel()
	}
	if f.saved != "" {
		return f.savedPlan(ctx, c, file.Spec, screen)
	}
	plan, err := c.plan(ctx, file.Spec, f.destroy)
	return plan, file.Locate(err)
}

// savedPlan returns what is left of the plan that was reviewed.
func (f *applyFlags) savedPlan(ctx context.Context, c cloud, spec *lbplan.Spec, screen *stream) (*lbplan.Plan, error) {
	saved, err := readFile(f.saved, lbplan.ReadPlan)
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(saved.Digest, "sha256:"+f.digest) {
		return nil, fmt.Errorf("%s is not the plan that was reviewed: its digest is %s", f.saved, saved.Digest)
	}
	rest, err := c.Remainder(ctx, saved, spec)
	if err == nil && rest != saved {
		screen.linef("This is what is left of the plan with the digest %.*s.", minDigest, strings.TrimPrefix(saved.Digest, "sha256:"))
	}
	return rest, err
}

func (f *applyFlags) execute(ctx context.Context, c cloud, plan *lbplan.Plan, p progress) (*gcp.Result, error) {
	defer p.close()
	if plan.Empty() && gcp.Stage(f.until) != gcp.Spread { // what an earlier run wrote may still be spreading
		return &gcp.Result{Project: plan.Project, Name: plan.Name, Publish: plan.Publish, Reached: gcp.Stage(f.until)}, nil
	}
	options := []gcp.ApplyOption{gcp.AllowFunc(f.allow.covers), gcp.Timeout(f.timeout), gcp.OnEvent(p.report)}
	if f.noWait {
		options = append(options, gcp.NoWait())
	}
	if f.until != "" {
		options = append(options, gcp.Until(gcp.Stage(f.until)))
	}
	if f.emergency {
		options = append(options, gcp.Emergency())
	}
	return c.Apply(ctx, plan, options...)
}
