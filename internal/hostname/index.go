package hostname

import (
	"slices"
	"strings"
)

// Index finds what is valid for a host, such as certificates. Its keys are [Normal] names, which may be wildcards.
type Index[T any] map[string][]T

// NewIndex indexes items by each of their names.
func NewIndex[T any](items []T, namesOf func(T) []string) Index[T] {
	index := make(Index[T], len(items))
	for _, item := range items {
		index.Add(item, namesOf(item))
	}
	return index
}

// Add indexes one more item.
func (x Index[T]) Add(item T, names []string) {
	for _, name := range names {
		name = Normal(name)
		x[name] = append(x[name], item)
	}
}

// Covering returns the items that name host or, if there are none, those with its wildcard.
func (x Index[T]) Covering(host string) []T {
	host = Normal(host)
	if len(x[host]) > 0 {
		return x[host]
	}
	return x[Wildcard(host)]
}

// ValidFor returns the items that name host, and then those with its wildcard.
func (x Index[T]) ValidFor(host string) []T {
	host = Normal(host)
	if len(x[host]) == 0 {
		return x[Wildcard(host)]
	}
	return append(slices.Clip(x[host]), x[Wildcard(host)]...)
}

// Wildcard returns the one wildcard that covers a folded host, or "" if that is itself a wildcard.
func Wildcard(host string) string {
	label, parent, ok := strings.Cut(host, ".")
	if !ok || label == "*" {
		return ""
	}
	return "*." + parent
}
