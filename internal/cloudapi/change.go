package cloudapi

import (
	"context"
	"maps"
	"net/http"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

// RecordOutcome is what became of one change to record sets.
type RecordOutcome struct {
	Err     error  // why it was not applied
	Unsure  bool   // it may have been, all the same
	Pending string // the ID to give to AwaitChange, if it was accepted and is not done yet
}

// ChangeRecords applies changes to one zone, each exactly once, and in one request if it can.
func (c *Client) ChangeRecords(ctx Contexts, zone refs.Ref, changes []dnszone.Change) []RecordOutcome {
	outcomes, edits := make([]RecordOutcome, len(changes)), make([]*edit, len(changes))
	for i := range changes {
		edits[i] = &edit{changes[i], &outcomes[i]}
	}
	changer{ctx, c, zone}.apply(edits)
	return outcomes
}

// edit is one of the changes that go in a request, and what has become of it so far.
type edit struct {
	dnszone.Change
	*RecordOutcome
}

// changer sends edits to one zone.
type changer struct {
	Contexts
	client *Client
	zone   refs.Ref
}

// apply sends the edits as one change. If that is refused, it sends the halves
// by themselves, so that only the edits at fault fail.
func (c changer) apply(edits []*edit) {
	err := c.client.retry(c.Starting, c.zone, func() (err error) {
		edits, err = c.attempt(edits)
		return err
	})
	refused := is[*Refusal](err) && !IsTransient(err) && !hasStatus(err, http.StatusUnauthorized, http.StatusForbidden)
	if len(edits) > 1 && (refused || hasCause(err, QuotaExhausted)) {
		c.apply(edits[:len(edits)/2])
		c.apply(edits[len(edits)/2:])
		return
	}
	for _, e := range edits {
		e.Err = err
	}
}

// attempt returns the edits whose fate is still open. A change can be sent again safely,
// because the API refuses it unless the zone is as it was before.
func (c changer) attempt(edits []*edit) (open []*edit, err error) {
	if edits[0].Unsure {
		if edits, err = c.compareWithZone(edits); err != nil || len(edits) == 0 {
			return edits, err
		}
	}
	refusal := c.send(edits)
	if refusal == nil {
		return nil, nil
	}
	if IsTransient(refusal) || !hasStatus(refusal, http.StatusNotFound, http.StatusConflict, http.StatusPreconditionFailed) {
		return edits, refusal
	}
	if open, err = c.compareWithZone(edits); err != nil || len(open) == 0 {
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
	done, err := c.client.admit(c.Starting, queue{refs.DNS, true})
	if err != nil {
		return err
	}
	defer done()
	answer, err := c.client.send(c.Running, &request{method: createChange, target: c.zone, body: change})
	for _, e := range edits {
		e.Unsure = e.Unsure || isUnsure(err) || c.Running.Err() != nil
		if err == nil && !hasEnded(answer) {
			e.Pending = body.String(answer, "id")
		}
	}
	return err
}

// compareWithZone reads the zone, settles the edits that it shows already and those that
// it contradicts, and returns the rest.
func (c changer) compareWithZone(edits []*edit) (open []*edit, err error) {
	wanted := recordView{}
	for _, e := range edits {
		maps.Copy(wanted, viewOf(e.Delete, e.Add))
	}
	live, err := c.client.readRecords(c.Running, c.zone, wanted)
	if err != nil {
		return edits, err
	}
	for _, e := range edits {
		if viewOf(e.Add, e.Delete).check(c.zone, live) == nil {
			continue
		}
		if e.Err = viewOf(e.Delete, e.Add).check(c.zone, live); e.Err != nil {
			c.Halt()
			continue
		}
		open = append(open, e)
	}
	return open, nil
}

// AwaitChange returns once a pending change has been handed to the name servers.
func (c *Client) AwaitChange(ctx context.Context, zone refs.Ref, id string) error {
	_, err := c.follow(ctx, nil, func() (change body.Object, err error) {
		err = c.retry(ctx, zone, func() (err error) {
			if change, err = c.read(ctx, &request{method: getChange, target: zone, id: id}); isNotFound(err) {
				return &transientError{error: err} // seen briefly after a write
			}
			return err
		})
		return change, err
	})
	return err
}
