package lbplan

import (
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// A regional internal service may use a global health check, so there a check's name
// alone does not say where it is.

// definedCheck returns the health check that an entry of the spec with no region is about.
// That is the one in the load balancer's scope, unless the global one has the better claim.
func (p *planner) definedCheck(name string) refs.Ref {
	local, global := p.scoped(refs.HealthChecks, name), p.globalCheck(name)
	if p.lb.typ != routes.RegionalInternal || p.isOurs(local) {
		return local
	}
	inUse := func(r refs.Ref) bool { return p.lb.members[r] }
	for _, claims := range []func(refs.Ref) bool{p.isCheckByPath, inUse, p.isOurs} {
		if claims(local) {
			return local
		} else if claims(global) {
			return global
		}
	}
	return local
}

// isCheckByPath reports whether a service of the spec gives the path of a health check.
func (p *planner) isCheckByPath(check refs.Ref) bool {
	return slices.ContainsFunc(p.listed[refs.BackendServices], func(service *part) bool {
		return slices.ContainsFunc(body.Elements[string](service.said, "healthChecks"), func(spelling string) bool {
			return spelling != check.Name && p.live.resolve(p.scoped(refs.BackendServices, ""), refs.HealthChecks, spelling) == check
		})
	})
}

// namedCheck returns the health check that a bare name refers to.
func (p *planner) namedCheck(name string) refs.Ref {
	local := p.scoped(refs.HealthChecks, name)
	switch _, isDefined := p.chosen[local]; {
	case isDefined || p.lb.typ != routes.RegionalInternal:
		return local
	case !p.exists(local):
		return p.globalCheck(name)
	}
	return p.definedCheck(name)
}

func (p *planner) globalCheck(name string) refs.Ref {
	return refs.Ref{Project: p.Project, Kind: refs.HealthChecks, Name: name}
}

func isLegacyCheck(r refs.Ref) bool {
	return r.Kind == refs.HTTPHealthChecks || r.Kind == refs.HTTPSHealthChecks
}

// checkHealthCheckUse refuses a health check that a service cannot take up.
func (p *planner) checkHealthCheckUse(d decision, check refs.Ref) {
	f := p.groupFamily(d.want)
	inScope := check.Region == d.ref.Region || check.IsGlobal() && schemeIn(d.want) == internalScheme
	p.enforce(d.path,
		refusal{!inScope, "healthChecks", "the health check must be in the service's scope; only the type regional-internal also takes a global one"},
		refusal{isLegacyCheck(check) && (needsProxySubnet(p.lb.typ) || f == zonalFamily), "healthChecks", "a legacy health check is for instance groups on the types global-external and classic: define one under healthChecks"},
	)
}
