package backends

import (
	"cmp"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

func (p *planner) planEndpointGroup(stated *intent.Resource) {
	desired := p.desired(stated, nil)
	view.Group(desired.Stated).SetTypeFromTarget()
	desired.Logical = p.placeOfGroup(stated, desired)
	if p.World.Live.IsUnreachable(desired.Logical) {
		p.assumeGroup(desired.Logical, desired.Stated)
		return
	}
	if desired.Logical.IsGlobal() && stated.Endpoints != nil {
		// A global group holds one endpoint, so a new endpoint needs a new group.
		desired.Identity = body.Text(view.EndpointList(stated.Endpoints))
		desired.Fits = func(live refs.Ref, want body.Object) bool {
			return len(stated.Endpoints) == 0 || len(endpointsOnlyIn(want, p.World.Live.Endpoints(live), stated.Endpoints)) == 0
		}
	}
	d := p.Decide(desired)
	endpoints := stated.Endpoints
	if endpoints == nil {
		endpoints = p.World.Live.Endpoints(cmp.Or(d.From, d.Ref))
	}
	p.checkEndpointGroup(d, stated.Endpoints)
	p.Realize(d)
	if view.Group(d.Want).Type() == view.InternetGroups {
		p.planEndpoints(d, endpoints)
	}
}

// assumeGroup takes one of the spec's groups as it is, since it is in a place that is down.
func (p *planner) assumeGroup(logical refs.Ref, stated view.Group) {
	// A replacement has a derived name, and its mark cannot be read.
	inUse := lists.Filter(p.World.OfKind(logical.Kind), func(r refs.Ref) bool {
		isIt := r == logical || r.Collection() == logical.Collection() && naming.IsDerivedFrom(r.Name, logical.Name)
		return isIt && p.World.Live.IsInferred(r)
	})
	group := cmp.Or(p.LB.Prefer(inUse), logical)
	var content view.Group
	if stated.StatesType() {
		content = view.GroupLike(group.Name, stated)
	}
	p.Assume(logical, group, content)
	p.Note("The group %s in %s is neither created nor compared with the spec until Google can reach it.", logical.Name, world.PlacesOf(logical))
}

// placeOfGroup returns the logical group: in the region that the spec states, else where the
// one live group of that name is, else in the load balancer's scope, where an internet group must be.
func (p *planner) placeOfGroup(stated *intent.Resource, desired converge.Desired) refs.Ref {
	logical, places := desired.Logical, p.World.Named(stated.Kind, stated.Name)
	switch {
	case stated.Region != "":
		logical.Region = stated.Region
	case len(places) == 1 && places[0].Zone == "" && view.Group(desired.Stated).Type() != view.InternetGroups:
		return places[0]
	}
	return logical
}

// endpointsOnlyIn returns those of a group's endpoints that others lacks.
func endpointsOnlyIn(group view.Group, endpoints, others []view.Endpoint) []view.Endpoint {
	inOthers := lists.Set(lists.Map(others, func(e view.Endpoint) string { return e.Key(group) }))
	return lists.Filter(endpoints, func(e view.Endpoint) bool { return !inOthers[e.Key(group)] })
}

// planEndpoints attaches new endpoints before it detaches old ones.
func (p *planner) planEndpoints(d converge.Decision, wanted []view.Endpoint) {
	live := p.World.Live.Endpoints(d.Ref)
	p.SetEndpoints(d.Ref, wanted)
	write := func(method schedule.Method, endpoints []view.Endpoint) *schedule.Step {
		return p.Write(d.Ref, method, view.EndpointsRequest(endpoints), p.World.Config(d.Ref), converge.AsSpecSays)
	}
	if joining := endpointsOnlyIn(d.Want, wanted, live); len(joining) > 0 {
		s := p.UsableAfter(d.Ref, write(schedule.AttachEndpoints, joining).ShowAction("attach endpoints"))
		s.Write.Changes = []schedule.FieldChange{{Path: "endpoints", To: body.Text(view.EndpointList(joining))}}
	}
	leaving := endpointsOnlyIn(d.Want, live, wanted)
	if len(leaving) == 0 {
		return
	}
	settled := p.Settled(d.Ref, "The endpoints that stay must be in use everywhere before others go.")
	s := write(schedule.DetachEndpoints, leaving).Follow(settled).ShowAction("detach endpoints")
	s.Write.Changes = []schedule.FieldChange{{Path: "endpoints", From: body.Text(view.EndpointList(leaving))}}
}
