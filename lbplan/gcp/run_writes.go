package gcp

import (
	"cmp"
	"fmt"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// maxOperations is how many writes to each API are under way at a time.
// Compute allows a project 500, and each of them holds a request open.
// Certificate Manager's are bounded by its request rate long before this.
var maxOperations = map[refs.Service]int{refs.Compute: 200, refs.CertificateManager: 5000, refs.DNS: maxWrites}

// overtaken is the digest of a resource that someone else changed during our write. It matches nothing.
const overtaken = "overtaken"

// lane holds the ready writes to one API, so that a slow one holds back no other.
type lane struct {
	queued  []*node
	running int
}

func (r *run) queueWrite(n *node) {
	resource := n.Write.Resource
	if r.turns[resource] = append(r.turns[resource], n); len(r.turns[resource]) == 1 {
		r.giveTurn(resource)
	}
	r.approach(n)
}

// giveTurn lets the first of a resource's ready writes start. Edits of one list can be ready together.
func (r *run) giveTurn(resource refs.Ref) {
	if len(r.turns[resource]) == 0 {
		delete(r.turns, resource)
		return
	}
	service := resource.Kind.Service()
	if r.lanes[service] == nil {
		r.lanes[service] = &lane{}
	}
	r.lanes[service].queued = append(r.lanes[service].queued, r.turns[resource][0])
}

func (r *run) startWrites(service refs.Service, l *lane) {
	for len(l.queued) > 0 && l.running < maxOperations[service] && r.starting.Err() == nil {
		n := l.queued[0]
		l.queued = l.queued[1:]
		l.running++
		r.begin(n)
		r.startWrite(n, l)
	}
}

func (r *run) startWrite(n *node, l *lane) {
	resource := n.Write.Resource
	w := &write{
		Write: n.Write, contexts: r.contexts, shared: r.sharedBy(n.Write), client: r.client,
		digest: cmp.Or(r.digests[resource], n.Write.Expect), issued: r.issued,
	}
	_, isAwaited := r.made[resource]
	r.spawn(func() func() {
		live, err := w.carryOut(r.plan, n.rewritten, isAwaited)
		digest := w.digestOf(live)
		return func() {
			l.running--
			r.turns[resource] = r.turns[resource][1:]
			r.giveTurn(resource)
			if n.rewritten && err == nil {
				r.digests[resource] = digest
			}
			if isAwaited && live != nil {
				r.learn(resource, live)
			}
			r.conclude(n, err, w.unsure)
		}
	})
}

// carryOut does the write, and returns the resource if a later step needs it.
func (w *write) carryOut(plan *lbplan.Plan, isRewritten, isAwaited bool) (live body.Object, err error) {
	if w.body, err = plan.Request(w.Write); err != nil {
		return nil, err
	}
	if err := w.do(); err != nil || w.Method == lbplan.Delete || !isRewritten && !isAwaited {
		return nil, err
	}
	w.unsure = true // should the run end now
	if live, err = w.readBack(isRewritten); err != nil {
		return nil, fmt.Errorf("it was written, but could not be read back: %w", err)
	}
	return live, nil
}

// digestOf returns what the next write to the resource must find.
func (w *write) digestOf(live body.Object) string {
	if live == nil || !aloneExplains(w.Write, w.before, live) {
		return overtaken
	}
	return kinds.Digest(w.Resource.Kind, live)
}
