package promise

import (
	"maps"
	"math"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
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

// replay works out the versions that the steps make.
func (w *world) replay() error {
	for i := range w.Steps {
		switch step := &w.Steps[i]; step.Op {
		case Elapse, AwaitEnough:
		case EditRecords:
			w.edits = append(w.edits, i)
		case AwaitMoved:
			w.moves = append(w.moves, i)
		case AwaitIssued, AwaitActive, AwaitHealthy, AwaitReady:
			w.await(w.touch(step.Resource), i)
		case EditList:
			if err := w.editList(w.touch(step.Resource), i); err != nil {
				return err
			}
		default:
			if err := w.write(w.touch(step.Resource), i); err != nil {
				return err
			}
		}
	}
	for _, h := range w.touched {
		w.register(h)
	}
	return nil
}

func (w *world) touch(r refs.Ref) *history {
	h := w.history(r)
	if !h.isTouched() {
		w.touched = append(w.touched, h)
	}
	return h
}

func (w *world) await(h *history, wait int) {
	h.waits = append(h.waits, wait)
	for i, c := range h.timeline {
		if i > 0 && w.Steps[wait].Op == AwaitActive && c.proof == noStep && w.order.follows(wait, c.step) {
			h.timeline[i].proof = wait
		}
	}
}

const writtenEarly = "could be written before an earlier write to it is done"

func (w *world) write(h *history, i int) error {
	step, previous := &w.Steps[i], h.versions[h.last()]
	follows := func(earlier int) bool { return w.order.follows(i, earlier) }
	followsLastWrite := !h.isWritten() || follows(h.timeline[h.last()].step)
	if !followsLastWrite || !every(h.edits, follows) {
		return inconsistent(h, []int{i}, writtenEarly)
	}
	if len(h.edits) > 0 && step.Op != Remove {
		return inconsistent(h, []int{i}, "would be rewritten after its certificates are changed one by one, which could undo that")
	}
	isUpdate := step.Op != Create && step.Op != Remove
	isKnownMissing := previous.object == nil && (h.isWritten() || w.WasRead(h.ref.Collection()))
	if isUpdate && isKnownMissing {
		return inconsistent(h, []int{i}, "would be changed, but does not exist")
	}
	next := version{object: previous.object, endpoints: previous.endpoints}
	switch step.Op {
	case Create:
		next = version{object: stored(h.ref.Kind, step.Body, nil)}
	case Replace:
		next.object = stored(h.ref.Kind, w.Share.sent(h.ref, step.Body, previous.object), previous.object)
	case Merge:
		next.object = body.Apply(previous.object, step.Body)
	case Attach:
		next.endpoints += len(body.As[[]any](step.Body, "networkEndpoints"))
	case Detach:
		next.endpoints -= len(body.As[[]any](step.Body, "networkEndpoints"))
	default:
		next = version{}
	}
	h.timeline, h.versions = append(h.timeline, change{i, noStep}), append(h.versions, next)
	return nil
}

// stored returns what the API keeps of a whole resource: only their setters change some fields.
func stored(kind refs.Kind, sent, previous body.Object) body.Object {
	setApart := kinds.Of(kind).SetAfterInsert
	if sent != nil && len(setApart) == 0 {
		return sent
	}
	kept := body.Object{}
	maps.Copy(kept, sent)
	for _, field := range setApart {
		kept[field] = previous[field]
	}
	return kept
}
