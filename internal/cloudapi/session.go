package cloudapi

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/refs"
)

// Session is a series of writes, such as those of one run of a plan, that share their reads.
// It is safe for concurrent use.
type Session struct {
	client *Client

	mu       sync.Mutex
	batchers map[refs.Ref]batchers // by collection
	rooms    map[pool]room
	newUses  map[*schedule.Share]*newUses
}

// NewSession returns a session. All its writes must be given the same contexts.
func (c *Client) NewSession() *Session {
	return &Session{client: c, batchers: map[refs.Ref]batchers{}, rooms: map[pool]room{}, newUses: map[*schedule.Share]*newUses{}}
}

// batchers is what the concurrent Certificate Manager writes to one collection have in common,
// so that a thousand of them cost a few lists and not a thousand polls.
type batchers struct {
	reads      *batcher[refs.Ref, body.Object]
	operations *batcher[pending, body.Object]
}

func (s *Session) batchersFor(ctx context.Context, resource refs.Ref) batchers {
	if resource.Kind.Service() != refs.CertificateManager {
		return batchers{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c, collection := s.client, resource.Collection()
	if _, ok := s.batchers[collection]; !ok {
		gap := func(idle time.Duration) func() time.Duration {
			return func() time.Duration { return max(idle, c.PollGap(refs.CertificateManager)) }
		}
		s.batchers[collection] = batchers{
			reads:      &batcher[refs.Ref, body.Object]{ctx: ctx, clock: c.clock, fetch: c.getAll, gap: gap(0)},
			operations: &batcher[pending, body.Object]{ctx: ctx, clock: c.clock, fetch: c.pollOperations, gap: gap(c.interval(operationCadence, 0))},
		}
	}
	return s.batchers[collection]
}

// newUses gives the backends that a URL map's other owners have started to use since a plan was made.
// The map grows with its backends, so the writes to those must not each read it.
type newUses = batcher[struct{}, []refs.Ref]

func (s *Session) newUsesFor(ctx context.Context, share *schedule.Share) *newUses {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.newUses[share] == nil {
		fetch := func(ctx context.Context, askers []struct{}) ([][]refs.Ref, error) {
			live, err := s.client.Get(ctx, share.URLMap)
			backends := lists.OnlyIn(share.Part().Others(live).ServingBackends(), share.InUse)
			return slices.Repeat([][]refs.Ref{backends}, len(askers)), err
		}
		s.newUses[share] = &newUses{ctx: ctx, clock: s.client.clock, fetch: fetch, gap: func() time.Duration { return 0 }}
	}
	return s.newUses[share]
}
