package exposure

import (
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// compareRetired is for a rule that is deleted. Each of its clients needs a final rule with the
// same protocol, port and IP family, and on the same address if DNS goes on giving that.
func (c *comparison) compareRetired(e *entrance) {
	c.Wanted.DNS = true
	addressStays := slices.ContainsFunc(c.final, func(f *entrance) bool { return f.ip == e.ip })
	reachable := lists.Filter(c.final, func(f *entrance) bool { return f.ip.Is6() == e.ip.Is6() && (f.ip == e.ip || !addressStays) })
	successors := lists.Filter(reachable, e.isLike)
	flag := func(kind hazard.Kind, format string, args ...any) {
		c.flagEntrance(e, hazard.New(kind, e.rule.Name, format, args...), e.rule)
	}
	hasHTTPS := func(entrances []*entrance) bool { return slices.ContainsFunc(entrances, isHTTPS) }
	switch {
	case len(successors) > 0:
		for _, successor := range successors {
			c.handOver(e, successor)
		}
		c.requireMoved(e)
	case !addressStays && c.goesWithSuccessor(e):
		c.requireMoved(e)
	case len(c.final) == 0 || e.https && !hasHTTPS(c.final):
		c.dropAll(e)
	case len(reachable) == 0 && e.ip.Is4():
		flag(hazard.Outage, "Clients without IPv6 would have no address left. Keep an IPv4 frontend.")
	case len(reachable) == 0:
		if e.https || !hasHTTPS(c.before.byIP[e.ip]) {
			flag(hazard.Unproven, "Clients that have only IPv6 would have no address left. Check that there are none, or keep an IPv6 frontend.")
			c.requireMoved(e)
		}
	case !e.https && hasHTTPS(reachable) && !slices.ContainsFunc(reachable, func(f *entrance) bool { return !f.https }):
		c.comparePlainHTTPGone(e, reachable)
	default:
		flag(hazard.Outage, "Clients that use port %d of %s would find nothing that answers there. Keep a frontend on it.", e.port, e.ip)
	}
}

// goesWithSuccessor is for a rule that the zones' names have left, in a move that never ended, for another of the same
// proxy. If the port closes altogether, that is one loss, and the other rule's.
func (c *comparison) goesWithSuccessor(e *entrance) bool {
	isAlike := func(other *entrance) bool { return other.isLike(e) && other.ip.Is6() == e.ip.Is6() }
	hasNames := func(at *entrance) bool {
		return slices.ContainsFunc(c.before.dns.hosts(), func(name string) bool {
			_, leadsHere, _ := c.whereabouts(at, name)
			return leadsHere
		})
	}
	return !slices.ContainsFunc(c.final, isAlike) && slices.ContainsFunc(c.before.entrances, func(other *entrance) bool {
		return other != e && other.proxy == e.proxy && isAlike(other) && !c.stays(other) && hasNames(other) && !hasNames(e)
	})
}

// dropAll is for a rule whose protocol the load balancer stops serving, or that is the last of all.
func (c *comparison) dropAll(e *entrance) {
	names := c.namesAt(e)
	anyStays := len(c.final) > 0 || slices.ContainsFunc(c.LB.Rules, c.After.Exists)
	for _, name := range names {
		c.flag(hazard.Dropped(name), e.rule)
	}
	if len(names) == 0 && !anyStays {
		c.flag(hazard.New(hazard.Outage, e.rule.Name, "%s would be deleted, and nothing would answer in its place.", e.rule.Short()), e.rule)
	}
	for _, f := range c.final {
		c.fallBack(e, f)
	}
	if e.https && anyStays {
		c.flagEntrance(e, lost(e.rule.Name, httpsLoss, "The load balancer would no longer serve HTTPS."), e.rule)
	}
}

// comparePlainHTTPGone is for an HTTP rule that goes, while HTTPS stays.
func (c *comparison) comparePlainHTTPGone(e *entrance, secure []*entrance) {
	if c.before.URLMap(e.urlMap).RedirectsToHTTPS() {
		c.flagEntrance(e, lostRedirectRule(e), e.rule)
		return
	}
	for _, f := range secure {
		c.fallBack(e, f)
	}
	for _, name := range c.namesAt(e) {
		if !c.isDropped(name) && !c.mayServeAt(secure, name) && c.isWanted(name) {
			c.flag(hazard.New(hazard.Outage, name, "%s has no certificate that can serve, so it would go down with plain HTTP. Give it one first.", name), e.rule)
		}
	}
	c.flag(hazard.New(hazard.Unproven, e.rule.Name, "%s serves plain HTTP, and its clients would get no answer. "+
		"Check in the logs that there are none, or say http: redirect.", e.rule.Short()), e.rule)
}

func lostRedirectRule(e *entrance) hazard.Hazard {
	return lost(e.rule.Name, redirectLoss, "HTTP would no longer be redirected to HTTPS: it would get no answer.")
}

// isWanted reports whether the owner means to go on serving a name.
func (c *comparison) isWanted(name string) bool {
	return c.Domains == nil || slices.Contains(c.Domains, name)
}

// requireMoved needs every name that may reach a retired address to be known, and to be seen to have left it.
func (c *comparison) requireMoved(e *entrance) {
	c.needAllZones(Finding{Causes: []refs.Ref{e.rule}}, "still point to "+e.ip.String())
	awaited, named := lists.Set(c.Proofs.Moved[e.ip]), c.namesAt(e)
	if !c.before.knowsAllNames(e) { // plain HTTP needs no certificate, so a host rule is enough to serve a name
		named = slices.Concat(named, c.before.routedNames(e))
	}
	isSpelled := lists.Set(named)
	var staying, unseen []string
	anyIsKnown := false
	for _, name := range lists.Distinct(slices.Concat(named, c.before.dns.hosts())) {
		if !c.before.serves(e, name) {
			continue
		}
		isInZones, leadsHere, stays := c.whereabouts(e, name)
		isNamed := !isInZones && isSpelled[name]
		switch anyIsKnown = anyIsKnown || leadsHere || isNamed || isInZones && c.isOf(e, name); {
		case stays:
			staying = append(staying, name)
		case isNamed && (certset.IsWildcard(name) || !awaited[name]) && (!c.before.knowsAllNames(e) || c.staysServed(name)):
			unseen = append(unseen, name)
		}
	}
	const wayOut = "Check in its logs that it gets no more requests."
	flag := func(format string, args ...any) {
		c.flag(hazard.New(hazard.Unproven, e.rule.Name, format, args...), e.rule)
	}
	switch rule := e.rule.Short(); {
	case len(staying) > 0:
		flag("%s would be deleted while %s still leads to its address, %s. Change those records first, or list their zone and names in the spec.",
			rule, human.List(staying, len(staying)), e.ip)
	case len(unseen) > 0:
		flag("%s would be deleted, and nothing shows that %s no longer leads to its address, %s. %s", rule, describeNames(unseen), e.ip, wayOut)
	case !anyIsKnown:
		flag("%s would be deleted, and no name is known that could show its clients to have left %s. "+
			"List its names under domains, or check in its logs that it gets no more requests.", rule, e.ip)
	}
}

// isOf reports whether a name is one that an entrance has a certificate for, or that its owner lists.
func (c *comparison) isOf(e *entrance, name string) bool {
	return e.https || slices.Contains(c.Domains, name) || len(c.before.byIP[e.ip]) > 1
}

func describeNames(names []string) string {
	return human.Some(lists.Map(names, func(name string) string {
		if certset.IsWildcard(name) {
			return "every name under " + name
		}
		return name
	}))
}

// whereabouts says what the zones show of a name and a retired address: whether they decide where it
// leads, whether that was here, and whether it stays so.
func (c *comparison) whereabouts(e *entrance, name string) (isInZones, leadsHere, stays bool) {
	for _, viewpoint := range c.before.dns.viewpoints() {
		was, now := c.before.dns.resolve(viewpoint, name), c.after.dns.resolve(viewpoint, name)
		isInZones = isInZones || was.outside == "" && (viewpoint == internet || e.private)
		leadsHere = leadsHere || slices.Contains(was.addresses, e.ip)
		stays = stays || slices.Contains(now.addresses, e.ip)
	}
	return isInZones, leadsHere, stays
}

// staysServed reports whether any final rule has a certificate for a name, or needs none.
func (c *comparison) staysServed(name string) bool {
	secure := lists.Filter(c.final, isHTTPS)
	return len(secure) == 0 || c.mayServeAt(secure, name)
}

// mayServeAt reports whether any of some final entrances has a certificate that serves a name, or is yet to.
func (c *comparison) mayServeAt(secure []*entrance, name string) bool {
	return slices.ContainsFunc(secure, func(e *entrance) bool { return c.after.source(e).MayServe(name) })
}
