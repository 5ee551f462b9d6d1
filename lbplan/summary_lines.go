package lbplan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lists"
)

const (
	briefLines      = 20 // of one step
	briefGroupLines = 4
	briefRoutes     = 6   // classes of request
	briefValue      = 240 // characters
	// Longer values stand one above the other, where the eye can compare them.
	inlineValues = 70
)

// stepLines shows what steps change. A group shows one line of each pattern.
func (s *summarizer) stepLines(like []*Step) []string {
	if len(like) == 1 {
		return slices.Concat(s.first(s.changeLines(like[0]), briefLines), s.routeLines(like[0]))
	}
	var changes, lines []string
	for _, step := range like {
		changes = append(changes, s.changeLines(step)...)
	}
	for _, same := range lists.Group(changes, human.Pattern) {
		lines = append(lines, same[0]+human.MoreLikeIt(len(same)-1))
	}
	lines = s.first(lines, briefGroupLines)
	for _, step := range like {
		lines = append(lines, s.routeLines(step)...)
	}
	return lines
}

func (s *summarizer) changeLines(step *Step) (lines []string) {
	if step.Write != nil {
		for _, change := range step.Write.Changes {
			lines = append(lines, s.fieldLines(change)...)
		}
	}
	if step.Records != nil {
		for _, set := range step.Records.Delete {
			lines = append(lines, "- "+s.recordLine(set))
		}
		for _, set := range step.Records.Add {
			lines = append(lines, "+ "+s.recordLine(set))
		}
	}
	return lines
}

func (s *summarizer) fieldLines(change FieldChange) []string {
	change = withoutOwnProject(change, s.project)
	if lines := listChangeLines(change); lines != nil {
		return lines
	}
	if line := elementLine(change); line != "" && len(line) <= briefValue {
		return []string{line}
	}
	from, to := change.From, change.To
	if s.abridges(max(len(from), len(to)), briefValue) {
		from, to = human.Differing(from, to)
		from, to = human.Clip(from, briefValue), human.Clip(to, briefValue)
	}
	switch {
	case from == "":
		return []string{"+ " + change.Path + ": " + cmp.Or(to, `""`)}
	case to == "":
		return []string{"- " + change.Path + ": " + from}
	case len(from)+len(to) > inlineValues:
		return []string{"- " + change.Path + ": " + from, "+ " + change.Path + ": " + to}
	}
	return []string{"~ " + change.Path + ": " + from + " -> " + to}
}

// listChangeLines shows a list of strings by the elements that go and come,
// unless that would hide a change of order.
func listChangeLines(change FieldChange) (lines []string) {
	var from, to []string
	if json.Unmarshal([]byte(change.From), &from) != nil || json.Unmarshal([]byte(change.To), &to) != nil {
		return nil
	}
	sift := func(sign string, list, other []string) (kept []string) {
		shared := lists.Set(other)
		for i, element := range list {
			if shared[element] {
				kept = append(kept, element)
			} else {
				lines = append(lines, fmt.Sprintf("%s %s[%d]: %q", sign, change.Path, i, element))
			}
		}
		return kept
	}
	if !slices.Equal(sift("-", from, to), sift("+", to, from)) {
		return nil
	}
	return lines
}

func (s *summarizer) recordLine(set dnszone.RecordSet) string {
	set.Name = describePlaceholder(set.Name)
	if len(set.Data) > 0 {
		set.Data = []string{describeRecordData(set.Data)}
	}
	line := set.String()
	if s.abridges(len(line), briefValue) {
		return human.Clip(line, briefValue)
	}
	return line
}

// routeLines shows the requests that a write to a URL map moves.
func (s *summarizer) routeLines(step *Step) []string {
	if step.Write == nil || step.Write.Routes == nil {
		return nil
	}
	shown := *step.Write.Routes
	changes, undecided := len(shown.Changes), len(shown.Undecided)
	if s.abridges(changes, briefRoutes) {
		shown.Changes = shown.Changes[:briefRoutes]
	}
	if s.abridges(undecided, briefRoutes) {
		shown.Undecided = shown.Undecided[:briefRoutes]
	}
	lines := strings.Split(shown.String(), "\n")
	if len(shown.Changes)+len(shown.Undecided) < changes+undecided {
		lines = append(lines, fmt.Sprintf("and more classes of request: %d changed, %d undecided",
			changes-len(shown.Changes), undecided-len(shown.Undecided)))
	}
	return lines
}
