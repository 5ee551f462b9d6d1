package routing

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// Many specs can own hosts of one URL map. Each writes its own share, and leaves the rest as it is.

// ownsOnlyHosts reports whether the spec owns hosts of a map, or means to, and may change nothing else of it.
func (p *planner) ownsOnlyHosts(r refs.Ref) bool {
	return p.World.Exists(r) && !p.MayChange(r) && (p.Spec.Hosts != nil || p.Spec.OwnHosts().Of(p.World.Before.URLMap(r)).HasEntries())
}

// hasOwnPart reports whether the spec states hosts, or a map holds something of the spec's that must change.
func (p *planner) hasOwnPart(r refs.Ref) bool {
	formerly := view.Share{Owners: p.Spec.Formerly, OnlyHosts: true}
	return p.Spec.Hosts != nil || p.hasOwnWarmUp(r) || formerly.Of(p.World.URLMap(r)).HasEntries()
}

// shareOf returns what the spec may change of a map.
func (p *planner) shareOf(r refs.Ref) view.Share {
	return view.Share{Owners: p.Spec.Names(), OnlyHosts: p.World.Exists(r) && !p.MayChange(r)}
}

// hasOwnWarmUp reports whether a map has a warm-up route that is the spec's to remove.
func (p *planner) hasOwnWarmUp(r refs.Ref) bool {
	return p.shareOf(r).Of(p.World.URLMap(r)).HasWarmUp()
}

// update writes the spec's share of want into a map.
func (p *planner) update(r refs.Ref, want view.URLMap, reason string) *schedule.Step {
	live, share := p.World.URLMap(r), p.shareOf(r)
	if share.OnlyHosts && !body.Equal(body.Object(live.Base()), body.Object(want.Base())) {
		share.OnlyHosts = false // so that the write is refused, and says why
	}
	whole := body.Clone(share.Apply(live, want))
	s := p.Write(r, schedule.Update, whole, whole, reason)
	if before, after := p.hostsIn(live), p.hostsIn(whole); before != after {
		s.Write.Changes = append(s.Write.Changes, schedule.FieldChange{Path: intent.HostsKey, From: before, To: after})
	}
	return s
}

// hostsIn returns the spec's hosts in a map, for the reader of a plan.
func (p *planner) hostsIn(urlMap view.URLMap) string {
	hosts := p.Spec.OwnHosts().Of(urlMap).WithoutWarmUp().Hosts()
	if len(hosts) == 0 {
		return ""
	}
	return body.Text(slices.Sorted(slices.Values(hosts)))
}

// checkPlace refuses a choice of URL map that would leave hosts behind, or has no place for them.
// It reports whether there is a map to plan.
func (p *planner) checkPlace(from, to refs.Ref, stated view.URLMap) bool {
	w, own := p.World, p.Spec.OwnHosts()
	staying := w.URLMap(from).Marked()
	switch others := own.Others(staying).Claims(); {
	case p.Spec.Hosts != nil && !w.Exists(to) && !w.Exists(from) && !stated.HasRouting():
		if view.URLMap(p.Spec.Hosts.Stated).HasEntries() {
			p.As(report.NoLoadBalancer).Problem("urlMap.name",
				"the hosts need a URL map that exists: give the name of one, and for a regional one the spec's type and region")
		}
		return false
	case from == to || !w.Exists(from):
	case p.ownsOnlyHosts(from) && own.Of(staying).HasEntries():
		p.Problem("urlMap.name", "the spec has hosts in the URL map %s. To move them, first apply it with that name and hosts: []", from.Name)
	case p.ownsOnlyHosts(from):
		p.Problem("urlMap.name", "the spec's load balancer has its routes in the URL map %s, so the hosts cannot go in %s", from.Name, to.Name)
	case len(others) > 0:
		p.Problem("urlMap.name", "the URL map %s cannot be replaced while other specs have hosts in it, such as %s of the spec %q. Keep its name",
			from.Name, others[0].Host, others[0].Owner)
	}
	return !to.IsZero()
}

// ownHosts returns the spec's hosts as they are to be. With no key hosts, those of the current map stay.
func (p *planner) ownHosts(to refs.Ref, current view.URLMap) view.URLMap {
	if p.Spec.Hosts != nil && to == p.URLMap {
		return p.Resolved(p.Spec.Hosts)
	}
	return p.Repointed(refs.URLMaps, p.Spec.OwnHosts().Of(current).MarkedFor(p.Spec.Name))
}

// checkClaims refuses each host that the spec spells and another owner does too.
func (p *planner) checkClaims(r refs.Ref, base, own, others view.URLMap) {
	const taken = "the host %s of the URL map %s belongs to the spec %q"
	notOwned := p.As(report.NotOwned)
	for _, claim := range own.ClaimedBy(others) {
		notOwned.Problem(p.pathOfHost(claim.Host), taken, claim.Host, r.Name, claim.Owner)
	}
	for _, claim := range own.ClaimedBy(base) {
		switch at, owner := p.pathOfHost(claim.Host), p.World.OwnerOf(r); {
		case owner == p.Spec.Name || !p.World.Exists(r):
			p.Problem(at, "the host %s is under both hosts and urlMap: take it out of one", claim.Host)
		case owner != "":
			notOwned.Problem(at, taken, claim.Host, r.Name, owner)
		default:
			notOwned.Problem(at, "the host %s belongs to whatever made the URL map %s, which has a rule for it", claim.Host, r.Name)
		}
	}
	// What the base spells already is not this plan's doing.
	had := p.World.URLMap(r).Base().ClaimedBy(others)
	for _, claim := range lists.OnlyIn(base.ClaimedBy(others), had) {
		notOwned.Problem(p.PathOf(r)+".hostRules", taken, claim.Host, r.Name, claim.Owner)
	}
}

func (p *planner) pathOfHost(host string) string {
	if p.Spec.Hosts == nil {
		return "urlMap"
	}
	return p.Spec.Hosts.At(view.URLMap(p.Spec.Hosts.Stated).PathOfHost(host))
}

// warnOfCopies says so if the spec's URL map holds marked hosts that are not as the live ones. They have no effect there.
func (p *planner) warnOfCopies(live view.URLMap) {
	var owners []string
	for _, owner := range lists.Distinct(lists.Map(p.Spec.CopiedHosts.Claims(), func(c view.Claim) string { return c.Owner })) {
		if share := (view.Share{Owners: []string{owner}, OnlyHosts: true}); !p.routeAlike(share.Of(p.Spec.CopiedHosts), share.Of(live)) {
			owners = append(owners, owner)
		}
	}
	if len(owners) > 0 {
		p.Warn("urlMap holds host rules with the mark of %s that differ from the live ones. They are passed over: only that spec's hosts can change them.", human.Some(owners))
	}
}

func (p *planner) routeAlike(a, b view.URLMap) bool {
	return proto.Equal(p.newTable(a).normal(), p.newTable(b).normal())
}

// Destroy removes the spec's hosts and its warm-up route from a URL map that stays.
// Their backends are to go, so it does not wait for the health of whatever gets their requests.
func Destroy(draft *converge.Draft) {
	p, r := newPlanner(draft, Input{}), draft.LB.URLMap
	live, own := p.World.URLMap(r), p.Spec.OwnHosts()
	var routed []*schedule.Step
	if !p.World.IsOurs(r) && (own.Of(live).HasEntries() || p.hasOwnWarmUp(r)) {
		p.Locate(r, "urlMap")
		before, want := live.WithoutWarmUp(), own.Others(live).WithoutWarmUp()
		if refusal := p.firstError(want); refusal != "" && p.firstError(before) == "" {
			p.Problem("urlMap", "the URL map %s relies on the spec's hosts, so its owner must change it first. Without them, %s", r.Name, refusal)
		}
		s := p.update(r, want, "The spec's part of this URL map goes, and the rest stays.").ShowAction("remove routes")
		s.Write.Routes = p.compare(p.live(r), p.newTable(want))
		routed = append(routed, s)
	}
	schedule.Provide(p.Steps, func(schedule.Routed) []*schedule.Step { return routed })
}
