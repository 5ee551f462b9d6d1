package gcp

import (
	"context"
	"sync"
	"time"
)

// rounds answers questions that many goroutines ask at about the same time with one
// fetch. A question is answered by a fetch that starts after it was asked.
type rounds[Q, A any] struct {
	ctx   context.Context
	clock Clock
	fetch func(context.Context, []Q) ([]A, error)
	// gap is the least time between two fetches.
	gap func() time.Duration

	ended time.Time // of the last round; only the running round touches it

	mu   sync.Mutex
	next *round[Q, A]
	last chan struct{} // closed once the newest round is over
}

type round[Q, A any] struct {
	questions    []Q
	answers      []A
	err          error
	before, done chan struct{}
}

// ask joins the next round. The first to join it runs it.
func (r *rounds[Q, A]) ask(question Q) (answer A, err error) {
	r.mu.Lock()
	if r.next == nil {
		r.next = &round[Q, A]{before: r.last, done: make(chan struct{})}
		r.last = r.next.done
	}
	joined, place := r.next, len(r.next.questions)
	joined.questions = append(joined.questions, question)
	r.mu.Unlock()

	if place == 0 {
		r.run(joined)
	}
	<-joined.done
	if joined.err != nil {
		return answer, joined.err
	}
	return joined.answers[place], nil
}

func (r *rounds[Q, A]) run(this *round[Q, A]) {
	defer close(this.done)
	if this.before != nil {
		<-this.before
	}
	if pause := r.ended.Add(r.gap()).Sub(r.clock.Now()); pause > 0 {
		this.err = r.clock.Sleep(r.ctx, pause)
	}
	r.mu.Lock()
	r.next = nil
	r.mu.Unlock()
	if this.err == nil {
		this.answers, this.err = r.fetch(r.ctx, this.questions)
	}
	r.ended = r.clock.Now()
}
