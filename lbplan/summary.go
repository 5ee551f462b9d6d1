package lbplan

import (
	"fmt"
	"slices"
	"strings"
	"time"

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
	s := summarizer{full: detail == Full}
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

// Duration estimates how long the plan waits: the longest chain of waits in its graph.
// Writes add some seconds each.
func (p *Plan) Duration() time.Duration { return p.Remaining(nil) }

// Remaining is like [Plan.Duration] for a plan under way.
// It takes the time left of each wait that has started or is over.
func (p *Plan) Remaining(left map[StepID]time.Duration) (longest time.Duration) {
	ends := make(map[StepID]time.Duration, len(p.Steps))
	for i := range p.Steps {
		step := &p.Steps[i]
		var start time.Duration
		for _, id := range step.After {
			start = max(start, ends[id])
		}
		if among := lists.Map(step.among(), func(id StepID) time.Duration { return ends[id] }); len(among) > 0 && step.isWellFormed() {
			slices.Sort(among)
			start = max(start, among[step.Wait.Count-1])
		}
		takes, started := left[step.ID]
		if !started && step.Wait != nil {
			takes = step.Wait.Duration
		}
		ends[step.ID] = start + max(takes, 0)
		longest = max(longest, ends[step.ID])
	}
	return longest
}

// summarizer decides what to leave out, and remembers whether it did.
type summarizer struct {
	full     bool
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
