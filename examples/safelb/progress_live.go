package main

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
)

const (
	redrawEvery = 200 * time.Millisecond
	barWidth    = 20
	panelSteps  = 5
	// In a plan with more steps, a line for each would scroll the records and failures away.
	maxLoggedSteps = 60

	eraseLineAbove = "\x1b[A\r\x1b[2K"
	wrapOff        = "\x1b[?7l" // so that a line of wide characters still takes one row
	wrapOn         = "\x1b[?7h"
)

// liveProgress keeps a panel at the foot of a terminal: steps done, what is awaited, time left.
type liveProgress struct {
	plan   *lbplan.Plan
	now    func() time.Time
	closed chan struct{}
	ticker sync.WaitGroup

	mu      sync.Mutex
	log     *plainProgress
	started map[lbplan.StepID]time.Time
	latest  map[lbplan.StepID]gcp.Event
	rows    int // of the panel on screen
}

func newLiveProgress(log *plainProgress, plan *lbplan.Plan, now func() time.Time) *liveProgress {
	p := &liveProgress{
		plan: plan, now: now, log: log, closed: make(chan struct{}),
		started: map[lbplan.StepID]time.Time{}, latest: map[lbplan.StepID]gcp.Event{},
	}
	p.ticker.Go(func() {
		for ticks := time.Tick(redrawEvery); ; {
			p.redraw()
			select {
			case <-ticks:
			case <-p.closed:
				return
			}
		}
	})
	return p
}

func (p *liveProgress) report(e gcp.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.latest[e.Step] = e
	if e.Kind == gcp.StepStarted {
		p.started[e.Step] = e.At
	}
	line := p.log.count(e)
	isRoutine := e.Kind == gcp.StepStarted || e.Kind == gcp.StepWaiting || e.Kind == gcp.StepDone && p.log.total > maxLoggedSteps
	if !isRoutine {
		p.show(nil)
		p.log.out.linef("%s", line)
	}
}

func (p *liveProgress) close() {
	close(p.closed)
	p.ticker.Wait()
	p.show(nil)
}

func (p *liveProgress) redraw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.show(p.panel(p.now()))
}

// show replaces the panel in one write, so that it does not flicker.
func (p *liveProgress) show(panel []string) {
	frame := strings.Repeat(eraseLineAbove, p.rows)
	for _, line := range panel {
		frame += wrapOff + human.Clip(human.Escape(line), p.log.out.columns()) + wrapOn + "\n"
	}
	p.log.out.text(frame)
	p.rows = len(panel)
}

func (p *liveProgress) panel(now time.Time) []string {
	left := make(map[lbplan.StepID]time.Duration, len(p.latest))
	var active []gcp.Event
	for i := range p.plan.Steps {
		step := &p.plan.Steps[i]
		e, begun := p.latest[step.ID]
		if !begun {
			continue
		}
		left[step.ID] = 0
		if e.Kind != gcp.StepStarted && e.Kind != gcp.StepWaiting {
			continue
		}
		active = append(active, e)
		if !e.Until.IsZero() {
			left[step.ID] = e.Until.Sub(now)
		} else if step.Wait != nil {
			left[step.ID] = step.Wait.Duration - now.Sub(p.started[step.ID])
		}
	}
	filled := barWidth * p.log.done / max(p.log.total, 1)
	head := fmt.Sprintf("[%-*s] %d of %d steps, %s so far", barWidth, strings.Repeat("#", filled),
		p.log.done, p.log.total, human.Duration(now.Sub(p.log.start)))
	if remaining := p.plan.Remaining(left); remaining > 0 {
		head += ", about " + human.Duration(remaining) + " left"
	}
	return append([]string{head}, activeLines(active)...)
}

func activeLines(active []gcp.Event) (lines []string) {
	groups := lists.Group(active, func(e gcp.Event) string { return e.Action })
	for _, like := range groups[:min(len(groups), panelSteps)] {
		e := like[0]
		if len(like) > 1 {
			e.Subject += fmt.Sprintf(" and %d more", len(like)-1)
		}
		lines = append(lines, "  "+stepLine(e.Action, e.Subject, e.Message))
	}
	return lines
}
