package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/render"
	"github.com/safelb/safelb/lbplan/specfile"
	"github.com/safelb/safelb/lbplan/terraform"
)

func (a *app) terraformCommand() *cobra.Command {
	group := commandGroup("terraform", "Check a Terraform plan, or turn a state into specs, offline",
		`These commands read the JSON of "terraform show -json" or "tofu show -json". The file - is standard input.`)
	group.AddCommand(a.terraformCheckCommand(), a.terraformImportCommand())
	return group
}

func readFileOrInput[T any](cmd *cobra.Command, path string, read func(io.Reader) (T, error)) (T, error) {
	if path == "-" {
		return read(cmd.InOrStdin())
	}
	return readFile(path, read)
}

// findingAllowance also takes the code of a refusal, which a plan may only make possible.
type findingAllowance struct{ allowance }

func (a findingAllowance) Set(value string) error {
	if code, subject, hasSubject := strings.Cut(value, "="); code == string(terraform.Refused) && hasSubject == (subject != "") {
		a.allowance[allowanceKey(terraform.Refused, subject)] = true
		return nil
	}
	return a.allowance.Set(value)
}

func (a *app) terraformCheckCommand() *cobra.Command {
	var format string
	var verbose bool
	allow := findingAllowance{allowance{}}
	cmd := &cobra.Command{
		Use:   "check PLAN.json",
		Short: "Say what applying a plan will break, and what to do instead",
		Long:  "Check exits with status 0 if there is no finding, 2 if there is any that is not allowed, and 1 on an error.",
		Example: `  terraform plan -out=tfplan && terraform show -json tfplan > plan.json
  safelb terraform check plan.json
  safelb terraform check plan.json --format markdown > comment.md`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := readFileOrInput(cmd, args[0], terraform.Check)
			if err != nil {
				return err
			}
			switch report.Allow(allow.covers); format {
			case "json":
				a.out.json(report, "  ")
			case "markdown":
				a.out.text(render.TerraformMarkdown(report.Summary(detail(verbose))))
			default:
				a.out.text(report.Summary(detail(verbose)).String())
			}
			if len(report.Findings) > 0 {
				return exitChanges
			}
			return nil
		},
	}
	formatFlag(cmd, &format, "markdown")
	verboseFlag(cmd, &verbose)
	cmd.Flags().Var(allow, "allow", "accept a finding, or all of its kind; may be repeated")
	completeFlag(cmd, "allow", words(append(lbplan.HazardKinds(), terraform.Refused)))
	return cmd
}

func (a *app) terraformImportCommand() *cobra.Command {
	var folder string
	cmd := &cobra.Command{
		Use:   "import STATE.json",
		Short: "Print the spec of each load balancer in a state, and the blocks that make Terraform let go",
		Long:  "Import prints one YAML document for each load balancer, and then the removed blocks as a comment.",
		Example: `  terraform show -json > state.json
  safelb terraform import state.json
  safelb terraform import state.json --out .`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			handover, err := readFileOrInput(cmd, args[0], terraform.Import)
			if err != nil {
				return err
			}
			for _, note := range handover.Notes {
				a.log.linef("%s", note)
			}
			return a.printHandover(handover, folder)
		},
	}
	cmd.Flags().StringVar(&folder, "out", "", "write NAME.yaml for each spec, and removed.tf, into this `FOLDER` instead")
	return cmd
}

func (a *app) printHandover(handover *terraform.Handover, folder string) error {
	var names, texts []string
	for _, spec := range handover.Specs {
		text, err := specfile.Marshal(spec)
		if err != nil {
			return err
		}
		names, texts = append(names, spec.Name+".yaml"), append(texts, string(text))
	}
	lines := []string{"# Put these in the root module, and delete the resource blocks that they name."}
	for _, block := range handover.Removed {
		lines = append(lines, strings.Split("\n"+block, "\n")...)
	}
	if len(handover.Forget) > 0 {
		lines = append(lines, "", "# Take these instances out of their for_each or count, and run:")
	}
	for _, address := range handover.Forget {
		lines = append(lines, "# terraform state rm "+human.ShellWord(address))
	}
	if folder != "" {
		return a.createFiles(folder, append(names, "removed.tf"), append(texts, strings.Join(lists.Map(lines, human.Escape), "\n")+"\n"))
	}
	a.out.text(strings.Join(texts, "---\n") + "\n")
	for _, line := range lines {
		a.out.linef("%s", strings.TrimSpace("# "+strings.TrimPrefix(line, "# ")))
	}
	return nil
}

// createFiles writes none if any exists.
func (a *app) createFiles(folder string, names, texts []string) error {
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(folder, name)); !errors.Is(err, os.ErrNotExist) || !filepath.IsLocal(name) {
			return fmt.Errorf("nothing was written: %s is in the way", filepath.Join(folder, name))
		}
	}
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return err
	}
	for i, name := range names {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(texts[i]), 0o600); err != nil {
			return err
		}
		a.log.linef("Wrote %s.", filepath.Join(folder, name))
	}
	return nil
}
