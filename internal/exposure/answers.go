package exposure

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// A move is a name whose answer changes, as seen from one viewpoint.
type move struct {
	name      string
	viewpoint string
	was, now  answer
}

// compareAnswers follows each name whose answer changes, from the internet and from each network.
func (c *comparison) compareAnswers() {
	hasChanges := func(z *world.ChangedZone) bool { return len(z.Changes) > 0 }
	if !c.wrote(refs.ManagedZones) && !slices.ContainsFunc(c.Records, hasChanges) {
		return
	}
	c.Wanted.DNS = c.Wanted.DNS || c.mayMoveUnlistedNames()
	names := slices.Concat(c.before.dns.hosts(), c.Domains)
	for _, z := range c.before.dns.zones {
		if len(c.before.dns.resolve(internet, z.Origin).addresses) > 0 { // a wildcard may answer for it until it is delegated
			names = append(names, z.Origin)
		}
	}
	for _, e := range c.before.entrances {
		if e.https {
			source := c.before.source(e)
			// While a name's certificate is awaited, plain HTTP may serve it at a wildcard record's address.
			names = append(names, lists.Filter(source.Names(), func(name string) bool {
				return source.Serves(name) || slices.Contains(c.before.dns.resolve(internet, name).addresses, e.ip)
			})...)
		}
		// A host rule shows that a name is in use, where only a wildcard record answers for it.
		names = append(names, lists.Filter(c.before.routedNames(e), func(name string) bool { return c.before.dns.zoneFor(internet, name) != nil })...)
	}
	names = lists.Distinct(names)
	slices.SortStableFunc(names, func(a, b string) int { return lists.Count(certset.IsWildcard(b)) - lists.Count(certset.IsWildcard(a)) })
	c.compareMoves(names, c.before.dns, c.after.dns)
	if before, after := c.before.dns.withoutStandbys(), c.after.dns.withoutStandbys(); before != c.before.dns || after != c.after.dns {
		c.compareMoves(names, before, after)
	}
	for _, z := range c.after.dns.zones {
		if len(lists.OnlyIn(view.Zone(c.After.Raw(z.Ref)).Networks(), view.Zone(c.Before.Raw(z.Ref)).Networks())) > 0 {
			c.needAllZones(Finding{Causes: []refs.Ref{z.Ref}}, "have a name that the private zone "+z.Name+" would hide")
			c.compareSuccession(z)
		}
	}
}

// compareMoves follows those of the names that two resolvers answer differently.
func (c *comparison) compareMoves(names []string, before, after *resolver) {
	for _, viewpoint := range lists.Distinct(append(before.viewpoints(), after.viewpoints()...)) {
		for _, name := range names {
			m := move{name, viewpoint, before.resolve(viewpoint, name), after.resolve(viewpoint, name)}
			if c.losesPublicZone(m) {
				m.now = answer{} // whatever takes its place has other name servers
			}
			if !m.was.sameAs(m.now) && !m.was.isDark() {
				c.Wanted.DNS, c.moved[name] = true, true
				c.compareMove(m)
			}
		}
	}
}

// mayMoveUnlistedNames reports whether a change can affect names that only other zones or certificates spell:
// it changes a delegation, or hides a wildcard.
func (c *comparison) mayMoveUnlistedNames() bool {
	return slices.ContainsFunc(c.Records, func(z *world.ChangedZone) bool {
		return slices.ContainsFunc(z.Changes, func(change dnszone.Change) bool {
			return slices.ContainsFunc(slices.Concat(change.Add, change.Delete), func(set dnszone.RecordSet) bool {
				name := hostname.Fold(set.Name)
				return set.Type == "NS" || change.Role == dnszone.Listed && z.Index.Resolve(name).Wildcard
			})
		})
	})
}

// compareSuccession flags a private zone that takes a network from another of its name.
func (c *comparison) compareSuccession(next *zone) {
	for _, old := range c.before.dns.byOrigin[next.Origin] {
		if old.Ref != next.Ref && len(old.OwnSets()) > 0 && len(lists.OnlyIn(old.networks, next.networks)) < len(old.networks) {
			c.flag(hazard.New(hazard.Outage, old.Name, "A network sees only one zone of a name, so the names in %s would not resolve until %s has taken its place, "+
				"and resolvers keep that answer. Keep the zone, and change its records instead.", old.Name, next.Name), old.Ref, next.Ref)
		}
	}
}

// needAllZones flags each zone that could not be read, on the step that blame leads to. The risk is what a record there may do.
func (c *comparison) needAllZones(blame Finding, risk string) {
	if c.needsAllZones {
		return
	}
	c.Wanted.DNS, c.needsAllZones = true, true
	if slices.Contains(c.Before.Live.Denied, c.LB.Scoped(refs.ManagedZones, "")) {
		blame.Hazard = hazard.New(hazard.Unproven, c.Before.Project, "The project's DNS zones could not be listed, and one of them may %s. Check that, or grant roles/dns.reader.", risk)
		c.add(blame)
	}
	for _, z := range c.after.dns.unread {
		blame.Hazard = hazard.New(hazard.Unproven, z.Name, "The records of the zone %s were not read, and it may %s. Check that, or grant roles/dns.reader.", z.Name, risk)
		c.add(blame)
	}
}

func (c *comparison) losesPublicZone(m move) bool {
	return m.was.zone != nil && !m.was.zone.Private && !c.After.Exists(m.was.zone.Ref)
}

// flagMove adds a hazard that the change of a name's answer brings about.
func (c *comparison) flagMove(m move, h hazard.Hazard) {
	f := m.blame()
	f.Hazard = h
	c.add(f)
}

// blame says which records and zones bring a move about.
func (m move) blame() Finding {
	f := Finding{Names: slices.Concat(m.was.path, m.now.path, slices.Collect(hostname.Suffixes(m.name))), ByDNS: true}
	for _, z := range []*zone{m.now.zone, m.was.zone} {
		if z != nil {
			f.Causes = append(f.Causes, z.Ref)
		}
	}
	return f
}

func (c *comparison) dropMove(m move) {
	if wildcard := certset.Wildcard(m.name); c.isDropped(wildcard) && slices.Contains(m.was.path, wildcard) {
		return // it is one of the names that the wildcard stands for
	}
	h := hazard.Dropped(m.name)
	if z := m.now.zone; z != nil && z.Private && (m.was.zone == nil || m.was.zone.Ref != z.Ref) {
		h.Message = fmt.Sprintf("The private zone %s would hide %s from the networks that see it. Give that zone the name's records too.", z.Name, m.name)
	} else if len(m.was.path) > 1 && m.was.path[1] != certset.Wildcard(m.name) {
		h.Message = fmt.Sprintf("%s is served now, through %s, and will not be.", m.name, m.was.path[len(m.was.path)-1])
	}
	c.flagMove(m, h)
}

func (c *comparison) compareMove(m move) {
	if len(lists.OnlyIn(m.was.addresses, m.now.addresses)) > 0 || m.was.outside != m.now.outside {
		c.needAllZones(m.blame(), "have an alias of "+m.name+", whose address changes")
	}
	var reached []*entrance
	for _, ip := range m.was.addresses {
		reached = append(reached, c.before.byIP[ip]...)
	}
	if m.was.zone == nil { // its DNS was not read, so it may lead to wherever it has a certificate
		reached = c.knownToServe(m.name)
	}
	if target := m.was.outside; target != "" && m.now.isDark() { // so may the outside name of which it is an alias
		reached = append(reached, c.knownToServe(target)...)
	}
	serving := lists.Filter(reached, func(e *entrance) bool { return c.before.serves(e, world.ProbeName(m.name)) })
	added := lists.OnlyIn(m.now.addresses, m.was.addresses)
	arrivals, idle := lists.Filter(added, c.after.hasEntrances), lists.Filter(added, c.after.isIdle)
	staysHere := slices.ContainsFunc(m.now.addresses, c.after.hasEntrances)
	switch {
	case len(serving) > 0 && !staysHere:
		c.dropMove(m)
	case m.now.isPartial && !m.was.isPartial:
		c.flagMove(m, hazard.New(hazard.Outage, m.name, "%s would not resolve for some clients, since a CNAME of its routing policy leads to no address.", m.name))
	case len(idle) > 0 && (len(serving) > 0 || len(reached) == 0):
		c.flagMove(m, hazard.New(hazard.Outage, m.name, "%s would lead to %s, which the project has reserved and nothing uses. Give that address a frontend first.", m.name, idle[0]))
	case len(serving) > 0:
		c.compareNewAddresses(m, serving, arrivals)
	case len(reached) == 0 && m.was.zone != nil:
		c.compareOutsider(m, arrivals)
	}
}

// compareNewAddresses is for a name that is served in the project, and stays so.
func (c *comparison) compareNewAddresses(m move, serving []*entrance, arrivals []netip.Addr) {
	secure := cmp.Or(lists.Filter(serving, isHTTPS)...)
	for _, ip := range arrivals {
		if next := c.after.httpsAt(ip); secure != nil && next != nil && next.proxy != secure.proxy {
			c.compareArrival(m, secure, next)
		}
		isNewFamily := !slices.ContainsFunc(serving, func(e *entrance) bool { return e.ip.Is6() == ip.Is6() })
		if secure != nil && isNewFamily && c.stays(secure) && c.after.at(ip, secure.port) == nil {
			c.flagMove(m, hazard.New(hazard.Outage, m.name, "%s would get an address where nothing answers on port %d. Give that frontend an HTTPS rule too.", m.name, secure.port))
		}
	}
	c.followPlainHTTP(m.name, serving, arrivals)
	if c.isDropped(m.name) {
		return
	}
	// Clients that have IPv6 prefer it, so a name's first such address takes them all.
	if first := lists.Filter(m.now.addresses, netip.Addr.Is6); len(first) > 0 && m.was.zone != nil &&
		!slices.ContainsFunc(m.was.addresses, netip.Addr.Is6) && !slices.ContainsFunc(arrivals, netip.Addr.Is6) {
		c.flagMove(m, hazard.New(hazard.Unproven, m.name, "Clients that have IPv6 would look for %s at %s, which is no load balancer of this project. "+
			"Check that it serves the name, or add an IPv6 frontend instead.", m.name, first[0]))
	}
	for _, e := range serving {
		ofFamily := lists.Filter(m.now.addresses, func(ip netip.Addr) bool { return ip.Is6() == e.ip.Is6() })
		// The loss of a rule that is deleted has been weighed already.
		isWeighed := !c.stays(e)
		if len(ofFamily) == 0 && !isWeighed && m.was.zone != nil {
			if e.ip.Is4() {
				c.flagMove(m, hazard.New(hazard.Outage, m.name, "%s would have no IPv4 address, so most clients could not reach it.", m.name))
			} else {
				c.flagMove(m, hazard.New(hazard.Unproven, m.name, "%s would have no IPv6 address. Check that no client has only IPv6.", m.name))
			}
		}
		if len(ofFamily) > 0 && !slices.ContainsFunc(ofFamily, c.after.hasEntrances) && !slices.Contains(ofFamily, e.ip) && m.was.zone != nil {
			c.flagMove(m, hazard.New(hazard.Unproven, m.name, "Some clients would look for %s only at %s, which is no load balancer of this project. "+
				"Check that it serves the name.", m.name, ofFamily[0]))
		}
		for _, ip := range lists.Filter(arrivals, func(ip netip.Addr) bool { return ip.Is6() == e.ip.Is6() }) {
			if next := c.after.at(ip, e.port); next != nil && next.isLike(e) {
				c.handOverName(e, next, m.name)
				c.requireReady(m, e, next)
			} else if !isWeighed {
				c.flagMove(m, c.lostEntrance(m.name, e))
			}
		}
	}
}

// requireReady flags a name that moves to other backends, unless it is one of the domains, whose backends are waited for.
func (c *comparison) requireReady(m move, from, to *entrance) {
	was, now := c.before.router(from.routing), c.after.router(to.routing)
	isAwaited := slices.Contains(c.Rules, to.rule) && (slices.Contains(c.LB.Rules, from.rule) || slices.Contains(c.Domains, m.name))
	if was == nil || now == nil || isAwaited {
		return
	}
	if others := lists.OnlyIn(backendsOfHost(now, m.name), backendsOfHost(was, m.name)); len(others) > 0 {
		c.flagMove(m, hazard.New(hazard.Unproven, m.name, "%s would move to another load balancer, and nothing shows that its %s is ready. "+
			"Check that, or move the name by adding it to that load balancer's domains.", m.name, others[0].Short()))
	}
}

// compareAliasesOfNewDomains is for the domains whose owners are about to be told to point them here. Their aliases will come too.
func (c *comparison) compareAliasesOfNewDomains() {
	e := cmp.Or(lists.Filter(c.final, isHTTPS)...)
	if e == nil || len(c.after.dns.zones) == 0 {
		return
	}
	had, domains := c.before.SourceOf(c.LB.HTTPS), lists.Set(c.Domains)
	for _, z := range lists.Filter(c.after.dns.zones, func(z *zone) bool { return !z.Private }) {
		for _, alias := range z.hosts(world.IsAliasSet) {
			target := c.after.dns.resolve(internet, alias).outside
			if domains[target] && len(had.Offers(target)) == 0 && !c.after.source(e).MayServe(alias) {
				h := hazard.New(hazard.Unproven, alias, "%s is an alias of %s, so it comes here once that is pointed here, and has no certificate. "+
					"Add it to the domains, or check that nobody uses it.", alias, target)
				c.add(Finding{Hazard: h, Causes: []refs.Ref{c.after.source(e).Entries[target], e.proxy}})
			}
		}
	}
}

func (c *comparison) lostEntrance(name string, e *entrance) hazard.Hazard {
	switch {
	case e.https && e.port == httpsPort:
		return lost(name, httpsLoss, "%s would move to an address without its HTTPS.", name)
	case !e.https && c.before.URLMap(e.urlMap).RedirectsToHTTPS():
		return lost(name, redirectLoss, "%s would move to an address without the redirect to HTTPS.", name)
	case !e.https && e.port == httpPort:
		return hazard.New(hazard.Unproven, name, "%s would move to an address without plain HTTP. Check in the logs that no client uses that.", name)
	}
	return hazard.New(hazard.Outage, name, "%s would move to an address where nothing answers on port %d.", name, e.port)
}

// compareOutsider is for a name that something outside the project's load balancers serves, as far as is known.
func (c *comparison) compareOutsider(m move, arrivals []netip.Addr) {
	for _, ip := range arrivals {
		if next := c.after.httpsAt(ip); next != nil {
			c.compareArrival(m, nil, next)
		} else if !c.overwrites(m) { // which is a hazard already
			c.flagMove(m, hazard.New(hazard.Unproven, m.name, "%s is served elsewhere, and some of its clients would come to an address that has no HTTPS. Check that none uses that.", m.name))
		}
		for _, next := range c.after.byIP[ip] {
			backends, why := c.after.followAll(next, m.name)
			if why != "" && !c.isDropped(m.name) {
				c.flagMove(m, hazard.New(hazard.Outage, m.name, "%s is served elsewhere. Here it would be redirected, and %s", m.name, why))
			}
			for _, backend := range backends {
				c.doubtProbe(backend, nil, func(h hazard.Hazard) { c.flagMove(m, h) })
			}
		}
	}
	// A change to its own records is meant, and is an overwritten record if anything. So is the deletion of its zone.
	isMeant := c.changesRecordsOf(m.name, m.was.zone) && m.now.zone != nil && m.now.zone.Ref == m.was.zone.Ref || !c.After.Exists(m.was.zone.Ref)
	switch {
	case m.now.isDark() && !isMeant:
		c.dropMove(m)
	case m.now.zone != nil && m.now.zone.index.Delegated(m.name) && !m.was.zone.index.Delegated(m.name):
		c.flagMove(m, hazard.New(hazard.Unproven, m.name, "%s would be delegated to other name servers. Check that they hold its records.", m.name))
	case len(arrivals) == 0 && c.mayHaveUnreadEntrances():
		c.flagMove(m, hazard.New(hazard.Unproven, m.name, "%s would no longer lead where it does, and the project's load balancers could not be read to see "+
			"whether one of them serves it. Check that, or enable the Compute Engine API and grant roles/compute.viewer.", m.name))
	}
}

// overwrites reports whether a name moves by the loss of a value on its way. It may instead gain an address, or a record that hides a wildcard.
func (c *comparison) overwrites(m move) bool {
	onlyGains := len(m.was.addresses) > 0 && len(lists.OnlyIn(m.was.addresses, m.now.addresses)) == 0
	return !onlyGains && slices.ContainsFunc(m.was.path, func(name string) bool {
		z := c.before.dns.zoneFor(m.viewpoint, name)
		return z != nil && c.changesRecordsOf(name, z)
	})
}

func (c *comparison) changesRecordsOf(name string, z *zone) bool {
	if c.ownChanges == nil {
		c.ownChanges = map[ownerInZone]bool{}
		for _, changed := range c.Records {
			for _, change := range changed.Changes {
				for _, set := range change.Delete {
					c.ownChanges[ownerInZone{changed.Ref, hostname.Fold(set.Name)}] = true
				}
			}
		}
	}
	return c.ownChanges[ownerInZone{z.Ref, name}]
}

type ownerInZone struct {
	zone refs.Ref
	name string
}

func (c *comparison) mayHaveUnreadEntrances() bool {
	return slices.ContainsFunc(c.Before.Live.Denied, func(read refs.Ref) bool { return read.Kind == refs.ForwardingRules })
}

// compareArrival needs a name that comes to a proxy to find a certificate there. from is nil for an outsider.
func (c *comparison) compareArrival(m move, from, to *entrance) {
	name, source := m.name, c.after.source(to)
	// Only the spec's own certificates are waited for.
	willServe := source.Serves(name) || source.MayServe(name) && (slices.Contains(c.Rules, to.rule) || to.proxy == c.LB.HTTPS)
	switch {
	case c.isDropped(name):
	case c.after.hasUnreadCertificates(to):
		c.flagMove(m, hazard.New(hazard.Unproven, name, "%s would move to %s, whose certificates could not be read. Check that one of them covers it.", name, to.proxy.Short()))
	case !willServe && len(m.now.path) > 1 && !slices.Contains(c.Domains, name):
		c.flagMove(m, hazard.New(hazard.DropsDomain, name, "%s is an alias of %s, so it moves here too, where it has no certificate. Add it to the domains.", name, m.now.path[len(m.now.path)-1]))
	case !willServe:
		c.flagMove(m, hazard.New(hazard.DropsDomain, name, "%s would move to %s, which has no certificate that serves it. Give it one first.", name, to.proxy.Short()))
	case c.After.AwaitsTraffic(world.Best(source.Offers(name))) && (from == nil || !slices.Contains(c.LB.Rules, from.rule)):
		c.flagMove(m, hazard.New(hazard.Outage, name, "%s is served elsewhere, and its certificate can be issued only once it points here, "+
			"which leaves a gap of up to 90 minutes. With certificates.mode: map and authorization: dns, it is issued first.", name))
	case from != nil || !to.private:
		c.compareHandshake(name, from, to)
	}
}
