package lbplan

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lists"
)

// Detail says how much of a plan a [Summary] holds.
type Detail int

const (
	// Brief shows every step of a small plan, and groups a large one to about a screen.
	Brief Detail = iota
	// Full leaves nothing out.
	Full
)

// Summary is a plan put into words, for any format to lay out. Its text is raw: a
// format must escape it, as [Summary.String] and package render do.
type Summary struct {
	Headline string // whose plan it is, its size and how long it waits
	Hazards  []Entry
	// Holding says what goes ahead while unproven deletions are not allowed. It is empty if nothing does.
	Holding  string
	Steps    []StepGroup
	Publish  []string // the records that domains' owners must publish
	Notes    []Note   // warnings first
	Digest   string   // the start of the plan's digest
	Abridged bool     // whether [Full] would show more
}

// Entry describes one step or hazard, or several like ones.
type Entry struct {
	Title   string   // the action, or the kind of hazard
	Subject string   // what it concerns
	Reason  string   // a sentence
	Lines   []string // literal values: changed fields, records, routes, the flag to pass
}

// StepGroup is one step, or like steps of different subjects.
type StepGroup struct {
	Entry
	Effect    Effect
	Hazardous bool
	// After holds the indexes of the earlier groups that this one follows, less those
	// that it follows through others. Each step follows only its own part of them.
	After []int
}

// Effect is what steps do to the cloud.
type Effect string

// The effects.
const (
	Creates Effect = "create"
	Updates Effect = "update"
	Deletes Effect = "delete"
	Waits   Effect = "wait"
)

// Summary puts the plan into words, in time linear in its size.
func (p *Plan) Summary(detail Detail) Summary {
	p = cmp.Or(p, &Plan{})
	s := summarizer{full: detail == Full, project: p.Project}
	hex := strings.TrimPrefix(p.Digest, "sha256:")
	summary := Summary{
		Headline: p.headline(),
		Hazards:  s.hazards(p.Hazards()),
		Holding:  p.holding(),
		Steps:    s.steps(p.Steps),
		Publish:  s.ownerRecords(p.Publish),
		Notes:    s.notes(p.Notes),
		Digest:   hex[:min(len(hex), 16)],
	}
	summary.Abridged = s.abridged
	return summary
}

func (p *Plan) headline() string {
	owner := fmt.Sprintf("Plan for %s in project %s: ", p.Name, p.Project)
	if p.Empty() {
		return owner + "no changes."
	}
	if p.OnlyWaits() {
		return owner + "nothing to write. " + p.awaited()
	}
	changes := 0
	for i := range p.Steps {
		if p.Steps[i].Wait == nil {
			changes++
		}
	}
	waiting := "no waiting"
	if d := p.Duration(); d > 0 {
		waiting = "about " + human.Duration(d) + " of waiting"
	}
	return owner + human.Count(changes, "change") + ", " + waiting + "."
}

// awaited says what a plan with no writes is for.
func (p *Plan) awaited() string {
	var names []string
	for i := range p.Steps {
		if p.Steps[i].Wait.Until == Issued {
			names = append(names, p.Steps[i].Subject)
		}
	}
	if len(names) == 0 {
		return "About " + human.Duration(p.Duration()) + " of waiting is left."
	}
	text := "It only waits for the certificate of " + human.List(lists.Distinct(names), briefSubjects)
	if len(p.Publish) > 0 {
		text += ", which no apply can hasten: Google issues it once DNS has the records below"
	}
	return text + "."
}

// summarizer decides what to leave out, and remembers whether it did.
type summarizer struct {
	full     bool
	project  string
	abridged bool
}

// abridges reports whether n items are more than a brief summary shows.
func (s *summarizer) abridges(n, limit int) bool {
	over := !s.full && n > limit
	s.abridged = s.abridged || over
	return over
}

// first keeps the leading lines, and counts the rest.
func (s *summarizer) first(lines []string, limit int) []string {
	if !s.abridges(len(lines), limit+1) {
		return lines
	}
	return append(lines[:limit:limit], fmt.Sprintf("and %d more", len(lines)-limit))
}
