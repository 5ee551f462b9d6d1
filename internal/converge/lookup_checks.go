package converge

import (
	"slices"

	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// A regional internal service may use a global health check, so there a check's name
// alone does not say where it is.

// DefinedCheck returns the health check that an entry of the spec with no region is about.
// That is the one in the load balancer's scope, unless the global one has the better claim.
func (d *Draft) DefinedCheck(name string) refs.Ref {
	local, global := d.LB.Scoped(refs.HealthChecks, name), d.globalCheck(name)
	if d.LB.Type != routes.RegionalInternal || d.World.IsOurs(local) {
		return local
	}
	inUse := func(r refs.Ref) bool { return d.LB.Members[r] }
	for _, claims := range []func(refs.Ref) bool{d.isCheckByPath, inUse, d.World.IsOurs} {
		if claims(local) {
			return local
		} else if claims(global) {
			return global
		}
	}
	return local
}

// isCheckByPath reports whether a service of the spec gives the path of a health check.
func (d *Draft) isCheckByPath(check refs.Ref) bool {
	isItsPath := func(spelling string) bool {
		return spelling != check.Name && d.World.Live.Resolve(d.LB.Scoped(refs.BackendServices, ""), refs.HealthChecks, spelling) == check
	}
	return slices.ContainsFunc(d.Spec.Listed[refs.BackendServices], func(service *intent.Resource) bool {
		return slices.ContainsFunc(view.Service(service.Stated).HealthCheckSpellings(), isItsPath)
	})
}

// namedCheck returns the health check that a bare name refers to.
func (d *Draft) namedCheck(name string) refs.Ref {
	local := d.LB.Scoped(refs.HealthChecks, name)
	switch _, isDefined := d.physical[local]; {
	case isDefined || d.LB.Type != routes.RegionalInternal:
		return local
	case !d.World.Exists(local):
		return d.globalCheck(name)
	}
	return d.DefinedCheck(name)
}

func (d *Draft) globalCheck(name string) refs.Ref {
	return refs.Ref{Project: d.Spec.Project, Kind: refs.HealthChecks, Name: name}
}
