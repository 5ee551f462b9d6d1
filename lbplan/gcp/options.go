package gcp

import (
	"fmt"
	"sync"
	"time"

	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
)

// ApplyOption changes how [Client.Apply] runs a plan. A nil one changes nothing.
type ApplyOption func(*settings)

type settings struct {
	allowed    []func(lbplan.Hazard) bool
	asking     sync.Mutex // held while allowed is consulted
	listeners  []func(Event)
	approvers  []func(lbplan.Step) error
	timeout    time.Duration
	startFor   time.Duration // after which no step starts
	passLimit  time.Duration // the timeout, if none is given
	checkOnce  bool          // conditions are not polled
	skipTimers bool          // timed waits are not sat out
	until      Stage
	emergency  bool
}

// Allow consents to the hazards of one kind on the given subjects.
// A subject such as "admin" allows all of its losses, and "admin:iap" only that one.
func Allow(kind lbplan.HazardKind, subject string, more ...string) ApplyOption {
	return AllowEach(kind, append([]string{subject}, more...))
}

// AllowEach is [Allow] for a list of subjects. An empty list allows nothing.
func AllowEach(kind lbplan.HazardKind, subjects []string) ApplyOption {
	named := lists.Set(lists.Map(subjects, hostname.Fold))
	return AllowFunc(func(h lbplan.Hazard) bool {
		return h.Kind == kind && (named[hostname.Fold(h.Subject)] || named[hostname.Fold(h.Name())])
	})
}

// AllowAll consents to every hazard of one kind, whatever its subject.
func AllowAll(kind lbplan.HazardKind) ApplyOption {
	return AllowFunc(func(h lbplan.Hazard) bool { return h.Kind == kind })
}

// AllowFunc consents to the hazards for which allowed returns true. It is also asked, one call at
// a time, about an [lbplan.Unproven] hazard for each name that DNS does not show to have moved.
func AllowFunc(allowed func(lbplan.Hazard) bool) ApplyOption {
	if allowed == nil {
		return nil
	}
	return func(s *settings) { s.allowed = append(s.allowed, allowed) }
}

// OnEvent reports progress. The calls come one at a time, on the goroutine that
// called Apply, and no step starts during one.
func OnEvent(listener func(Event)) ApplyOption {
	if listener == nil {
		return nil
	}
	return func(s *settings) { s.listeners = append(s.listeners, listener) }
}

// BeforeStep lets the caller veto each step once those that it follows are done, before it starts.
// A step for which approve returns an error fails with that error and [ErrVetoed]. What follows it
// does not start, and the rest goes on, which is safe at any point of a plan.
// The calls come as those of [OnEvent] do, and must not change the step.
func BeforeStep(approve func(lbplan.Step) error) ApplyOption {
	if approve == nil {
		return nil
	}
	return func(s *settings) { s.approvers = append(s.approvers, approve) }
}

// veto returns the first objection to a step, or nil.
func (s *settings) veto(step *lbplan.Step) error {
	for _, approve := range s.approvers {
		if err := approve(*step); err != nil {
			return fmt.Errorf("%w: %w", ErrVetoed, err)
		}
	}
	return nil
}

// Timeout bounds the whole run, on the client's clock. Running out is not an error:
// the result says what is still awaited. Zero means no limit.
func Timeout(d time.Duration) ApplyOption {
	return func(s *settings) { s.timeout = d }
}

// NoWait checks each condition, such as a certificate being issued, only once.
// Timed waits are still sat out.
func NoWait() ApplyOption {
	return func(s *settings) { s.checkOnce = true }
}

// NeverBlock does the writes that are possible now and sits out no wait step at all.
// Waits count from the cloud's own record, so a later pass finds them over: see [Result.NextPass].
// It starts steps for 3 minutes, and ends within 5 unless [Timeout] says otherwise.
func NeverBlock() ApplyOption {
	return func(s *settings) {
		s.checkOnce, s.skipTimers = true, true
		s.startFor, s.passLimit = 3*time.Minute, 5*time.Minute
	}
}

// Stage is a point in a change at which a run may end, short of doing everything.
type Stage string

// The stages.
const (
	// Switched is reached once only spreading and clean-up are left.
	Switched Stage = "switched"
	// Spread is reached once every front end also has the change, whichever run wrote it.
	Spread Stage = "spread"
)

// Until ends the run at a stage, which [Result.Reached] then names.
// Clean-up that is due by then is done, and the rest is left to a later run.
func Until(stage Stage) ApplyOption {
	return func(s *settings) { s.until = stage }
}

// Emergency moves traffic without waiting for a backend to be warm or healthy, so requests may fail.
// It skips no wait before a deletion, or before a change of certificates or DNS, and it allows no
// hazard. [EmergencySkips] says beforehand which waits it skips, and [Result.Skipped] afterwards.
func Emergency() ApplyOption {
	return func(s *settings) { s.emergency = true }
}
