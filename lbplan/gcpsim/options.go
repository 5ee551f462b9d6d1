package gcpsim

import (
	"errors"
	"time"
)

// Option configures [New].
type Option func(*config)

type config struct {
	snapshot      []byte
	speed         float64
	latency       time.Duration
	instant       bool
	seed          uint64
	operationTime *time.Duration
	quotas        map[string]int
	pageSize      int
	clock         Clock
	tier          NetworkTier
}

// maxSpeed keeps hours of real time within the range of a [time.Duration].
const maxSpeed = 1e6

func (c *config) validate() error {
	switch {
	case !(c.speed > 0 && c.speed <= maxSpeed):
		return errors.New("gcpsim: the speed must be above 0 and at most 1000000")
	case c.latency < 0, c.pageSize < 0, c.operationTime != nil && *c.operationTime < 0:
		return errors.New("gcpsim: latency, operation time and page size cannot be negative")
	case !c.tier.isValid():
		return errors.New("gcpsim: the default network tier must be PREMIUM or STANDARD")
	}
	return validateQuotas(c.quotas)
}

// WithSnapshot starts from a snapshot, such as [Server.Snapshot] returns. All that it
// holds has reached every front end, and is long settled unless it has a record of changes.
func WithSnapshot(snapshot []byte) Option { return func(c *config) { c.snapshot = snapshot } }

// WithSpeed runs simulated time at a multiple of real time. The default is 1.
func WithSpeed(speed float64) Option { return func(c *config) { c.speed = speed } }

// WithLatency delays each API request by d of real time.
func WithLatency(d time.Duration) Option { return func(c *config) { c.latency = d } }

// Instant removes every delay and every default quota. Operations are done in their
// first answer, and a certificate is issued as soon as its conditions hold.
func Instant() Option { return func(c *config) { c.instant = true } }

// WithSeed picks the delays within their bounds, and the generated IDs.
func WithSeed(seed uint64) Option { return func(c *config) { c.seed = seed } }

// WithOperationTime makes each operation take d, instead of two to five seconds.
func WithOperationTime(d time.Duration) Option { return func(c *config) { c.operationTime = &d } }

// WithQuota limits a metric, even under [Instant]. A metric is a kind of resource, such
// as SSL_CERTIFICATES, CERTIFICATE_MAP_ENTRIES or MANAGED_ZONES, or one of
// [ComputeRequests] and [CertificateManagerRequests]. A negative limit is no limit.
func WithQuota(metric string, limit int) Option {
	return func(c *config) { c.quotas[metric] = limit }
}

// WithPageSize caps every page of every list at n items.
func WithPageSize(n int) Option { return func(c *config) { c.pageSize = n } }

// WithClock replaces the real time beneath simulated time.
func WithClock(clock Clock) Option { return func(c *config) { c.clock = clock } }
