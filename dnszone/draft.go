package dnszone

import (
	"fmt"
	"slices"

	"github.com/safelb/safelb/internal/lists"
)

// draft is a Change being made. Its edits go straight to the working zone,
// and commit turns their net effect into deletions and additions.
type draft struct {
	*planner
	change Change
	edits  []edit
	// sheltered holds the nodes that it creates, and hid those among them that hide a wildcard.
	sheltered, hid []string
	// needs holds the names whose addresses must stay until it has run.
	needs []string
	// spares reports whether a live set may lose values without a hazard.
	spares func(RecordSet) bool
}

// edit is a name that a draft touches, with what it held before.
type edit struct {
	name   string
	before []RecordSet
}

func (p *planner) begin(role Role, domain string) *draft {
	return &draft{planner: p, change: Change{Role: role, Domain: domain}, spares: p.wasInherited}
}

// put replaces all the sets at name.
func (d *draft) put(name string, sets []RecordSet) {
	n := d.work.ensure(name)
	if !slices.ContainsFunc(d.edits, func(e edit) bool { return e.name == name }) {
		d.edits = append(d.edits, edit{name, n.sets})
	}
	n.replace(sets)
}

// set stores s at name, in place of its own type and of those that cannot stand beside it.
func (d *draft) set(name string, s RecordSet) {
	sets := d.work.at(name)
	if old, ok := find(sets, s.Type); ok && sameSet(old, s) {
		return
	}
	d.put(name, append(lists.Filter(sets, func(old RecordSet) bool {
		return old.Type != s.Type && !excludes(old.Type, s.Type)
	}), s))
}

// drop removes the matching sets at name.
func (d *draft) drop(name string, match func(RecordSet) bool) {
	if sets := d.work.at(name); slices.ContainsFunc(sets, match) {
		d.put(name, lists.Filter(sets, func(s RecordSet) bool { return !match(s) }))
	}
}

func ofType(typ string) func(RecordSet) bool {
	return func(s RecordSet) bool { return s.Type == typ }
}

func (d *draft) follow(changes ...int) { d.change.After = append(d.change.After, changes...) }

// commit adds the draft to the plan, unless it changes nothing. The reason is a format for one name.
func (d *draft) commit(reason, name string) {
	var diffs []diff
	for _, e := range d.edits {
		if df := newDiff(e, d.work.at(e.name)); len(df.deleted)+len(df.added) > 0 {
			diffs = append(diffs, df)
		}
	}
	if len(diffs) == 0 {
		return
	}
	d.follow(d.carryCopies(diffs)...)
	c := &d.change
	for _, df := range diffs {
		c.Delete, c.Add = append(c.Delete, df.deleted...), append(c.Add, df.added...)
		c.Lost = append(c.Lost, lists.Filter(df.deleted, func(s RecordSet) bool { return d.loses(s, df) })...)
		d.order(df)
	}
	slices.Sort(c.After)
	c.After = slices.Compact(c.After)
	c.Reason = fmt.Sprintf(reason, name)
	if len(d.hid) > 0 {
		c.Reason += fmt.Sprintf("; %s keeps the answers of the wildcard that it hides", d.hid[0])
	}
	c.Reason += "."
	if Batch([]Change{*c}) == 0 {
		d.problems.addf(d.pathOf(name), "the change to %s is over the limit of %d records each way and %d bytes in all", name, maxChangeRecords, maxChangeBytes)
	}
	d.history.record(len(d.changes), d, diffs)
	d.changes = append(d.changes, *c)
}

func (p *planner) pathOf(name string) string {
	if l := p.listed[name]; len(l) > 0 {
		return l[0].path("")
	}
	return "records"
}

// diff is the net effect of a draft on one name.
type diff struct {
	edit
	after, deleted, added []RecordSet
}

func newDiff(e edit, after []RecordSet) diff {
	notIn := func(sets []RecordSet) func(RecordSet) bool {
		return func(s RecordSet) bool {
			other, ok := find(sets, s.Type)
			return !ok || !sameSet(s, other)
		}
	}
	return diff{e, after, lists.Filter(e.before, notIn(after)), lists.Filter(after, notIn(e.before))}
}

// loses reports whether deleting s needs the caller's consent.
func (d *draft) loses(s RecordSet, df diff) bool {
	next, replaced := find(df.after, s.Type)
	if was, _ := find(d.live().at(df.name), s.Type); !sameData(was, s) || sameData(s, next) {
		return false
	}
	switch role := d.change.Role; {
	case role == Prune && !replaced:
		return true
	case d.spares(s):
		return false
	case s.routed() && (!next.routed() || s.hasUnknownFields()):
		return true
	case role == Listed && d.owned && (replaced || d.isListed(df.name, s.Type) || isAlias(s.Type) && d.listed[df.name].givesAddress()):
		// The listing says what becomes of this set. Any other is only in the way of a listed one.
		return false
	}
	return slices.ContainsFunc(missing(s, next), func(value string) bool { return !d.isOurs(df.name, s.Type, value) })
}
