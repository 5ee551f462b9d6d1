package promise

import (
	"maps"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/refs"
)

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
