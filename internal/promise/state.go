package promise

import (
	"iter"
	"slices"
	"time"
)

// noStep stands for the observed state: as a step it is done already, and as a fact it never holds.
const noStep = -1

// planStart stands, in a fact, for the moment at which the plan begins to run.
const planStart = -2

// A fact says that a step is done and that waits of at least delay have followed it.
// Once it holds, it holds in every later state.
type fact struct {
	step  int
	delay time.Duration
}

// A moment is the part of a plan's run that a partial state ranges over.
type moment int

const (
	anyTime moment = iota
	atStart
	atEnd
)

// A partialState is what the search has assumed so far. It stands for the smallest state
// in which the steps in done are done, and none of the facts in notYet holds.
type partialState struct {
	order  *order
	moment moment
	done   []int
	notYet []fact
}

// holds reports whether f is true in every state that fits s.
func (s *partialState) holds(f fact) bool {
	if s.moment != anyTime {
		return s.moment == atEnd
	}
	return slices.ContainsFunc(s.done, func(step int) bool { return s.order.implies(step, f) })
}

// assume calls then with the steps done and the facts not yet true, unless no state fits that.
func (s *partialState) assume(done []int, notYet []fact, then func()) {
	steps, facts := len(s.done), len(s.notYet)
	if s.add(done, notYet) {
		then()
	}
	s.done, s.notYet = s.done[:steps], s.notYet[:facts]
}

func (s *partialState) add(done []int, notYet []fact) bool {
	s.order.budget--
	for _, step := range done {
		if step == noStep {
			continue
		}
		followsFromStep := func(f fact) bool { return s.order.implies(step, f) }
		if s.moment == atStart || slices.ContainsFunc(s.notYet, followsFromStep) {
			return false
		}
		s.done = append(s.done, step)
	}
	for _, f := range notYet {
		if f.step == noStep {
			continue
		}
		if s.holds(f) {
			return false
		}
		s.notYet = append(s.notYet, f)
	}
	return !s.order.exhausted()
}

// A change is the step that makes a version, and the wait, if any, that proves it has spread.
type change struct{ step, proof int }

// A timeline holds the change of each version of something. The first is the observed one.
type timeline []change

// neverWritten is the timeline of what no step writes. It is shared, and append copies it.
var neverWritten = timeline{{noStep, noStep}}

// A lag says how long the version before this one may still be served.
type lag func(version int) time.Duration

func instant(int) time.Duration     { return 0 }
func propagating(int) time.Duration { return configDelay }

// view calls then in the state in which a version can be seen, if there is one.
func (s *partialState) view(t timeline, version int, staleFor lag, then func()) {
	notYet := [...]fact{{step: noStep}, {step: noStep}}
	if next := version + 1; next < len(t) {
		notYet = [...]fact{{t[next].step, staleFor(next)}, {step: t[next].proof}}
	}
	s.assume([]int{t[version].step}, notYet[:], then)
}

// views yields each version that can be seen, assuming meanwhile that it is.
func (s *partialState) views(t timeline, staleFor lag) iter.Seq[int] {
	return func(yield func(int) bool) {
		more := true
		for version := 0; more && version < len(t); version++ {
			s.view(t, version, staleFor, func() { more = yield(version) })
		}
	}
}

// An alternative is one of several things of which any one is enough.
type alternative struct {
	timeline timeline
	staleFor lag
	// works may ask the state for facts, but must not turn false as more of them hold.
	works func(version int) bool
	// until is the step, or noStep, that takes the alternative away whatever its version.
	until int
}

// detached stands for the version of an alternative that has been taken away.
const detached = -1

// ifAllFail calls then in each state in which no alternative works, until it returns an error.
func (s *partialState) ifAllFail(alternatives []alternative, then func() error) error {
	return s.failFrom(alternatives, make([]int, 0, 4), then)
}

// anyWorks reports whether some alternative works in every state that fits s.
func (s *partialState) anyWorks(alternatives []alternative) bool {
	return s.ifAllFail(alternatives, func() error { return errUnserved }) == nil
}

func (s *partialState) failFrom(alternatives []alternative, seen []int, then func() error) (err error) {
	if len(seen) == len(alternatives) {
		for i, version := range seen {
			if version != detached && alternatives[i].works(version) { // by what was assumed after it was chosen
				return nil
			}
		}
		return then()
	}
	o := alternatives[len(seen)]
	for version := range s.views(o.timeline, o.staleFor) {
		if o.works(version) {
			continue
		}
		if err := s.failFrom(alternatives, append(seen, version), then); err != nil {
			return err
		}
	}
	if o.until != noStep {
		s.assume([]int{o.until}, nil, func() { err = s.failFrom(alternatives, append(seen, detached), then) })
	}
	return err
}

// A slot is something that one of several resources holds at a time, such as a port.
type slot struct {
	candidates []*history
	staleFor   func(*history) lag
	holds      func(h *history, version int) bool
}

// eachInSlot calls taken for each version that can be seen in the slot, and vacant if it can be empty.
func (s *partialState) eachInSlot(p slot, taken func(h *history, version int) error, vacant func() error) error {
	alternatives := make([]alternative, len(p.candidates))
	for i, h := range p.candidates {
		alternatives[i] = alternative{h.timeline, p.staleFor(h), func(version int) bool { return p.holds(h, version) }, noStep}
		for version := range s.views(h.timeline, alternatives[i].staleFor) {
			if !p.holds(h, version) {
				continue
			}
			if err := taken(h, version); err != nil {
				return err
			}
		}
	}
	return s.ifAllFail(alternatives, vacant)
}

// eachVersion calls then for each version of h that can be seen through a reference to it.
// A resource that was not read has one such version, which is empty.
func (s *partialState) eachVersion(h *history, staleFor lag, then func(version int) error) error {
	for version := range s.views(h.timeline, staleFor) {
		if h.exists(version) || !h.isWritten() {
			if err := then(version); err != nil {
				return err
			}
		}
	}
	return nil
}
