// Package graph orders the nodes of a dependency graph.
package graph

import "fmt"

// Cycle is the error for nodes that follow each other. Its last node is its first.
type Cycle[N comparable] []N

// Error lists the nodes.
func (c Cycle[N]) Error() string { return fmt.Sprintf("these wait for each other: %v", []N(c)) }

// Sort returns the nodes with each after those that it follows, and otherwise in the
// order given. Its error is a [Cycle].
func Sort[N comparable](nodes []N, follows func(N) []N) ([]N, error) {
	sorted := make([]N, 0, len(nodes))
	done := make(map[N]bool, len(nodes)) // false while a node is being visited
	var visit func(N) (cycle []N)
	visit = func(n N) []N {
		if finished, seen := done[n]; finished {
			return nil
		} else if seen {
			return []N{n}
		}
		done[n] = false
		for _, earlier := range follows(n) {
			if cycle := visit(earlier); len(cycle) > 1 && cycle[0] == cycle[len(cycle)-1] {
				return cycle
			} else if cycle != nil {
				return append(cycle, n)
			}
		}
		done[n] = true
		sorted = append(sorted, n)
		return nil
	}
	for _, n := range nodes {
		if cycle := visit(n); cycle != nil {
			return nil, Cycle[N](cycle)
		}
	}
	return sorted, nil
}
