package dnszone

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/safelb/safelb/internal/hostname"
)

// Index is a read-only view of a zone's record sets, safe for concurrent use.
// It takes names in any case, with or without the final dot. A nil or zero Index answers for no name.
type Index struct {
	origin string
	nodes  map[string]*node

	negativeTTL func() int64 // parsed once, as every name that is missing asks for it
}

// node is a name in the zone's tree. It exists, for a resolver, while its load is not 0.
type node struct {
	name     string
	parent   *node
	children []*node
	wildcard *node // the child named *
	sets     []RecordSet
	load     int // sets at or beneath this name
}

// NewIndex indexes the sets of the zone dnsName. It ignores sets outside the zone.
func NewIndex(dnsName string, sets []RecordSet) *Index {
	origin := hostname.Fold(dnsName)
	x := &Index{origin: origin, nodes: make(map[string]*node, len(sets)+1)}
	x.nodes[origin], x.negativeTTL = &node{name: origin}, sync.OnceValue(x.parseNegativeTTL)
	for _, s := range sets {
		if name := hostname.Fold(s.Name); x.covers(name) {
			n := x.ensure(name)
			// Sorted, so that no plan depends on the order in which the API lists.
			i, _ := slices.BinarySearchFunc(n.sets, s, func(a, b RecordSet) int { return strings.Compare(a.Type, b.Type) })
			n.replace(slices.Insert(n.sets, i, s))
		}
	}
	return x
}

// At returns the sets whose owner is exactly name.
func (x *Index) At(name string) []RecordSet {
	return slices.Clone(cmp.Or(x, &Index{}).at(hostname.Fold(name)))
}

// Delegated reports whether NS records at or above name hand it to another zone.
func (x *Index) Delegated(name string) bool {
	name = hostname.Fold(name)
	return x.covers(name) && x.cut(name) != nil
}

func (x *Index) covers(name string) bool {
	return x != nil && x.nodes != nil && len(name) <= maxName && hostname.Within(name, x.origin)
}

// outside reports whether another zone answers for name.
func (x *Index) outside(name string) bool { return !x.covers(name) || x.cut(name) != nil }

func (x *Index) at(name string) []RecordSet {
	if n := x.nodes[name]; n != nil {
		return n.sets
	}
	return nil
}

func (x *Index) exists(name string) bool {
	n := x.nodes[name]
	return n != nil && (n.load > 0 || n.parent == nil)
}

// cut returns the highest node that delegates name, if any does.
func (x *Index) cut(name string) (cut *node) {
	for above := range lineage(name, x.origin) {
		if has(x.at(above), typeNS) {
			cut = x.nodes[above]
		}
	}
	return cut
}

// ensure returns the node of a name inside the zone, making it if need be.
func (x *Index) ensure(name string) *node {
	n := x.nodes[name]
	if n == nil {
		n = &node{name: name, parent: x.ensure(hostname.Parent(name))}
		n.parent.children = append(n.parent.children, n)
		if isWildcard(name) {
			n.parent.wildcard = n
		}
		x.nodes[name] = n
	}
	return n
}

func (n *node) replace(sets []RecordSet) {
	grown := len(sets) - len(n.sets)
	n.sets = sets
	for ; n != nil; n = n.parent {
		n.load += grown
	}
}

// names returns, in the given order, the names that hold a matching set.
func (x *Index) names(order func(a, b string) int, match func(name string, s RecordSet) bool) []string {
	var names []string
	for name, n := range x.nodes {
		if slices.ContainsFunc(n.sets, func(s RecordSet) bool { return match(name, s) }) {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, order)
	return names
}

func find(sets []RecordSet, typ string) (RecordSet, bool) {
	for _, s := range sets {
		if s.Type == typ {
			return s, true
		}
	}
	return RecordSet{}, false
}

func has(sets []RecordSet, typ string) bool {
	_, ok := find(sets, typ)
	return ok
}

func all(sets []RecordSet, match func(RecordSet) bool) bool {
	return !slices.ContainsFunc(sets, func(s RecordSet) bool { return !match(s) })
}

func (s RecordSet) isAddress() bool { return isAddress(s.Type) }
