package gcpsim

import "strings"

func mapSlice[A, B any](in []A, f func(A) B) []B {
	out := make([]B, len(in))
	for i, a := range in {
		out[i] = f(a)
	}
	return out
}

func setOf[T comparable](items ...T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// addTo adds a member to the set under key, and reports whether it is new.
func addTo[K, V comparable](sets map[K]map[V]bool, key K, member V) bool {
	if sets[key] == nil {
		sets[key] = map[V]bool{}
	}
	isNew := !sets[key][member]
	sets[key][member] = true
	return isNew
}

var words = strings.Fields
