package gcpsim

import (
	"container/heap"
	"context"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"time"
)

// Clock is a source of time for [WithClock].
type Clock interface {
	Now() time.Time
	Sleep(ctx context.Context, d time.Duration) error
}

type realClock struct{}

func (realClock) Now() time.Time { return time.Now() }

func (realClock) Sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// moment is simulated time since the start.
type moment = time.Duration

const (
	never   moment = math.MaxInt64
	longAgo moment = math.MinInt64 / 2
	day            = 24 * time.Hour
)

// scale multiplies d by factor, rounding up, and leaves room to add to the result.
func scale(d time.Duration, factor float64) time.Duration {
	if factor == 1 {
		return d
	}
	return time.Duration(min(math.Ceil(float64(d)*factor), float64(never/2)))
}

func (s *Server) elapsed() moment {
	return scale(s.clock.Now().Sub(s.began), s.speed) + time.Duration(s.skipped.Load())
}

// Now returns the simulated time.
func (s *Server) Now() time.Time { return s.start.Add(s.elapsed()) }

// Sleep waits until d of simulated time has passed or ctx ends.
func (s *Server) Sleep(ctx context.Context, d time.Duration) error {
	return s.clock.Sleep(ctx, scale(d, 1/s.speed))
}

// Advance skips d of simulated time at once. It does not shorten a Sleep under way.
func (s *Server) Advance(d time.Duration) { s.skipped.Add(int64(max(d, 0))) }

// date is the time of the request or event in hand.
func (s *Server) date() time.Time { return s.start.Add(s.now) }

// bounds are the least and the most that something takes.
type bounds struct{ least, most time.Duration }

// The upper bounds are Google's. The lower ones are high enough that a caller who does
// not wait is always caught.
var (
	operationDelay  = bounds{2 * time.Second, 5 * time.Second}
	configDelay     = bounds{2 * time.Minute, 5 * time.Minute}
	loadDelay       = bounds{8 * time.Minute, 15 * time.Minute}
	mapDelay        = bounds{16 * time.Minute, 30 * time.Minute}
	issuanceDelay   = bounds{10 * time.Minute, 60 * time.Minute}
	firstServeDelay = bounds{16 * time.Minute, 30 * time.Minute}
	warmDelay       = bounds{90 * time.Second, 3 * time.Minute}
	healthDelay     = bounds{45 * time.Second, 2 * time.Minute}
	migrationDelay  = bounds{5 * time.Minute, 6 * time.Minute}
)

// firstAttemptTime is how long a new managed certificate shows no failure.
const firstAttemptTime = 5 * time.Minute

// after returns the moment when a delay that starts now ends. It depends on the seed and
// the subject alone, so the order of concurrent requests does not change it.
func (s *Server) after(b bounds, subject string) moment {
	if s.instant || s.seeding {
		return s.now
	}
	source := rand.NewPCG(s.seed+uint64(b.most), hash([]byte(subject)))
	return s.now + b.least + time.Duration(source.Uint64()%uint64(b.most-b.least+1))
}

func (s *Server) operationEnd(subject string) moment {
	if s.operationTime != nil {
		return s.now + *s.operationTime
	}
	return s.after(operationDelay, subject)
}

func hash(data []byte) uint64 {
	h := fnv.New64a()
	h.Write(data)
	return h.Sum64()
}

func (s *Server) newID() string { return fmt.Sprint(s.random.Uint64()>>2 | 1<<60) }

func (s *Server) newUUID() string {
	a, b := s.random.Uint64(), s.random.Uint64()
	return fmt.Sprintf("%08x-%04x-4%03x-a%03x-%012x", a>>32, a>>16&0xffff, a&0xfff, b>>52, b&(1<<48-1))
}

type event struct {
	at     moment
	serial int
	run    func()
}

type eventQueue []event

func (q eventQueue) Len() int      { return len(q) }
func (q eventQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *eventQueue) Push(e any)   { *q = append(*q, e.(event)) }

func (q eventQueue) Less(i, j int) bool {
	return q[i].at < q[j].at || q[i].at == q[j].at && q[i].serial < q[j].serial
}

func (q *eventQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

func (s *Server) nextSerial() int {
	s.serial++
	return s.serial
}

func (s *Server) schedule(at moment, run func()) {
	heap.Push(&s.events, event{max(at, s.now), s.nextSerial(), run})
}

// runUntil plays the events that are due, each at its own moment.
func (s *Server) runUntil(end moment) {
	s.notify()
	for len(s.events) > 0 && s.events[0].at <= end {
		s.now = s.events[0].at
		for len(s.events) > 0 && s.events[0].at == s.now {
			heap.Pop(&s.events).(event).run()
		}
		s.notify()
	}
	s.now = max(s.now, end)
}
