package promise

import (
	"fmt"
	"slices"
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/refs"
)

// A zone holds every version of the record sets of a zone.
type zone struct {
	*history
	apex            string
	isPrivate       bool
	isOpaque        bool                     // its records were not read, or it gets its answers elsewhere
	authority       *authority               // nil if it always answers
	editsDelegation bool                     // the plan changes one of its NS sets
	live            map[string][]body.Object // by owner
	nodes           map[string][]*recordSet  // see at
	old             map[string][]oldAnswer   // by owner
	edited          map[string]bool          // the owners whose sets the plan edits

	// What makes a name exist, built on first need: sets at or under it that always do, or that come or go.
	permanent map[string]bool
	transient map[string][]*recordSet
	deciding  map[string][]*recordSet // see decidingSets
}

type recordSet struct {
	kind     string
	timeline timeline
	versions []*records // nil while there is no such set
}

type records struct {
	ttl    time.Duration
	values []string // with all that a routing policy holds
}

// readZones returns the public zones whose records are known, and all private ones, which hide names either way.
func (w *world) readZones() (*dns, error) {
	d, byRef := &dns{zones: map[string][]*zone{}}, map[refs.Ref]*zone{}
	var all []*zone
	for _, h := range w.all(refs.ManagedZones) {
		sets := h.ref.Children(refs.RecordSets)
		z, isUnread := newZone(h, w.Collections[sets]), h.exists(0) && len(w.Collections[sets]) == 0 && !w.WasRead(sets)
		if z.isOpaque = z.isOpaque || isUnread; z.isOpaque && !z.isPrivate {
			continue
		}
		z.old = w.Past.oldAnswersIn(h.ref)
		d.zones[z.apex], byRef[h.ref], all = append(d.zones[z.apex], z), z, append(all, z)
		d.hasIPv6 = d.hasIPv6 || slices.ContainsFunc(w.Collections[sets], func(set body.Object) bool { return set["type"] == "AAAA" })
	}
	for _, edit := range w.edits {
		step := &w.Steps[edit]
		d.hasIPv6 = d.hasIPv6 || slices.ContainsFunc(step.Add, func(set dnszone.RecordSet) bool { return set.Type == "AAAA" })
		if z := byRef[step.Resource]; z != nil {
			if err := w.applyEdit(z, edit); err != nil {
				return nil, err
			}
		}
	}
	d.setAuthorities(all)
	return d, nil
}

func newZone(h *history, sets []body.Object) *zone {
	o := h.versions[0].object
	if o == nil {
		o = h.versions[h.lastMade()].object
	}
	z := &zone{
		history: h, apex: hostname.Fold(body.String(o, "dnsName")), isPrivate: body.String(o, "visibility") == "private",
		isOpaque: o["forwardingConfig"] != nil || o["peeringConfig"] != nil || o["serviceDirectoryConfig"] != nil,
		live:     make(map[string][]body.Object, len(sets)), nodes: map[string][]*recordSet{}, edited: map[string]bool{},
	}
	for _, set := range sets {
		owner := hostname.Fold(body.String(set, "name"))
		z.live[owner] = append(z.live[owner], set)
	}
	return z
}

// at returns the sets that an owner has at any time.
func (z *zone) at(owner string) []*recordSet {
	sets, parsed := z.nodes[owner]
	if parsed || z.live[owner] == nil {
		return sets
	}
	for _, o := range z.live[owner] {
		live := &records{time.Duration(body.As[float64](o, "ttl")) * time.Second, valuesIn(o)}
		sets = append(sets, &recordSet{body.String(o, "type"), neverWritten, []*records{live}})
	}
	z.nodes[owner] = sets
	return sets
}

func (w *world) applyEdit(z *zone, edit int) error {
	step := &w.Steps[edit]
	for i, set := range slices.Concat(step.Delete, step.Add) {
		var next *records
		if i >= len(step.Delete) {
			next = &records{time.Duration(set.TTL) * time.Second, valuesOf(set)}
		}
		owner := w.ownerOf(set)
		edited := z.edit(owner, set.Type)
		switch last := len(edited.timeline) - 1; {
		case edited.timeline[last].step == edit:
			edited.versions[last] = next
		case last > 0 && !w.order.follows(edit, edited.timeline[last].step):
			return &Violation{Consistent, owner, []int{edit}, fmt.Sprintf("The %s records of %s could be written before an earlier change to them is done.", set.Type, owner)}
		default:
			edited.timeline, edited.versions = append(edited.timeline, change{edit, noStep}), append(edited.versions, next)
		}
	}
	return nil
}

// ownerOf returns a set's name. A placeholder is some label directly under an authorization's domain.
func (w *world) ownerOf(set dnszone.RecordSet) string {
	r, ok := w.Placeholder(set.Name)
	if !ok {
		return hostname.Fold(set.Name)
	}
	h := w.history(r)
	return "_" + r.Name + "." + hostname.Fold(body.String(h.versions[h.lastMade()].object, "domain"))
}

// setAt returns the set of one type that an owner has at any time, or nil.
func (z *zone) setAt(owner, kind string) *recordSet {
	for _, set := range z.at(owner) {
		if set.kind == kind {
			return set
		}
	}
	return nil
}

func (z *zone) edit(owner, kind string) *recordSet {
	z.edited[owner], z.editsDelegation = true, z.editsDelegation || kind == "NS"
	set := z.setAt(owner, kind)
	if set == nil {
		set = &recordSet{kind, neverWritten, []*records{nil}}
		z.nodes[owner] = append(z.at(owner), set)
	}
	return set
}

func givesAddresses(kind any) bool {
	return kind == "A" || kind == "AAAA" || kind == "CNAME" || kind == "ALIAS"
}

func (r *recordSet) isPermanent() bool { return !slices.Contains(r.versions, nil) }

// isFixed reports whether a name has addresses of its own that the plan leaves alone.
func (z *zone) isFixed(name string) bool {
	mayChange := z.edited[name] || z.editsDelegation || z.hasChangingAuthority()
	return !mayChange && slices.ContainsFunc(z.live[name], func(set body.Object) bool { return set["type"] == "A" })
}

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
	z.ifExists(&q.state, ancestor, func() { q.read(z, source) }, func() { q.searchFrom(z, hostname.Parent(ancestor), wildcardOver(ancestor)) })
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
	deciding := z.decidingSets(s.order, name)
	s.eachExisting(deciding, func(string, *records) { present() })
	s.ifNoneExists(deciding, absent)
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
