package lbplan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lists"
)

const (
	briefSteps  = 30 // a plan with more has its like steps grouped
	briefGroups = 60
	// A join of up to this many groups is left out, and its followers follow those.
	// A wider one stays, or the edges would multiply.
	hiddenJoinWidth = 8
)

func (s *summarizer) steps(steps []Step) (shown []StepGroup) {
	follows, _ := graphOf(steps) // a broken plan can still be shown
	grouped := s.abridges(len(steps), briefSteps)
	var groups [][]int
	if grouped {
		groups = groupLikeSteps(steps, follows)
	} else {
		for i := range steps {
			groups = append(groups, []int{i})
		}
	}
	shownAs := make([][]int, len(steps)) // by step: the groups that stand for it
	left := len(steps)
	for _, group := range groups {
		if s.abridges(len(shown)+1, briefGroups) {
			shown = append(shown, StepGroup{Entry: Entry{Title: "and " + human.Count(left, "more step")}, Effect: Updates})
			break
		}
		left -= len(group)
		var like []*Step
		var after []int
		for _, i := range group {
			like = append(like, &steps[i])
			for _, earlier := range follows[i] {
				after = append(after, shownAs[earlier]...)
			}
		}
		slices.Sort(after)
		standIns := slices.Compact(after)
		if len(standIns) > hiddenJoinWidth || slices.ContainsFunc(like, (*Step).takesTime) {
			shown = append(shown, s.stepGroup(like, standIns, grouped))
			standIns = []int{len(shown) - 1}
		}
		for _, i := range group {
			shownAs[i] = standIns
		}
	}
	dropImpliedEdges(shown)
	dropRepeatedReasons(shown)
	return shown
}

// dropRepeatedReasons gives a reason once, for as long as the steps of one action share it.
func dropRepeatedReasons(groups []StepGroup) {
	latest := map[string]string{} // by action
	for i := range groups {
		g := &groups[i]
		action, _, _ := strings.Cut(g.Title, " (") // less a wait's duration
		if reason := g.Reason; reason == latest[action] {
			g.Reason = ""
		} else {
			latest[action] = reason
		}
	}
}

// dropImpliedEdges leaves "after 1" out of "after 1, 2" if 2 follows 1.
// It looks 64 groups back, which keeps it linear.
func dropImpliedEdges(groups []StepGroup) {
	behind := make([]uint64, len(groups)) // bit n: the group follows the one n places before it
	for i := range groups {
		var direct, implied uint64
		for _, earlier := range groups[i].After {
			direct |= 1 << (i - earlier)
			implied |= behind[earlier] << (i - earlier)
		}
		behind[i] = direct | implied
		groups[i].After = slices.DeleteFunc(groups[i].After, func(earlier int) bool { return implied>>(i-earlier)&1 == 1 })
	}
}

// takesTime is false for a wait that only joins other steps.
func (s *Step) takesTime() bool {
	return s.Wait == nil || s.Wait.Until != Elapsed || s.Wait.Duration > 0 || len(s.Hazards) > 0
}

func (s *summarizer) stepGroup(like []*Step, after []int, grouped bool) StepGroup {
	first := like[0]
	group := StepGroup{Entry: Entry{Title: first.Action, Reason: first.shownReason()}, Effect: first.shownEffect(), After: after}
	subjects := make([]string, len(like))
	var longest time.Duration
	var example string // a reason, if the steps differ in theirs
	for i, step := range like {
		subjects[i] = step.Subject
		group.Hazardous = group.Hazardous || len(step.Hazards) > 0
		if reason := step.shownReason(); reason != first.shownReason() {
			example = cmp.Or(example, first.shownReason(), reason)
		}
		if step.shownEffect() != group.Effect {
			group.Effect = Updates
		}
		if step.Wait != nil {
			longest = max(longest, step.Wait.Duration)
		}
	}
	if example != "" {
		group.Reason = "For example: " + example
	}
	group.Subject = human.List(lists.Distinct(subjects), briefSubjects)
	if len(like) > 1 {
		group.Title += fmt.Sprintf(" ×%d", len(like))
	}
	switch {
	case longest > 0 && first.Wait != nil && first.Wait.Until == Elapsed:
		group.Title += " (" + human.Duration(longest) + ")"
	case longest > 0:
		group.Title += " (about " + human.Duration(longest) + ")"
	}
	if grouped && group.Effect == Creates && !group.Hazardous {
		group.Reason = "" // in a large plan, the room goes to what can disturb traffic
	} else {
		group.Lines = s.stepLines(like)
	}
	return group
}

// shownReason leaves out a reason that says no more than the step's sign does.
func (s *Step) shownReason() string {
	if s.Reason == converge.IsMissing || s.Reason == converge.AsSpecSays || s.Reason == converge.IsUnwanted {
		return ""
	}
	return s.Reason
}

func (s *Step) shownEffect() Effect {
	switch w, r := s.Write, s.Records; {
	case s.Wait != nil:
		return Waits
	case w != nil && w.Method == Insert, r != nil && len(r.Delete) == 0:
		return Creates
	case w != nil && w.Method == Delete, r != nil && len(r.Add) == 0:
		return Deletes
	}
	return Updates
}
