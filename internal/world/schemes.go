package world

import (
	"slices"

	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// Google lets a classic rule stand beside a global external one on one address. That is
// common where port 80 only redirects.

// SchemesOf returns the schemes of the rules and backend services among resources.
func (w *World) SchemesOf(resources []refs.Ref) (schemes []lbtype.Scheme) {
	for _, r := range resources {
		if w.Exists(r) && r.Kind != refs.BackendBuckets {
			schemes = append(schemes, view.Service(w.Raw(r)).Scheme())
		}
	}
	return schemes
}

// DecidingRules returns the rules whose scheme gives the load balancer its type: those that
// lead to its backends, are in the middle of a migration, or must join one.
func (w *World) DecidingRules(lb *LoadBalancer, spec *intent.Intent) []refs.Ref {
	leadsToBackends := func(rule refs.Ref) bool { return w.LeadsToBackends(lb, rule) }
	allMustMigrate := spec.Type == routes.GlobalExternal && w.NeedsOneScheme(lb, spec) != ""
	if allMustMigrate || !slices.ContainsFunc(lb.Rules, leadsToBackends) {
		return lb.Rules
	}
	return lists.Filter(lb.Rules, func(rule refs.Ref) bool {
		return leadsToBackends(rule) || view.RuleMigration.Stage(w.Before.Rule(rule)) != ""
	})
}

// LeadsToBackends reports whether a rule led to the load balancer's URL map before the plan, and not just to a redirect.
func (w *World) LeadsToBackends(lb *LoadBalancer, rule refs.Ref) bool {
	return w.Before.Proxy(w.Before.Rule(rule).Target()).URLMap() == lb.URLMap
}

// NeedsOneScheme returns the path of what, in the spec, the HTTP rules can do only with the
// scheme of the others, or "".
func (w *World) NeedsOneScheme(lb *LoadBalancer, spec *intent.Intent) string {
	if spec.HTTP == intent.Serve {
		return "http"
	}
	if spec.HTTPProxy == nil {
		return ""
	}
	_, wanted := view.Proxy(spec.HTTPProxy.Stated).KeepAlive()
	if _, had := w.Before.Proxy(lb.HTTP).KeepAlive(); wanted && !had {
		return report.Field(spec.HTTPProxy.Path, view.ProxyKeepAliveField)
	}
	return ""
}
