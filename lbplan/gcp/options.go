package gcp

import (
	"sync"
	"time"

	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/lbplan"
)

// ApplyOption changes how [Client.Apply] runs a plan.
type ApplyOption func(*settings)

type settings struct {
	allowed    []func(lbplan.Hazard) bool
	asking     sync.Mutex // held while allowed is consulted
	listeners  []func(Event)
	timeout    time.Duration
	checkOnce  bool // conditions are not polled
	skipTimers bool // timed waits are not sat out
	until      Stage
	emergency  bool
}

// Allow consents to hazards of one kind: those with the given subjects, or all if none is given.
// A subject such as "admin" allows all of its losses, and "admin:iap" only that one.
func Allow(kind lbplan.HazardKind, subjects ...string) ApplyOption {
	named := make(map[string]bool, len(subjects))
	for _, subject := range subjects {
		named[hostname.Fold(subject)] = true
	}
	return AllowFunc(func(h lbplan.Hazard) bool {
		return h.Kind == kind && (len(named) == 0 || named[hostname.Fold(h.Subject)] || named[hostname.Fold(h.Name())])
	})
}

// AllowFunc consents to the hazards for which allowed returns true. It is also asked, one call at
// a time, about an [lbplan.Unproven] hazard for each name that DNS does not show to have moved.
func AllowFunc(allowed func(lbplan.Hazard) bool) ApplyOption {
	return func(s *settings) { s.allowed = append(s.allowed, allowed) }
}

// OnEvent reports progress. The calls come one at a time, on the goroutine that
// called Apply, and no step starts during one.
func OnEvent(listener func(Event)) ApplyOption {
	return func(s *settings) { s.listeners = append(s.listeners, listener) }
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
func NeverBlock() ApplyOption {
	return func(s *settings) { s.checkOnce, s.skipTimers = true, true }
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
