// Package gke warns where a plan touches what one of GKE's controllers owns, since the
// controller will undo the change, or may take the resource away.
//
// In go the finished steps. Out come only notes.
package gke

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// How GKE's controllers mark what they make.
var (
	gatewayName        = regexp.MustCompile(`^gke(gw|mcg)\d+-[a-z0-9]{4}-`)
	ingressName        = regexp.MustCompile(`^k8s1-[0-9a-f]{8}-|^k8s2-(um|rm|tp|ts|fr|fs|cr)-[a-z0-9]{8}-|^k8s-[a-z]+-.*-[0-9a-f]{16}$`)
	ingressDescription = regexp.MustCompile(`"kubernetes\.io/(ingress|service)-name"|(?i:^(default )?kubernetes L7 )`)
)

const negController = "NEG"

// controllerOf returns the controller that owns a live resource, or "".
func controllerOf(w *world.World, r refs.Ref) string {
	if !w.IsLive(r) || w.OwnerBefore(r) != "" {
		return ""
	}
	description := view.Resource(w.Live.Resources[r]).Description()
	byIngress := ingressName.MatchString(r.Name) || ingressDescription.MatchString(description)
	switch {
	case r.Kind == refs.NetworkEndpointGroups && (byIngress || strings.Contains(description, `"cluster-uid"`)):
		return negController
	case gatewayName.MatchString(r.Name):
		return "Gateway"
	case byIngress:
		return "Ingress"
	}
	return ""
}

// Warn names the controllers' resources that the spec describes, changes or starts to use.
func Warn(d *converge.Draft) {
	w := d.World
	described, used := lists.Set(d.Located()), map[refs.Ref]bool{}
	for _, s := range d.Steps.All() {
		if s.Write == nil || s.Write.Resource.Kind.Service() != refs.Compute {
			continue
		}
		r := s.Write.Resource
		described[r] = true
		maps.Copy(used, lists.Set(lists.OnlyIn(w.TargetsOf(r), w.Targets(r, w.Live.Resources[r]))))
	}
	maps.DeleteFunc(used, func(r refs.Ref, _ bool) bool { return described[r] })
	warnByController(d, described, "GKE's %s controller owns %s, and will undo changes made here. Change the Kubernetes objects instead.")
	warnByController(d, used, "GKE's %s controller owns %s, which this plan starts to use. It may change or delete what it owns when the Kubernetes objects change.")
	for _, r := range slices.SortedFunc(maps.Keys(described), refs.Compare) {
		if r.Kind == refs.BackendServices && !w.IsTrialCopy(r) && controllerOf(w, r) == "" {
			warnOfMissingZones(d, r)
		}
	}
}

func warnByController(d *converge.Draft, resources map[refs.Ref]bool, format string) {
	owned := map[string][]string{}
	for r := range resources {
		if controller := controllerOf(d.World, r); controller != "" {
			owned[controller] = append(owned[controller], r.Short())
		}
	}
	for _, controller := range slices.Sorted(maps.Keys(owned)) {
		say := d.Warn
		if controller == negController {
			say = d.Note // its groups are made for other load balancers to use
		}
		slices.Sort(owned[controller])
		say(format, controller, strings.Join(slices.Compact(owned[controller]), ", "))
	}
}

// warnOfMissingZones looks for the groups that GKE has made for the same pods in other zones.
func warnOfMissingZones(d *converge.Draft, service refs.Ref) {
	w := d.World
	descriptionOf := func(r refs.Ref) string { return view.Resource(w.Raw(r)).Description() }
	groups := w.Service(service).Groups()
	for _, group := range lists.Filter(groups, func(r refs.Ref) bool { return controllerOf(w, r) == negController }) {
		for _, other := range w.OfKind(refs.NetworkEndpointGroups) {
			isForSamePods := other.Name == group.Name && descriptionOf(other) == descriptionOf(group)
			if isForSamePods && !slices.Contains(groups, other) {
				d.Warn("%s lacks GKE's group %s in %s, so the pods there get no traffic from it.", service.Short(), other.Name, other.Zone)
			}
		}
	}
}
