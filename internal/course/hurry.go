package course

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// Hurried is a plan's graph as an emergency runs it.
type Hurried struct {
	Steps []lbplan.Step
	// Bypassed are the waits that a write which moves traffic no longer follows.
	Bypassed Set
	// Dropped are those of them that nothing else needs, and that need not run at all.
	Dropped Set
}

// Hurry lets the writes that move traffic go ahead of the waits that show a backend to be ready.
// Every other write still follows each wait that it followed, however indirectly.
// So what served before is not deleted until its successor has passed those waits after all.
func Hurry(steps []lbplan.Step) Hurried {
	h := Hurried{Steps: slices.Clone(steps), Bypassed: Set{}, Dropped: Set{}}
	gates := gatesIn(steps)
	owed := map[lbplan.StepID][]lbplan.StepID{} // the bypassed waits that a step's followers would have followed
	for i := range h.Steps {
		s := &h.Steps[i]
		var debt []lbplan.StepID
		for _, id := range earlier(s) {
			debt = append(debt, owed[id]...)
		}
		switch {
		case movesTraffic(s):
			var passed []lbplan.StepID
			s.After, passed = lookPast(gates, s.After)
			for _, id := range passed {
				h.Bypassed[id], debt = true, append(debt, append(owed[id], id)...)
			}
		case s.Wait == nil:
			s.After, debt = lists.Distinct(slices.Concat(s.After, debt)), nil
		}
		owed[s.ID] = slices.Clip(lists.Distinct(debt))
	}
	needed := Set{}
	for i := range steps {
		needed[steps[i].ID] = !h.Bypassed[steps[i].ID]
	}
	withEarlier(h.Steps, needed)
	for id := range h.Bypassed {
		if !needed[id] {
			h.Dropped[id] = true
		}
	}
	return h
}

// lookPast replaces each gate among some steps by what it follows, and returns those gates too.
func lookPast(gates map[lbplan.StepID]*lbplan.Step, after []lbplan.StepID) (rest, passed []lbplan.StepID) {
	seen := Set{}
	for queue := slices.Clone(after); len(queue) > 0; queue = queue[1:] {
		switch id := queue[0]; {
		case seen[id]:
		case gates[id] == nil:
			rest = append(rest, id)
		default:
			passed, queue = append(passed, id), append(queue, gates[id].After...)
		}
		seen[queue[0]] = true
	}
	return rest, passed
}

// movesTraffic reports whether a write changes which backend gets requests, in a way that
// one more write can undo. That is not so of a deletion, a protection, a certificate or a cached DNS answer.
func movesTraffic(s *lbplan.Step) bool {
	w := s.Write
	if w == nil || w.Method == lbplan.Delete || changesProtection(w) {
		return false
	}
	switch w.Resource.Kind {
	case refs.URLMaps, refs.BackendServices, refs.BackendBuckets, refs.HealthChecks, refs.NetworkEndpointGroups:
		return true
	}
	return w.Method == lbplan.SetURLMap
}

// gatesIn returns the waits that are there only so that a backend is ready for its traffic.
// Any other is kept: it may guard a protection, a certificate or a stage that Google enforces.
func gatesIn(steps []lbplan.Step) map[lbplan.StepID]*lbplan.Step {
	reprotected, gates := map[refs.Ref]bool{}, map[lbplan.StepID]*lbplan.Step{}
	written := map[lbplan.StepID]refs.Ref{}
	for i := range steps {
		if w := steps[i].Write; w != nil {
			written[steps[i].ID] = w.Resource
			reprotected[w.Resource] = reprotected[w.Resource] || changesProtection(w)
		}
	}
	for i := range steps {
		s := &steps[i]
		if s.Wait == nil {
			continue
		}
		verb, _, _ := strings.Cut(string(s.ID), " ")
		warms := s.Wait.Until == lbplan.Elapsed && slices.Contains([]string{"warm", "settle", "quiet"}, verb)
		alsoProtects := slices.ContainsFunc(s.After, func(id lbplan.StepID) bool { return reprotected[written[id]] })
		if warms && !alsoProtects || s.Wait.Until == lbplan.Healthy || s.Wait.Until == lbplan.Ready {
			gates[s.ID] = s
		}
	}
	return gates
}

func changesProtection(w *lbplan.Write) bool {
	isOfIAP := func(c lbplan.FieldChange) bool { return strings.HasPrefix(c.Path, "iap") }
	return w.Method == lbplan.SetSecurityPolicy || w.Method == lbplan.SetEdgeSecurityPolicy || slices.ContainsFunc(w.Changes, isOfIAP)
}
