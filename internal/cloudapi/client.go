package cloudapi

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"net/netip"
	"time"

	"github.com/safelb/safelb/refs"
)

// maxRequests is how many reads each API gets at a time, and how many writes. The reads include Compute's blocking polls.
const maxRequests = 256

// MaxOperations returns how many writes to each API should be under way at a time.
// Compute allows a project 500, and each of them holds a request open.
// Certificate Manager's are bounded by its request rate long before this.
func MaxOperations() map[refs.Service]int {
	return map[refs.Service]int{refs.Compute: 200, refs.CertificateManager: 5000, refs.DNS: maxRequests}
}

// Clock tells the time and lets it pass.
type Clock interface {
	Now() time.Time
	Sleep(ctx context.Context, d time.Duration) error
}

// Resolver looks names up in public DNS.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Config holds what a [Client] is made from.
type Config struct {
	HTTP     *http.Client // it adds the credentials
	Endpoint string       // of every API; empty for Google's own
	Logger   *slog.Logger // may be nil
	Clock    Clock
	Resolver Resolver
	// Instant says that changes take effect at once, as on a simulator, so that polls come sooner.
	Instant bool
	// CertificateManagerRate is the most requests a minute to that API. With 0 or less there is no limit.
	CertificateManagerRate int
	// Explain gets each [*Refusal] and [*TokenError] where it arises, and returns an error that
	// wraps it. That is how package gcp's public types, with their advice, get into every message.
	Explain func(error) error
}

// Client is safe for concurrent use, and its calls share one request budget.
type Client struct {
	http     *http.Client
	endpoint string
	log      *slog.Logger
	clock    Clock
	resolver Resolver
	instant  bool
	explain  func(error) error
	pacer    *pacer
	limits   limits
	slots    map[queue]chan struct{}
}

// New returns a client.
func New(cfg Config) *Client {
	c := &Client{
		http: markTokenErrors(cfg.HTTP), endpoint: cfg.Endpoint, log: cmp.Or(cfg.Logger, discard),
		clock: cfg.Clock, resolver: cfg.Resolver, instant: cfg.Instant, explain: cfg.Explain,
		pacer: newPacer(cfg.Clock, cfg.CertificateManagerRate), slots: map[queue]chan struct{}{},
	}
	for _, service := range []refs.Service{refs.Compute, refs.CertificateManager, refs.DNS, refs.CloudRun} {
		c.slots[queue{service, false}] = make(chan struct{}, maxRequests)
		c.slots[queue{service, true}] = make(chan struct{}, maxRequests)
	}
	return c
}

// Close releases idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

var discard = slog.New(slog.DiscardHandler)

// Contexts holds the two ways in which a change can be cut short.
type Contexts struct {
	Running  context.Context // done: drop everything
	Starting context.Context // done: send no more writes, but see through those that were accepted
	Halt     func()          // ends Starting
}
