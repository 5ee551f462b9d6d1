package promise

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/safelb/safelb/internal/seeded"
)

// longestPaths returns the most time between each two steps, the slow way.
func longestPaths(steps []Step) [][]time.Duration {
	paths := make([][]time.Duration, len(steps))
	for late, step := range steps {
		paths[late] = slices.Repeat([]time.Duration{unrelated}, len(steps))
		paths[late][late] = 0
		for _, previous := range step.After {
			for early, delay := range paths[previous] {
				if delay != unrelated {
					paths[late][early] = max(paths[late][early], delay+step.Duration)
				}
			}
		}
	}
	return paths
}

func TestOrderAgreesWithAMatrix(t *testing.T) {
	random := seeded.Rand(t)
	for range 200 {
		steps, density := make([]Step, 1+random.IntN(40)), random.Float64()/2
		for i := range steps {
			steps[i].Duration = time.Duration(random.IntN(3) * random.IntN(5))
			for early := range i {
				if random.Float64() < density {
					steps[i].After = append(steps[i].After, early)
				}
			}
		}
		o := &order{steps: steps, budget: baseBudget}
		if random.IntN(2) == 0 {
			o.label()
		}
		for late, delays := range longestPaths(steps) {
			for early, delay := range delays {
				if o.implies(late, fact{early, delay + 1}) || delay != unrelated && !o.implies(late, fact{early, delay}) {
					t.Fatalf("the longest path from %d to %d is not %d in %v", early, late, delay, steps)
				}
			}
		}
	}
}

// state is one set of finished steps.
type state struct {
	paths [][]time.Duration
	set   uint
}

func (s state) done(step int) bool { return s.set&(1<<step) != 0 }

// aged reports whether a step is sure to have been done for some minutes.
func (s state) aged(step, minutes int) bool {
	for late := range s.paths {
		if s.done(late) && s.paths[late][step] >= time.Duration(minutes)*time.Minute {
			return true
		}
	}
	return false
}

func (s state) follows(late, early int) bool { return s.paths[late][early] != unrelated }

func (s state) isReachable(steps []Step) bool {
	for i := range steps {
		if s.done(i) && !every(steps[i].After, s.done) {
			return false
		}
	}
	return true
}

// oracles say, for the steps of some tight plans in any graph, whether a state breaks the promise.
var oracles = map[string]func(s state) bool{
	"rotate a managed certificate": func(s state) bool {
		const made, attached, issued, detached, deleted = 0, 1, 2, 4, 6
		return s.done(attached) && !s.done(made) ||
			s.done(detached) && (!s.aged(attached, 5) || !s.aged(issued, 30)) ||
			s.done(deleted) && !s.aged(detached, 5)
	},
	"rotate two in any order": func(s state) bool {
		breaks := func(issued int) bool {
			detached, deleted := issued+2, issued+4
			return s.done(detached) && !s.aged(issued, 30) || s.done(deleted) && !s.aged(detached, 5)
		}
		return breaks(0) || breaks(5)
	},
	"move an address": func(s state) bool {
		const address, https, http, pointed, oldHTTPS, oldHTTP, released = 0, 1, 2, 4, 6, 7, 8
		return (s.done(https) || s.done(http)) && !s.done(address) ||
			s.done(pointed) && (!s.aged(https, 5) || !s.aged(http, 5)) ||
			(s.done(oldHTTPS) || s.done(oldHTTP)) && !s.aged(pointed, 10) ||
			s.done(released) && (!s.done(oldHTTPS) || !s.done(oldHTTP))
	},
	"switch to a new service": func(s state) bool {
		const made, protected, referred, healthy, switched, deleted = 0, 1, 2, 4, 5, 7
		return (s.done(protected) || s.done(referred)) && !s.done(made) ||
			s.done(switched) && (!s.aged(protected, 5) || !s.aged(referred, 5) || !s.done(healthy) || !s.follows(healthy, referred)) ||
			s.done(deleted) && !s.aged(switched, 5)
	},
}

// shake drops and adds edges, and changes the length of waits.
func shake(random *rand.Rand, steps []Step) []Step {
	steps = slices.Clone(steps)
	for i := range steps {
		var after []int
		for early := range i {
			if odds := random.Float64(); odds < 0.3 || odds < 0.9 && slices.Contains(steps[i].After, early) {
				after = append(after, early)
			}
		}
		if steps[i].After = after; steps[i].Duration > 0 && random.IntN(4) == 0 {
			steps[i].Duration = time.Duration(random.IntN(8)) * 5 * time.Minute
		}
	}
	return steps
}

func TestCheckAgreesWithEveryStateOfRandomGraphs(t *testing.T) {
	for name, isBroken := range oracles {
		t.Run(name, func(t *testing.T) {
			const rounds = 500
			random, f, safe := seeded.Rand(t), tightPlans[name](), 0
			for range rounds {
				in := f.Input
				in.Steps = shake(random, in.Steps)
				s, canBreak := state{paths: longestPaths(in.Steps)}, false
				for ; s.set < 1<<len(in.Steps) && !canBreak; s.set++ {
					canBreak = s.isReachable(in.Steps) && isBroken(s)
				}
				_, err := verdict(t, &in)
				v, found := errors.AsType[*Violation](err)
				if found != canBreak {
					t.Fatalf("got %v, but some state breaks is %t, for %v", err, canBreak, in.Steps)
				}
				if !found {
					safe++
					continue
				}
				s.set = 0
				for _, step := range v.Done {
					s.set |= 1 << step
				}
				if !s.isReachable(in.Steps) || !isBroken(s) {
					t.Fatalf("%v is no counterexample for %v", v, in.Steps)
				}
			}
			if safe < rounds/10 || safe > rounds*9/10 {
				t.Errorf("%d of %d graphs are safe, which tests one side too little", safe, rounds)
			}
		})
	}
}
