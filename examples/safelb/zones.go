package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/refs"
)

// zoneNotes returns what can be said of a zone only after it was written: its name
// servers, and its DS record, which is among the new notes of a second plan.
func zoneNotes(ctx context.Context, c cloud, spec *lbplan.Spec, plan *lbplan.Plan, result *gcp.Result) (notes []lbplan.Note) {
	written := writtenZones(plan, result)
	if len(written) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var next *lbplan.Plan
	live, err := c.Observe(ctx, spec)
	if err == nil {
		next, err = lbplan.New(spec, live)
	}
	if err != nil {
		return []lbplan.Note{{Warning: true, Code: lbplan.Warning, Message: "The zones' name servers and DS records could not be read: " + err.Error()}}
	}
	for _, w := range written {
		if zone := live.Get(w.Resource); w.Method == lbplan.Insert && zone["visibility"] != "private" {
			notes = append(notes, lbplan.Note{Code: lbplan.Information, Message: fmt.Sprintf("The parent of the new zone %s must delegate %v to the name servers %s",
				w.Resource.Name, zone["dnsName"], strings.Trim(fmt.Sprint(zone["nameServers"]), "[]"))})
		}
	}
	said := map[lbplan.Note]bool{}
	for _, note := range plan.Notes {
		said[note] = true
	}
	return append(notes, slices.DeleteFunc(next.Notes, func(note lbplan.Note) bool { return said[note] })...)
}

func writtenZones(plan *lbplan.Plan, result *gcp.Result) (writes []*lbplan.Write) {
	for _, step := range plan.Steps {
		if w := step.Write; w != nil && w.Resource.Kind == refs.ManagedZones && w.Method != lbplan.Delete && slices.Contains(result.Done, step.ID) {
			writes = append(writes, w)
		}
	}
	return writes
}
