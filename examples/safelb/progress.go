package main

import (
	"fmt"
	"time"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
)

// progress shows a run as it goes.
type progress interface {
	report(gcp.Event)
	close()
}

func (a *app) newProgress(plan *lbplan.Plan, now func() time.Time, format string) progress {
	if format == "json" {
		return jsonProgress{a.out}
	}
	plain := &plainProgress{out: a.out, start: now(), total: len(plan.Steps)}
	if plan.Empty() {
		return plain
	}
	a.out.text("\n")
	if a.out.columns != nil {
		return newLiveProgress(plain, plan, now)
	}
	return plain
}

type jsonProgress struct{ out *stream }

func (p jsonProgress) report(e gcp.Event) { p.out.json(e, "") }
func (jsonProgress) close()               {}

// plainProgress prints a line for each event but a step's start.
type plainProgress struct {
	out         *stream
	start       time.Time
	done, total int
}

func (p *plainProgress) report(e gcp.Event) {
	if line := p.count(e); line != "" {
		p.out.linef("%s", line)
	}
}

func (*plainProgress) close() {}

// count takes the event in, and returns its line if it has one.
func (p *plainProgress) count(e gcp.Event) string {
	text := stepLine(e.Action, e.Subject, e.Message)
	switch e.Kind {
	case gcp.StepStarted:
		return ""
	case gcp.StepDone, gcp.StepSkipped:
		p.done++
		p.total = max(p.total, p.done) // --until spread adds waits of its own
		text += fmt.Sprintf(" (%d of %d)", p.done, p.total)
	case gcp.StepWaiting:
		if e.Needs != "" {
			text += "; a person must " + e.Needs
		}
	case gcp.Blocked:
		text = e.Message
	case gcp.RecordKnown:
		text = e.Record.String()
	}
	return fmt.Sprintf("%6s  %-7s  %s", human.Duration(max(e.At.Sub(p.start), 0)), e.Kind, text)
}
