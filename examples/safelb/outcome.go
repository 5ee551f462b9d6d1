package main

import (
	"slices"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
)

// maxListed is how many like things are named before the rest are counted.
const maxListed = 10

// resultLine is the last line of apply --format json.
type resultLine struct {
	Kind     string `json:"kind"`
	Complete bool   `json:"complete"`
	*gcp.Result
	Notes []lbplan.Note `json:"notes,omitempty"`
}

// printOutcome says where a run stands. Its failures are in Apply's error.
func printOutcome(s *stream, plan *lbplan.Plan, result *gcp.Result, notes []lbplan.Note, verbose bool) {
	s.text("\n")
	for _, note := range notes {
		s.linef("%s", note)
	}
	for _, wait := range result.Unconfirmed {
		s.linef("%s", lbplan.Note{Warning: true, Message: stepLine(wait.Action, wait.Subject, wait.Why)})
	}
	if result.Complete() {
		s.linef("Done: %s.", human.Count(len(result.Done), "step"))
		return
	}
	s.linef("Stopped: %d of %d steps done, %d failed, %d waiting, %d not started.",
		len(result.Done), len(plan.Steps), len(result.Failed), len(result.Waiting), len(result.NotStarted))
	for _, line := range waitingLines(result.Waiting, verbose || len(result.Waiting) <= maxListed) {
		s.linef("  %s", line)
	}
	if slices.ContainsFunc(result.Waiting, func(w gcp.Waiting) bool { return w.Held }) {
		s.linef("It is safe to stop here. What is held back stays until you run it again, from the spec, with the flags above.")
	} else if len(result.Done)+len(result.Waiting) > 0 {
		s.linef("It is safe to stop here. Run it again, from the spec, to go on.")
	}
}

func waitingLines(waiting []gcp.Waiting, each bool) (lines []string) {
	if each {
		for _, w := range waiting {
			lines = append(lines, stepLine(w.Action, w.Subject, w.Why))
		}
		return lines
	}
	for _, like := range human.Group(waiting, func(w gcp.Waiting) string { return w.Action + human.Pattern(w.Why) }) {
		subjects := make([]string, len(like))
		for i, w := range like {
			subjects[i] = w.Subject
		}
		reason := like[0].Why + human.MoreLikeIt(len(like)-1)
		lines = append(lines, stepLine(like[0].Action, human.List(subjects, maxListed), reason))
	}
	return lines
}

func stepLine(action, subject, remark string) string {
	if subject != "" {
		action += ": " + subject
	}
	if remark != "" {
		action += ": " + remark
	}
	return action
}
