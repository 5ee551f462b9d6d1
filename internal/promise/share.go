package promise

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

// Share is the part of a URL map that the plan writes: the host rules and path matchers
// with an owner's mark and, unless OnlyHosts, all that has no mark.
type Share struct {
	URLMap    refs.Ref
	Owners    []string
	OnlyHosts bool
}

// sent returns what a write of a whole resource sends, when it finds the resource as previous.
func (s Share) sent(r refs.Ref, planned, previous body.Object) body.Object {
	if r != s.URLMap || previous == nil {
		return planned
	}
	sent := body.Clone(planned)
	if s.OnlyHosts {
		sent = body.Clone(previous)
	}
	for _, list := range [...]string{"hostRules", "pathMatchers"} {
		own := slices.DeleteFunc(body.Elements[body.Object](planned, list), func(entry body.Object) bool { return !s.has(entry) })
		sent[list] = body.List(append(own, slices.DeleteFunc(body.Elements[body.Object](previous, list), s.has)...))
	}
	return sent
}

func (s Share) has(entry body.Object) bool {
	words := strings.Split(body.String(entry, "description"), "[safelb:")
	mark, isClosed := strings.CutSuffix(words[len(words)-1], "]")
	owner, _, _ := strings.Cut(mark, "/")
	if len(words) == 1 || !isClosed || owner == "" || strings.Contains(mark, "]") {
		return !s.OnlyHosts
	}
	return slices.Contains(s.Owners, owner)
}
