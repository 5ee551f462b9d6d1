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
	spec, saved, digest, format   string
	allow                         allowance
	timeout                       time.Duration
	yes, noWait, verbose, destroy bool
}

func (a *app) applyCommand() *cobra.Command {
	var f applyFlags
	cmd := &cobra.Command{
		Use:   "apply -f SPEC [PLAN]",
		Short: "Make the cloud match the spec",
		Long: `Apply prints the plan, asks, and runs it. PLAN is a file from "plan --out": it is applied
as it was saved, and only if the cloud still matches it.

It is safe to stop at any time. Run it again to finish.`,
		Example: `  safelb apply -f shop.yaml
  safelb apply -f shop.yaml --allow drops-domain=old.example.com
  safelb apply -f shop.yaml shop.plan --digest 3f9a1c0b5d7e2468 --yes --timeout 2h`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				f.saved = args[0]
			}
			if cmd.Flags().Changed("digest") { // even if empty, as from an unset variable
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
	cmd.Flags().BoolVar(&f.noWait, "no-wait", false, "sit out timed waits only; exit with status 3 if anything else is awaited")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 0, "stop after this long, such as 90m, and exit with status 3")
}

func (a *app) apply(ctx context.Context, f applyFlags) error {
	if f.timeout < 0 {
		return errors.New("--timeout cannot be negative")
	}
	file, err := specfile.Read(f.spec)
	if err != nil {
		return err
	}
	c, err := a.connect(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	start := c.now()
	plan, err := f.plan(ctx, c, file.Spec)
	if err != nil {
		return file.Locate(err)
	}
	if f.timeout > 0 { // planning counts, and the time that a person takes to answer does not
		f.timeout = max(f.timeout-c.now().Sub(start), 1)
	}
	screen := a.out
	if f.format == "json" {
		screen = a.log
	}
	screen.plan(plan.Summary(detail(f.verbose)))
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
	if !plan.Empty() {
		printOutcome(screen, plan, result, notes, f.verbose)
	}
	if err == nil && !result.Complete() {
		return exitWaiting
	}
	return err
}

func (f *applyFlags) plan(ctx context.Context, c cloud, spec *lbplan.Spec) (*lbplan.Plan, error) {
	if f.saved != "" {
		return f.savedPlan(spec)
	}
	if f.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.timeout)
		defer cancel()
	}
	live, err := c.Observe(ctx, spec)
	if err != nil {
		return nil, err
	}
	return planner(f.destroy)(spec, live)
}

func (f *applyFlags) savedPlan(spec *lbplan.Spec) (*lbplan.Plan, error) {
	plan, err := readFile(f.saved, lbplan.ReadPlan)
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(plan.Digest, "sha256:"+f.digest) {
		return nil, fmt.Errorf("%s is not the plan that was reviewed: its digest is %s", f.saved, plan.Digest)
	}
	return plan, plan.Bind(spec)
}

func (f *applyFlags) execute(ctx context.Context, c cloud, plan *lbplan.Plan, p progress) (*gcp.Result, error) {
	defer p.close()
	if plan.Empty() {
		return &gcp.Result{Project: plan.Project, Name: plan.Name, Publish: plan.Publish}, nil
	}
	options := []gcp.ApplyOption{gcp.AllowFunc(f.allow.covers), gcp.Timeout(f.timeout), gcp.OnEvent(p.report)}
	if f.noWait {
		options = append(options, gcp.NoWait())
	}
	return c.Apply(ctx, plan, options...)
}
