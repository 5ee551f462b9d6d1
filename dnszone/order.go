package dnszone

import (
	"slices"

	"github.com/safelb/safelb/internal/hostname"
)

// history is what the changes so far have done, by name, as far as later ones must follow them.
type history struct {
	writes   map[string][]write
	creator  map[string]int   // the change that creates a node which hides a wildcard
	children map[string][]int // the changes that create nodes directly beneath a name
	removals map[string][]int // the changes that delete sets at or beneath a name
	needs    map[string][]int // the changes until which other names resolve through a name
}

// write is one change's edit of one type.
type write struct {
	change int
	typ    string
}

func newHistory() history {
	return history{map[string][]write{}, map[string]int{}, map[string][]int{}, map[string][]int{}, map[string][]int{}}
}

func (h history) record(change int, d *draft, diffs []diff) {
	for _, df := range diffs {
		for _, s := range slices.Concat(df.deleted, df.added) {
			h.writes[df.name] = append(h.writes[df.name], write{change, s.Type})
		}
		if len(df.deleted) > 0 {
			for above := range lineage(df.name, d.origin) {
				h.removals[above] = append(h.removals[above], change)
			}
		}
	}
	for _, name := range d.hid {
		h.creator[name] = change
	}
	for _, name := range d.sheltered {
		h.children[hostname.Parent(name)] = append(h.children[hostname.Parent(name)], change)
	}
	for _, name := range d.needs {
		h.needs[name] = append(h.needs[name], change)
	}
}

// lastRemoval returns the last change that deletes a set at or beneath name. There must be one.
func (h history) lastRemoval(name string) int { return h.removals[name][len(h.removals[name])-1] }

// read makes d follow the changes that gave name its sets of the matching types.
func (d *draft) read(name string, match func(typ string) bool) {
	for _, w := range d.history.writes[name] {
		if match(w.typ) {
			d.follow(w.change)
		}
	}
}

// awaitWildcard makes d follow the changes without which a wildcard could not take over for name.
func (d *draft) awaitWildcard(name string) {
	w := d.work.answering(name)
	if w == nil || w.name == name {
		return
	}
	d.read(w.name, isAddress)
	for above := range lineage(name, d.origin) {
		if !d.work.exists(above) {
			d.follow(d.history.removals[above]...)
		}
	}
}

func anyType(string) bool { return true }

// deadEnds reports whether df leaves its name with no address, or with an alias to none.
func (d *draft) deadEnds(df diff) bool {
	hops := d.work.trace(df.name, isAlias)
	last := hops[len(hops)-1]
	return len(df.after) == 0 || len(hops) > maxChain ||
		!d.work.outside(last.name) && !slices.ContainsFunc(last.sets(), RecordSet.isAddress)
}

// order makes d follow the earlier changes without which df would be refused or would darken a name.
func (d *draft) order(df diff) {
	touched := slices.Concat(df.deleted, df.added)
	d.read(df.name, func(typ string) bool {
		return slices.ContainsFunc(touched, func(s RecordSet) bool {
			return s.Type == typ || excludes(s.Type, typ) || s.isAddress() && isAddress(typ)
		})
	})
	for above := range lineage(df.name, d.origin) {
		if creator, ok := d.history.creator[above]; ok {
			d.follow(creator)
			break
		}
	}
	role := d.change.Role
	deletesAddress := slices.ContainsFunc(df.deleted, RecordSet.isAddress)
	if deletesAddress {
		d.awaitWildcard(df.name)
	}
	if deletesAddress && (role == Retire || role == Prune) || (deletesAddress || d.darkensAlias(df.name)) && d.deadEnds(df) {
		d.follow(d.history.needs[df.name]...)
	}
	if !isWildcard(df.name) {
		return
	}
	// A node made afterwards would bring back the wildcard's old answers, or
	// hide its new ones. Listed records that are all new are sent together.
	for _, i := range d.history.children[hostname.Parent(df.name)] {
		if len(df.before) > 0 || role != Listed || d.changes[i].Role != Listed {
			d.follow(i)
		}
	}
}
