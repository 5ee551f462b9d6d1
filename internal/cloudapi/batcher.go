package cloudapi

import (
	"context"
	"sync"
	"time"
)

// batcher answers questions that many goroutines ask at about the same time with one
// fetch. A question is answered by a fetch that starts after it was asked.
type batcher[Q, A any] struct {
	ctx   context.Context
	clock Clock
	fetch func(context.Context, []Q) ([]A, error)
	// gap is the least time between two fetches.
	gap func() time.Duration

	ended time.Time // of the last batch; only the running batch touches it

	mu   sync.Mutex
	next *batch[Q, A]
	last chan struct{} // closed once the newest batch is over
}

type batch[Q, A any] struct {
	questions    []Q
	answers      []A
	err          error
	before, done chan struct{}
}

// ask joins the next batch. The first to join it runs it.
func (b *batcher[Q, A]) ask(question Q) (answer A, err error) {
	b.mu.Lock()
	if b.next == nil {
		b.next = &batch[Q, A]{before: b.last, done: make(chan struct{})}
		b.last = b.next.done
	}
	joined, place := b.next, len(b.next.questions)
	joined.questions = append(joined.questions, question)
	b.mu.Unlock()

	if place == 0 {
		b.run(joined)
	}
	<-joined.done
	if joined.err != nil {
		return answer, joined.err
	}
	return joined.answers[place], nil
}

func (b *batcher[Q, A]) run(this *batch[Q, A]) {
	defer close(this.done)
	if this.before != nil {
		<-this.before
	}
	if pause := b.ended.Add(b.gap()).Sub(b.clock.Now()); pause > 0 {
		this.err = b.clock.Sleep(b.ctx, pause)
	}
	b.mu.Lock()
	b.next = nil
	b.mu.Unlock()
	if this.err == nil {
		this.answers, this.err = b.fetch(b.ctx, this.questions)
	}
	b.ended = b.clock.Now()
}
