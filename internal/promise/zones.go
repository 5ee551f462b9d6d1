package promise

import (
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/refs"
)

// A zone holds every version of the record sets of an observed zone.
type zone struct {
	name      string
	apex      string
	isPrivate bool
	live      map[string][]body.Object // by owner
	nodes     map[string][]*recordSet  // see at
	edited    map[string]bool          // the owners whose sets the plan edits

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
	values []string // none under a routing policy
}

func parentName(name string) string {
	_, parent, _ := strings.Cut(name, ".")
	return parent
}

// readZones returns the zones whose records were read, by apex. A zone that the plan
// makes is not among them: nothing says that its parent delegates to it.
func (w *world) readZones() (map[string][]*zone, error) {
	byApex, byRef := map[string][]*zone{}, map[refs.Ref]*zone{}
	for _, h := range w.all(refs.ManagedZones) {
		sets := h.ref.Children(refs.RecordSets)
		if !h.exists(0) || len(w.Collections[sets]) == 0 && !w.WasRead(sets) {
			continue
		}
		z := newZone(h, w.Collections[sets])
		byApex[z.apex], byRef[h.ref] = append(byApex[z.apex], z), z
	}
	for _, edit := range w.edits {
		if z := byRef[w.Steps[edit].Resource]; z != nil {
			if err := w.applyEdit(z, edit); err != nil {
				return nil, err
			}
		}
	}
	return byApex, nil
}

func newZone(h *history, sets []body.Object) *zone {
	o := h.versions[0].object
	z := &zone{
		name: h.ref.Name, apex: hostname.Fold(body.String(o, "dnsName")), isPrivate: body.String(o, "visibility") == "private",
		live: make(map[string][]body.Object, len(sets)), nodes: map[string][]*recordSet{}, edited: map[string]bool{},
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
		live := &records{time.Duration(body.As[float64](o, "ttl")) * time.Second, body.Elements[string](o, "rrdatas")}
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
			next = &records{time.Duration(set.TTL) * time.Second, set.Data}
		}
		owner := w.ownerOf(set)
		edited := z.edit(owner, set.Type)
		switch last := len(edited.timeline) - 1; {
		case edited.timeline[last].step == edit:
			edited.versions[last] = next
		case last > 0 && !w.order.follows(edit, edited.timeline[last].step):
			return &Violation{Consistent, owner, []int{edit}, "its " + set.Type + " records can be written before an earlier change to them is done"}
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

func (z *zone) edit(owner, kind string) *recordSet {
	z.edited[owner] = true
	sets := z.at(owner)
	for _, set := range sets {
		if set.kind == kind {
			return set
		}
	}
	set := &recordSet{kind, neverWritten, []*records{nil}}
	z.nodes[owner] = append(sets, set)
	return set
}

func givesAddresses(kind any) bool { return kind == "A" || kind == "AAAA" || kind == "CNAME" }

func (r *recordSet) isPermanent() bool { return !slices.Contains(r.versions, nil) }

// isDelegated reports whether another zone answers for name at any time.
func (z *zone) isDelegated(name string) bool {
	for ; len(name) > len(z.apex); name = parentName(name) {
		if slices.ContainsFunc(z.at(name), func(set *recordSet) bool { return set.kind == "NS" }) {
			return true
		}
	}
	return false
}

// isFixed reports whether a name has addresses of its own that the plan leaves alone.
func (z *zone) isFixed(name string) bool {
	return !z.edited[name] && slices.ContainsFunc(z.live[name], func(set body.Object) bool { return set["type"] == "A" })
}

// An answer is one set of records that a zone gives in some state, or no set at all.
type answer struct {
	kind    string
	records *records
	done    []int
	notYet  []fact // as they stand for a resolver that has cached the answer
}

// answers returns all that the zone can say about the addresses of name.
func (z *zone) answers(o *order, m moment, name string) []answer {
	var all []answer
	s := &partialState{order: o, moment: m} // of the time of the query, at which the zone is in one state
	found := func(kind string, r *records) {
		a := answer{kind, r, slices.Clone(s.done), slices.Clone(s.notYet)}
		for i := 0; r != nil && i < len(a.notYet); i++ {
			a.notYet[i].delay = r.ttl
		}
		all = append(all, a)
	}
	// A name that does not exist gets the wildcard under its nearest ancestor that does (RFC 4592).
	var search func(ancestor, source string)
	search = func(ancestor, source string) {
		z.ifExists(s, ancestor, func() { z.read(s, source, found) }, func() { search(parentName(ancestor), wildcardOver(ancestor)) })
	}
	search(name, name)
	return all
}

func (z *zone) read(s *partialState, owner string, found func(kind string, r *records)) {
	var sets []*recordSet
	for _, set := range z.at(owner) {
		if !givesAddresses(set.kind) {
			continue
		}
		sets = append(sets, set)
		for version := range s.views(set.timeline, instant) {
			if set.versions[version] != nil {
				found(set.kind, set.versions[version])
			}
		}
	}
	s.ifNoneExists(sets, func() { found("", nil) })
}

func (s *partialState) ifNoneExists(sets []*recordSet, then func()) {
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
	for _, set := range deciding {
		for version := range s.views(set.timeline, instant) {
			if set.versions[version] != nil {
				present()
			}
		}
	}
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
		for ; len(name) > len(z.apex) && !z.permanent[name]; name = parentName(name) {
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
			for name := owner; len(name) > len(z.apex); name = parentName(name) {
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
