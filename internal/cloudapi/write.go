package cloudapi

import (
	"fmt"
	"maps"
	"net/http"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// WriteOrder is one write of a plan, with what the steps before and after it add.
type WriteOrder struct {
	Write  *lbplan.Write
	Body   body.Object // with its secrets
	Expect string      // the digest of what the write must find
	Issued []refs.Ref  // the awaited certificates, in the order in which they were seen issued

	// The plan's.
	Share  *lbplan.Share
	Relies map[refs.Ref]string

	NeedsDigest   bool // a later step writes the same resource
	NeedsResource bool // a later step takes a value from it
}

// WriteOutcome is how a write ended.
type WriteOutcome struct {
	Err      error
	Unsure   bool        // despite Err, it may have taken effect
	Digest   string      // what the next write to the resource must find, if that was asked for
	Resource body.Object // as the write left it, if that or the digest was asked for
}

// changedByOthers is the digest of a resource that someone else changed during our write. It matches nothing.
const changedByOthers = "changed by others"

func (s *Session) write(ctx Contexts, order WriteOrder) WriteOutcome {
	w := &write{
		Write: order.Write, Contexts: ctx, batchers: s.batchersFor(ctx.Running, order.Write.Resource), client: s.client,
		body: order.Body, digest: order.Expect, issued: order.Issued, relies: order.Relies, planShare: (*schedule.Share)(order.Share),
	}
	w.newUses = s.newUsesFor(ctx.Running, w.planShare)
	w.narrow()
	isReadBack := w.Method != lbplan.Delete && (order.NeedsDigest || order.NeedsResource)
	if err := w.do(); err != nil || !isReadBack {
		return WriteOutcome{Err: err, Unsure: w.unsure, Digest: changedByOthers}
	}
	live, err := w.readBack(order.NeedsDigest)
	if err != nil {
		return WriteOutcome{Err: fmt.Errorf("it was written, but could not be read back: %w", err), Unsure: true}
	}
	if !aloneExplains(w.Write, w.before, live) {
		return WriteOutcome{Digest: changedByOthers, Resource: live}
	}
	return WriteOutcome{Digest: kinds.Digest(w.Resource.Kind, live), Resource: live}
}

// write is a call of Write under way.
type write struct {
	*lbplan.Write
	Contexts
	batchers
	client *Client
	body   body.Object
	digest string
	issued []refs.Ref

	relies    map[refs.Ref]string
	planShare *schedule.Share // whichever resource the write is to
	newUses   *newUses

	// With a share, Write, before and after hold only that part of the URL map.
	share   *schedule.Share
	planned body.Object // all of the map, as the plan has it
	whole   body.Object // all of it as last read

	before   body.Object
	after    body.Object // if it came to light on the way
	response body.Object // the copy in a Certificate Manager operation
	// unsure says that an attempt may have taken effect.
	unsure bool
	// resend is that attempt, if its request ID makes it safe to send again as it is.
	resend *request
}

// do applies the write exactly once.
func (w *write) do() error {
	if w.share != nil {
		return w.client.retry(w.Starting, w.Resource, w.takeTurn)
	}
	return w.client.retry(w.Starting, w.Resource, w.attempt)
}

func (w *write) attempt() error {
	if w.unsure && w.operations != nil {
		// An attempt whose answer was lost may still be under way.
		if _, err := w.client.follow(w.Running, nil, w.poller("")); err != nil {
			return err
		}
	}
	// The turn comes before the check, so that no long wait stands between that and the write.
	answered, err := w.client.admit(w.Starting, queue{w.Resource.Kind.Service(), true})
	if err != nil {
		return err
	}
	defer answered()
	r := w.resend
	if r == nil {
		if done, err := w.check(); done || err != nil {
			return err
		}
		r = w.request()
	}
	if err := w.Starting.Err(); err != nil {
		return err
	}
	operation, err := w.client.send(w.Running, r)
	answered()
	if err != nil {
		return w.refused(r, err)
	}
	return w.finish(r, operation)
}

// check reads the resource, and reports whether the write's work is done already.
func (w *write) check() (done bool, err error) {
	if w.Method == lbplan.Insert && !w.unsure {
		return false, w.checkUnissued() // the API refuses a name that is taken
	}
	live, err := w.get()
	if err != nil {
		return false, err
	}
	if (w.unsure || w.Method == lbplan.Delete) && tookEffect(w.Write, w.before, live) {
		w.after = live
		return true, nil
	}
	w.before = live
	if err := checkExpected(w.Write, w.digest, live); err != nil {
		return false, err
	}
	if w.share != nil {
		return false, w.checkShare()
	}
	if err := w.checkStillIdle(); err != nil {
		return false, err
	}
	if w.Edit != nil {
		settled := *w.Write // the plan's own stays as it is
		settled.Body = (*schedule.ListEdit)(w.Edit).Patch(w.Resource, live, w.issued)
		w.Write, w.body = &settled, settled.Body
	}
	return false, w.checkUnissued()
}

// checkUnissued returns ErrStale if a certificate that the write takes to be idle has been issued.
func (w *write) checkUnissued() (err error) {
	for _, r := range w.Unissued {
		certificate := w.before
		if r != w.Resource {
			if certificate, err = w.client.Get(w.Running, r); err != nil {
				return err
			}
		}
		if certificate != nil && issued(certificate, w.client.clock.Now()).Met {
			return fmt.Errorf("%w: %s was issued after the plan was made, and may be serving", ErrIssuedSince, r)
		}
	}
	return nil
}

func (w *write) get() (body.Object, error) {
	if w.reads != nil {
		return w.reads.ask(w.Resource)
	}
	live, err := w.client.Get(w.Running, w.Resource)
	if err != nil || w.share == nil {
		return live, err
	}
	return w.ownPart(live), nil
}

func (w *write) request() *request {
	r := &request{method: w.Method, target: w.Resource}
	if w.share != nil {
		r.body = w.share.Apply(w.whole, w.body)
	} else if w.Method != lbplan.Delete {
		r.body = maps.Clone(w.body)
	}
	for path := range kinds.Of(w.Resource.Kind).Secrets {
		r.secrets = append(r.secrets, body.String(w.body, path))
	}
	if field := w.lockField(); w.before[field] != nil {
		r.body[field] = w.before[field]
	}
	// Global setLabels takes no request ID.
	if r.service() == refs.Compute && (w.Method != lbplan.SetLabels || !w.Resource.IsGlobal()) {
		r.id = w.requestID(r.body)
	}
	return r
}

// lockField names the fingerprint that the method takes, if any.
func (w *write) lockField() string {
	switch w.Method {
	case lbplan.Update, lbplan.Patch:
		return "fingerprint"
	case lbplan.SetLabels:
		return "labelFingerprint"
	default:
		return ""
	}
}

// refused works out what it means that a request was not accepted.
func (w *write) refused(r *request, err error) error {
	if isUnsure(err) || w.Running.Err() != nil {
		w.unsure = true
		if r.id != "" {
			w.resend = r
		}
		return err
	}
	return w.interpret(err)
}

// interpret looks behind a refusal that can come from another writer, or from our own earlier attempt.
func (w *write) interpret(refusal error) error {
	switch {
	case w.Method == lbplan.Delete && isNotFound(refusal):
		return nil
	case IsTransient(refusal) || !hasStatus(refusal, http.StatusNotFound, http.StatusConflict, http.StatusPreconditionFailed):
		return refusal
	}
	live, err := w.get()
	if err != nil {
		return err
	}
	if w.unsure && tookEffect(w.Write, w.before, live) {
		w.after = live
		return nil
	}
	if err := checkExpected(w.Write, w.digest, live); err != nil {
		return err
	}
	// A fingerprint also covers what the plan does not rely on, and an earlier
	// attempt can hold a name before its resource shows.
	field := w.lockField()
	hasNewFingerprint, mayBeOurOwn := live[field] != w.before[field], w.unsure && hasStatus(refusal, http.StatusConflict)
	if hasNewFingerprint || mayBeOurOwn {
		w.resend = nil
		return &transientError{error: refusal}
	}
	return refusal
}

// finish waits for the operation of an accepted request.
func (w *write) finish(r *request, operation body.Object) (err error) {
	if r.service() == refs.DNS && (w.Method == lbplan.Insert || w.Method == lbplan.Delete) {
		return nil // these two have none
	}
	wasUnsure := w.unsure
	w.unsure, w.resend = true, nil
	if operation, err = w.await(operation); err != nil {
		return fmt.Errorf("the write was accepted, but its outcome is not known: %w", err)
	}
	if err = w.client.outcome(r, operation); err != nil {
		w.unsure = wasUnsure || isUnsure(err)
		return w.interpret(err)
	}
	w.response = body.As[body.Object](operation, "response")
	return nil
}

func (w *write) await(accepted body.Object) (body.Object, error) {
	poll := &request{method: getOperation, target: w.Resource, id: body.String(accepted, "name")}
	if poll.service() == refs.DNS {
		poll.id = body.String(accepted, "id")
	}
	if w.operations == nil {
		return w.client.follow(w.Running, accepted, func() (body.Object, error) { return w.client.read(w.Running, poll) })
	}
	operation, err := w.client.follow(w.Running, accepted, w.poller(poll.id))
	if err == nil && operation["name"] == nil {
		return nil, errForgotten
	}
	return operation, err
}

func (w *write) poller(operation string) func() (body.Object, error) {
	return func() (body.Object, error) { return w.operations.ask(pending{w.Resource, operation}) }
}

// readBack returns the resource as the write left it. Unless exact, an operation's
// copy will do, which may lack fields that the caller set but has those that the server made.
func (w *write) readBack(exact bool) (live body.Object, err error) {
	switch {
	case w.after != nil:
		return w.after, nil
	case w.response != nil && !exact:
		return w.response, nil
	}
	err = w.client.retry(w.Running, w.Resource, func() (err error) {
		if live, err = w.get(); err == nil && live == nil && w.Resource.Kind.Service() == refs.DNS {
			return &transientError{error: fmt.Errorf("%s is not visible yet", w.Resource)}
		}
		return err
	})
	if err == nil && live == nil {
		return nil, stalef("%s was deleted right after it was written", w.Resource)
	}
	return live, err
}
