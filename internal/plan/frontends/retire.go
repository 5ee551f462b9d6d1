package frontends

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// Names is what the last stage needs to know of the load balancer's names.
type Names struct {
	world.Coverage
	Zones world.Zones
	// Mirrors are the secondary proxies that get the same certificates as the main one.
	Mirrors []refs.Ref
}

// A retirer holds the last stage of this phase.
type retirer struct {
	planner
	names       Names
	retirements []*schedule.Step // the deletions of rules on retired addresses
}

// Retire changes what plain HTTP does, deletes the rules that are no longer wanted, and
// discards what only those led to.
func Retire(d *converge.Draft, front Front, names Names) Front {
	p := retirer{planner: planner{d, front}, names: names}
	// HTTP stops redirecting before any rule goes, and starts only after.
	if p.http == intent.Serve {
		p.pointHTTP(p.routes.URLMap).Require(schedule.Routed{}).Follow(p.prerequisites...)
	}
	p.retireRules()
	if p.http == intent.Redirect {
		p.startRedirect()
	}
	p.discardUnused(names.Mirrors)
	return p.Front
}

// Destroy deletes the spec's own rules. Those that something else made stay, with their HTTPS proxy.
func Destroy(d *converge.Draft, zones world.Zones) Front {
	w, lb := d.World, d.LB
	p := retirer{planner: planner{Draft: d}}
	p.Rules = slices.DeleteFunc(slices.Clone(lb.Rules), w.IsOurs)
	if p.HTTPS = w.Rule(cmp.Or(lists.Filter(p.Rules, p.isHTTPS)...)).Target(); p.HTTPS.IsZero() && !w.IsOurs(lb.HTTPS) {
		p.HTTPS = lb.HTTPS
	}
	p.provide()
	// What is served counts, not what was asked for.
	before := w.SourceOf(lb.HTTPS)
	served := lb.ServedNames(before, d.Spec.Domains)
	p.names = Names{Coverage: world.Coverage{Before: before, Names: served, ServedNow: func() []string { return served }}, Zones: zones}
	p.retireRules()
	if !lb.HTTPS.IsZero() {
		// The proxy that stays may have older certificates.
		lost := lists.Map(slices.DeleteFunc(slices.Clone(served), w.SourceOf(p.HTTPS).Serves), hazard.Dropped)
		for _, s := range p.retirements {
			s.Hazards = lists.Distinct(append(s.Hazards, lost...))
		}
	}
	return p.Front
}

func (p *planner) isHTTPS(rule refs.Ref) bool { return p.World.Rule(rule).IsHTTPS() }

// finalRulesOn returns the final rules on an IP address. A new rule names the reserved address, if there is one.
func (p *planner) finalRulesOn(ip netip.Addr, reserved refs.Ref) []refs.Ref {
	return lists.Filter(p.Rules, func(r refs.Ref) bool {
		return p.World.Rule(r).IP() == ip || !reserved.IsZero() && p.World.PlannedAddressOf(r) == reserved
	})
}

// retireRules deletes the rules that are no longer wanted, once the others answer.
func (p *retirer) retireRules() {
	w := p.World
	unwanted := lists.Filter(lists.OnlyIn(p.LB.Rules, p.Rules), w.Exists)
	anyStays := len(p.Rules) > 0 || len(lists.Filter(unwanted, w.IsOurs)) < len(unwanted)
	// HTTP goes first, so that no stopping point redirects to nothing.
	slices.SortStableFunc(unwanted, func(a, b refs.Ref) int { return cmp.Compare(lists.Count(p.isHTTPS(a)), lists.Count(p.isHTTPS(b))) })
	previous := map[netip.Addr]*schedule.Step{}
	for _, r := range unwanted {
		if !w.IsOurs(r) {
			p.Warn("%s is left behind and still takes traffic: something else made it, so safelb does not delete it.", r.Short())
			p.riskHalfSecure(r)
			continue
		}
		rule, address := w.Rule(r), w.PlannedAddressOf(r)
		deletion := p.Delete(r, "The spec no longer has this frontend.").Require(schedule.Answering{})
		p.riskRetirement(deletion, r, anyStays)
		if p.HTTPS.IsZero() && p.LastWrite(p.HTTP) != nil {
			deletion.Follow(p.Settled(p.HTTP, "HTTP must have stopped redirecting before HTTPS goes."))
		}
		if rule.IsHTTPS() && p.Spec.HTTPS == intent.None && len(p.Rules) > 0 {
			continue // HTTPS goes from every address, so DNS has nowhere to move it
		}
		ip := rule.IP()
		previous[ip] = deletion.Follow(previous[ip])
		if len(p.finalRulesOn(ip, address)) == 0 {
			p.Retired, p.retirements = append(p.Retired, ip), append(p.retirements, deletion.Require(schedule.Unvisited{Address: ip}))
		}
	}
}

// riskHalfSecure flags a new address without HTTPS beside a rule that goes on serving it.
func (p *retirer) riskHalfSecure(left refs.Ref) {
	if !p.isHTTPS(left) || !p.HTTPS.IsZero() {
		return
	}
	for _, s := range p.ruleWrites {
		if p.World.PlannedAddressOf(s.Write.Resource) != p.World.PlannedAddressOf(left) {
			s.Risk(hazard.New(hazard.WeakensSecurity, left.Name, "%s serves HTTPS, and clients that go to the new address will not get it.", left.Short()))
		}
	}
}

// riskRetirement flags the loss of a protocol, a usual port or IPv4.
func (p *retirer) riskRetirement(deletion *schedule.Step, r refs.Ref, anyStays bool) {
	w := p.World
	rule := w.Before.Rule(r)
	target, port := rule.Target(), rule.Port()
	// DNS leads to the final rules alone, so one that is left behind stands in for nothing.
	alike := lists.Filter(lists.Map(p.Rules, w.Rule), func(final view.Rule) bool { return final.Target().Kind == target.Kind })
	isMainProtocol := rule.IsHTTPS() || p.LB.HTTPS.IsZero() && p.HTTPS.IsZero()
	losesUsualPort := (port == 443 || port == 80) && !slices.Contains(lists.Map(alike, view.Rule.Port), port)
	risk := func(kind hazard.Kind, format string, args ...any) {
		deletion.Risk(hazard.New(kind, r.Name, format, args...))
	}
	switch {
	case !anyStays || len(alike) == 0 && rule.IsHTTPS():
		names := p.names.ServedNow()
		if slices.Contains(p.LB.Secondary, target) {
			names = w.SourceOf(target).ServedNames()
		}
		if len(names) == 0 && !anyStays {
			risk(hazard.Outage, "%s would be deleted, and nothing would answer in its place.", r.Short())
		}
		if deletion.Risk(lists.Map(names, hazard.Dropped)...); anyStays {
			risk(hazard.WeakensSecurity, "The load balancer would no longer serve HTTPS.")
		}
	case len(alike) == 0 && w.Before.URLMapOf(target).RedirectsToHTTPS():
		risk(hazard.WeakensSecurity, "HTTP would no longer be redirected to HTTPS.")
	case len(alike) == 0:
		p.Warn("Plain HTTP is served now, and will not be once %s is deleted.", r.Short())
		if len(p.Rules) > 0 {
			p.awaitHTTPS(deletion)
		}
	case isMainProtocol && losesUsualPort:
		risk(hazard.Outage, "Clients use port %d unless told otherwise, and nothing would answer there. Keep a frontend on it.", port)
	case rule.IP().Is4() && len(w.AddressesOf(p.LB, p.Rules).IPv4) == 0:
		risk(hazard.Outage, "Clients without IPv6 would have no address left. Keep an IPv4 frontend.")
	}
}
