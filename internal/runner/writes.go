package runner

import (
	"cmp"

	"github.com/safelb/safelb/refs"
)

// apiQueue holds the ready writes to one API, so that a slow one holds back no other.
type apiQueue struct {
	queued  []*node
	running int
}

func (r *Run) queueWrite(n *node) {
	resource := n.Write.Resource
	if r.resourceQueues[resource] = append(r.resourceQueues[resource], n); len(r.resourceQueues[resource]) == 1 {
		r.releaseNextWrite(resource)
	}
	r.noteNearlyDone(n)
}

// releaseNextWrite lets the first of a resource's ready writes start. Edits of one list can be ready together.
func (r *Run) releaseNextWrite(resource refs.Ref) {
	if len(r.resourceQueues[resource]) == 0 {
		delete(r.resourceQueues, resource)
		return
	}
	service := resource.Kind.Service()
	if r.apiQueues[service] == nil {
		r.apiQueues[service] = &apiQueue{}
	}
	r.apiQueues[service].queued = append(r.apiQueues[service].queued, r.resourceQueues[resource][0])
}

func (r *Run) startWrites(service refs.Service, q *apiQueue) {
	for len(q.queued) > 0 && q.running < r.options.MaxWrites[service] && !r.isHalted() {
		n := q.queued[0]
		q.queued = q.queued[1:]
		q.running++
		r.begin(n)
		r.startWrite(n, q)
	}
}

func (r *Run) startWrite(n *node, q *apiQueue) {
	resource := n.Write.Resource
	_, isSource := r.sources[resource]
	order := WriteOrder{
		Write: n.Write, Expect: cmp.Or(r.digests[resource], n.Write.Expect), Issued: r.issued, Share: r.plan.Share, Relies: r.plan.Relies,
		NeedsDigest: n.rewritten, NeedsResource: isSource,
	}
	r.spawn(func() func() {
		var outcome WriteOutcome
		if order.Body, outcome.Err = r.plan.Request(n.Write); outcome.Err == nil {
			outcome = r.cloud.Write(r.ctx, order)
		}
		return func() {
			q.running--
			r.resourceQueues[resource] = r.resourceQueues[resource][1:]
			r.releaseNextWrite(resource)
			if n.rewritten && outcome.Err == nil {
				r.digests[resource] = outcome.Digest
			}
			if isSource && outcome.Resource != nil {
				r.learn(resource, outcome.Resource)
			}
			r.conclude(n, outcome.Err, outcome.Unsure)
		}
	})
}
