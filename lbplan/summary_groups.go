package lbplan

import "slices"

// stepGrouper gathers steps of one action into as few groups as it can, in an order
// where a group follows only earlier ones. An action that comes both before and
// after another therefore gets several groups.
type stepGrouper struct {
	steps     []Step
	followers [][]int
	unmet     []int            // by step: how many that it follows are not in a group yet
	ready     map[string][]int // by action: the steps with nothing unmet
	blockers  map[string]int   // by action: the unmet edges from other actions
	unblocked []string         // the actions that can be taken whole
	taken     []bool
	groups    [][]int
}

// groupLikeSteps returns groups of indexes. follows gives the earlier steps of each step.
func groupLikeSteps(steps []Step, follows [][]int) [][]int {
	g := stepGrouper{
		steps: steps, followers: make([][]int, len(steps)), unmet: make([]int, len(steps)),
		ready: map[string][]int{}, blockers: map[string]int{}, taken: make([]bool, len(steps)),
	}
	for i := range steps {
		action := steps[i].Action
		if g.unmet[i] = len(follows[i]); g.unmet[i] == 0 {
			g.ready[action] = append(g.ready[action], i)
		}
		for _, earlier := range follows[i] {
			g.followers[earlier] = append(g.followers[earlier], i)
			if steps[earlier].Action != action {
				g.blockers[action]++
			}
		}
	}
	for i := range steps {
		if action := steps[i].Action; g.blockers[action] == 0 {
			g.unblocked = append(g.unblocked, action)
		}
	}
	for i := range steps {
		for ; len(g.unblocked) > 0; g.unblocked = g.unblocked[1:] {
			g.take(g.unblocked[0])
		}
		if !g.taken[i] { // all before it are taken, so it is ready
			g.take(steps[i].Action)
		}
	}
	return g.groups
}

// take makes a group of the action's ready steps, and of those that they make ready.
func (g *stepGrouper) take(action string) {
	for n := 0; n < len(g.ready[action]); n++ {
		i := g.ready[action][n]
		g.taken[i] = true
		for _, follower := range g.followers[i] {
			next := g.steps[follower].Action
			if g.unmet[follower]--; g.unmet[follower] == 0 {
				g.ready[next] = append(g.ready[next], follower)
			}
			if next == action {
				continue
			}
			if g.blockers[next]--; g.blockers[next] == 0 {
				g.unblocked = append(g.unblocked, next)
			}
		}
	}
	if group := g.ready[action]; len(group) > 0 {
		slices.Sort(group)
		g.groups = append(g.groups, group)
		delete(g.ready, action)
	}
}
