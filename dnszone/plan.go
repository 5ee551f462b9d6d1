package dnszone

import (
	"maps"
	"net/netip"
	"slices"
	"sync"

	"github.com/safelb/safelb/internal/lists"
)

// Plan returns the changes that take a zone's records from live, which is nil
// for a zone about to be created, to what z lists and site needs. owned says
// whether the zone is the caller's own, so that a listed record may overwrite
// the values of its own type freely. The error wraps [Problems].
//
// Once the changes are made, Plan returns none for the same z and site.
func Plan(z Zone, live []RecordSet, owned bool, site Site) ([]Change, error) {
	if soa, ok := find(live, typeSOA); ok && z.DNSName == "" {
		z.DNSName = soa.Name
	}
	origin, listed, problems := z.parse()
	if z.DNSName == "" {
		problems.addf("dnsName", "is required to create the zone")
	}
	if len(problems) > 0 {
		return nil, problems.err()
	}
	liveIndex := sync.OnceValue(func() *Index { return NewIndex(origin+".", live) })
	attempt := func(bridges []string) *planner {
		p := &planner{
			zone: z, owned: owned, origin: origin, listed: listed, bridges: bridges,
			work: NewIndex(origin+".", live), live: liveIndex, history: newHistory(), takenOver: map[string]bool{},
		}
		p.interest = sync.OnceValue(p.findInterest)
		p.readSite(site)
		p.checkListed()
		p.guardAll()
		if len(p.problems) == 0 {
			p.run()
		}
		return p
	}
	p := attempt(nil)
	if len(p.problems) > 0 {
		return nil, p.problems.err()
	}
	if bridges := p.missingBridges(); len(bridges) > 0 {
		// A bridge that something comes to rest on would stay for good.
		if bridged := attempt(bridges); len(bridged.problems) == 0 && !slices.ContainsFunc(bridges, bridged.work.exists) {
			return bridged.changes, nil
		}
	}
	return p.changes, nil
}

// planner plays the changes, one by one, on its own copy of the zone.
type planner struct {
	zone   Zone
	owned  bool
	origin string
	listed map[string]listing

	// The Site, less what this zone does not answer for.
	hosts      map[string]bool
	final      map[string][]string // addresses, by record type
	ours       map[netip.Addr]bool
	challenges map[string]Challenge // by name
	leaving    map[string]Leaving   // by domain
	retired    map[Challenge]bool   // the names and targets of leaving challenges
	keep       []string
	delegates  map[string]bool // the delegations that the rest of the Site lies under

	work      *Index          // the zone after the changes so far
	live      func() *Index   // the zone before them
	interest  func() interest // only needed under wildcards
	guarded   map[string]bool // names whose addresses a host or a kept name resolves through
	takenOver map[string]bool // see takesOver
	putOff    []string        // the listed names that wait for the removals, deepest first; see awaitsRemovals
	bridges   []string        // see missingBridges
	history   history

	changes  []Change
	problems Problems
}

// run plans in an order that lets each change follow only earlier ones: what
// can run at once comes first, a wildcard changes after the names that it
// answered for have their own records, and removals come last.
func (p *planner) run() {
	hosts := slices.Sorted(maps.Keys(p.hosts))
	lateListed := p.createNames(hosts)
	p.redirectNames(hosts, lateListed)
	p.removeNames(hosts)
	for _, host := range hosts {
		p.noteAlias(host)
	}
	if p.zone.DNSSEC.signed() && has(p.work.at(p.origin), typeALIAS) {
		p.problems.addf("dnssec", "a zone with DNSSEC takes no ALIAS record, and %s. has one", p.origin)
	}
}

// createNames plans what waits for no certificate, and returns the listed names that must come last.
func (p *planner) createNames(hosts []string) (lateListed []string) {
	for _, name := range slices.SortedFunc(maps.Keys(p.listed), shallowFirst) {
		switch {
		case p.takesOver(name):
			p.takenOver[name] = true
		case p.listedLate(name):
			lateListed = append(lateListed, name)
		default:
			p.list(name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.challenges)) {
		p.authorize(name)
	}
	for _, host := range hosts {
		p.pin(host)
	}
	return lateListed
}

func (p *planner) redirectNames(hosts, lateListed []string) {
	exactHosts, wildHosts := splitWildcards(hosts)
	exactListed, wildListed := splitWildcards(lateListed)
	late := lists.Set(exactListed)
	endsLate := func(host string) bool { return late[host] || p.takenOver[host] || p.goesDark(host) }
	for _, host := range exactHosts {
		// With no address to derive, pointing only removes, so listed addresses and the hosts that lead here come first.
		if !endsLate(host) || len(p.derived(host)) > 0 {
			p.point(host)
		}
	}
	for _, host := range slices.SortedFunc(maps.Keys(p.takenOver), shallowFirst) {
		p.list(host)
	}
	p.guardAll()
	slices.Reverse(wildListed) // deep first, like the hosts
	emptied := lists.Filter(wildListed, p.goesDark)
	for _, name := range lists.OnlyIn(wildListed, emptied) {
		p.list(name)
	}
	for _, host := range slices.SortedFunc(slices.Values(slices.DeleteFunc(wildHosts, p.goesDark)), deepFirst) {
		p.point(host)
	}
	p.buildBridges()
	for _, name := range slices.Concat(emptied, slices.SortedFunc(slices.Values(exactListed), deepFirst)) {
		if p.awaitsRemovals(name) {
			p.putOff = append(p.putOff, name)
		} else {
			p.list(name)
		}
	}
	for _, host := range lists.Filter(hosts, endsLate) {
		p.point(host)
	}
	p.followMove()
}

func (p *planner) removeNames(hosts []string) {
	if len(p.changes) > 0 && (p.zone.Prune || len(p.leaving) > 0) {
		for _, name := range slices.AppendSeq(slices.Concat(hosts, p.keep), maps.Keys(p.listed)) {
			p.holdOldChain(name)
		}
	}
	for _, domain := range slices.SortedFunc(maps.Keys(p.leaving), wildcardsFirst) {
		p.retire(domain)
	}
	if p.zone.Prune {
		p.prune()
	}
	pruned := len(p.changes)
	for _, name := range p.putOff {
		p.list(name)
		p.retire(name) // the listed sets may have kept its others from giving way to a wildcard's CNAME
	}
	if p.breakLoops(hosts); !p.zone.Prune {
		return
	}
	// A kept name may have lost its node, and now rests on a wildcard that has to move.
	if p.followMove(); len(p.changes) > pruned {
		p.prune()
	}
}

// breakLoops points the hosts whose aliases have come to lead in a circle. That happens
// when a removal takes away the node at which they ended, and a wildcard answers for it.
func (p *planner) breakLoops(hosts []string) {
	for _, host := range hosts {
		if p.hasAlias(host) && len(p.work.trace(host, isAlias)) > maxChain {
			p.point(host)
		}
	}
}

func splitWildcards(names []string) (exact, wild []string) {
	for _, name := range names {
		if isWildcard(name) {
			wild = append(wild, name)
		} else {
			exact = append(exact, name)
		}
	}
	return exact, wild
}

// wildcardsFirst settles each wildcard before the names that fall back on it,
// and empties a name before its parent.
func wildcardsFirst(a, b string) int {
	switch wildA, wildB := isWildcard(a), isWildcard(b); {
	case wildA && wildB:
		return shallowFirst(a, b)
	case wildA:
		return -1
	case wildB:
		return 1
	}
	return deepFirst(a, b)
}
