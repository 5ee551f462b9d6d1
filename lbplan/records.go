package lbplan

import (
	"net/netip"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// A recordPlanner ties the changes that dnszone finds to the rest of the plan.
type recordPlanner struct {
	*planner
	ours      []netip.Addr
	wanted    map[string]bool
	leaving   map[string]*leaver
	movedOff  map[netip.Addr][]*step // the changes that take an address out of DNS
	takeOvers map[string]*step       // the changes that bring a name here from elsewhere, in the zone at hand
	router    *routes.Router
}

var recordActions = map[dnszone.Role]string{
	dnszone.Listed: "change records", dnszone.Authorize: "publish authorization", dnszone.Point: "point DNS",
	dnszone.Retire: "remove records", dnszone.Prune: "prune records",
}

func (p *planner) planRecords() {
	r := recordPlanner{planner: p, ours: p.ownIPs(), wanted: lists.Set(p.names()), leaving: map[string]*leaver{}, movedOff: map[netip.Addr][]*step{}}
	if len(p.zones) > 0 {
		r.fillSites()
	}
	for _, z := range p.zones {
		var err error
		if z.changes, err = dnszone.Plan(z.spec, z.sets, p.isOurs(z.ref), z.site); err != nil {
			p.zoneProblems(z, err)
		}
		steps := make([]*step, len(z.changes))
		r.takeOvers = map[string]*step{}
		for i, change := range z.changes {
			steps[i] = p.changeRecords(z.ref, recordActions[change.Role], change)
			for _, earlier := range change.After {
				steps[i].follow(r.afterChange(steps[earlier], change))
			}
			r.tie(z, change, steps[i])
		}
		r.tieListed(z, steps)
		r.tieAliases(z)
		r.riskDependents(z, steps)
	}
	p.awaitDepartures(r.movedOff)
}

// afterChange returns what a change follows, given one that dnszone puts before it.
// A name's address outlives any cached CNAME that led to it.
func (r *recordPlanner) afterChange(earlier *step, change dnszone.Change) *step {
	leadsHere := func(set dnszone.RecordSet) bool {
		return set.Type == "CNAME" && slices.Contains(lists.Map(set.Data, hostName), change.Domain)
	}
	if change.Role == dnszone.Point || !slices.ContainsFunc(earlier.Records.Delete, leadsHere) {
		return earlier
	}
	return r.expired(earlier)
}

// expired returns a wait until resolvers no longer hold the records that a step deletes.
func (r *recordPlanner) expired(s *step) *step {
	wait := Step{ID: "expire " + s.ID, Action: "let cached records expire", Subject: s.Subject, Reason: "Resolvers keep the records for their TTL."}
	return r.pause(wait, longestTTL(s.Records.Delete), s)
}

// fillSites tells each zone what the load balancer needs of it.
func (r *recordPlanner) fillSites() {
	addresses := r.finalAddresses()
	for _, z := range r.zones {
		z.site.Ours = r.ours
		for _, a := range addresses {
			if a.isV6 {
				z.site.IPv6 = append(z.site.IPv6, a.value)
			} else {
				z.site.IPv4 = append(z.site.IPv4, a.value)
			}
		}
		if r.Domains == nil && len(r.Frontends) > 0 {
			// The names that lead here get the spec's frontends, though it does not list them.
			z.site.Hosts = lists.Filter(r.namesAtOurAddresses(z), func(name string) bool { return r.wanted[name] })
		}
		if z.spec.Prune && r.Domains == nil {
			z.site.Keep = append(r.namesAtOurAddresses(z), r.servedNames()...)
		} else if z.spec.Prune {
			z.site.Keep = r.finalSource().names()
		}
	}
	for _, name := range r.Domains {
		// A name that cannot be served stays wherever it is.
		keeper := r.certs.keepers[name]
		for _, z := range r.addressZones(name) {
			if len(addresses) == 0 || keeper != nil && keeper.State == certset.Failed {
				z.site.Keep = append(z.site.Keep, name)
			} else {
				z.site.Hosts = append(z.site.Hosts, name)
			}
		}
	}
	for _, challenge := range r.challenges() {
		for _, z := range r.zonesOf(challenge.Domain, false) {
			z.site.Challenges = append(z.site.Challenges, challenge)
		}
	}
	r.findLeavers()
}

// challenges returns the CNAMEs that the final certificates need, to be issued and renewed.
func (p *planner) challenges() []dnszone.Challenge {
	var authorizations []refs.Ref
	for _, keeper := range lists.Distinct(lists.Map(p.certs.wanted, func(name string) *certificate { return p.certs.keepers[name] })) {
		if keeper != nil {
			authorizations = append(authorizations, p.authorizationsOf(keeper)...)
		}
	}
	return lists.Map(lists.Filter(lists.Distinct(authorizations), p.exists), p.challengeOf)
}

func (p *planner) challengeOf(authorization refs.Ref) dnszone.Challenge {
	if live := p.live.resources[authorization]; live != nil {
		return dnszone.Challenge{
			Domain: hostName(body.String(live, "domain")),
			Name:   hostName(body.String(live, "dnsResourceRecord.name")) + ".", Target: body.String(live, "dnsResourceRecord.data"),
		}
	}
	c := dnszone.Challenge{Domain: body.String(p.raw(authorization), "domain"), Target: placeholder(authorization, "dnsResourceRecord.data")}
	if c.Name = "_acme-challenge." + c.Domain + "."; !authorization.IsGlobal() {
		c.Name = placeholder(authorization, "dnsResourceRecord.name")
	}
	return c
}

func (r *recordPlanner) tie(z *zonePlan, change dnszone.Change, s *step) {
	for _, set := range change.Add {
		for _, value := range append([]string{set.Name}, set.Data...) {
			if resource, _, ok := ParsePlaceholder(value); ok {
				s.follow(r.usable[resource])
			}
		}
	}
	for _, set := range lists.Filter(change.Delete, isAddressSet) {
		for _, ip := range lists.Map(set.Data, parseIP) {
			r.movedOff[ip] = append(r.movedOff[ip], s)
		}
	}
	switch change.Role {
	case dnszone.Authorize:
		// A lookup before the CNAME exists would be cached as a miss, and delay issuance.
		for _, name := range []string{change.Domain, "*." + change.Domain} {
			if keeper := r.certs.keepers[name]; keeper != nil && keeper.State == certset.Pending && !r.needsTraffic(keeper) {
				r.usable[keeper.Ref].follow(s)
				r.byID[stepID("issued", keeper.Ref)].follow(s)
			}
		}
	case dnszone.Point:
		for _, name := range append([]string{change.Domain}, change.Aliases...) {
			r.tiePoint(z, name, s)
		}
	case dnszone.Retire:
		r.tieRetire(change, s)
	default:
		// A name that loses its own address falls to any wildcard of ours above it.
		if r.wanted[certset.Wildcard(change.Domain)] && slices.ContainsFunc(change.Delete, resolves) && !slices.ContainsFunc(change.Add, resolves) {
			s.follow(r.takesOver(certset.Wildcard(change.Domain), change.Domain)...)
		}
	}
}

func isAddressSet(set dnszone.RecordSet) bool { return set.Type == "A" || set.Type == "AAAA" }

// tiePoint sends a name to the load balancer only once that serves it, if it is served anywhere now.
func (r *recordPlanner) tiePoint(z *zonePlan, name string, s *step) {
	answer := z.index.Resolve(name)
	foreign := len(lists.OnlyIn(answer.Addresses, r.ours))
	here, elsewhere := foreign < len(answer.Addresses), foreign > 0 || answer.Outside != ""
	if elsewhere && !here {
		r.takeOvers[name] = s
	}
	if here {
		r.riskWeakerFrontend(name, s)
	}
	if here && !elsewhere && !r.certs.before.serves(name) && r.hasLiveRules(r.lb.http) && r.front.http.IsZero() {
		here, elsewhere = false, true // only plain HTTP serves it, and the new addresses have none
	}
	keeper := r.certs.keepers[name]
	s.follow(r.front.arrivals...)
	if elsewhere || len(r.lb.rules) > 0 {
		s.follow(r.frontendsAnswer())
	}
	switch {
	case here && (!elsewhere || r.certs.before.serves(name)) || !r.wanted[name]:
	case keeper != nil && keeper.State == certset.Pending && r.needsTraffic(keeper):
		s.follow(r.certs.attached[keeper]...)
		r.byID[stepID("issued", keeper.Ref)].follow(s)
		if elsewhere && !here {
			s.risk(Outage, name, "%s is served elsewhere, and its certificate can be issued only once it points here, which leaves a gap of up to 90 minutes. "+
				"With certificates.mode: map and authorization: dns, it is issued first.", name)
		}
	case elsewhere:
		s.follow(r.takesOver(name, name)...)
	case keeper != nil && r.front.plainEnds:
		served, _ := r.serves(name)
		s.follow(served)
	case keeper != nil:
		_, ready := r.ready(name)
		s.follow(ready...)
	}
}

// takesOver returns the waits after which the load balancer serves host, as one of its domains.
func (r *recordPlanner) takesOver(domain, host string) []*step {
	after := append(r.backendsReady(host), r.frontendsAnswer())
	if !r.front.https.IsZero() {
		served, _ := r.serves(domain)
		return append(after, served)
	}
	// An HTTPS rule that is left behind answers for the name too.
	if c := bestOf(r.certs.before.offers(domain)); c != nil && c.State == certset.Pending && !r.needsTraffic(c) && r.hasRules(r.lb.https) {
		after = append(after, r.spread(c))
	}
	return after
}

// backendsReady returns the waits after which the routes for a name lead to backends that
// are ready. The load balancer may have been made a moment ago.
func (r *recordPlanner) backendsReady(name string) []*step {
	urlMap := r.front.urlMap
	if r.router == nil {
		var err error
		if r.router, err = routes.Compile(r.typed(r.view(urlMap)), r.lb.typ); err != nil {
			r.problem("urlMap", "%v", err)
			return nil
		}
	}
	routed := r.pause(Step{
		ID: stepID("route", urlMap), Action: "let a change spread", Subject: urlMap.Name, Reason: "The routes must be in force everywhere before a name moves here.",
	}, configDelay, slices.Concat(r.front.routed, r.front.arrivals)...)
	if r.HTTP == Serve {
		routed.follow(r.last[r.front.http])
	}
	after := []*step{routed}
	for _, backend := range lists.Map(r.router.Backends(probeOf(name)), parseLink) {
		if service := r.view(backend); r.groupFamily(service).isProbed() {
			after = append(after, r.wait(Step{
				ID: stepID("healthy for new names", backend), Action: "wait until healthy", Subject: backend.Name, Reason: "It must be healthy before a name moves here.",
			}, Wait{Until: Healthy, Duration: configDelay, Resource: backend, Groups: groupsIn(service, true)}, routed, r.last[backend]))
		}
	}
	return after
}

// probeOf returns a name that stands for all those under a wildcard.
func probeOf(name string) string {
	if certset.IsWildcard(name) {
		return "safelb-probe." + certset.Base(name)
	}
	return name
}
