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
