package lbplan

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/safelb/safelb/internal/human"
)

// String returns the plan's [Brief] summary as text.
func (p *Plan) String() string { return p.Summary(Brief).String() }

// String lays the summary out as plain text that is safe to print on a terminal.
func (s Summary) String() string {
	var page textPage
	page.line("", s.Headline)
	if s.Holding == "" {
		page.heading(len(s.Hazards), "HAZARDS. Nothing is written until each is allowed:")
	} else {
		page.heading(len(s.Hazards), "HAZARDS. No step runs until its hazards are allowed:")
	}
	for _, hazard := range s.Hazards {
		page.entry("  ! ", hazard, "")
	}
	if s.Holding != "" {
		page.line("  ", s.Holding)
	}
	page.heading(len(s.Steps), "Steps:")
	width := len(strconv.Itoa(len(s.Steps)))
	for i, group := range s.Steps {
		page.entry(fmt.Sprintf("  %*d %s ", width, i+1, textSigns[group.Effect]), group.Entry, group.Remark())
	}
	page.heading(len(s.Notes), "Notes:")
	for _, note := range s.Notes {
		page.line("  ", note.String())
	}
	page.heading(len(s.Publish), "Records that the domains' owners must publish:")
	for _, record := range s.Publish {
		page.line("  ", record)
	}
	if footer := s.Footer(); footer != "" {
		page.line("\n", footer)
	}
	return page.String()
}

// Footer gives the digest of a plan that has steps, and says if anything was left out.
func (s Summary) Footer() string {
	var sentences []string
	if len(s.Steps) > 0 && s.Digest != "" {
		sentences = append(sentences, "Digest "+s.Digest+".")
	}
	if s.Abridged {
		sentences = append(sentences, "This is a summary; --verbose shows everything.")
	}
	return strings.Join(sentences, " ")
}

// Remark says which groups this one follows, numbered from 1, and whether it has a
// hazard. It is empty or starts with a space.
func (g StepGroup) Remark() (remark string) {
	if len(g.After) > 0 {
		numbers := make([]string, len(g.After))
		for i, index := range g.After {
			numbers[i] = strconv.Itoa(index + 1)
		}
		remark = " (after " + strings.Join(numbers, ", ") + ")"
	}
	if g.Hazardous {
		remark += " HAZARD"
	}
	return remark
}

// String returns the message, marked if it is a warning.
func (n Note) String() string {
	if n.Warning {
		return "Warning: " + n.Message
	}
	return n.Message
}

var textSigns = map[Effect]string{Creates: "+", Updates: "~", Deletes: "-", Waits: "."}

type textPage struct{ strings.Builder }

func (p *textPage) line(margin, text string) {
	p.WriteString(margin + human.Escape(text) + "\n")
}

func (p *textPage) heading(items int, text string) {
	if items > 0 {
		p.line("\n", text)
	}
}

func (p *textPage) entry(bullet string, e Entry, remark string) {
	title := e.Title
	if e.Subject != "" {
		title += ": " + e.Subject
	}
	p.line(bullet, title+remark)
	margin := strings.Repeat(" ", len(bullet)+2)
	if e.Reason != "" {
		p.line(margin, e.Reason)
	}
	for _, line := range e.Lines {
		p.line(margin, line)
	}
}
