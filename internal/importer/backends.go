package importer

import (
	"maps"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// list returns the resources of a kind that the spec is to define.
func (im *importer) list(kind refs.Kind) []refs.Ref {
	w := im.World
	found := lists.Filter(w.OfKind(kind), func(r refs.Ref) bool {
		// What is ours and unused is listed too, or the plan would delete it.
		belongs := im.LB.Members[r] || w.IsOurs(r) && im.Physical(w.Logical(r)) == r
		isByReferenceOnly := kind == refs.NetworkEndpointGroups && w.TypeOfGroup(r) == view.ZonalGroups
		return belongs && im.describes(r) && !w.IsTrialCopy(r) && !isByReferenceOnly
	})
	maps.Copy(im.listed, lists.Set(found))
	return found
}

func (im *importer) importBackends() {
	spec := im.spec
	for _, r := range im.list(refs.HealthChecks) {
		spec.HealthChecks = append(spec.HealthChecks, message(im, r, &computepb.HealthCheck{}))
	}
	for _, r := range im.list(refs.NetworkEndpointGroups) {
		spec.NetworkEndpointGroups = append(spec.NetworkEndpointGroups, im.endpointGroup(r))
	}
	for _, r := range im.list(refs.BackendBuckets) {
		spec.BackendBuckets = append(spec.BackendBuckets, message(im, r, &computepb.BackendBucket{}))
	}
	for _, r := range im.list(refs.BackendServices) {
		spec.BackendServices = append(spec.BackendServices, message(im, r, &computepb.BackendService{}))
	}
	spec.URLMap = message(im, im.LB.URLMap, &computepb.UrlMap{})
}

func (im *importer) endpointGroup(r refs.Ref) intent.EndpointGroupSpec {
	spared := []string{"networkEndpointType"}
	if r.Region != "" { // where a group belongs to a network
		spared = append(spared, "network")
	}
	group := intent.EndpointGroupSpec{Group: message(im, r, &computepb.NetworkEndpointGroup{}, spared...)}
	if r.Region != "" {
		group.Group.Region = &r.Region
	}
	for _, live := range im.World.Live.Endpoints(r) {
		endpoint := &computepb.NetworkEndpoint{}
		if body.ToMessage(live, endpoint) == nil {
			group.Endpoints = append(group.Endpoints, endpoint)
		}
	}
	if view.Group(im.World.Config(r)).IsAppEngine() && group.Group.AppEngine == nil { // which says enough when it is empty
		group.Group.AppEngine = &computepb.NetworkEndpointGroupAppEngine{}
	}
	return group
}
