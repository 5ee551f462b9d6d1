package promise

import (
	"cmp"
	"container/heap"
	"slices"
	"sort"
	"time"
)

const (
	unrelated = time.Duration(-1)
	longAgo   = time.Duration(1 << 61) // sums stop here, so that they cannot overflow
)

// order says which steps follow which, and how long after at the least.
//
// It uses pruned landmark labelling: each step lists a few hubs before and after it,
// and a longest path between any two steps passes a hub that both list. Barriers make
// good hubs, so a plan's labels stay short where a matrix would be quadratic.
type order struct {
	steps    []Step
	from, to [][]label       // by step, in the order of the hubs' ranks; built on first need
	elapsed  []time.Duration // see sinceStart
	budget   int             // the work that the whole check may still do
}

type label struct {
	hub   int
	delay time.Duration
}

func (o *order) exhausted() bool { return o.budget < 0 }

// takes returns the time that a step is sure to take.
func (o *order) takes(step int) time.Duration {
	if s := &o.steps[step]; s.Op == Elapse {
		return min(max(s.Duration, 0), longAgo)
	}
	return 0
}

// implies reports whether f holds whenever step is done.
func (o *order) implies(step int, f fact) bool {
	o.budget--
	if f.step == noStep {
		return false
	}
	if f.step == planStart {
		return o.sinceStart(step) >= f.delay
	}
	if o.from == nil {
		edges := 32 // many plans ask only about neighbours, and never need the labels
		if found := o.walkBack(step, f, &edges); found || edges >= 0 {
			return found
		}
		o.label()
	}
	return step >= f.step && o.longest(f.step, step) >= f.delay
}

// sinceStart returns how long the plan is sure to have run once a step is done.
func (o *order) sinceStart(step int) time.Duration {
	for i := len(o.elapsed); i <= step; i++ {
		var before time.Duration
		for _, early := range o.steps[i].After {
			before = max(before, o.elapsed[early])
		}
		o.elapsed = append(o.elapsed, min(before+o.takes(i), longAgo))
	}
	return o.elapsed[step]
}

// walkBack looks for f among what step follows, until it has used up the edges.
func (o *order) walkBack(step int, f fact, edges *int) bool {
	if step <= f.step {
		return step == f.step && f.delay <= 0
	}
	f.delay = max(f.delay-o.takes(step), 0)
	for _, early := range o.steps[step].After {
		if *edges--; *edges < 0 {
			return false
		}
		if o.walkBack(early, f, edges) {
			return true
		}
	}
	return false
}

// follows reports whether late is early or comes after it in every order.
func (o *order) follows(late, early int) bool { return o.implies(late, fact{step: early}) }

// longest returns the most time on any path that the labels know.
func (o *order) longest(early, late int) time.Duration {
	best := unrelated
	up, down := o.to[early], o.from[late]
	o.budget -= (len(up) + len(down)) / 8
	for len(up) > 0 && len(down) > 0 {
		switch {
		case up[0].hub < down[0].hub:
			up = up[1:]
		case up[0].hub > down[0].hub:
			down = down[1:]
		default:
			best = max(best, min(up[0].delay+down[0].delay, longAgo))
			up, down = up[1:], down[1:]
		}
	}
	return best
}

func (o *order) label() {
	n := len(o.steps)
	next, previous := make([][]int, n), make([][]int, n)
	for i := range o.steps {
		previous[i] = o.steps[i].After
		for _, early := range previous[i] {
			next[early] = append(next[early], i)
		}
	}
	o.from, o.to = make([][]label, n), make([][]label, n)
	s := sweep{order: o, delays: slices.Repeat([]time.Duration{unrelated}, n)}
	for rank, hub := range byImportance(previous, next) {
		s.run(rank, hub, next, 1)
		s.run(rank, hub, previous, -1)
	}
}

// byImportance puts the busiest steps first. Ties are scattered, which halves a chain again and again.
func byImportance(previous, next [][]int) []int {
	steps, weights := make([]int, len(next)), make([]uint64, len(next))
	for i := range steps {
		const golden = 0x9E3779B97F4A7C15
		paths := min(uint64(len(previous[i])+1)*uint64(len(next[i])+1), 1<<39)
		steps[i], weights[i] = i, paths<<24|uint64(i)*golden>>40
	}
	slices.SortFunc(steps, func(a, b int) int { return cmp.Compare(weights[b], weights[a]) })
	return steps
}

// sweep labels the steps on one side of a hub, nearest first, and stops wherever an
// earlier hub already knows a path as long.
type sweep struct {
	*order
	delays  []time.Duration
	pending queue
}

func (s *sweep) run(rank, hub int, edges [][]int, direction int) {
	s.reach(hub, direction, 0)
	for len(s.pending.IntSlice) > 0 {
		step := s.pending.take() * direction
		delay := s.delays[step]
		s.delays[step] = unrelated
		early, late, labels := hub, step, s.from
		if direction < 0 {
			early, late, labels = step, hub, s.to
		}
		if s.exhausted() || step != hub && s.longest(early, late) >= delay {
			continue
		}
		labels[step] = append(labels[step], label{rank, delay})
		s.budget -= len(edges[step])
		for _, neighbour := range edges[step] {
			s.reach(neighbour, direction, min(delay+s.takes(max(step, neighbour)), longAgo))
		}
	}
}

func (s *sweep) reach(step, direction int, delay time.Duration) {
	if s.delays[step] == unrelated {
		s.pending.put(step * direction)
	}
	s.delays[step] = max(s.delays[step], delay)
}

// queue is a heap of integers. put and take avoid the allocations of heap.Push and heap.Pop.
type queue struct{ sort.IntSlice }

func (q *queue) Push(any) { q.IntSlice = append(q.IntSlice, 0) }

func (q *queue) Pop() any {
	q.IntSlice = q.IntSlice[:len(q.IntSlice)-1]
	return nil
}

func (q *queue) put(n int) {
	q.Push(nil)
	last := len(q.IntSlice) - 1
	q.IntSlice[last] = n
	heap.Fix(q, last)
}

func (q *queue) take() int {
	least := q.IntSlice[0]
	heap.Pop(q)
	return least
}

// closure returns the steps with all that they follow, in order.
func (o *order) closure(steps []int) []int {
	done := make([]bool, len(o.steps))
	for _, step := range steps {
		done[step] = true
	}
	var all []int
	for step := len(done) - 1; step >= 0; step-- {
		if done[step] {
			all = append(all, step)
			for _, early := range o.steps[step].After {
				done[early] = true
			}
		}
	}
	slices.Reverse(all)
	return all
}
