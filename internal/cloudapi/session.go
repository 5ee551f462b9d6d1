package cloudapi

import (
	"context"
	"sync"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

// Session is a series of writes, such as those of one run of a plan, that share their reads.
// It is safe for concurrent use.
type Session struct {
	client *Client

	mu       sync.Mutex
	batchers map[refs.Ref]batchers // by collection
	rooms    map[pool]room
}

// NewSession returns a session. All its writes must be given the same contexts.
func (c *Client) NewSession() *Session {
	return &Session{client: c, batchers: map[refs.Ref]batchers{}, rooms: map[pool]room{}}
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
