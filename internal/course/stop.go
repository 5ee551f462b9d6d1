package course

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// Set holds some of a plan's steps.
type Set = map[lbplan.StepID]bool

// Switch returns the steps after which only spreading and clean-up are left:
// each that is neither, and all that those follow. A wait that was bypassed only guards clean-up.
func Switch(steps []lbplan.Step, bypassed Set) Set {
	goal, delayed, followed := Set{}, Set{}, followedIn(steps)
	for i := range steps {
		s := &steps[i]
		followsWait := slices.ContainsFunc(earlier(s), func(id lbplan.StepID) bool { return delayed[id] })
		delayed[s.ID] = followsWait || s.Wait != nil && !isJoin(s)
		onlyConfirms := s.Wait != nil && s.Wait.Until == lbplan.Healthy && !followed[s.ID]
		if !bypassed[s.ID] && !onlyConfirms && !isSpreading(s) && !isCleanUp(s, followsWait) {
			goal[s.ID] = true
		}
	}
	return withEarlier(steps, goal)
}

// Spread returns the steps after which every front end has the change. A plan has no wait
// that nothing depends on, so it also returns the plan's steps with such waits added.
// ages says how long ago the parts of the load balancer were last written, before this plan.
func Spread(steps []lbplan.Step, bypassed Set, ages map[refs.Ref]time.Duration) (extended []lbplan.Step, goal Set) {
	goal = Switch(steps, bypassed)
	followed, spreading := followedIn(steps), map[time.Duration][]lbplan.StepID{}
	for i := range steps {
		s := &steps[i]
		if delay := spreadTime(s.Write); delay > 0 && goal[s.ID] {
			spreading[delay] = append(spreading[delay], s.ID)
		}
		if isSpreading(s) && !followed[s.ID] && !bypassed[s.ID] { // it guards no clean-up, so it is there until a name is served
			goal[s.ID] = true
		}
	}
	extended = slices.Clone(steps)
	await := func(id lbplan.StepID, delay time.Duration, after []lbplan.StepID) {
		goal[id], extended = true, append(extended, lbplan.Step{
			ID: id, After: after, Action: "let the change spread", Subject: "every front end",
			Wait: &lbplan.Wait{Until: lbplan.Elapsed, Duration: delay},
		})
	}
	for _, delay := range slices.Sorted(maps.Keys(spreading)) {
		await(lbplan.StepID("spread everywhere in "+human.Duration(delay)), delay, spreading[delay])
	}
	var left time.Duration
	for r, age := range ages {
		write := &lbplan.Write{Resource: r, Method: lbplan.Update}
		if r.Kind == refs.ForwardingRules {
			write.Method = lbplan.Insert // the record does not say which it was
		}
		left = max(left, spreadTime(write)-age)
	}
	if left > 0 {
		await("spread earlier changes", left, nil)
	}
	return extended, withEarlier(extended, goal)
}

// followedIn returns the steps that another one follows.
func followedIn(steps []lbplan.Step) Set {
	followed := Set{}
	for i := range steps {
		for _, id := range earlier(&steps[i]) {
			followed[id] = true
		}
	}
	return followed
}

// isSpreading reports whether a step is a wait that time alone will end.
func isSpreading(s *lbplan.Step) bool {
	return s.Wait != nil && slices.Contains([]lbplan.Condition{lbplan.Elapsed, lbplan.Active, lbplan.Enough}, s.Wait.Until)
}

// isCleanUp reports whether a step only takes away what visitors no longer use.
// What they come in by is in use, unless the plan has waited for them to leave it.
func isCleanUp(s *lbplan.Step, followsWait bool) bool {
	w := s.Write
	switch {
	case s.Wait != nil || slices.ContainsFunc(s.Hazards, isFeltByVisitors):
		return false
	case w == nil:
		return len(s.Records.Add) == 0 && followsWait
	case w.Method == lbplan.Delete:
		isWayIn := w.Resource.Kind == refs.ForwardingRules || w.Resource.Kind == refs.CertificateMapEntries
		return !isWayIn || followsWait
	}
	return isBookkeeping(w) || emptiesUnusedList(w)
}

func isFeltByVisitors(h lbplan.Hazard) bool {
	return h.Kind != lbplan.Unproven && h.Kind != lbplan.ReleasesAddress
}

// isBookkeeping reports whether a write only sets the labels by which safelb notes a time.
func isBookkeeping(w *lbplan.Write) bool {
	isOther := func(c lbplan.FieldChange) bool {
		return !strings.HasPrefix(c.Path, "labels") || !strings.Contains(c.Path+c.From+c.To, naming.WaitingLabel)
	}
	return len(w.Changes) > 0 && !slices.ContainsFunc(w.Changes, isOther)
}

// emptiesUnusedList relies on the API, which lets a proxy have no list only while a map serves.
func emptiesUnusedList(w *lbplan.Write) bool {
	list, isSet := w.Body[view.ProxyCertificatesField]
	return isSet && list == nil && len(w.Body) == 1
}

// spreadTime returns how long after a write the last front end may still be without it.
func spreadTime(w *lbplan.Write) time.Duration {
	if w == nil { // a plan itself waits for a certificate that it has seen issued
		return 0
	}
	kind := w.Resource.Kind
	switch {
	case kind == refs.ForwardingRules && w.Method == lbplan.Insert:
		return schedule.FrontendDelay
	case kind == refs.CertificateMapEntries, kind == refs.TargetHTTPSProxies, w.Method == lbplan.SetTarget:
		// A write to a proxy can be held up behind certificates that are still spreading.
		return schedule.CertificateDelay
	case w.Method == lbplan.Insert: // nothing refers to it yet
		return 0
	case kind == refs.Certificates:
		return schedule.CertificateDelay
	case kind.Service() == refs.Compute:
		return schedule.ConfigDelay
	}
	return 0
}

// withEarlier adds to a set all that its steps follow.
func withEarlier(steps []lbplan.Step, set Set) Set {
	for i := range slices.Backward(steps) {
		if set[steps[i].ID] {
			for _, id := range earlier(&steps[i]) {
				set[id] = true
			}
		}
	}
	return set
}

// earlier returns the steps that s follows, and those of which it needs only some.
func earlier(s *lbplan.Step) []lbplan.StepID {
	if s.Wait == nil {
		return s.After
	}
	return slices.Concat(s.After, s.Wait.Among)
}

func isJoin(s *lbplan.Step) bool {
	return s.Wait != nil && s.Wait.Until == lbplan.Elapsed && s.Wait.Duration <= 0
}
