package promise

import (
	"slices"

	"github.com/safelb/safelb/internal/hostname"
)

// A family is the type of the records that hold addresses of one IP version.
type family string

const (
	anyFamily family = ""
	ipv4      family = "A"
	ipv6      family = "AAAA"
)

// The kinds of answer that are not a type of record.
const (
	noZone    = "no zone"    // none in the state has authority for the name
	passedOn  = "passed on"  // the zone delegates the name, or its records are not known
	noRecords = "no records" // the zone has no address for the name
)

// An answer is one set of records that a client gets in some state, or no set at all.
type answer struct {
	zone    *zone
	kind    string
	records *records
	done    []int
	notYet  []fact // as they stand for a resolver that has cached the answer
	isOld   bool   // the zone gave it before the plan
}

// A query collects the answers for one name.
type query struct {
	state   partialState // at the time of the query, when the zone is in one state
	name    string
	family  family
	answers []answer
}

func (q *query) found(z *zone, kind string, r *records) {
	a := answer{z, kind, r, slices.Clone(q.state.done), slices.Clone(q.state.notYet), false}
	for i := 0; r != nil && i < len(a.notYet); i++ {
		a.notYet[i].delay += r.ttl
	}
	q.answers = append(q.answers, a)
}

// eachExisting calls then for each version that can be seen of each of the sets.
func (s *partialState) eachExisting(sets []*recordSet, then func(kind string, r *records)) {
	for _, set := range sets {
		for version := range s.views(set.timeline, instant) {
			if set.versions[version] != nil {
				then(set.kind, set.versions[version])
			}
		}
	}
}

// search finds what one zone says.
func (q *query) search(z *zone) {
	if z.isOpaque {
		q.found(z, passedOn, nil)
		return
	}
	var delegations []*recordSet
	for name := q.name; len(name) > len(z.apex); name = hostname.Parent(name) {
		if set := z.setAt(name, "NS"); set != nil {
			delegations = append(delegations, set)
		}
	}
	q.state.eachExisting(delegations, func(_ string, r *records) { q.found(z, passedOn, r) })
	q.state.ifNoneExists(delegations, func() { q.searchFrom(z, q.name, q.name) })
}

// searchFrom reads source if ancestor exists. A name that does not exist gets the wildcard
// under its nearest ancestor that does (RFC 4592).
func (q *query) searchFrom(z *zone, ancestor, source string) {
	// Thousands of sets may decide whether the ancestor exists, and with no wildcard that changes nothing.
	if ancestor != q.name && !z.hasWildcardFrom(ancestor) {
		q.found(z, noRecords, nil)
		return
	}
	z.ifExists(&q.state, ancestor, func() { q.read(z, source) }, func() { q.searchFrom(z, hostname.Parent(ancestor), wildcardOver(ancestor)) })
}

// hasWildcardFrom reports whether the wildcard under a name, or under one above it, has or had any set.
func (z *zone) hasWildcardFrom(name string) bool {
	for ; name != "" && len(name) >= len(z.apex); name = hostname.Parent(name) {
		if wildcard := "*." + name; len(z.at(wildcard))+len(z.old[wildcard]) > 0 {
			return true
		}
	}
	return false
}

// read finds the addresses of one owner. An ALIAS answers only where there is no other.
func (q *query) read(z *zone, owner string) {
	for _, old := range z.old[owner] {
		if q.state.moment == anyTime && q.family == anyFamily {
			q.answers = append(q.answers, answer{zone: z, kind: old.kind, records: old.records, notYet: []fact{{planStart, old.left}}, isOld: true})
		}
	}
	var direct, aliases []*recordSet
	for _, set := range z.at(owner) {
		isInFamily := q.family == anyFamily || family(set.kind) == q.family
		switch {
		case set.kind == "ALIAS":
			aliases = append(aliases, set)
		case set.kind == "CNAME", givesAddresses(set.kind) && isInFamily:
			direct = append(direct, set)
		}
	}
	found := func(kind string, r *records) { q.found(z, kind, r) }
	q.state.eachExisting(direct, found)
	q.state.ifNoneExists(direct, func() {
		q.state.eachExisting(aliases, found)
		q.state.ifNoneExists(aliases, func() { found(noRecords, nil) })
	})
}

func (s *partialState) ifNoneExists(sets []*recordSet, then func()) {
	if len(sets) == 0 {
		then()
		return
	}
	alternatives := make([]alternative, len(sets))
	for i, set := range sets {
		alternatives[i] = alternative{set.timeline, instant, func(version int) bool { return set.versions[version] != nil }, noStep}
	}
	_ = s.ifAllFail(alternatives, func() error { then(); return nil })
}

// ifExists calls present in each state in which there is a record at or under name, and absent in the others.
func (z *zone) ifExists(s *partialState, name string, present, absent func()) {
	if len(name) <= len(z.apex) || slices.ContainsFunc(z.at(name), (*recordSet).isPermanent) || z.hasPermanentSet(name) {
		present()
		return
	}
	// A wildcard that takes over for thousands of names is there before any of them goes, so it is asked first.
	s.ifAnyExists(z.at("*."+name), present, func() { s.ifAnyExists(z.decidingSets(s.order, name), present, absent) })
}

func (s *partialState) ifAnyExists(sets []*recordSet, present, absent func()) {
	s.eachExisting(sets, func(string, *records) { present() })
	s.ifNoneExists(sets, absent)
}

func (z *zone) hasPermanentSet(name string) bool {
	if z.permanent == nil {
		z.indexAncestors()
	}
	return z.permanent[name]
}

func (z *zone) indexAncestors() {
	z.permanent, z.transient, z.deciding = map[string]bool{}, map[string][]*recordSet{}, map[string][]*recordSet{}
	last := func(name string) {
		for ; len(name) > len(z.apex) && !z.permanent[name]; name = hostname.Parent(name) {
			z.permanent[name] = true
		}
	}
	for owner := range z.live {
		if !z.edited[owner] {
			last(owner)
		}
	}
	for owner := range z.edited {
		for _, set := range z.at(owner) {
			if set.isPermanent() {
				last(owner)
				continue
			}
			for name := owner; len(name) > len(z.apex); name = hostname.Parent(name) {
				z.transient[name] = append(z.transient[name], set)
			}
		}
	}
}

// decidingSets returns the sets of which one exists whenever name does. Sets that come
// only after the first one is there for good tell nothing more, and are left out.
func (z *zone) decidingSets(o *order, name string) []*recordSet {
	sets, known := z.deciding[name]
	if known || len(z.transient[name]) == 0 {
		return sets
	}
	sets = z.transient[name]
	slices.SortFunc(sets, func(a, b *recordSet) int { return a.timeline[1].step - b.timeline[1].step })
	if first := sets[0]; !slices.Contains(first.versions[1:], nil) {
		sets = slices.DeleteFunc(sets, func(set *recordSet) bool {
			return set != first && set.versions[0] == nil && o.follows(set.timeline[1].step, first.timeline[1].step)
		})
	}
	z.deciding[name] = sets
	return sets
}
