package lbplan

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// How GKE's controllers mark what they make.
var (
	gatewayName        = regexp.MustCompile(`^gke(gw|mcg)\d+-[a-z0-9]{4}-`)
	ingressName        = regexp.MustCompile(`^k8s1-[0-9a-f]{8}-|^k8s2-(um|rm|tp|ts|fr|fs|cr)-[a-z0-9]{8}-|^k8s-[a-z]+-.*-[0-9a-f]{16}$`)
	ingressDescription = regexp.MustCompile(`"kubernetes\.io/(ingress|service)-name"|(?i:^(default )?kubernetes L7 )`)
)

const negController = "NEG"

// gkeController returns the controller of GKE that owns a live resource, or "".
func (p *planner) gkeController(r refs.Ref) string {
	o := p.live.resources[r]
	description := body.String(o, "description")
	byIngress := ingressName.MatchString(r.Name) || ingressDescription.MatchString(description)
	switch {
	case o == nil || markOf(o).owner != "":
		return ""
	case r.Kind == refs.NetworkEndpointGroups && (byIngress || strings.Contains(description, `"cluster-uid"`)):
		return negController
	case gatewayName.MatchString(r.Name):
		return "Gateway"
	case byIngress:
		return "Ingress"
	}
	return ""
}

// warnOfGKE names the resources of GKE's controllers that the spec describes, changes or starts to use.
func (p *planner) warnOfGKE() {
	described, used := lists.Set(slices.Collect(maps.Keys(p.paths))), map[refs.Ref]bool{}
	for r := range p.last {
		described[r] = true
		for _, target := range lists.OnlyIn(p.targets(r, p.raw(r)), p.targets(r, p.live.resources[r])) {
			used[target] = true
		}
	}
	p.warnByController(described, "GKE's %s controller owns %s, and will undo changes made here. Change the Kubernetes objects instead.")
	maps.DeleteFunc(used, func(r refs.Ref, _ bool) bool { return described[r] })
	p.warnByController(used, "GKE's %s controller owns %s, which this plan starts to use. It may change or delete what it owns when the Kubernetes objects change.")
	for _, service := range slices.SortedFunc(maps.Keys(described), refs.Compare) {
		if service.Kind == refs.BackendServices && !isScratch(p.raw(service)) && p.gkeController(service) == "" {
			p.warnOfMissingZones(service)
		}
	}
}

func (p *planner) warnByController(resources map[refs.Ref]bool, format string) {
	owned := map[string][]string{}
	for r := range resources {
		if controller := p.gkeController(r); controller != "" {
			owned[controller] = append(owned[controller], r.Short())
		}
	}
	for _, controller := range slices.Sorted(maps.Keys(owned)) {
		say := p.warn
		if controller == negController {
			say = p.note // its groups are made for other load balancers to use
		}
		slices.Sort(owned[controller])
		say(format, controller, strings.Join(slices.Compact(owned[controller]), ", "))
	}
}

// warnOfMissingZones looks for the groups that GKE has made for the same pods in other zones.
func (p *planner) warnOfMissingZones(service refs.Ref) {
	groups := groupsIn(p.view(service), false)
	for _, group := range lists.Filter(groups, func(r refs.Ref) bool { return p.gkeController(r) == negController }) {
		for _, other := range p.byKind[refs.NetworkEndpointGroups] {
			isSibling := other.Name == group.Name && body.Equal(p.raw(other)["description"], p.raw(group)["description"])
			if isSibling && !slices.Contains(groups, other) {
				p.warn("%s lacks GKE's group %s in %s, so the pods there get no traffic from it.", service.Short(), other.Name, other.Zone)
			}
		}
	}
}
