package main

import (
	"github.com/spf13/cobra"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/specfile"
)

func (a *app) importCommand() *cobra.Command {
	var project, snapshot string
	cmd := &cobra.Command{
		Use:   "import --project PROJECT RULE",
		Short: "Print the spec of the load balancer behind a forwarding rule",
		Long:  "Import prints a spec whose plan is empty. It writes nothing. RULE is a name or a reference.",
		Example: `  safelb import --project acme shop-https > shop.yaml
  safelb import --project acme regions/europe-west1/forwardingRules/intranet`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			live, err := a.observe(cmd.Context(), &lbplan.Spec{Project: project}, snapshot)
			if err != nil {
				return err
			}
			spec, err := lbplan.Import(project, args[0], live)
			if err != nil {
				return err
			}
			text, err := specfile.Marshal(spec)
			a.out.text(string(text))
			return err
		},
	}
	cmd.Flags().StringVar(&project, "project", "", "the `ID` of the project (required)")
	cobra.CheckErr(cmd.MarkFlagRequired("project"))
	currentFlag(cmd, &snapshot)
	return cmd
}

func (a *app) snapshotCommand() *cobra.Command {
	var spec specFiles
	var out string
	cmd := &cobra.Command{
		Use:   "snapshot -f SPEC",
		Short: "Print the live state that planning the spec reads",
		Example: `  safelb snapshot -f shop.yaml --out snapshot.json
  safelb sim --seed snapshot.json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			live, err := examine(cmd.Context(), a, inquiry{spec: spec, out: out}, func(_ *lbplan.Spec, live *lbplan.State) (*lbplan.State, error) { return live, nil })
			switch {
			case err != nil:
				return err
			case out != "":
				return saveJSON(out, live)
			}
			a.out.json(live, "  ")
			return nil
		},
	}
	specFlag(cmd, &spec)
	cmd.Flags().StringVar(&out, "out", "", "save it to this `FILE` instead")
	return cmd
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of spec files, for editors",
		Example: "  safelb schema > safelb.schema.json",
		Args:    cobra.NoArgs,
		Run:     func(*cobra.Command, []string) { a.out.text(string(specfile.Schema())) },
	}
}
