package schedule

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/safelb/safelb/refs"
)

// How long Google takes after a write is done. No API field shows any of these.
const (
	ConfigDelay      = 5 * time.Minute  // a change reaches every front end
	FrontendDelay    = 10 * time.Minute // a new forwarding rule answers everywhere
	DrainDelay       = 10 * time.Minute // nothing uses what was let go
	UploadedDelay    = 15 * time.Minute // an uploaded certificate is served
	CertificateDelay = 30 * time.Minute // an issued managed certificate, or a map, is served
	MigrationDelay   = 6 * time.Minute  // one stage of a migration takes effect
	IssuanceEstimate = time.Hour
	UnknownTTL       = time.Hour // assumed for a name outside the spec's zones
)

// Condition is what a wait ends on. Package lbplan documents each.
type Condition string

// The conditions.
const (
	UntilElapsed Condition = "elapsed"
	UntilIssued  Condition = "issued"
	UntilActive  Condition = "active"
	UntilHealthy Condition = "healthy"
	UntilReady   Condition = "ready"
	UntilMoved   Condition = "moved"
	UntilEnough  Condition = "enough"
)

// Wait holds back the steps that follow it. It becomes an lbplan.Wait, which documents the fields.
type Wait struct {
	Until     Condition
	Duration  time.Duration
	Resource  refs.Ref
	Groups    []refs.Ref
	Names     []string
	Addresses []netip.Addr
	Rules     []refs.Ref
	Among     []*Step
	Count     int
}

func (w *Wait) equal(other *Wait) bool {
	sameEnd := w.Until == other.Until && w.Duration == other.Duration && w.Count == other.Count
	sameSubjects := w.Resource == other.Resource && slices.Equal(w.Groups, other.Groups) &&
		slices.Equal(w.Names, other.Names) && slices.Equal(w.Addresses, other.Addresses) && slices.Equal(w.Rules, other.Rules)
	return sameEnd && sameSubjects && slices.Equal(w.Among, other.Among)
}

// ErrWaitClash means that two different waits were given one ID.
var ErrWaitClash = errors.New("two different waits have one ID")

// Wait adds a wait that starts after some steps. Many steps can need the same wait, so
// asking for it again returns the first, which then follows the steps of both requests.
func (s *Schedule) Wait(label Label, wait Wait, after ...*Step) *Step {
	existing := s.byID[label.ID]
	if existing == nil {
		return s.add(&Step{Label: label, Wait: new(wait)}).Follow(after...)
	}
	if existing.Wait == nil || !existing.Wait.equal(&wait) {
		s.mistakes = append(s.mistakes, fmt.Errorf("%w: %q", ErrWaitClash, label.ID))
	}
	return existing.Follow(after...)
}

// Pause adds a wait for a fixed time.
func (s *Schedule) Pause(label Label, d time.Duration, after ...*Step) *Step {
	return s.Wait(label, Wait{Until: UntilElapsed, Duration: d}, after...)
}

// Enough adds a wait until n of the steps are done, whichever they are.
func (s *Schedule) Enough(label Label, n int, among []*Step) *Step {
	return s.Wait(label, Wait{Until: UntilEnough, Count: n, Among: among})
}
