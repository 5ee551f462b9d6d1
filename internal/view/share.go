package view

import (
	"maps"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
)

// Many specs can own parts of one URL map. A host rule or a path matcher, here an entry, belongs
// to the spec whose mark ends its description. All the rest is the base, which is the map's owner's.

const (
	hostRulesField = "hostRules"
	matchersField  = "pathMatchers"
)

var entryFields = []string{hostRulesField, matchersField}

func ownerOf(entry body.Object) string { return Resource(entry).Mark().Owner }

func setOwner(entry body.Object, owner string) {
	text, _ := naming.CutMark(Resource(entry).Description())
	Resource(entry).SetDescription(naming.Mark{Owner: owner}.Describe(text))
}

// where returns the map with only some of its entries. It shares its values with m.
func (m URLMap) where(keep func(entry body.Object) bool) URLMap {
	out := maps.Clone(m)
	for _, field := range entryFields {
		all := body.Elements[body.Object](m, field)
		switch kept := lists.Filter(all, keep); len(kept) {
		case len(all):
		case 0:
			delete(out, field)
		default:
			out[field] = body.List(kept)
		}
	}
	return out
}

// entries returns a map that holds nothing but m's entries.
func (m URLMap) entries() URLMap { return URLMap{}.Plus(m) }

// Plus returns the map with the entries of others after its own. It shares its values with them.
func (m URLMap) Plus(others ...URLMap) URLMap {
	out := maps.Clone(m)
	for _, other := range others {
		if out == nil && other.HasEntries() {
			out = URLMap{}
		}
		for _, field := range entryFields {
			if length(other, field) > 0 {
				out[field] = slices.Concat(body.As[[]any](out, field), body.As[[]any](other, field))
			}
		}
	}
	return out
}

// Base returns the map without any spec's hosts, and without warm-up routes.
func (m URLMap) Base() URLMap { return Share{}.Of(m).WithoutWarmUp() }

// Marked returns the entries that [URLMap.Base] leaves out, but for the warm-up routes.
func (m URLMap) Marked() URLMap { return Share{}.Others(m).WithoutWarmUp() }

// HasEntries reports whether there is any host rule or path matcher.
func (m URLMap) HasEntries() bool { return length(m, hostRulesField)+length(m, matchersField) > 0 }

// Share is the part of a URL map that one spec writes. It becomes an lbplan.Share.
type Share struct {
	Owners    []string // the spec's names, whose marks its entries bear
	OnlyHosts bool     // the base is someone else's
}

func (s Share) holds(entry body.Object) bool {
	if owner := ownerOf(entry); owner != "" {
		return slices.Contains(s.Owners, owner)
	}
	return !s.OnlyHosts
}

// Of returns the share of a map, or nil if there is no map.
func (s Share) Of(m URLMap) URLMap {
	if s.OnlyHosts && m != nil {
		return m.where(s.holds).entries()
	}
	return m.where(s.holds)
}

// Others returns all of a map that is not in the share.
func (s Share) Others(m URLMap) URLMap {
	others := m.where(func(entry body.Object) bool { return !s.holds(entry) })
	if s.OnlyHosts {
		return others
	}
	return others.entries()
}

// Apply returns the live map with the share of the wanted one in place of its own.
func (s Share) Apply(live, want URLMap) URLMap {
	if s.OnlyHosts {
		return s.Others(live).Plus(s.Of(want))
	}
	return s.Of(want).Plus(s.Others(live))
}

// HasMatcher reports whether the path matcher of that name, or with "" the map's default, is in the share.
func (s Share) HasMatcher(m URLMap, name string) bool {
	return s.holds(m.matcherNamed(name))
}

// matcherNamed returns nil if the map has no such path matcher.
func (m URLMap) matcherNamed(name string) body.Object {
	matchers := m.matchers()
	if i := slices.IndexFunc(matchers, func(matcher body.Object) bool { return matcher[NameField] == name }); i >= 0 {
		return matchers[i]
	}
	return nil
}
