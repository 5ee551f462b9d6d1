package lbplan

import (
	"slices"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// Google lets a classic rule stand beside a global external one on one address. That is
// common where port 80 only redirects.

// decidingRules returns the rules whose scheme gives the load balancer its type: those that
// lead to its backends, are in the middle of a migration, or must join one.
func (p *planner) decidingRules() []refs.Ref {
	serving := lists.Filter(p.lb.rules, p.leadsToBackends)
	if len(serving) == 0 || p.Type == routes.GlobalExternal && p.needsOneScheme() != "" {
		return p.lb.rules
	}
	return lists.Filter(p.lb.rules, func(rule refs.Ref) bool {
		return slices.Contains(serving, rule) || p.observed(rule)["externalManagedBackendBucketMigrationState"] != nil
	})
}

func (p *planner) leadsToBackends(rule refs.Ref) bool {
	return p.wasLinked(p.wasLinked(rule, "target"), "urlMap") == p.lb.urlMap
}

// needsOneScheme returns the path of what, in the spec, the HTTP rules can do only with the
// scheme of the others, or "".
func (p *planner) needsOneScheme() string {
	const keepAlive = "httpKeepAliveTimeoutSec"
	switch {
	case p.HTTP == Serve:
		return "http"
	case p.httpProxy != nil && p.httpProxy.said[keepAlive] != nil && p.observed(p.lb.http)[keepAlive] == nil:
		return "httpProxy." + keepAlive
	}
	return ""
}

// checkSchemes refuses what an HTTP rule of another scheme cannot do.
func (p *planner) checkSchemes() {
	at := p.needsOneScheme()
	if at == "" {
		return
	}
	for _, rule := range p.rulesOf(p.lb.http) {
		if scheme := schemeIn(p.view(rule)); scheme != schemeOf(p.lb.typ) && !p.leadsToBackends(rule) {
			p.problem(at, "%s has the scheme %s, unlike the rest of the load balancer: say type: %s, which migrates all that is classic",
				rule.Short(), scheme, routes.GlobalExternal)
		}
	}
}
