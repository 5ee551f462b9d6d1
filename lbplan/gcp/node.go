package gcp

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

type status int

const (
	notStarted status = iota
	started
	done
	failed
)

// node is a step and where it stands.
type node struct {
	*lbplan.Step
	followers []*node
	unmet     int  // steps that it follows and that are not done
	rewritten bool // a later step may write the same resource

	counters []*node // the waits that count it among others
	lacking  int     // if it is such a wait, how many more must be done

	status  status
	why     string    // it waits
	until   time.Time // if it waits for a time
	doubt   string    // why it is done, but unconfirmed
	failure *Failure

	progress WaitProgress
	afresh   bool // nothing that an earlier run saw counts for it or for its followers

	distant  int  // of the unmet steps, those that are not writes under way
	imminent bool // it is a record step that only waits for its value
}

func link(plan *lbplan.Plan) []*node {
	nodes := make([]*node, len(plan.Steps))
	byID := make(map[lbplan.StepID]*node, len(nodes))
	lastWrite := map[refs.Ref]*node{}
	for i := range plan.Steps {
		step := &plan.Steps[i]
		n := &node{Step: step, unmet: len(step.After), distant: len(step.After)}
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

func (r *run) enqueue(n *node) {
	r.active++
	r.ready = append(r.ready, n)
}

func (r *run) begin(n *node) {
	n.status = started
	r.emit(StepStarted, n, "")
}

// hold notes why a step has not ended.
func (r *run) hold(n *node, why string, until time.Time) {
	if why != n.why || !until.Equal(n.until) {
		n.why, n.until = why, until
		r.emit(StepWaiting, n, why)
	}
}

// leave gives up waiting for a step in this run.
func (r *run) leave() { r.active-- }

func (r *run) finish(n *node) {
	r.leave()
	n.status, n.until = done, time.Time{}
	r.emit(StepDone, n, n.doubt)
	if n.Write == nil {
		r.approach(n)
	}
	if n.Wait != nil && n.Wait.Until == lbplan.Issued {
		r.issued = append(r.issued, n.Wait.Resource)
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
func (r *run) meet(n *node) {
	if n.unmet--; n.unmet == 0 {
		r.enqueue(n)
	}
}

func (r *run) fail(n *node, err error) {
	r.leave()
	advice := adviceFor(err)
	n.status, n.until = failed, time.Time{}
	n.failure = &Failure{
		Step: n.ID, Action: n.Action, Subject: n.Subject,
		Cause: strings.TrimSuffix(err.Error(), "; "+advice), Advice: advice, Err: err,
	}
	if errors.Is(err, ErrStale) {
		r.halt()
	}
	for _, follower := range n.followers {
		r.setImminent(follower, false)
	}
	r.emit(StepFailed, n, n.failure.Cause+"; "+advice)
}

// conclude records how a write or a record step ended.
func (r *run) conclude(n *node, err error, unsure bool) {
	switch cutShort := r.starting.Err() != nil && errors.Is(err, r.starting.Err()); {
	case err == nil:
		r.finish(n)
	case cutShort && unsure:
		r.leave()
		r.hold(n, "the write was sent, and the run ended before its outcome was known; the next plan will show it", time.Time{})
	case cutShort:
		r.leave()
		n.status = notStarted
	default:
		r.fail(n, err)
	}
}

func adviceFor(err error) string {
	if known, ok := errors.AsType[remedy](err); ok {
		return known.advice()
	}
	switch {
	case errors.Is(err, ErrStale):
		return "plan again, and review what has changed"
	case isTransient(err):
		return "apply again once the API answers"
	default:
		return "fix the cause and apply again; what is done stays done"
	}
}

func (r *run) emit(kind EventKind, n *node, message string) {
	r.send(Event{Kind: kind, Step: n.ID, Action: n.Action, Subject: n.Subject, Message: message, Until: n.until})
}

func (r *run) send(event Event) {
	event.At = r.client.clock.Now()
	for _, listener := range r.listeners {
		listener(event)
	}
}

func (r *run) result() *Result {
	result := &Result{Project: r.plan.Project, Name: r.plan.Name, Publish: r.knownRecords(), Progress: r.progress()}
	for _, n := range r.nodes {
		switch n.status {
		case notStarted:
			result.NotStarted = append(result.NotStarted, n.ID)
		case started:
			why := cmp.Or(n.why, "the run ended before it was checked")
			result.Waiting = append(result.Waiting, Waiting{Step: n.ID, Action: n.Action, Subject: n.Subject, Why: why, Until: n.until})
		case done:
			result.Done = append(result.Done, n.ID)
			if n.doubt != "" {
				result.Unconfirmed = append(result.Unconfirmed, Unconfirmed{Step: n.ID, Action: n.Action, Subject: n.Subject, Why: n.doubt})
			}
		case failed:
			result.Failed = append(result.Failed, *n.failure)
		}
	}
	return result
}
