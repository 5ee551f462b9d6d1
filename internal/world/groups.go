package world

import (
	"slices"

	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// Group views a network endpoint group or an instance group, with its output fields.
func (w *World) Group(r refs.Ref) view.Group { return w.Raw(r) }

// TypeOfGroup returns a group's type. One that was not read counts as zonal.
func (w *World) TypeOfGroup(group refs.Ref) view.GroupType {
	if group.Kind == refs.InstanceGroups {
		return view.InstanceGroups
	}
	return w.Group(group).Type()
}

// TypeOfGroups returns the type of a service's groups, or "" if it has none.
func (w *World) TypeOfGroups(service view.Service) view.GroupType {
	if groups := service.Groups(); len(groups) > 0 {
		return w.TypeOfGroup(groups[0])
	}
	return ""
}

// IsProbed reports whether health checks decide which of a service's groups get requests.
// Groups that were not read may be of any type, so the service must have a check too.
func (w *World) IsProbed(service view.Service) bool {
	return w.TypeOfGroups(service).IsProbed() && len(service.HealthCheckSpellings()) > 0
}

// CloudRunServiceOf returns the Cloud Run service that a group leads to, or the zero Ref.
func (w *World) CloudRunServiceOf(group refs.Ref) refs.Ref {
	name := w.Group(group).CloudRunService()
	if name == "" {
		return refs.Ref{}
	}
	return refs.Ref{Project: group.Project, Region: group.Region, Kind: refs.CloudRunServices, Name: name}
}

// IsScalable reports whether a capacityScaler applies to a group. Where it does not, 0 drains nothing.
func (w *World) IsScalable(group refs.Ref) bool {
	t := w.TypeOfGroup(group)
	return t.IsProbed() || t == view.InternetGroups && !group.IsGlobal()
}

// UndrainedGroups returns the groups of a service that may get requests.
func (w *World) UndrainedGroups(service view.Service) []refs.Ref {
	if groups := service.Groups(); !slices.ContainsFunc(groups, w.IsScalable) {
		return groups
	}
	return service.GroupsWithCapacity()
}

// CanServe reports whether a backend with the given content has anywhere to send a request, as far as the state shows.
func (w *World) CanServe(r refs.Ref, content view.Service) bool {
	if r.Kind != refs.BackendServices || content == nil {
		return true
	}
	return slices.ContainsFunc(w.UndrainedGroups(content), func(group refs.Ref) bool {
		if endpoints, planned := w.endpoints[group]; planned {
			return len(endpoints) > 0
		}
		return !w.TypeOfGroup(group).IsProbed() || !w.Group(group).IsEmpty()
	})
}

// RegionOf returns the region of a regional or zonal resource, or "".
func RegionOf(r refs.Ref) string {
	if r.Zone == "" {
		return r.Region
	}
	return r.Zone[:max(len(r.Zone)-len("-b"), 0)]
}
