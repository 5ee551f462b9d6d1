package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/option"
	htransport "google.golang.org/api/transport/http"

	"github.com/safelb/safelb/internal/cloudapi"
)

const (
	scope       = "https://www.googleapis.com/auth/cloud-platform"
	defaultRate = 300
)

// Clock tells the time and lets it pass. It must be safe for concurrent use.
type Clock interface {
	Now() time.Time
	// Sleep returns once d has passed, or with the context's error once that is done.
	Sleep(ctx context.Context, d time.Duration) error
}

// Resolver looks names up in public DNS. A *net.Resolver is one.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Simulator stands in for Google Cloud, public DNS and the passing of time.
// The Server and the Remote of package gcpsim are simulators.
type Simulator interface {
	Clock
	Resolver
	ClientOptions() []option.ClientOption
	// Instant reports that changes take effect at once, so that timed waits are skipped.
	Instant() bool
	// CertificateManagerRate is the quota of requests a minute, or 0 if there is none.
	CertificateManagerRate() int
}

// Config holds the settings of a [Client]. The zero Config is ready to use.
type Config struct {
	// Logger gets each request at level Debug and each retry at level Warn, never with a body.
	Logger *slog.Logger
	// CertificateManagerRate is the project's quota of requests a minute, which the client
	// stays under. 0 means Google's default of 300, and a negative rate turns pacing off.
	CertificateManagerRate int
	// Clock defaults to the system's clock, and Resolver to the system's resolver.
	Clock    Clock
	Resolver Resolver
}

// Client talks to Compute Engine, Certificate Manager and Cloud DNS, and reads Cloud Run.
// It is safe for concurrent use, and its calls share one request budget.
type Client struct {
	api     *cloudapi.Client
	clock   Clock
	instant bool
	latest  atomic.Pointer[observation]
}

var errNoClient = errors.New("there is no client: make one with NewClient")

func (c *Client) isZero() bool { return c == nil || c.api == nil }

// NewClient returns a client with the default [Config].
// It uses Application Default Credentials unless the options say otherwise.
func NewClient(ctx context.Context, opts ...option.ClientOption) (*Client, error) {
	return Config{}.NewClient(ctx, opts...)
}

// NewSimClient returns a client that talks to a simulator, on its clock and with no credentials.
func NewSimClient(ctx context.Context, sim Simulator) (*Client, error) {
	return Config{}.NewSimClient(ctx, sim)
}

// NewClient returns a client with these settings. An endpoint among the options
// stands for every API. Without credentials the error is a [*CredentialsError].
func (cfg Config) NewClient(ctx context.Context, opts ...option.ClientOption) (*Client, error) {
	return cfg.newClient(ctx, false, opts)
}

func (cfg Config) newClient(ctx context.Context, instant bool, opts []option.ClientOption) (*Client, error) {
	opts = append([]option.ClientOption{option.WithScopes(scope)}, opts...)
	// Tokens are renewed under this context for as long as the client lives.
	httpClient, endpoint, err := htransport.NewClient(context.WithoutCancel(ctx), opts...)
	if err != nil {
		return nil, &CredentialsError{Err: err}
	}
	if cfg.Clock == nil {
		cfg.Clock = systemClock{}
	}
	if cfg.Resolver == nil {
		cfg.Resolver = net.DefaultResolver
	}
	api := cloudapi.New(cloudapi.Config{
		HTTP: httpClient, Endpoint: endpoint, Logger: cfg.Logger, Clock: cfg.Clock, Resolver: cfg.Resolver,
		Instant: instant, CertificateManagerRate: cmp.Or(cfg.CertificateManagerRate, defaultRate), Explain: explain,
	})
	return &Client{api: api, clock: cfg.Clock, instant: instant}, nil
}

// NewSimClient is like [NewSimClient]. The simulator replaces Clock and Resolver,
// and its quota is the default for CertificateManagerRate.
func (cfg Config) NewSimClient(ctx context.Context, sim Simulator) (*Client, error) {
	if sim == nil {
		return nil, errors.New("there is no simulator to connect to")
	}
	cfg.Clock, cfg.Resolver = sim, sim
	cfg.CertificateManagerRate = cmp.Or(cfg.CertificateManagerRate, sim.CertificateManagerRate(), -1)
	c, err := cfg.newClient(ctx, sim.Instant(), sim.ClientOptions())
	if err != nil {
		return nil, fmt.Errorf("connecting to the simulator: %w", err)
	}
	return c, nil
}

// Close releases idle connections. A client runs nothing in the background.
func (c *Client) Close() error {
	if c.isZero() {
		return nil
	}
	c.latest.Store(nil)
	c.api.Close()
	return nil
}

type systemClock struct{}

func (systemClock) Now() time.Time { return time.Now() }

func (systemClock) Sleep(ctx context.Context, d time.Duration) error { return gax.Sleep(ctx, d) }
