package lbplan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// mayAddRules reports whether the spec says anything that can call for a new forwarding rule.
func (p *planner) mayAddRules() bool {
	addsHTTPS := (p.statesCertificates() || !p.lb.https.IsZero()) && !p.hasRules(p.lb.https)
	return p.describesBalancer() || p.statesWiring() || addsHTTPS
}

// hostProjectReads asks for the subnets of each Shared VPC that a new rule may join.
// They are optional: a caller may be allowed to use one subnet, and to list none.
func (p *planner) hostProjectReads() (reads []Read) {
	holders := lists.Map(slices.Concat(p.lb.rules, p.byKind[refs.Addresses]), func(r refs.Ref) body.Object {
		if p.lb.members[r] || p.mayServeAsAddress(r) {
			return p.observed(r)
		}
		return nil
	})
	for _, part := range p.allParts() {
		if part.kind == refs.Addresses || part.kind == refs.ForwardingRules {
			holders = append(holders, part.said)
		}
	}
	for _, o := range holders {
		for _, field := range []string{"network", "subnetwork"} {
			if host := p.live.withProjectID(parseLink(body.String(o, field)), p.Project).Project; host != "" && host != p.Project {
				reads = append(reads, Read{Collection: refs.Ref{Project: host, Region: Any, Kind: refs.Subnetworks}, Optional: true})
			}
		}
	}
	return lists.Distinct(reads)
}

// mayServeAsAddress reports whether a live address is the spec's, or has a name that it gives or implies.
func (p *planner) mayServeAsAddress(r refs.Ref) bool {
	return p.isOurs(r) || r.Name == p.Name+"-ip" || slices.ContainsFunc(p.frontends, func(f *frontendPart) bool {
		return f.address.given() == r.Name || p.live.resolve(r, refs.Addresses, f.addressRef).Name == r.Name
	})
}

// networkFor returns the network of a frontend's new rule, or the zero Ref if it is not known.
// A network that the spec gives for either rule holds for both.
func (p *planner) networkFor(d decision, part *frontendPart, f *frontend, said body.Object) refs.Ref {
	stated := cmp.Or(said["network"], p.resolved(part.https)["network"], p.resolved(part.http)["network"])
	if link, ok := stated.(string); ok && link != "" {
		return parseLink(link)
	}
	networkOf := func(r refs.Ref) refs.Ref { return p.linked(r, "network") }
	beside := lists.Map(f.rules, func(r refs.Ref) refs.Ref { return p.wasLinked(r, "network") })
	if subnet := p.linked(f.address, "subnetwork"); !subnet.IsZero() {
		return cmp.Or(networkOf(subnet), cmp.Or(beside...)) // or else the API takes the subnet's
	}
	inherited := []refs.Ref{parseLink(body.String(d.want, "network"))}
	return cmp.Or(slices.Concat(beside, inherited, lists.Map(slices.Concat(p.front.rules, p.lb.rules), networkOf))...)
}

// requireProxySubnet reports now what the API would report only at the last write.
func (p *planner) requireProxySubnet(d decision, region string) {
	purposes := []any{"REGIONAL_MANAGED_PROXY", "INTERNAL_HTTPS_LOAD_BALANCER"}
	if p.lb.typ == routes.CrossRegionInternal {
		purposes = []any{"GLOBAL_MANAGED_PROXY"}
	}
	network, subnet := parseLink(body.String(d.want, "network")), parseLink(body.String(d.want, "subnetwork"))
	project := cmp.Or(subnet.Project, network.Project, p.Project)
	known := lists.Filter(p.byKind[refs.Subnetworks], func(r refs.Ref) bool { return r.Project == project })
	found := lists.Filter(known, func(r refs.Ref) bool {
		return r.Region == region && slices.Contains(purposes, p.raw(r)["purpose"]) && p.raw(r)["role"] != "BACKUP" &&
			(network.IsZero() || p.linked(r, "network").Name == network.Name)
	})
	isUnread := project != p.Project && len(known) == 0
	switch {
	case isUnread && p.hasRuleIn(network, region): // which could not exist without one
	case isUnread:
		p.warn("The subnets of the host project %s could not be read, so nothing shows that its network has a proxy-only subnet (%s) in %s. "+
			"Without one the apply stops at the first forwarding rule. With roles/compute.networkViewer on %[1]s, the plan checks this.", project, purposes[0], region)
	case subnet.Project == project && !p.exists(subnet) && project != p.Project:
		p.problem(d.path, "%s does not exist", subnet)
	case len(found) == 0:
		p.problem(d.path, "the type %s needs a proxy-only subnet in %s, and its network has none%s: "+
			"gcloud compute networks subnets create proxy-only --project=%s --purpose=%s --role=ACTIVE --region=%s --network=%s --range=RANGE/23",
			p.lb.typ, region, p.sharedVPCHint(network), project, purposes[0], region, cmp.Or(network.Name, "NETWORK"))
	case len(found) > 1 && network.IsZero():
		p.problem(d.path+".network", "more than one network has a proxy-only subnet in %s: say which", region)
	case network.IsZero():
		d.want["network"] = p.linked(found[0], "network").Link()
	}
}

func (p *planner) hasRuleIn(network refs.Ref, region string) bool {
	return !network.IsZero() && slices.ContainsFunc(p.lb.rules, func(rule refs.Ref) bool {
		return p.wasLinked(rule, "network") == network && cmp.Or(rule.Region, p.wasLinked(rule, "subnetwork").Region) == region
	})
}

func (p *planner) sharedVPCHint(network refs.Ref) string {
	switch {
	case network.IsZero():
		return ". For a Shared VPC, give the rule's network as projects/HOST/global/networks/NAME; otherwise make one"
	case network.Project != p.Project:
		return fmt.Sprintf(". Someone with roles/compute.networkAdmin on the host project %s can make one", network.Project)
	}
	return ""
}
