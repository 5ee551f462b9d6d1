package lbplan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// A family is a sort of backend group. A service holds groups of one family.
type family string

const (
	instanceFamily   family = "instance groups"
	zonalFamily      family = "zonal endpoint groups"
	serverlessFamily family = "serverless groups"
	internetFamily   family = "internet groups"
	pscFamily        family = "Private Service Connect groups"
)

// isProbed reports whether groups of the family get traffic only once health checks pass.
func (f family) isProbed() bool { return f == instanceFamily || f == zonalFamily }

func familyOf(group body.Object) family {
	switch kind := body.String(group, "networkEndpointType"); {
	case kind == "SERVERLESS":
		return serverlessFamily
	case kind == "PRIVATE_SERVICE_CONNECT":
		return pscFamily
	case strings.HasPrefix(kind, "INTERNET_"):
		return internetFamily
	}
	return zonalFamily
}

func (p *planner) familyOfGroup(group refs.Ref) family {
	if group.Kind == refs.InstanceGroups {
		return instanceFamily
	}
	return familyOf(p.raw(group))
}

// groupFamily returns "" for a service with no groups.
func (p *planner) groupFamily(service body.Object) family {
	for _, group := range groupsIn(service, false) {
		return p.familyOfGroup(group)
	}
	return ""
}

// groupsIn returns a service's groups, or only those whose capacityScaler is not 0.
func groupsIn(service body.Object, withCapacity bool) (groups []refs.Ref) {
	for _, backend := range body.Elements[body.Object](service, "backends") {
		if group := parseLink(body.String(backend, "group")); !group.IsZero() && (!withCapacity || backend["capacityScaler"] != 0.0) {
			groups = append(groups, group)
		}
	}
	return groups
}

// isScaled reports whether a capacityScaler applies to a group. Where it does not, 0 drains nothing.
func (p *planner) isScaled(group refs.Ref) bool {
	f := p.familyOfGroup(group)
	return f.isProbed() || f == internetFamily && !group.IsGlobal()
}

// undrainedGroups returns the groups of a service of any family that may get requests.
func (p *planner) undrainedGroups(service body.Object) []refs.Ref {
	return groupsIn(service, slices.ContainsFunc(groupsIn(service, false), p.isScaled))
}

// canServe reports whether a backend has anywhere to send a request, as far as the state shows.
func (p *planner) canServe(r refs.Ref, backend body.Object) bool {
	if r.Kind != refs.BackendServices || backend == nil {
		return true
	}
	return slices.ContainsFunc(p.undrainedGroups(backend), func(group refs.Ref) bool {
		if endpoints, planned := p.backends.endpoints[group]; planned {
			return len(endpoints) > 0
		}
		return !p.familyOfGroup(group).isProbed() || p.raw(group)["size"] != 0.0
	})
}

func (p *planner) planEndpointGroup(part *part) {
	w := p.wishFor(part, nil)
	if w.said["networkEndpointType"] == nil && cmp.Or(w.said["cloudRun"] != nil, w.said["appEngine"] != nil, w.said["cloudFunction"] != nil) {
		w.said["networkEndpointType"] = "SERVERLESS"
	}
	if places := p.named(part.kind, part.name); part.region != "" {
		w.logical.Region = part.region
	} else if len(places) == 1 && places[0].Zone == "" && !slices.Contains(places, w.logical) &&
		(w.said["networkEndpointType"] == nil || familyOf(w.said) != internetFamily) {
		w.logical = places[0]
	}
	if p.leaveUnreachableGroup(w.logical, w.said) {
		return
	}
	if w.logical.IsGlobal() && part.endpoints != nil {
		// A global group holds one endpoint, so a new endpoint needs a new group.
		w.identity = body.Text(body.List(part.endpoints))
		w.fits = func(live refs.Ref, want body.Object) bool {
			return len(part.endpoints) == 0 || len(missingEndpoints(want, part.endpoints, p.liveEndpoints(live))) == 0
		}
	}
	d := p.decide(w)
	endpoints := part.endpoints
	if endpoints == nil {
		endpoints = p.liveEndpoints(cmp.Or(d.from, d.ref))
	}
	p.checkEndpointGroup(d, part.endpoints)
	p.realize(d)
	if familyOf(d.want) == internetFamily {
		p.planEndpoints(d, endpoints)
	}
}

func (p *planner) liveEndpoints(group refs.Ref) (endpoints []body.Object) {
	for _, item := range p.live.collections[group.Children(refs.NetworkEndpoints)] {
		endpoints = append(endpoints, body.Clone(body.As[body.Object](item, "networkEndpoint")))
	}
	return endpoints
}

// missingEndpoints returns the endpoints in wanted that have lacks.
func missingEndpoints(group body.Object, have, wanted []body.Object) []body.Object {
	key := func(e body.Object) string {
		host := cmp.Or(strings.ToLower(strings.TrimSuffix(body.String(e, "fqdn"), ".")), parseIP(body.String(e, "ipAddress")+body.String(e, "ipv6Address")).String())
		return host + " " + body.Text(cmp.Or(body.As[float64](e, "port"), body.As[float64](group, "defaultPort")))
	}
	had := map[string]bool{}
	for _, endpoint := range have {
		had[key(endpoint)] = true
	}
	return lists.Filter(wanted, func(e body.Object) bool { return !had[key(e)] })
}

// planEndpoints attaches new endpoints before it detaches old ones.
func (p *planner) planEndpoints(d decision, wanted []body.Object) {
	live := p.liveEndpoints(d.ref)
	p.backends.endpoints[d.ref] = wanted
	change := func(method Method, endpoints []body.Object) *step {
		list := body.List(endpoints)
		s := p.write(d.ref, method, body.Object{"networkEndpoints": list}, p.view(d.ref), asSpecSays)
		s.Write.Changes = []FieldChange{{Path: "endpoints", To: body.Text(list)}}
		if method == DetachEndpoints {
			s.Write.Changes = []FieldChange{{Path: "endpoints", From: body.Text(list)}}
		}
		return s
	}
	if joining := missingEndpoints(d.want, live, wanted); len(joining) > 0 {
		p.usable[d.ref] = change(AttachEndpoints, joining).about("attach endpoints", "")
	}
	if leaving := missingEndpoints(d.want, wanted, live); len(leaving) > 0 {
		settled := p.settled(d.ref, "The endpoints that stay must be in use everywhere before others go.")
		s := change(DetachEndpoints, leaving).follow(settled).about("detach endpoints", "")
		for _, service := range lists.Filter(p.usersOf(d.ref), p.carriesTraffic) {
			if len(wanted) == 0 {
				s.risk(Outage, service.Name, "%s serves from %s, which would have no endpoints. Route elsewhere first.", service.Short(), d.ref.Name)
			}
		}
	}
}
