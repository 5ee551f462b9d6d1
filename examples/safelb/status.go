package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
)

func (a *app) statusCommand() *cobra.Command {
	var spec specFiles
	var snapshot, format string
	cmd := &cobra.Command{
		Use:   "status -f SPEC",
		Short: "Show each domain's certificate and DNS, and what to do if it is stuck",
		Example: `  safelb status -f shop.yaml
  safelb status -f shop.yaml --format json | jq '.[] | select(.state != "live")'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			domains, err := examine(cmd.Context(), a, inquiry{spec: spec, snapshot: snapshot}, lbplan.Status)
			switch {
			case err != nil:
				return err
			case format == "json":
				a.out.json(append([]lbplan.DomainStatus{}, domains...), "  ")
			case len(domains) == 0:
				a.out.linef("No domains.")
			default:
				printStatusTable(a.out, domains)
				printStatusAdvice(a.out, domains)
			}
			return nil
		},
	}
	specFlag(cmd, &spec)
	currentFlag(cmd, &snapshot)
	formatFlag(cmd, &format)
	return cmd
}

func printStatusTable(s *stream, domains []lbplan.DomainStatus) {
	var page strings.Builder // the table writes each cell by itself
	table := tabwriter.NewWriter(&page, 0, 0, 2, ' ', 0)
	row := func(cells ...string) { fmt.Fprintln(table, strings.Join(lists.Map(cells, human.Escape), "\t")) }
	row("DOMAIN", "STATE", "EXPIRES", "CERTIFICATE", "DNS")
	for _, d := range domains {
		expires, dns := "-", "not managed"
		if !d.Expires.IsZero() {
			expires = d.Expires.UTC().Format(time.DateOnly)
		}
		if d.Zone != "" {
			dns = "zone " + d.Zone
		}
		row(d.Domain, shownState(d), expires, cmp.Or(d.Certificate.Name, "-"), dns)
	}
	_ = table.Flush() // a Builder does not fail
	s.text(page.String())
}

// shownState tells a certificate that has expired from one that was never issued.
func shownState(d lbplan.DomainStatus) string {
	if slices.Contains(d.ProblemCodes, lbplan.Expired) {
		return string(lbplan.Expired)
	}
	return string(d.State)
}

// printStatusAdvice comes last, so that what needs doing is on screen after a long table.
func printStatusAdvice(s *stream, domains []lbplan.DomainStatus) {
	for _, d := range domains {
		if d.State == lbplan.Live && len(d.Problems) == 0 && d.Next == "" {
			continue
		}
		s.text("\n")
		s.linef("%s: %s", d.Domain, shownState(d))
		if !d.Replacement.IsZero() {
			s.linef("  to be replaced by %s", d.Replacement.Name)
		}
		for _, problem := range d.Problems {
			s.linef("  problem: %s", problem)
		}
		for _, record := range d.Publish {
			s.linef("  publish: %s", record)
		}
		if d.Next != "" {
			s.linef("  next:    %s", d.Next)
		}
	}
}
