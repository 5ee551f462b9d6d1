package certset

import (
	"slices"

	"github.com/safelb/safelb/internal/lists"
)

// retire takes out of the list what is not final: at once if nothing has to be waited for,
// and otherwise by a retirement.
func (p *listPlanner) retire(domains []string, replacedBy map[string][]string) {
	p.Start = slices.Clone(p.attached)
	for _, interim := range p.interims() {
		p.Retirements = append(p.Retirements, Retirement{Old: interim, Successors: []*Certificate{p.preemptible}})
	}
	for _, r := range p.retirements(domains) {
		replacing := lists.OnlyIn(p.replacing(r.Old, replacedBy), r.Successors)
		r.Successors = append(r.Successors, replacing...)
		if len(replacing) > 0 || slices.ContainsFunc(r.Successors, isManaged) || containsAny(p.attached, r.Successors) {
			p.Retirements = append(p.Retirements, r)
			continue
		}
		// An uploaded successor needs no issuing, so it takes the old one's place in one write.
		i := slices.Index(p.Start, r.Old)
		p.Start = slices.Replace(p.Start, i, i+1, lists.OnlyIn(r.Successors, p.Start)...)
	}
}

// replacing returns the certificates of the domains that take the place of old's names.
func (p *listPlanner) replacing(old *Certificate, replacedBy map[string][]string) (certificates []*Certificate) {
	for _, name := range old.names() {
		for _, domain := range allNormal(replacedBy[name]) {
			if final := p.For[domain]; old.Works() && len(final) > 0 && final[0].State != Failed {
				certificates = append(certificates, final[0])
			}
		}
	}
	return lists.Distinct(certificates)
}

// retirements pairs each attached certificate that is not final with its successors.
// It leaves out one whose names nothing else can serve.
func (p *listPlanner) retirements(domains []string) []Retirement {
	var retirements []Retirement
	final := newIndex(p.Final...)
	for _, old := range lists.OnlyIn(p.attached, slices.Concat(p.Final, p.Held)) {
		r := Retirement{Old: old}
		if old.Works() {
			r.Successors = p.successors(old, domains, final)
		}
		if !slices.ContainsFunc(r.Successors, func(c *Certificate) bool { return c.State == Failed }) {
			retirements = append(retirements, r)
		}
	}
	return retirements
}

// successors returns no more than it takes to serve old's names. A wildcard spares the wait for those under it.
func (p *listPlanner) successors(old *Certificate, domains []string, final index) (successors []*Certificate) {
	ofOld := newIndex(old)
	wasServed := func(host string) bool { return isServed(host, ofOld) }
	names := append(lists.Filter(domains, wasServed), old.names()...)
	// A name that is not wanted stays served too if a final certificate happens to have it.
	for _, c := range p.Final {
		names = append(names, lists.Filter(c.names(), wasServed)...)
	}
	for _, name := range append(lists.Filter(names, IsWildcard), names...) {
		certificates := p.For[name]
		if certificates == nil {
			certificates = workingFirst(final.Covering(name))
		}
		isCovered := slices.ContainsFunc(successors, func(c *Certificate) bool { return c.Covers(name) })
		if len(certificates) > 0 && !isCovered {
			successors = append(successors, certificates[0])
		}
	}
	return successors
}

// leadWithReplacement spares the first certificate the wait for an heir, which may be stuck, if its names are only
// dropped and those that take their place are served already. The certificate that serves them goes first instead.
func (p *ListPlan) leadWithReplacement() {
	for _, r := range p.Retirements {
		if r.Old != p.Start[0] || len(r.Successors) == 0 {
			continue
		}
		heir, listed := r.Successors[0], newIndex(p.Start...)
		isUnserved := func(name string) bool { return !isServed(name, listed) }
		if !heir.Works() && !heir.Overlaps(r.Old) && !slices.ContainsFunc(heir.names(), isUnserved) {
			first := workingFirst(listed.ValidFor(heir.names()[0]))[:1]
			p.Start = slices.Concat(first, lists.OnlyIn(p.Start, first))
		}
		return
	}
}

// keepIssuedFirst sees to it that clients that send no name, and so get the first certificate,
// always get an issued one. The retirements at the front of the list may happen in any order.
// Unless a working certificate stays right behind them, each moves its successor to the front.
func (p *ListPlan) keepIssuedFirst() {
	var leading []*Retirement
	for _, c := range p.Start {
		i := slices.IndexFunc(p.Retirements, func(r Retirement) bool { return r.Old == c })
		if stays := i < 0; stays && c.Works() {
			return
		} else if stays {
			break
		}
		leading = append(leading, &p.Retirements[i])
	}
	for _, r := range leading {
		r.Heir = r.Successors[0]
	}
}
