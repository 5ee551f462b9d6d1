package gcpsim

import (
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/api/option"
)

// Server is a simulated Google Cloud. It is safe for concurrent use.
type Server struct {
	config
	start   time.Time // simulated
	began   time.Time // real
	skipped atomic.Int64
	closed  atomic.Bool
	hook    atomic.Pointer[func(Request)]

	mu      sync.Mutex
	now     moment
	seeding bool
	serial  int
	random  *rand.Rand
	events  eventQueue
	log     []Request
	faults  []*armedFault
	windows map[meter]window

	unreachable []string

	store
	projects
	operations
	world
	outside
	zoneIndex
	addressPool
	observers
	dataPlane
}

// New returns a server that is empty, unless [WithSnapshot] fills it.
func New(opts ...Option) (*Server, error) {
	c := config{speed: 1, quotas: map[string]int{}}
	for _, opt := range opts {
		if opt != nil {
			opt(&c)
		}
	}
	if c.clock == nil {
		c.clock = realClock{}
	}
	if err := c.validate(); err != nil {
		return nil, err
	}
	s := &Server{
		config:      c,
		start:       c.clock.Now().UTC(),
		random:      rand.New(rand.NewPCG(c.seed, 1)),
		windows:     map[meter]window{},
		store:       newStore(),
		projects:    newProjects(),
		operations:  newOperations(),
		world:       newWorld(),
		outside:     newOutside(),
		zoneIndex:   newZoneIndex(),
		addressPool: newAddressPool(),
		observers:   newObservers(),
		dataPlane:   newDataPlane(),
	}
	if c.snapshot != nil {
		if err := s.load(c.snapshot); err != nil {
			return nil, err
		}
	}
	s.began = c.clock.Now()
	return s, nil
}

// Close makes every later request fail. The state can still be inspected.
func (s *Server) Close() { s.closed.Store(true) }

// lock takes the lock and catches up with the clock.
func (s *Server) lock() {
	s.mu.Lock()
	s.runUntil(s.elapsed())
}

// unlock lets the data plane react to what changed, and releases the lock.
func (s *Server) unlock() {
	defer s.mu.Unlock()
	s.runUntil(s.now)
}

// Instant reports whether the server has no delays and no default quotas.
func (s *Server) Instant() bool { return s.instant }

// CertificateManagerRate returns how many requests a minute Certificate Manager takes,
// or 0 if there is no limit.
func (s *Server) CertificateManagerRate() int {
	limit, _ := s.limit(CertificateManagerRequests, false)
	return limit
}

// inMemoryEndpoint is the base URL for requests through apiClient. It resolves nowhere.
const inMemoryEndpoint = "http://gcpsim.invalid"

func (s *Server) apiClient() *http.Client { return &http.Client{Transport: apiTransport{s}} }

// ClientOptions points Google's REST clients for Compute, Certificate Manager, Cloud DNS
// and Cloud Run at the server, with no credentials.
func (s *Server) ClientOptions() []option.ClientOption {
	return clientOptions(inMemoryEndpoint, s.apiClient())
}

func clientOptions(endpoint string, client *http.Client) []option.ClientOption {
	return []option.ClientOption{
		option.WithEndpoint(endpoint),
		option.WithHTTPClient(client),
		option.WithoutAuthentication(),
	}
}
