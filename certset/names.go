package certset

import (
	"slices"

	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
)

// allNormal returns its argument if that needs no change.
func allNormal(names []string) []string {
	if !slices.ContainsFunc(names, func(name string) bool { return !hostname.IsNormal(name) }) {
		return names
	}
	return lists.Distinct(lists.Map(names, hostname.Normal))
}

func (c *Certificate) names() []string {
	if c == nil {
		return nil
	}
	return allNormal(c.Names)
}

// normalised leaves the certificates as they are, since callers know them by their address.
func (w Wish) normalised() Wish {
	w.Domains, w.Tolerated, w.Failing = lists.Distinct(allNormal(w.Domains)), allNormal(w.Tolerated), allNormal(w.Failing)
	for _, list := range []*[]*Certificate{&w.Pinned, &w.Attached, &w.Spare, &w.Serving, &w.Withdrawn} {
		*list = withoutBlanks(*list)
	}
	using := make(index, len(w.Using))
	for domain, certificates := range w.Using {
		using[hostname.Normal(domain)] = withoutBlanks(certificates)
	}
	w.Using = using
	return w
}

// withoutBlanks leaves out what stands for no certificate: nil, or neither a reference nor a name.
func withoutBlanks(certificates []*Certificate) []*Certificate {
	isBlank := func(c *Certificate) bool { return c == nil || c.isRequest() && len(c.Names) == 0 }
	if !slices.ContainsFunc(certificates, isBlank) {
		return certificates
	}
	return slices.DeleteFunc(slices.Clone(certificates), isBlank)
}

// addSpellings lets a caller look its domains up as it spelled them.
func (s Selection) addSpellings(domains []string) {
	for _, domain := range domains {
		s.For[domain] = s.For[hostname.Normal(domain)]
	}
}
