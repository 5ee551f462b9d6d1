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
		page.entry(fmt.Sprintf("  %*d %s ", width, i+1, textSigns[group.Effect]), group.Entry, human.StepRemark(group.After, group.Hazardous))
	}
	page.heading(len(s.Notes), "Notes:")
	for _, note := range s.Notes {
		page.line("  ", note.String())
	}
	page.heading(len(s.Publish), "Records that the domains' owners must publish:")
	for _, record := range s.Publish {
		page.line("  ", record)
	}
	if footer := human.PlanFooter(len(s.Steps), s.Digest, s.Abridged); footer != "" {
		page.line("\n", footer)
	}
	return page.String()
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
