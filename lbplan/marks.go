package lbplan

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/refs"
)

const (
	markPrefix = "[safelb:"
	maxName    = 63
	hashLength = 8
)

// A mark ends the description of whatever safelb creates.
type mark struct {
	owner   string
	logical string // the name in the spec, for a stand-in
}

// cutMark splits a description into its text and its mark, which is zero if there is none.
func cutMark(description string) (string, mark) {
	i := strings.LastIndex(description, markPrefix)
	if i < 0 || !strings.HasSuffix(description, "]") || strings.Count(description[i:], "]") > 1 {
		return description, mark{}
	}
	owner, logical, _ := strings.Cut(description[i+len(markPrefix):len(description)-1], "/")
	return strings.TrimRight(description[:i], " "), mark{owner, logical}
}

// describe returns text with the mark at its end.
func (m mark) describe(text string) string {
	if m.owner == "" {
		return text
	}
	if text != "" {
		text += " "
	}
	if m.logical == "" {
		return text + markPrefix + m.owner + "]"
	}
	return text + markPrefix + m.owner + "/" + m.logical + "]"
}

func markOf(o body.Object) mark {
	_, m := cutMark(body.String(o, "description"))
	return m
}

// deriveName returns a valid name that the same stem and identity always give.
// The names on users' resources depend on it, so it must never change.
func deriveName(stem, identity, suffix string) string {
	stem = strings.ReplaceAll(strings.ReplaceAll(stem, "*", "any"), ".", "-")
	stem = stem[:min(len(stem), maxName-len(suffix)-hashLength-1)]
	return strings.TrimRight(stem, "-") + "-" + body.Hash(identity)[:hashLength] + suffix
}

func (p *planner) ownMark() mark { return mark{owner: p.Name} }

func (p *planner) isOurs(r refs.Ref) bool {
	return r.Project == p.Project && markOf(p.raw(r)).owner == p.Name
}

// logical returns the name by which the spec knows r.
func (p *planner) logical(r refs.Ref) refs.Ref {
	if m := markOf(p.raw(r)); m.owner == p.Name && m.logical != "" {
		return r.Named(m.logical)
	}
	return r
}

// incarnations returns the live resources that are, or stand in for, a logical one.
func (p *planner) incarnations(logical refs.Ref) []refs.Ref {
	found := slices.Clone(p.standIns[logical])
	if p.live.resources[logical] != nil {
		found = append(found, logical)
	}
	return found
}

func (p *planner) mayChange(r refs.Ref) bool {
	if owner := markOf(p.raw(r)).owner; owner != "" {
		return owner == p.Name
	}
	return p.Adopt.All || slices.ContainsFunc(p.Adopt.Only, func(spelling string) bool {
		return p.live.resolve(r, r.Kind, spelling) == r || spelling == r.Name
	})
}

// requireChangeable reports a problem unless the spec may change r.
func (p *planner) requireChangeable(r refs.Ref) {
	if p.mayChange(r) {
		return
	}
	noun := kinds.Of(r.Kind).Noun
	if owner := markOf(p.raw(r)).owner; owner != "" {
		p.problem(p.paths[r], "the %s %s belongs to the spec %q, so this spec cannot change it", noun, r.Name, owner)
	} else {
		p.problem(p.paths[r], "the %s %s must change, and something else made it: to allow that, set adopt: true, or list %s under adopt", noun, r.Name, r)
	}
}
