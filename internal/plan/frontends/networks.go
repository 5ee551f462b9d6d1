package frontends

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// networkFor returns the network of a frontend's new rule, or the zero Ref if it is not known.
// A network that the spec gives for either rule holds for both.
func (p *planner) networkFor(want, stated view.Rule, frontend *intent.Frontend, f *frontend) refs.Ref {
	w := p.World
	statedFor := func(rule *intent.Resource) refs.Ref { return view.Rule(p.Resolved(rule)).Network() }
	if network := cmp.Or(stated.Network(), statedFor(frontend.HTTPS), statedFor(frontend.HTTP)); !network.IsZero() {
		return network
	}
	beside := cmp.Or(lists.Map(lists.Map(f.Rules, w.Before.Rule), view.Rule.Network)...)
	if subnet := w.Address(f.Address).Subnetwork(); !subnet.IsZero() {
		return cmp.Or(view.Subnet(w.Raw(subnet)).Network(), beside) // or else the API takes the subnet's
	}
	others := lists.Map(lists.Map(slices.Concat(p.Rules, p.LB.Rules), w.Rule), view.Rule.Network)
	return cmp.Or(beside, want.Network(), cmp.Or(others...))
}

// requireProxySubnet reports now what the API would report only at the last write.
func (p *planner) requireProxySubnet(d converge.Decision, region string) {
	purposes := []string{"REGIONAL_MANAGED_PROXY", "INTERNAL_HTTPS_LOAD_BALANCER"}
	if p.LB.Type == routes.CrossRegionInternal {
		purposes = []string{"GLOBAL_MANAGED_PROXY"}
	}
	want := view.Rule(d.Want)
	network, subnet := want.Network(), want.Subnetwork()
	host := cmp.Or(subnet.Project, network.Project, p.Spec.Project)
	isShared := host != p.Spec.Project
	known := lists.Filter(p.World.OfKind(refs.Subnetworks), func(r refs.Ref) bool { return r.Project == host })
	found := lists.Filter(known, func(r refs.Ref) bool {
		candidate := view.Subnet(p.World.Raw(r))
		isProxyOnly := slices.Contains(purposes, candidate.Purpose()) && !candidate.IsBackup()
		return isProxyOnly && r.Region == region && (network.IsZero() || candidate.Network().Name == network.Name)
	})
	switch isUnread := isShared && len(known) == 0; {
	case isUnread && p.hasRuleIn(network, region): // which could not exist without one
	case isUnread:
		p.Warn("The subnets of the host project %s could not be read, so nothing shows that its network has a proxy-only subnet (%s) in %s. "+
			"Without one the apply stops at the first forwarding rule. With roles/compute.networkViewer on %[1]s, the plan checks this.", host, purposes[0], region)
	case isShared && subnet.Project == host && !p.World.Exists(subnet):
		p.Problem(d.Path, "%s does not exist", subnet)
	case len(found) == 0:
		p.Problem(d.Path, "the type %s needs a proxy-only subnet in %s, and its network has none%s: "+
			"gcloud compute networks subnets create proxy-only --project=%s --purpose=%s --role=ACTIVE --region=%s --network=%s --range=RANGE/23",
			p.LB.Type, region, p.sharedVPCHint(network), host, purposes[0], region, cmp.Or(network.Name, "NETWORK"))
	case len(found) > 1 && network.IsZero():
		p.Problem(d.Path+".network", "more than one network has a proxy-only subnet in %s: say which", region)
	case network.IsZero():
		want.SetNetwork(view.Subnet(p.World.Raw(found[0])).Network())
	}
}

func (p *planner) hasRuleIn(network refs.Ref, region string) bool {
	return !network.IsZero() && slices.ContainsFunc(p.LB.Rules, func(r refs.Ref) bool {
		rule := p.World.Before.Rule(r)
		return rule.Network() == network && cmp.Or(r.Region, rule.Subnetwork().Region) == region
	})
}

func (p *planner) sharedVPCHint(network refs.Ref) string {
	switch {
	case network.IsZero():
		return ". For a Shared VPC, give the rule's network as projects/HOST/global/networks/NAME; otherwise make one"
	case network.Project != p.Spec.Project:
		return fmt.Sprintf(". Someone with roles/compute.networkAdmin on the host project %s can make one", network.Project)
	}
	return ""
}
