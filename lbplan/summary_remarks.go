package lbplan

import (
	"fmt"
	"strings"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/placeholder"
)

// The most that a brief summary shows one by one.
const (
	briefHazards  = 4 // of one kind
	briefRecords  = 10
	briefNotes    = 10
	briefSubjects = 3
)

// hazards groups by kind and then by loss, so that many of one loss cannot bury another.
func (s *summarizer) hazards(hazards []Hazard) (entries []Entry) {
	for _, ofKind := range lists.Group(hazards, func(h Hazard) HazardKind { return h.Kind }) {
		for _, like := range lists.Group(ofKind, func(h Hazard) string { return h.Loss }) {
			if s.abridges(len(like), briefHazards) {
				entries = append(entries, s.likeHazards(like, len(like) == len(ofKind)))
				continue
			}
			for _, h := range like {
				entries = append(entries, Entry{string(h.Kind), h.Subject, h.Message, []string{h.AllowFlag()}})
			}
		}
	}
	return entries
}

// likeHazards offers the flag for a whole kind only if that allows no more than the entry shows.
func (s *summarizer) likeHazards(like []Hazard, isWholeKind bool) Entry {
	flags := []string{Hazard{Kind: like[0].Kind}.AllowFlag()}
	if !isWholeKind {
		flags = s.first(lists.Distinct(lists.Map(like, Hazard.AllowFlag)), briefSubjects)
	}
	return Entry{
		Title:   fmt.Sprintf("%s ×%d", like[0].Kind, len(like)),
		Subject: human.List(lists.Distinct(lists.Map(like, func(h Hazard) string { return h.Subject })), briefSubjects),
		Reason:  "For example: " + like[0].Message,
		Lines:   flags,
	}
}

// holding tells which hazards need not be allowed for the rest of the plan to run.
func (p *Plan) holding() string {
	var rules []string
	holds := map[Hazard]bool{}
	for i := range p.Steps {
		step := &p.Steps[i]
		for _, h := range lists.Filter(step.Hazards, step.isHeldBy) {
			holds[h], rules = true, append(rules, step.Write.Resource.Name)
		}
	}
	if len(rules) == 0 || len(p.Clearance(func(h Hazard) bool { return !holds[h] }).Held) == 0 {
		return ""
	}
	return "While its unproven hazard is not allowed, a forwarding rule stays (" + human.List(lists.Distinct(rules), briefSubjects) +
		"). Its deletion and the steps after it are held back, and their hazards need no consent. " +
		"The rest is applied once its own hazards are allowed."
}

// AllowFlag returns the command line flag that allows the hazard, quoted for a shell.
// Without a Subject it allows every hazard of the kind.
func (h Hazard) AllowFlag() string {
	value := string(h.Kind)
	if h.Subject != "" {
		value += "=" + h.Name()
	}
	return "--allow " + human.ShellWord(value)
}

func (s *summarizer) ownerRecords(records []OwnerRecord) (lines []string) {
	if !s.abridges(len(records), briefRecords) {
		return convert(records, OwnerRecord.String)
	}
	for _, like := range lists.Group(records, func(r OwnerRecord) string { return r.Type + string(r.When) }) {
		lines = append(lines, like[0].String()+human.MoreLikeIt(len(like)-1))
	}
	return lines
}

// String returns the record in the order of a zone file, with when to publish it as a comment.
func (r OwnerRecord) String() string {
	name := describePlaceholder(r.Name)
	if name != r.Name {
		name += " (for " + r.Domain + ")"
	}
	when := map[PublishTime]string{
		PublishNow: " ; now", PublishOnceServed: " ; only once the name is served",
		PublishNowWithGap: " ; now, but if the name is in use, it is down until it is served here",
	}
	return name + " " + r.Type + " " + describeRecordData(r.Data) + when[r.When]
}

// notes puts warnings first. Of many notes it shows one of each pattern, so that a
// thousand like ones cannot bury the one that differs.
func (s *summarizer) notes(all []Note) []Note {
	notes := append(lists.Filter(all, func(n Note) bool { return n.Warning }), lists.Filter(all, func(n Note) bool { return !n.Warning })...)
	if !s.abridges(len(notes), briefNotes) {
		return notes
	}
	var shown []Note
	left := len(notes)
	for _, like := range lists.Group(notes, func(n Note) Note { return Note{Warning: n.Warning, Message: human.Pattern(n.Message)} }) {
		if len(shown) == briefNotes {
			return append(shown, Note{Warning: like[0].Warning, Message: fmt.Sprintf("and %d more", left)})
		}
		shown = append(shown, Note{Warning: like[0].Warning, Code: like[0].Code, Message: like[0].Message + human.MoreLikeIt(len(like)-1)})
		left -= len(like)
	}
	return shown
}

func describeRecordData(data []string) string {
	return strings.Join(lists.Map(data, describePlaceholder), ", ")
}

func describePlaceholder(value string) string {
	resource, field, ok := placeholder.ParseField(value)
	if !ok {
		return value
	}
	return "<" + field[strings.LastIndex(field, ".")+1:] + " of " + resource.Short() + ">"
}
