package promise

import (
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

// How long Google is taken to need.
const (
	configDelay = 5 * time.Minute  // for a write to reach every proxy, and for a new backend to take requests
	attachDelay = 15 * time.Minute // for an issued certificate to serve once it is attached
	issueDelay  = 30 * time.Minute // for a managed certificate to serve once it is issued
	mapDelay    = 30 * time.Minute // for a certificate map to serve once it is attached
)

// ErrUndecided means that the plan is too tangled to be checked.
var ErrUndecided = errors.New("the plan is too complex to verify")

// Input is a plan, and the state that it starts from.
type Input struct {
	// Project is the plan's. A hazard calls a zone of any other PROJECT/NAME.
	Project string

	Steps []Step // each comes after those that it follows
	// Outages, Drops and Weakenings hold the subjects of the plan's hazards.
	// DeletedZones holds the names of the zones whose loss is declared.
	Outages, Drops, Weakenings, DeletedZones map[string]bool

	Share Share
	Down  []refs.Ref // the backend services that were seen to be down

	Now         time.Time
	Past        Past
	Resources   map[refs.Ref]body.Object
	Collections map[refs.Ref][]body.Object // needed for record sets and endpoints
	// WasRead reports whether what a collection lacks is known not to exist.
	WasRead func(collection refs.Ref) bool
	// Resolve reads a reference that from holds, or returns the zero Ref.
	Resolve func(from refs.Ref, kind refs.Kind, spelling string) refs.Ref
	// Placeholder returns the resource whose field a value stands for, if it is a placeholder.
	Placeholder func(value string) (refs.Ref, bool)
}

// Op is what a step does.
type Op int

// The operations.
const (
	Elapse       Op = iota // waits for Duration
	AwaitIssued            // waits for the certificate in Resource
	AwaitActive            // waits for the map entry in Resource
	AwaitHealthy           // waits for Groups in the backend service in Resource
	AwaitReady             // waits for what the network endpoint group in Resource leads to
	AwaitMoved             // waits until Names no longer resolve to Addresses
	AwaitEnough            // waits for Count of the steps in Among, and so is sure to follow none
	EditRecords            // applies Delete and Add to the zone in Resource
	Create
	Replace
	Merge    // applies Body as a JSON merge patch
	EditList // applies Edit
	Attach   // adds the endpoints in Body
	Detach
	Remove
)

// Step is one write or one wait.
type Step struct {
	After       []int // indexes of earlier steps
	Op          Op
	Resource    refs.Ref
	Body        body.Object
	Edit        ListEdit
	Delete, Add []dnszone.RecordSet
	Duration    time.Duration
	Groups      []refs.Ref
	Names       []string
	Addresses   []netip.Addr
	Among       []int
	Count       int
}

// Check returns a *Violation, an error that wraps ErrUndecided, or nil.
func Check(in *Input) error {
	if len(in.Steps) == 0 {
		return nil
	}
	return newWorld(in).check()
}

func (w *world) check() error {
	var err error
	for _, check := range []func() error{w.replay, w.checkReferences, w.checkRecentReleases, w.checkLimits, w.checkIssuance, w.checkNames} {
		if err = check(); err != nil {
			break
		}
	}
	if w.order.exhausted() {
		return fmt.Errorf("%w: too many of its steps may run in any order; split the change", ErrUndecided)
	}
	if v, ok := errors.AsType[*Violation](err); ok {
		v.Done = w.order.closure(v.Done)
	}
	return err
}
