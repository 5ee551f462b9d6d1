package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/refs"
)

// zoneNotes returns what can be said of a zone only after it was written: its name
// servers, and its DS record, which is among the new notes of a second plan.
func zoneNotes(ctx context.Context, c cloud, spec *lbplan.Spec, plan *lbplan.Plan, result *gcp.Result) (notes []lbplan.Note) {
	var mayBeSigned bool
	for _, w := range writtenZones(plan, result) {
		for _, record := range result.Publish {
			if w.Method == lbplan.Insert && record.Type == "NS" && record.Name == w.Body["dnsName"] {
				notes = append(notes, lbplan.Note{Code: lbplan.Information, Message: fmt.Sprintf("The parent of the new zone %s must delegate %s to the name servers %s",
					w.Resource.Name, record.Name, strings.Join(record.Data, " "))})
			}
		}
		mayBeSigned = mayBeSigned || slices.ContainsFunc(spec.Zones, func(z dnszone.Zone) bool {
			return z.Name == w.Resource.Name && z.DNSSEC != "" && z.DNSSEC != dnszone.Off
		})
	}
	if !mayBeSigned {
		return notes
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	next, err := c.Plan(ctx, spec)
	if err != nil {
		return append(notes, lbplan.Note{Warning: true, Code: lbplan.Warning, Message: "The zones' DS records could not be read: " + err.Error()})
	}
	return append(notes, lists.OnlyIn(next.Notes, plan.Notes)...)
}

func writtenZones(plan *lbplan.Plan, result *gcp.Result) (writes []*lbplan.Write) {
	for _, step := range plan.Steps {
		if w := step.Write; w != nil && w.Resource.Kind == refs.ManagedZones && w.Method != lbplan.Delete && slices.Contains(result.Done, step.ID) {
			writes = append(writes, w)
		}
	}
	return writes
}
