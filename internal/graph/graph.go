// Package graph orders the nodes of a dependency graph.
package graph

import "fmt"

// Sort returns the nodes with each after those that it follows, and otherwise in the
// order given. The error for a cycle lists its nodes.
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
			return nil, fmt.Errorf("these wait for each other: %v", cycle)
		}
	}
	return sorted, nil
}
