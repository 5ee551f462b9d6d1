package promise

import (
	"fmt"
	"iter"
	"slices"
	"time"
)

// noStep stands for the observed state: as a step it is done already, and as a fact it never holds.
const noStep = -1

// A fact says that a step is done and that waits of at least delay have followed it.
// Once it holds, it holds in every later state.
type fact struct {
	step  int
	delay time.Duration
}

type moment int

const (
	anyTime moment = iota
	atStart
	atEnd
)

// A scene is what the search has supposed so far. It stands for the smallest state
// that holds its done steps, in which none of its denied facts holds.
type scene struct {
	order  *order
	moment moment
	done   []int
	denied []fact
}

// holds reports whether f is true in every state that fits the scene.
func (s *scene) holds(f fact) bool {
	if s.moment != anyTime {
		return s.moment == atEnd
	}
	return slices.ContainsFunc(s.done, func(step int) bool { return s.order.implies(step, f) })
}

// suppose calls then with the steps done and the facts denied, unless no state fits that.
func (s *scene) suppose(done []int, denied []fact, then func()) {
	steps, facts := len(s.done), len(s.denied)
	if s.add(done, denied) {
		then()
	}
	s.done, s.denied = s.done[:steps], s.denied[:facts]
}

func (s *scene) add(done []int, denied []fact) bool {
	s.order.budget--
	for _, step := range done {
		if step == noStep {
			continue
		}
		if s.moment == atStart || slices.ContainsFunc(s.denied, func(f fact) bool { return s.order.implies(step, f) }) {
			return false
		}
		s.done = append(s.done, step)
	}
	for _, f := range denied {
		if f.step == noStep {
			continue
		}
		if s.holds(f) {
			return false
		}
		s.denied = append(s.denied, f)
	}
	return !s.order.exhausted()
}

// A change is the step that makes a version, and the wait, if any, that proves it has spread.
type change struct{ step, proof int }

// A timeline holds the change of each version of something. The first is the observed one.
type timeline []change

// unchanging is the timeline of what no step writes. It is shared, and append copies it.
var unchanging = timeline{{noStep, noStep}}

// A lag says how long the version before this one may linger.
type lag func(version int) time.Duration

func instant(int) time.Duration   { return 0 }
func spreading(int) time.Duration { return configDelay }

// view calls then in the scene in which a version can be seen, if there is one.
func (s *scene) view(t timeline, version int, lingers lag, then func()) {
	denied := [...]fact{{step: noStep}, {step: noStep}}
	if next := version + 1; next < len(t) {
		denied = [...]fact{{t[next].step, lingers(next)}, {step: t[next].proof}}
	}
	s.suppose([]int{t[version].step}, denied[:], then)
}

// views yields each version that can be seen, supposing meanwhile that it is.
func (s *scene) views(t timeline, lingers lag) iter.Seq[int] {
	return func(yield func(int) bool) {
		more := true
		for version := 0; more && version < len(t); version++ {
			s.view(t, version, lingers, func() { more = yield(version) })
		}
	}
}

// An option is one of several things of which any one is enough.
type option struct {
	timeline timeline
	lingers  lag
	// works may ask the scene for facts, but must not turn false as more of them hold.
	works func(version int) bool
	// until is the step, or noStep, that takes the option away whatever its version.
	until int
}

// withdrawn stands for the version of an option that has been taken away.
const withdrawn = -1

// ifAllFail calls then in each scene in which no option works, until it returns an error.
func (s *scene) ifAllFail(options []option, then func() error) error {
	return s.failFrom(options, make([]int, 0, 4), then)
}

// anyWorks reports whether some option works in every state that fits the scene.
func (s *scene) anyWorks(options []option) bool {
	return s.ifAllFail(options, func() error { return errUnserved }) == nil
}

func (s *scene) failFrom(options []option, seen []int, then func() error) (err error) {
	if len(seen) == len(options) {
		for i, version := range seen {
			if version != withdrawn && options[i].works(version) { // by what was supposed after it was chosen
				return nil
			}
		}
		return then()
	}
	o := options[len(seen)]
	for version := range s.views(o.timeline, o.lingers) {
		if o.works(version) {
			continue
		}
		if err := s.failFrom(options, append(seen, version), then); err != nil {
			return err
		}
	}
	if o.until != noStep {
		s.suppose([]int{o.until}, nil, func() { err = s.failFrom(options, append(seen, withdrawn), then) })
	}
	return err
}

// A place is something that one of several resources holds at a time, such as a port.
type place struct {
	claimants []*history
	lingers   func(*history) lag
	holds     func(h *history, version int) bool
}

// occupants calls taken for each version that can be seen in the place, and vacant if it can be empty.
func (s *scene) occupants(p place, taken func(h *history, version int) error, vacant func() error) error {
	options := make([]option, len(p.claimants))
	for i, h := range p.claimants {
		options[i] = option{h.timeline, p.lingers(h), func(version int) bool { return p.holds(h, version) }, noStep}
		for version := range s.views(h.timeline, options[i].lingers) {
			if !p.holds(h, version) {
				continue
			}
			if err := taken(h, version); err != nil {
				return err
			}
		}
	}
	return s.ifAllFail(options, vacant)
}

// violation describes the scene as a counterexample.
func (s *scene) violation(g Guarantee, name, format string, args ...any) error {
	return &Violation{g, name, slices.Clone(s.done), fmt.Sprintf(format, args...)}
}
