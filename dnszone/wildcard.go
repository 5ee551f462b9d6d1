package dnszone

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
)

// A wildcard answers only for names that have no node (RFC 4592), so a new
// record at or beneath foo.d silences *.d for foo.d. Such a node gets copies of
// the wildcard's sets, and so does *.foo.d if there are known names beneath.
// Records carry no mark: a copy is known by being equal to its source.

// interest is where in the tree the plan has something at stake.
type interest struct {
	wanted map[string]bool // names with something asked for at or beneath them
	branch map[string]bool // names with a known host name beneath them
	target map[string]bool // names that an alias leads to, and the wildcards above them
}

func (p *planner) findInterest() interest {
	in := interest{map[string]bool{}, map[string]bool{}, map[string]bool{}}
	know := func(name string) {
		hostBeneath := false
		for above := range lineage(name, p.origin) {
			in.branch[above] = in.branch[above] || hostBeneath
			hostBeneath = !isService(above)
		}
	}
	want := func(name string) {
		know(name)
		for above := range lineage(name, p.origin) {
			in.wanted[above] = true
		}
	}
	knowTargets := func(typ string, targets []string) {
		if !isAlias(typ) {
			return
		}
		for _, target := range lists.Filter(lists.Map(targets, hostname.Fold), p.work.covers) {
			know(target)
			for above := range lineage(target, p.origin) {
				in.target[join("*", hostname.Parent(above))] = true
			}
			in.target[target] = true
		}
	}
	for name, listing := range p.listed {
		for _, r := range listing {
			if !r.removes() {
				want(name)
				knowTargets(r.Type, r.Data)
			}
		}
	}
	for name := range p.hosts {
		want(name)
	}
	for name := range p.challenges {
		want(name)
	}
	for _, name := range p.keep {
		want(name)
	}
	for _, n := range p.live().nodes {
		for _, s := range n.sets {
			knowTargets(s.Type, s.Values())
		}
	}
	return in
}

// source returns the wildcard that name hides or would hide: *.d for both foo.d and *.foo.d.
func (x *Index) source(name string) *node {
	name = stem(name)
	if len(name) <= len(x.origin) || isService(name) {
		return nil
	}
	if above := x.nodes[hostname.Parent(name)]; above != nil && above.wildcard != nil && len(above.wildcard.sets) > 0 {
		return above.wildcard
	}
	return nil
}

func (x *Index) sourceSets(name string) []RecordSet { return hop{node: x.source(name)}.sets() }

// originals returns the sets of which name may hold copies: its source's and, if that
// is a CNAME, the addresses that it leads to.
func (x *Index) originals(name string) []RecordSet {
	return slices.Concat(x.sourceSets(name), addressesAt(x.sourceChain(name)))
}

// sourceChain returns where the CNAME of name's source leads, or nil if the way
// passes through name, whose records are then no copies but the originals.
func (x *Index) sourceChain(name string) []hop {
	alias, _ := find(x.sourceSets(name), typeCNAME)
	hops := x.chain(alias)
	if slices.ContainsFunc(hops, func(h hop) bool { return hostname.Within(h.name, stem(name)) }) {
		return nil
	}
	return hops
}

// chain follows an alias that has one target.
func (x *Index) chain(alias RecordSet) []hop {
	if targets := alias.Values(); len(targets) == 1 {
		return x.trace(hostname.Fold(targets[0]), isAlias)
	}
	return nil
}

// addressesAt returns the A and AAAA sets at the end of a chain.
func addressesAt(hops []hop) []RecordSet {
	if len(hops) == 0 {
		return nil
	}
	return lists.Filter(hops[len(hops)-1].sets(), func(s RecordSet) bool { return isIP(s.Type) })
}

// readChain makes d follow the changes that gave a chain its answer.
func (d *draft) readChain(hops []hop) {
	for _, h := range hops {
		if h.node != nil {
			d.read(h.node.name, isAddress)
		}
	}
}

// heldBy matches the sets whose data one of the given sets has too.
func heldBy(sets []RecordSet) func(RecordSet) bool {
	return func(s RecordSet) bool {
		other, ok := find(sets, s.Type)
		return ok && sameData(s, other)
	}
}

// copies returns how many sets at name and at *.name are equal to their source.
func (x *Index) copies(name string) int {
	return len(lists.Filter(slices.Concat(x.at(name), x.at(join("*", name))), heldBy(x.originals(name))))
}

// inherited reports whether s looks like a copy: it equals its source, TTL
// included, and something else holds the node.
func (x *Index) inherited(name string, s RecordSet) bool {
	original, ok := find(x.originals(name), s.Type)
	n := x.nodes[stem(name)]
	return ok && n != nil && sameSet(s, original) && n.load > x.copies(n.name)
}

func (p *planner) wasInherited(s RecordSet) bool { return p.live().inherited(hostname.Fold(s.Name), s) }

func renamed(sets []RecordSet, name string) []RecordSet {
	sets = slices.Clone(sets)
	for i := range sets {
		sets[i].Name, sets[i].Signatures = name+".", nil
	}
	return sets
}

// shelter gives the nodes that name is about to create the answers they have now.
func (d *draft) shelter(name string) {
	if d.work.exists(name) {
		return
	}
	d.shelter(hostname.Parent(name))
	if isWildcard(name) || isService(name) {
		return
	}
	d.sheltered = append(d.sheltered, name)
	w := d.work.source(name)
	if w == nil {
		return
	}
	d.hid = append(d.hid, name)
	if d.isCut(name) {
		return
	}
	d.read(w.name, anyType)
	d.copyTo(name, w.sets)
	if beneath := join("*", name); d.interest().branch[name] && len(beneath) <= maxName {
		d.copyTo(beneath, w.sets)
	}
}

// copyTo fills a new node with copies, less the types that its listing rules out at once.
func (d *draft) copyTo(name string, originals []RecordSet) {
	listsLater := d.takenOver[name] || d.listedWithPoint(name) || d.darkensAlias(name)
	d.put(name, renamed(lists.Filter(originals, func(s RecordSet) bool {
		r, _ := d.listed[name].find(s.Type)
		return !r.removes() || listsLater
	}), name))
}

// pin makes, ahead of a host's Point, the copies that other names or types
// depend on, because that Point may never run.
func (p *planner) pin(host string) {
	if p.work.exists(host) || len(p.derived(host)) == 0 && !p.takenOver[host] {
		return
	}
	w := p.work.answering(host)
	if w == nil {
		return
	}
	onlyItself := !isWildcard(host) && hostname.Parent(w.name) == hostname.Parent(host) && !p.interest().branch[host] &&
		all(w.sets, RecordSet.isAddress) && len(p.history.writes[w.name]) == 0
	if onlyItself {
		return
	}
	d := p.begin(Listed, host)
	d.shelter(host)
	d.commit("%s is getting a node of its own", host)
}

// flatten gives name the addresses that alias leads to, since it cannot keep the alias itself.
func (d *draft) flatten(name string, alias RecordSet) {
	hops := d.work.chain(alias)
	if len(hops) == 0 || d.work.outside(hops[len(hops)-1].name) {
		d.problems.addf(d.pathOf(name), "%s resolves through a wildcard's CNAME to %s, which these records would hide; list its A records too, or an A record with empty rrdatas if it needs no address",
			name, strings.Join(alias.Values(), ", "))
		return
	}
	d.readChain(hops)
	for _, s := range renamed(addressesAt(hops), name) {
		d.set(name, s)
	}
}

// release hands the matching address sets at name back to the wildcard above,
// by making them copies, or removes them if there is none.
func (d *draft) release(name string, match func(RecordSet) bool) {
	originals := lists.Filter(d.work.sourceSets(name), RecordSet.isAddress)
	if isWildcard(name) && d.leaving[name].Addresses {
		originals = nil // a wildcard that leaves is meant to stop answering
	}
	if all(lists.Filter(d.work.at(name), match), heldBy(originals)) {
		return
	}
	if len(originals) > 0 {
		d.read(d.work.source(name).name, isAddress)
	}
	d.replaceAddresses(name, match, originals)
}

// replaceAddresses swaps the matching sets for copies of originals, unless those cannot stand at name.
func (d *draft) replaceAddresses(name string, match func(RecordSet) bool, originals []RecordSet) {
	rest := lists.Filter(d.work.at(name), func(s RecordSet) bool { return !match(s) })
	if len(rest) > 0 && has(originals, typeCNAME) {
		return
	}
	originals = lists.Filter(originals, func(s RecordSet) bool { return !has(rest, s.Type) && !d.isListed(name, s.Type) })
	d.put(name, append(rest, renamed(originals, name)...))
}

// tidy removes the nodes at and above name that hold nothing but copies, which changes no answer.
func (d *draft) tidy(name string) {
	for above := range lineage(stem(name), d.origin) {
		n, w := d.work.nodes[above], d.work.source(above)
		if n == nil || n.load == 0 {
			continue
		}
		if w == nil || n.load > d.work.copies(above) || d.interest().wanted[above] {
			return
		}
		beneath := join("*", above)
		for _, holder := range []string{above, beneath} {
			if slices.ContainsFunc(d.work.at(holder), func(s RecordSet) bool { return d.guarded[holder] || s.routed() }) {
				return
			}
		}
		d.read(w.name, anyType)
		d.readChain(d.work.sourceChain(above))
		d.follow(d.history.removals[above]...)
		d.put(above, nil)
		d.drop(beneath, func(RecordSet) bool { return true })
	}
}

// carryCopies plans, ahead of a change to a wildcard, the same change to the
// copies that this plan's own records made necessary. It returns those changes.
func (d *draft) carryCopies(diffs []diff) []int {
	first := len(d.changes)
	for _, df := range diffs {
		if !isWildcard(df.name) || df.name == d.origin || len(df.before) == 0 {
			continue
		}
		var names []string
		for _, n := range d.work.nodes[df.name].parent.children {
			// A node that nothing else holds needed no copy, so it does not leave with the wildcard.
			standsAlone := d.change.Role == Retire && n.load == len(lists.Filter(n.sets, heldBy(df.before)))
			if !isWildcard(n.name) && !isService(n.name) && d.interest().wanted[n.name] && !standsAlone {
				names = append(names, n.name, join("*", n.name))
			}
		}
		slices.Sort(names)
		for _, name := range names {
			d.carry(name, df)
		}
	}
	var carried []int
	for i := first; i < len(d.changes); i++ {
		carried = append(carried, i)
	}
	return carried
}

// carry applies a wildcard's diff to the copies at name.
func (d *draft) carry(name string, df diff) {
	isCopy := func(s RecordSet) bool {
		original, ok := find(df.before, s.Type)
		return ok && sameSet(s, original) && !d.claimed(name, s)
	}
	if !slices.ContainsFunc(d.work.at(name), isCopy) {
		return
	}
	domain := name
	if d.change.Role == Point || d.change.Role == Retire {
		domain = d.change.Domain
	}
	c := d.begin(d.change.Role, domain)
	c.spares = func(RecordSet) bool { return false }
	c.follow(d.change.After...)
	for _, s := range lists.Filter(d.work.at(name), func(s RecordSet) bool { return !s.isAddress() && isCopy(s) }) {
		c.drop(name, ofType(s.Type))
		for _, next := range renamed(lists.Filter(df.after, ofType(s.Type)), name) {
			c.set(name, next)
		}
	}
	if addresses := lists.Filter(d.work.at(name), RecordSet.isAddress); len(addresses) > 0 && all(addresses, isCopy) {
		originals := lists.Filter(df.after, RecordSet.isAddress)
		if d.change.Role == Retire {
			originals = lists.Filter(originals, heldBy(addresses))
		}
		c.replaceAddresses(name, RecordSet.isAddress, originals)
	}
	c.commit("%s holds a copy of a wildcard that changes", name)
}
