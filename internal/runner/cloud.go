package runner

import (
	"context"
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// Cloud does the work of single steps. It must be safe for concurrent use.
type Cloud interface {
	// Preflight is called once, before any step. An error ends the run.
	Preflight(ctx context.Context, plan *lbplan.Plan) error
	// Write returns once a write has ended.
	Write(ctx Contexts, order WriteOrder) WriteOutcome
	// ChangeRecords returns an outcome for each change, and AwaitChange waits for one that is pending.
	ChangeRecords(ctx Contexts, zone refs.Ref, changes []dnszone.Change) []RecordOutcome
	AwaitChange(ctx context.Context, zone refs.Ref, id string) error
	// Poll returns a verdict on each of some waits for one condition, in one collection.
	Poll(ctx context.Context, until lbplan.Condition, waits []*lbplan.Wait) ([]Verdict, error)
	// PollInterval is the usual time between polls of a condition that has been awaited for so long.
	PollInterval(until lbplan.Condition, age time.Duration) time.Duration
	// PollGap is the least time that polls of an API should now leave between them, to spare its quota.
	PollGap(service refs.Service) time.Duration
	// Severity says what one of the Cloud's errors means for the run.
	Severity(err error) Severity
}

// Severity says how far a failure reaches.
type Severity int

// The severities of a failure.
const (
	FailsStep Severity = iota // the steps that follow it do not start
	Transient                 // the same, but a wait goes on polling
	Fatal                     // no new step starts
)

// Contexts holds the two ways in which a run ends early.
type Contexts struct {
	Running  context.Context // done: drop everything
	Starting context.Context // done: send no more writes, but see through those that were accepted
	Halt     func()          // ends Starting
}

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
	Resource body.Object // as the write left it, if that was asked for
}

// RecordOutcome is what became of one change to record sets.
type RecordOutcome struct {
	Err     error  // why it was not applied
	Unsure  bool   // it may have been, all the same
	Pending string // the ID to give to AwaitChange, if it was accepted and is not done yet
}

// Verdict is what one poll says about one wait.
type Verdict struct {
	Met bool
	Why string // it is not met
	// Silent says that nothing speaks for or against it, so that it holds once the wait's
	// duration has passed. Unconfirmed is what to tell the user then.
	Silent      bool
	Unconfirmed string
	Err         error // it could not be checked, or never will be met

	Validating []string // the names of a certificate that is not issued yet
	ByDNS      bool     // DNS authorizations validate them, and not the load balancer
	Unseen     []string // the names for which public DNS was found not to be as the wait needs it
}
