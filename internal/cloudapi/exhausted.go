package cloudapi

import (
	"context"
	"errors"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// A pool is what one of Certificate Manager's quotas counts.
type pool struct {
	project, region string
	kind            refs.Kind
	isUploaded      bool
}

// A room ends, with Google's refusal as its cause, once a pool is known to be full.
type room struct {
	context.Context
	fill context.CancelCauseFunc
}

// Write applies a write exactly once, and waits for its operation.
//
// Once Certificate Manager has refused a creation for its quota, the like ones fail the same way
// unsent, until a deletion makes room. At its request rate, thousands of them would take an hour.
func (s *Session) Write(ctx Contexts, order WriteOrder) WriteOutcome {
	r := order.Write.Resource
	p := pool{project: r.Project, region: r.Region, kind: r.Kind, isUploaded: body.Get(order.Body, "selfManaged") != nil}
	if r.Kind.Service() != refs.CertificateManager || order.Write.Method != lbplan.Insert {
		outcome := s.write(ctx, order)
		if order.Write.Method == lbplan.Delete && outcome.Err == nil {
			s.makeRoom(p)
		}
		return outcome
	}
	space := s.roomIn(ctx.Starting, p)
	outcome := s.write(Contexts{Running: ctx.Running, Starting: space, Halt: ctx.Halt}, order)
	if hasCause(outcome.Err, QuotaExhausted) {
		space.fill(outcome.Err)
		s.client.limits.noteFull(p, s.client.clock.Now())
	} else if errors.Is(outcome.Err, context.Canceled) && ctx.Starting.Err() == nil {
		outcome.Err = context.Cause(space)
	}
	return outcome
}

func (s *Session) roomIn(ctx context.Context, p pool) room {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, exists := s.rooms[p]; !exists {
		var r room
		r.Context, r.fill = context.WithCancelCause(ctx)
		s.rooms[p] = r
	}
	return s.rooms[p]
}

// makeRoom forgets that a pool was full. A deletion does not say which sort of certificate went.
func (s *Session) makeRoom(p pool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p.isUploaded = range []bool{false, true} {
		if r, exists := s.rooms[p]; exists && r.Err() != nil {
			delete(s.rooms, p)
		}
	}
}
