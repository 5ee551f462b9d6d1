package certificates

import (
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/world"
)

// A spec does not say which name replaces which. A new name is taken to replace the dropped ones of its
// registered domain, or all of them if the spec has no other such domain. Where several are new, none is
// taken to replace anything, so that one customer's stuck domain does not keep another's from being removed.

// findReplacedNames notes, for each served name that the spec drops, the new names that replace it.
func (p *planner) findReplacedNames() {
	dropped := lists.Filter(lists.OnlyIn(p.Before.Names(), p.Names), p.Before.Serves)
	if p.Spec.Domains == nil || len(dropped) == 0 || len(p.LB.Rules) == 0 {
		return
	}
	sites := lists.Distinct(lists.Map(p.Names, registeredDomain))
	newIn := map[string][]string{}
	for _, name := range lists.Filter(p.Names, p.isNew) {
		newIn[registeredDomain(name)] = append(newIn[registeredDomain(name)], name)
	}
	p.replacedBy = map[string][]string{}
	var held, awaited []string
	for _, name := range dropped {
		site := registeredDomain(name)
		if len(sites) == 1 {
			site = sites[0]
		}
		if areOneName(newIn[site]) {
			p.replacedBy[name] = p.enoughToServe(newIn[site])
			held, awaited = append(held, name), append(awaited, p.replacedBy[name]...)
		}
	}
	if len(held) > 0 {
		p.Note("Where there are slots for both, %s stays until %s is served. To drop a name at once, do so in an apply that adds none.",
			human.Some(held), human.Some(lists.Distinct(awaited)))
	}
}

// enoughToServe leaves out the names that are served once the others are. In a list, a wildcard's
// certificate serves a name whose own is stuck. In a map, the name's entry hides the wildcard.
func (p *planner) enoughToServe(names []string) []string {
	return lists.Filter(names, func(name string) bool {
		return p.mode == intent.MapMode || !slices.Contains(names, certset.Wildcard(name))
	})
}

// replacingBeforeSwitch returns the replacing names whose certificates can be issued before the proxy changes its source.
func (p *planner) replacingBeforeSwitch() []string {
	isReplacing := map[string]bool{}
	for _, names := range p.replacedBy {
		maps.Copy(isReplacing, lists.Set(names))
	}
	return lists.Filter(p.Names, func(name string) bool {
		c := p.Final[name]
		return isReplacing[name] && c != nil && world.IsNotFailed(c) && !p.World.AwaitsTraffic(c)
	})
}

// areOneName reports whether there are names, and they differ only by "www." or a wildcard's star.
func areOneName(names []string) bool {
	const spellings = 3
	bare := func(name string) string { return strings.TrimPrefix(certset.Base(name), "www.") }
	return len(names) <= spellings && len(lists.Distinct(lists.Map(names, bare))) == 1
}

func registeredDomain(name string) string {
	if domain, err := publicsuffix.EffectiveTLDPlusOne(certset.Base(name)); err == nil {
		return domain
	}
	return name
}
