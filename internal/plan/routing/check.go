package routing

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// check reports what package routes finds in the final map.
// Of other owners' parts, it reports only what Google would refuse.
func (p *planner) check(r refs.Ref, want *table, stated view.URLMap) {
	path := p.PathOf(r)
	findings := map[routes.Type]func() []routes.Finding{}
	for _, t := range routes.Types() {
		findings[t] = sync.OnceValue(func() []routes.Finding { return routes.Check(want.message(), t) })
	}
	for _, f := range findings[p.LB.Type]() {
		if f.Code == routes.CodeUnsupported {
			isSame := func(other routes.Finding) bool { return other.Code == f.Code && other.Path == f.Path }
			f.Fix += "; " + lbtype.WhoCan(lists.Filter(routes.Types(), func(t routes.Type) bool { return !slices.ContainsFunc(findings[t](), isSame) }))
		}
		at, isOwn := p.locate(r, want.URLMap, f.Path)
		text := view.ShortLinks(f.Message + "; " + f.Fix)
		switch isOfStoredTest := strings.HasPrefix(f.Path, "tests") && !stated.HasTests(); {
		case f.Severity == routes.Error && !isOwn:
			p.Problem(path, "Google would refuse the map for its %s, which is another owner's: %s", f.Path, text)
		case f.Severity == routes.Error && isOfStoredTest:
			p.Problem(path+".tests", "the live map's %s: %s; or state the tests in the spec, or clear them with null", f.Path, text)
		case f.Severity == routes.Error:
			p.Problem(at, "%s", text)
		case isOwn && f.Code != routes.CodePriorityOrder: // which the normal form mends
			p.Warn("%s: %s", at, text)
		}
	}
}

// locate returns where the spec has a field of the final map, and false if it is another owner's.
func (p *planner) locate(r refs.Ref, want view.URLMap, field string) (string, bool) {
	if within, isOwn := p.Spec.OwnHosts().PathIn(want, field); isOwn && p.Spec.Hosts != nil && (p.ownsOnlyHosts(r) || view.HostsPath(within) != "") {
		return p.Spec.Hosts.At(within), true
	}
	_, isOwn := view.Share{Owners: p.Spec.Names(), OnlyHosts: p.ownsOnlyHosts(r)}.PathIn(want, field)
	return report.Field(p.PathOf(r), field), isOwn
}

// CheckBackends refuses the backends of a URL map that the load balancer cannot route to.
func CheckBackends(d *converge.Draft, r refs.Ref, urlMap view.URLMap) {
	at := cmp.Or(d.PathOf(r), "urlMap")
	for _, backend := range d.World.Targets(r, urlMap) {
		isService := backend.Kind == refs.BackendServices && d.World.Exists(backend)
		switch scheme := view.Service(d.World.Raw(backend)).Scheme(); {
		case backend.Region != d.LB.Region:
			d.Problem(at, "%s is not in the URL map's scope, which is %s", backend, d.LB.Scope())
		case isService && !lbtype.RoutesTo(d.LB.Type, scheme):
			d.Problem(at, "%s has the scheme %s, and the type %s needs %s: route to another service, or list a new one under another name", backend.Short(), scheme, d.LB.Type, lbtype.SchemeOf(d.LB.Type))
		}
	}
}

func (p *planner) firstError(urlMap view.URLMap) string {
	for _, finding := range routes.Check(p.URLMapMessage(urlMap), p.LB.Type) {
		if finding.Severity == routes.Error {
			return finding.Message
		}
	}
	return ""
}
