package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/render"
)

type planFlags struct {
	inquiry
	format                         string
	verbose, detailedExit, destroy bool
}

func (a *app) planCommand() *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:   "plan -f SPEC",
		Short: "Show what apply would do, and write nothing",
		Example: `  safelb plan -f shop.yaml
  safelb plan -f shop.yaml --format markdown --out shop.plan > comment.md
  safelb plan -f shop.yaml --current snapshot.json --format dot | dot -Tsvg > plan.svg`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.plan(cmd.Context(), f) },
	}
	specFlag(cmd, &f.spec)
	currentFlag(cmd, &f.snapshot)
	formatFlag(cmd, &f.format, "markdown", "mermaid", "dot")
	verboseFlag(cmd, &f.verbose)
	detailedExitFlag(cmd, &f.detailedExit)
	cmd.Flag("detailed-exitcode").Usage += ", and 3 if there is nothing to write but something to wait for"
	cmd.Flags().StringVar(&f.out, "out", "", "also save the plan to this `FILE`, as JSON, for apply")
	cmd.Flags().BoolVar(&f.destroy, "destroy", false, "show what destroy would do")
	return cmd
}

var renderers = map[string]func(lbplan.Summary) string{"markdown": render.Markdown, "mermaid": render.Mermaid, "dot": render.Dot}

// makePlan plans against the snapshot if there is one, and else against the cloud.
func (a *app) makePlan(ctx context.Context, f planFlags) (*lbplan.Plan, error) {
	switch {
	case f.snapshot != "" && f.destroy:
		return examine(ctx, a, f.inquiry, lbplan.Destroy)
	case f.snapshot != "":
		return examine(ctx, a, f.inquiry, lbplan.New)
	}
	file, err := f.readSpec()
	if err != nil {
		return nil, err
	}
	c, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	plan, err := c.plan(ctx, file.Spec, f.destroy)
	return plan, file.Locate(err)
}

func (a *app) plan(ctx context.Context, f planFlags) error {
	plan, err := a.makePlan(ctx, f)
	if err != nil {
		return err
	}
	if a.guessedDate { // the same files give the same digest
		plan.ObservedAt, plan.Digest = time.Time{}, ""
		if err := plan.Seal(); err != nil {
			return err
		}
	}
	if f.out != "" {
		if err := saveJSON(f.out, plan); err != nil {
			return err
		}
	}
	switch f.format {
	case "json":
		a.out.json(plan, "  ")
	case "text":
		a.out.plan(plan.Summary(detail(f.verbose)))
	default:
		a.out.text(renderers[f.format](plan.Summary(detail(f.verbose))))
	}
	switch {
	case !f.detailedExit || plan.Empty():
		return nil
	case plan.OnlyWaits():
		return exitWaiting
	}
	return exitChanges
}
