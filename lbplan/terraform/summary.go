package terraform

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
)

// Summary is a report in words, for [Summary.String] and for package render to lay out.
// Its text is as the plan had it, and must be escaped for wherever it is shown.
type Summary struct {
	Headline string
	Sections []Section
}

// Section is a heading with at least one entry.
type Section struct {
	Heading string
	Entries []Entry
}

// Entry is one cause with all that suffer from it, or one change of routes.
type Entry struct {
	Title, Subject string
	Paragraphs     []string
	// Code is lines that are to be shown as they are, in a Language such as hcl.
	Code     []string
	Language string
	// Allow holds the flags that allow it.
	Allow []string
}

// How much a brief summary shows.
const (
	briefEntries = 30 // of a section
	briefCount   = 10 // of an entry's subjects, or its classes of request
)

func leftOut(n int) string { return fmt.Sprintf("%d more, which --verbose shows", n) }

// Summary words the report. Findings with one cause make one entry.
func (r *Report) Summary(detail lbplan.Detail) Summary {
	r = cmp.Or(r, &Report{})
	limit, mostEntries := briefCount, briefEntries
	if detail == lbplan.Full {
		limit, mostEntries = math.MaxInt, math.MaxInt
	}
	s := Summary{Headline: r.headline()}
	add := func(heading string, entries []Entry) {
		if len(entries) > mostEntries {
			entries = append(entries[:mostEntries], Entry{Title: leftOut(len(entries) - mostEntries)})
		}
		if len(entries) > 0 {
			s.Sections = append(s.Sections, Section{heading, entries})
		}
	}
	add("Findings", lists.Map(byCause(r.Findings), func(like []Finding) Entry { return findingEntry(like, limit) }))
	add("Allowed", lists.Map(byCause(r.Allowed), func(like []Finding) Entry {
		entry := findingEntry(like, limit)
		return Entry{Title: entry.Title, Subject: entry.Subject, Paragraphs: entry.Paragraphs[:1]}
	}))
	add("Requests that move", lists.Map(r.Moves, func(m Move) Entry { return moveEntry(m, limit) }))
	add("Notes", lists.Map(r.Notes, func(note string) Entry { return Entry{Title: "note", Paragraphs: []string{note}} }))
	return s
}

func (r *Report) headline() string {
	changes := human.Count(r.Changes, "change") + " to load balancers, certificates and DNS"
	if len(r.Findings) == 0 && len(r.Allowed) > 0 {
		return "No findings but those allowed, in " + changes + "."
	} else if len(r.Findings) == 0 {
		return "No findings in " + changes + "."
	}
	return human.Count(len(r.Findings), "finding") + " in " + changes + "."
}

func byCause(findings []Finding) [][]Finding {
	return lists.Group(findings, func(f Finding) [5]string {
		if f.Code != Refused { // whose message is about the call, whatever its subject
			f.Message = strings.ReplaceAll(f.Message, f.Subject, "")
		}
		return [5]string{string(f.Code), f.Loss, f.Address, f.Resource, f.Message}
	})
}

func findingEntry(like []Finding, limit int) Entry {
	f, subjects := like[0], lists.Map(like, func(f Finding) string { return f.Subject })
	if rest, isOfSubject := strings.CutPrefix(f.Message, f.Subject+" "); isOfSubject && len(like) > 1 {
		f.Message = "Each of these " + rest
	}
	entry := Entry{
		Title: string(f.Code), Subject: human.List(subjects, limit),
		Paragraphs: []string{"At " + f.Address + ": " + f.Message, "Instead: " + f.Advice},
	}
	if f.Possible {
		entry.Title += " (possible)"
	}
	if example := cmp.Or(f.HCL, f.Spec); example != "" {
		if entry.Code, entry.Language = strings.Split(example, "\n"), "hcl"; f.HCL == "" {
			entry.Language = "yaml"
		}
	}
	if f.Resource != "" && len(like) > 1 {
		subjects = []string{f.Resource}
	} else if len(subjects) > limit {
		subjects = []string{""}
	}
	if f.Code != Refused || f.Possible {
		entry.Allow = lists.Map(subjects, func(subject string) string { return f.hazardOn(subject).AllowFlag() })
	}
	return entry
}

func moveEntry(m Move, limit int) Entry {
	shown := m.Difference
	shown.Changes, shown.Undecided = shown.Changes[:min(len(shown.Changes), limit)], shown.Undecided[:min(len(shown.Undecided), limit)]
	entry := Entry{Title: "URL map", Subject: m.URLMap, Paragraphs: []string{"At " + m.Address + ":"}, Code: strings.Split(shown.String(), "\n"), Language: "text"}
	if more := len(m.Changes) + len(m.Undecided) - len(shown.Changes) - len(shown.Undecided); more > 0 {
		entry.Code = append(entry.Code, leftOut(more))
	}
	return entry
}

// String lays the summary out as plain text that is safe to print on a terminal.
func (s Summary) String() string {
	var page strings.Builder
	line := func(margin, text string) { page.WriteString(margin + human.Escape(text) + "\n") }
	line("", s.Headline)
	for _, section := range s.Sections {
		line("\n", section.Heading+":")
		for _, entry := range section.Entries {
			line("\n  ", strings.TrimSuffix(entry.Title+": "+entry.Subject, ": "))
			for _, paragraph := range entry.Paragraphs {
				line("    ", paragraph)
			}
			for _, code := range entry.Code {
				line("      ", code)
			}
			if len(entry.Allow) > 0 {
				line("    ", "To accept it: "+strings.Join(entry.Allow, " "))
			}
		}
	}
	return page.String()
}
