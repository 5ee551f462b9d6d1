package lbplan

import (
	"slices"
)

func filter[T any](values []T, keep func(T) bool) []T {
	var kept []T
	for _, v := range values {
		if keep(v) {
			kept = append(kept, v)
		}
	}
	return kept
}

func mapped[T, U any](values []T, f func(T) U) []U {
	out := make([]U, len(values))
	for i, v := range values {
		out[i] = f(v)
	}
	return out
}

func setOf[T comparable](values []T) map[T]bool {
	set := make(map[T]bool, len(values))
	for _, v := range values {
		set[v] = true
	}
	return set
}

// distinct returns the values without repeats, in order.
func distinct[T comparable](values []T) []T {
	seen := make(map[T]bool, len(values))
	return slices.DeleteFunc(slices.Clone(values), func(v T) bool {
		repeated := seen[v]
		seen[v] = true
		return repeated
	})
}

// onlyIn returns the elements of a that b lacks.
func onlyIn[T comparable](a, b []T) []T {
	if len(a) == 0 || len(b) == 0 {
		return a
	}
	inB := setOf(b)
	return filter(a, func(v T) bool { return !inB[v] })
}
