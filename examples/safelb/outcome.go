package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lists"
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

// printSkips says what an emergency leaves out, before anyone agrees to it.
func printSkips(s *stream, skipped []lbplan.Step) {
	s.text("\n")
	if len(skipped) == 0 {
		s.linef("EMERGENCY. This plan has no wait that can be skipped.")
		return
	}
	s.linef("EMERGENCY. These waits are skipped before traffic moves, so requests may fail:")
	for _, step := range skipped {
		s.linef("  %s", stepLine(step.Action, step.Subject, ""))
	}
	s.linef("Every other wait is kept, and any deletion still comes after these.")
}

// printOutcome says where a run stands. Its failures are in Apply's error.
func printOutcome(s *stream, result *gcp.Result, notes []lbplan.Note, verbose bool) {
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
	done, left := len(result.Done), len(result.Failed)+len(result.Waiting)+len(result.NotStarted)
	if result.Reached != "" && len(result.Failed) == 0 {
		s.linef("The change has %s: %d of %d steps done.", result.Reached, done, done+left)
	} else {
		s.linef("Stopped: %d of %d steps done%s.", done, done+left,
			ifAny(len(result.Failed), "failed")+ifAny(len(result.Waiting), "waiting")+ifAny(len(result.NotStarted), "not started"))
	}
	for _, line := range waitingLines(result.Waiting, verbose || len(result.Waiting) <= maxListed) {
		s.linef("  %s", line)
	}
	printTasks(s, result.Waiting)
	if slices.ContainsFunc(result.Waiting, func(w gcp.Waiting) bool { return w.Held }) {
		s.linef("It is safe to stop here. What is held back stays until you run it again with the flags above.")
	} else if done+len(result.Waiting) > 0 {
		s.linef("It is safe to stop here. Run it again to go on.")
	}
	if !result.NextPass.IsZero() && len(result.Failed) == 0 {
		s.linef("The next run is worth making at %s.", result.NextPass.Format(time.RFC3339))
	}
}

// ifAny continues a list of counts, unless n is zero.
func ifAny(n int, what string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(", %d %s", n, what)
}

// printTasks gives each task a line with no full stop, since most end in a record to be copied.
func printTasks(s *stream, waiting []gcp.Waiting) {
	var tasks []string
	for _, w := range waiting {
		if w.Needs != "" {
			tasks = append(tasks, w.Needs)
		}
	}
	if tasks = lists.Distinct(tasks); len(tasks) > 0 {
		s.linef("A person must:")
	}
	for _, task := range tasks[:min(len(tasks), maxListed)] {
		s.linef("  %s", task)
	}
	if rest := len(tasks) - maxListed; rest > 0 {
		s.linef("  and %d more", rest)
	}
}

func waitingLines(waiting []gcp.Waiting, each bool) (lines []string) {
	if each {
		return lists.Map(waiting, func(w gcp.Waiting) string { return stepLine(w.Action, w.Subject, w.Why) })
	}
	for _, like := range lists.Group(waiting, func(w gcp.Waiting) string { return w.Action + human.Pattern(w.Why) }) {
		subjects := lists.Map(like, func(w gcp.Waiting) string { return w.Subject })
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
