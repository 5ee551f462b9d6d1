package frontends

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/safelb/safelb/internal/converge"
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
	names Names
}

// Retire changes what plain HTTP does, deletes the rules that are no longer wanted, and
// discards what only those led to.
func Retire(d *converge.Draft, front Front, names Names) Front {
	p := retirer{planner: planner{d, front}, names: names}
	// HTTP stops redirecting before any rule goes, and starts only after.
	if p.http == intent.Serve {
		p.startServing()
	}
	p.retireRules()
	if p.http == intent.Redirect {
		p.startRedirect()
	}
	p.takeUpPlainRoutes()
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
	// HTTP goes first, so that no stopping point redirects to nothing.
	slices.SortStableFunc(unwanted, func(a, b refs.Ref) int { return cmp.Compare(lists.Count(p.isHTTPS(a)), lists.Count(p.isHTTPS(b))) })
	previous := map[netip.Addr]*schedule.Step{}
	for _, r := range unwanted {
		if !w.IsOurs(r) {
			p.Warn("%s is left behind and still takes traffic: something else made it, so safelb does not delete it.", r.Short())
			continue
		}
		rule, address := w.Rule(r), w.PlannedAddressOf(r)
		deletion := p.Delete(r, converge.IsUnwanted).Require(schedule.Answering{})
		if p.endsPlainHTTP(rule) {
			p.awaitHTTPS(deletion)
		}
		if p.HTTPS.IsZero() && !p.HTTP.IsZero() {
			deletion.Follow(p.RedirectEnded(p.HTTP, p.routes.URLMap, "HTTP must have stopped redirecting before HTTPS goes.")...)
		}
		if rule.IsHTTPS() && p.Spec.HTTPS == intent.None && len(p.Rules) > 0 {
			if address.IsZero() && len(p.finalRulesOn(rule.IP(), address)) == 0 {
				deletion.Require(schedule.RecordsExpired{Resource: r})
			}
			continue // HTTPS goes from every address, so DNS has nowhere to move it
		}
		ip := rule.IP()
		previous[ip] = deletion.Follow(previous[ip])
		if len(p.finalRulesOn(ip, address)) == 0 {
			p.Retired = append(p.Retired, ip)
			deletion.Require(schedule.Unvisited{Address: ip})
		}
	}
}

// endsPlainHTTP reports whether a retired rule serves plain HTTP, and only HTTPS rules stay.
func (p *retirer) endsPlainHTTP(rule view.Rule) bool {
	servesPlainHTTP := !rule.IsHTTPS() && !p.World.Before.URLMapOf(rule.Target()).RedirectsToHTTPS()
	return servesPlainHTTP && len(p.Rules) > 0 && len(lists.Filter(p.Rules, p.isHTTPS)) == len(p.Rules)
}
