package routing

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// check reports what package routes finds in the final map.
func (p *planner) check(path string, message *computepb.UrlMap, stated view.URLMap) {
	findings := map[routes.Type]func() []routes.Finding{}
	for _, t := range routes.Types() {
		findings[t] = sync.OnceValue(func() []routes.Finding { return routes.Check(message, t) })
	}
	for _, f := range findings[p.LB.Type]() {
		if f.Code == routes.CodeUnsupported {
			isSame := func(other routes.Finding) bool { return other.Code == f.Code && other.Path == f.Path }
			f.Fix += "; " + lbtype.WhoCan(lists.Filter(routes.Types(), func(t routes.Type) bool { return !slices.ContainsFunc(findings[t](), isSame) }))
		}
		at, text := report.Field(path, f.Path), view.ShortLinks(f.Message+"; "+f.Fix)
		switch isOfStoredTest := strings.HasPrefix(f.Path, "tests") && !stated.HasTests(); {
		case f.Severity == routes.Error && isOfStoredTest:
			p.Problem(path+".tests", "the live map's %s: %s; or state the tests in the spec, or clear them with null", f.Path, text)
		case f.Severity == routes.Error:
			p.Problem(at, "%s", text)
		case f.Code != routes.CodePriorityOrder: // which the normal form mends
			p.Warn("%s: %s", at, text)
		}
	}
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
			d.Problem(at, "%s has the scheme %s, and the type %s needs %s", backend.Short(), scheme, d.LB.Type, lbtype.SchemeOf(d.LB.Type))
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
