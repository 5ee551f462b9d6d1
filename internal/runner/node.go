package runner

import (
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// node is a step, with its place in the graph.
type node struct {
	StepState
	followers []*node
	unmet     int  // steps that it follows and that are not done
	rewritten bool // a later step may write the same resource

	counters []*node // the waits that count it among others
	lacking  int     // if it is such a wait, how many more must be done

	since time.Time // when it started, if it is a wait
	task  string    // what a person must do before it can end

	notUnderWay int  // of the unmet steps, those that are not writes under way
	nearlyReady bool // it is a record step that only waits for its value
}

func link(steps []lbplan.Step) []*node {
	nodes := make([]*node, len(steps))
	byID := make(map[lbplan.StepID]*node, len(nodes))
	lastWrite := map[refs.Ref]*node{}
	for i := range steps {
		step := &steps[i]
		n := &node{StepState: StepState{Step: step}, unmet: len(step.After), notUnderWay: len(step.After)}
		for _, id := range step.After {
			if earlier := byID[id]; earlier != nil { // else the plan fails its check
				earlier.followers = append(earlier.followers, n)
			}
		}
		if step.Wait != nil && step.Wait.Until == lbplan.Enough {
			n.unmet, n.lacking = n.unmet+1, step.Wait.Count
			for _, id := range step.Wait.Among {
				if earlier := byID[id]; earlier != nil {
					earlier.counters = append(earlier.counters, n)
				}
			}
		}
		if step.Write != nil {
			if earlier := lastWrite[step.Write.Resource]; earlier != nil {
				earlier.rewritten, n.rewritten = true, step.Write.Edit != nil && earlier.Write.Edit != nil
			}
			lastWrite[step.Write.Resource] = n
		}
		nodes[i], byID[step.ID] = n, n
	}
	return nodes
}

func (r *Run) enqueue(n *node) {
	r.count(n, 1)
	r.ready = append(r.ready, n)
}

func (r *Run) setState(n *node, state StepState) {
	state.Step = n.Step
	if n.StepState = state; r.options.OnStep != nil {
		r.options.OnStep(state)
	}
}

func (r *Run) begin(n *node) { r.setState(n, StepState{Status: Started}) }

// hold notes why a step has not ended.
func (r *Run) hold(n *node, why string, until time.Time) {
	if why != n.Remark || !until.Equal(n.Until) || n.task != n.Needs {
		r.setState(n, StepState{Status: Waiting, Remark: why, Until: until, Needs: n.task})
	}
}

// leave gives up waiting for a step in this run.
func (r *Run) leave(n *node) {
	r.count(n, -1)
	delete(r.blocked, n)
}

// finish ends a step, and frees those that follow it. Only a wait has a remark: see [Verdict].
func (r *Run) finish(n *node, remark string) {
	r.leave(n)
	r.setState(n, StepState{Status: Done, Remark: remark})
	if n.Wait != nil && n.Wait.Until == lbplan.Issued {
		r.issued = append(r.issued, n.Wait.Resource)
	}
	r.free(n)
}

// free lets the followers of a step that has ended go on.
func (r *Run) free(n *node) {
	if n.Write == nil {
		r.noteNearlyDone(n)
	}
	for _, follower := range n.followers {
		r.meet(follower)
	}
	for _, counter := range n.counters {
		if counter.lacking--; counter.lacking == 0 {
			r.meet(counter)
		}
	}
}

// meet notes that n has one thing less to follow.
func (r *Run) meet(n *node) {
	if n.unmet--; n.unmet == 0 {
		r.enqueue(n)
	}
}

func (r *Run) fail(n *node, err error) {
	r.leave(n)
	if r.cloud.Severity(err) == Fatal {
		r.ctx.Halt()
	}
	for _, follower := range n.followers {
		r.setNearlyReady(follower, false)
	}
	r.setState(n, StepState{Status: Failed, Err: err})
}

// conclude records how a write or a record step ended.
func (r *Run) conclude(n *node, err error, unsure bool) {
	switch cutShort := r.isCutShort(err); {
	case err == nil:
		r.finish(n, "")
	case cutShort && unsure:
		r.leave(n)
		r.hold(n, "the write was sent, and the run ended before its outcome was known; the next plan will show it", time.Time{})
	case cutShort:
		r.leave(n)
		n.Status = NotStarted
	default:
		r.fail(n, err)
	}
}
