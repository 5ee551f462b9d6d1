package promise

import (
	"math"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

// The work that a check may do, in steps of the search. Real plans need under a tenth.
const (
	baseBudget    = 10_000_000
	budgetPerItem = 2_000
)

// world holds every version of every resource that the check has looked at.
type world struct {
	*Input
	order     *order
	histories map[refs.Ref]*history
	touched   []*history // written or waited for, in the order of the steps
	edits     []int      // the steps that edit records
	moves     []int      // the waits for public DNS

	live         map[refs.Kind][]refs.Ref // built on first need
	byKind       map[refs.Kind][]*history // see all
	isIndexed    map[refs.Kind]bool       // the kinds whose history.referrers are complete
	hasReferrers map[refs.Kind]bool       // the kinds whose untouched resources are in history.referrers
}

// history is one resource from the observed state to the end of the plan.
type history struct {
	ref       refs.Ref
	timeline  timeline
	versions  []version // in step with timeline
	waits     []int
	edits     []int      // of its list, in the last version that exists
	referrers []*history // see world.referrersOf
}

type version struct {
	object      body.Object // nil while there is no such resource
	endpoints   int
	links       []link // see world.links
	hasLinks    bool
	certificate *certificate            // see world.certificate
	list        []*history              // see world.certificatesOf
	attachments map[*history]attachment // of the certificates that edits attach or detach
	uses        map[*history]use        // see world.usesOf
	promoted    []*history              // those that edits may move to the front
}

// A link is a reference, with the field that holds it.
type link struct {
	field string
	to    *history
}

func newWorld(in *Input) *world {
	size := len(in.Steps) + len(in.Resources)
	for i := range in.Steps {
		size += len(in.Steps[i].After)
	}
	for _, items := range in.Collections {
		size += len(items)
	}
	return &world{
		Input:        in,
		order:        &order{steps: in.Steps, budget: baseBudget + budgetPerItem*size},
		histories:    make(map[refs.Ref]*history, len(in.Steps)/2+len(in.Resources)/2),
		byKind:       map[refs.Kind][]*history{},
		isIndexed:    map[refs.Kind]bool{},
		hasReferrers: map[refs.Kind]bool{},
	}
}

func (w *world) stateAt(m moment) *partialState { return &partialState{order: w.order, moment: m} }

func (w *world) history(r refs.Ref) *history {
	h := w.histories[r]
	if h == nil {
		h = &history{ref: r, timeline: neverWritten, versions: []version{{object: w.Resources[r]}}}
		if r.Kind == refs.NetworkEndpointGroups {
			h.versions[0].endpoints = math.MaxInt32 // enough, unless they were counted
			if endpoints := r.Children(refs.NetworkEndpoints); w.WasRead(endpoints) {
				h.versions[0].endpoints = len(w.Collections[endpoints])
			}
		}
		w.histories[r] = h
	}
	return h
}

func (h *history) last() int               { return len(h.versions) - 1 }
func (h *history) isWritten() bool         { return len(h.versions) > 1 }
func (h *history) isTouched() bool         { return h.isWritten() || len(h.waits)+len(h.edits) > 0 }
func (h *history) exists(version int) bool { return h.versions[version].object != nil }

// lastMade returns the last version that exists, or the first if none does.
func (h *history) lastMade() int {
	version := h.last()
	for version > 0 && !h.exists(version) {
		version--
	}
	return version
}

// since returns the first version of the unbroken run, up to this one, that has some property.
func since(version int, has func(version int) bool) int {
	for version > 0 && has(version-1) {
		version--
	}
	return version
}
