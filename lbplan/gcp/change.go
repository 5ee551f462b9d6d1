package gcp

import (
	"maps"
	"net/http"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

// edit is a record step with its placeholders filled, and what became of it.
type edit struct {
	dnszone.Change
	node *node

	unsure   bool   // it may have been applied
	err      error  // why it was not
	accepted string // the ID of the change that holds it, while that is pending
}

// changer sends edits to one zone, on a goroutine of its own.
type changer struct {
	contexts
	client *Client
	zone   refs.Ref
}

// apply sends the edits as one change. If that is refused, it sends the halves
// by themselves, so that only the edits at fault fail.
func (c changer) apply(edits []*edit) {
	err := c.client.retry(c.starting, c.zone, func() (err error) {
		edits, err = c.attempt(edits)
		return err
	})
	refused := is[*APIError](err) && !isTransient(err) && !hasStatus(err, http.StatusUnauthorized, http.StatusForbidden)
	if len(edits) > 1 && (refused || is[*QuotaError](err)) {
		c.apply(edits[:len(edits)/2])
		c.apply(edits[len(edits)/2:])
		return
	}
	for _, e := range edits {
		e.err = err
	}
}

// attempt returns the edits whose fate is still open. A change can be sent again safely,
// because the API refuses it unless the zone is as it was before.
func (c changer) attempt(edits []*edit) (open []*edit, err error) {
	if edits[0].unsure {
		if edits, err = c.sift(edits); err != nil || len(edits) == 0 {
			return edits, err
		}
	}
	refusal := c.send(edits)
	if refusal == nil {
		return nil, nil
	}
	if isTransient(refusal) || !hasStatus(refusal, http.StatusNotFound, http.StatusConflict, http.StatusPreconditionFailed) {
		return edits, refusal
	}
	if open, err = c.sift(edits); err != nil || len(open) == 0 {
		return open, err
	}
	if len(open) < len(edits) || isNotFound(refusal) { // a new zone can take a moment to show
		return open, &transientError{error: refusal}
	}
	return open, refusal
}

func (c changer) send(edits []*edit) error {
	var deletions, additions []dnszone.RecordSet
	for _, e := range edits {
		deletions, additions = append(deletions, e.Delete...), append(additions, e.Add...)
	}
	change := body.Object{}
	for side, sets := range map[string][]dnszone.RecordSet{"deletions": deletions, "additions": additions} {
		if len(sets) > 0 {
			change[side] = sets
		}
	}
	done, err := c.client.admit(c.starting, queue{refs.DNS, true})
	if err != nil {
		return err
	}
	defer done()
	answer, err := c.client.send(c.ctx, &request{method: createChange, target: c.zone, body: change})
	for _, e := range edits {
		e.unsure = e.unsure || isUnsure(err) || c.ctx.Err() != nil
		if err == nil && !hasEnded(answer) {
			e.accepted = body.String(answer, "id")
		}
	}
	return err
}

// sift reads the zone, settles the edits that it shows already and those that
// it contradicts, and returns the rest.
func (c changer) sift(edits []*edit) (open []*edit, err error) {
	wanted := recordView{}
	for _, e := range edits {
		maps.Copy(wanted, viewOf(e.Delete, e.Add))
	}
	live, err := c.client.readRecords(c.ctx, c.zone, wanted)
	if err != nil {
		return edits, err
	}
	for _, e := range edits {
		if viewOf(e.Add, e.Delete).check(c.zone, live) == nil {
			continue
		}
		if e.err = viewOf(e.Delete, e.Add).check(c.zone, live); e.err != nil {
			c.halt()
			continue
		}
		open = append(open, e)
	}
	return open, nil
}

// await returns once a pending change has been handed to the name servers.
func (c changer) await(id string) error {
	_, err := c.client.follow(c.ctx, nil, func() (change body.Object, err error) {
		err = c.client.retry(c.ctx, c.zone, func() (err error) {
			if change, err = c.client.read(c.ctx, &request{method: getChange, target: c.zone, id: id}); isNotFound(err) {
				return &transientError{error: err} // seen briefly after a write
			}
			return err
		})
		return change, err
	})
	return err
}
