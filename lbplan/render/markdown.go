// Package render lays out a plan's summary as Markdown, or draws its graph for
// Mermaid or Graphviz. Plain text comes from [lbplan.Summary.String].
//
// Whatever a spec or the cloud put in the plan stays text in each format: it cannot
// become markup, a link or a mention.
package render

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/lbplan"
)

// Markdown returns the summary in GitHub's Markdown, fit for a pull request comment.
func Markdown(s lbplan.Summary) string {
	var page markdownPage
	page.WriteString("### " + prose(s.Headline) + "\n")
	if s.Holding == "" {
		page.heading(len(s.Hazards), "⚠️ Hazards: nothing is written until each is allowed")
	} else {
		page.heading(len(s.Hazards), "⚠️ Hazards: no step runs until its hazards are allowed")
		page.WriteString(prose(s.Holding) + "\n\n")
	}
	for _, hazard := range s.Hazards {
		page.entry("- ", hazard, "")
	}
	page.heading(len(s.Steps), "Steps")
	for i, group := range s.Steps {
		page.entry(fmt.Sprintf("%d. ", i+1), group.Entry, human.StepRemark(group.After, group.Hazardous))
	}
	page.heading(len(s.Notes), "Notes")
	for _, note := range s.Notes {
		page.WriteString("- " + prose(note.String()) + "\n")
	}
	page.heading(len(s.Publish), "Records that the domains' owners must publish")
	page.block("", "diff", s.Publish)
	if footer := human.PlanFooter(len(s.Steps), s.Digest, s.Abridged); footer != "" {
		page.WriteString("\n" + prose(footer) + "\n")
	}
	return page.String()
}

type markdownPage struct{ strings.Builder }

func (p *markdownPage) heading(items int, text string) {
	if items > 0 {
		p.WriteString("\n#### " + text + "\n\n")
	}
}

func (p *markdownPage) entry(bullet string, e lbplan.Entry, remark string) {
	margin := strings.Repeat(" ", len(bullet))
	p.WriteString(bullet + "**" + prose(e.Title) + "**")
	if e.Subject != "" {
		p.WriteString(": " + prose(e.Subject))
	}
	p.WriteString(remark)
	if reason := prose(e.Reason); reason != "" {
		p.WriteString("\\\n" + margin + reason)
	}
	p.WriteString("\n")
	p.block(margin, "diff", e.Lines)
}

func (p *markdownPage) block(margin, language string, lines []string) {
	if len(lines) == 0 {
		return
	}
	fence := backticksAround(strings.Join(lines, " "), 3)
	p.WriteString(margin + fence + language + "\n")
	for _, line := range lines {
		p.WriteString(margin + human.Escape(line) + "\n")
	}
	p.WriteString(margin + fence + "\n")
}

var (
	plainWord  = regexp.MustCompile(`^[\pL\pN×]+(['-]\pL+)*%?$`)
	listMarker = regexp.MustCompile(`^\d+[.)]$`)
)

// prose puts each word that is not plainly a word in a code span. Backslashes would
// not do: GitHub finds links and mentions after it has removed them.
func prose(text string) string {
	words := strings.Fields(human.Escape(text))
	for i, word := range words {
		rest := strings.TrimPrefix(word, "(")
		core := strings.TrimRight(rest, ".,:;)")
		if core == "" || i == 0 && listMarker.MatchString(word) {
			words[i] = codeSpan(word)
		} else if !plainWord.MatchString(core) {
			words[i] = word[:len(word)-len(rest)] + codeSpan(core) + rest[len(core):]
		}
	}
	return strings.Join(words, " ")
}

func codeSpan(text string) string {
	ticks := backticksAround(text, 1)
	if len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// backticksAround returns a run of backticks that is longer than any in text.
func backticksAround(text string, atLeast int) string {
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		atLeast = max(atLeast, len(run)+1)
	}
	return strings.Repeat("`", atLeast)
}
