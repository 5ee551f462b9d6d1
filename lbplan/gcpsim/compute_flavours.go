package gcpsim

import (
	"fmt"

	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// flavour is a type of load balancer. Proxies and URL maps have no field for it: it
// follows from their forwarding rules or, until they have one, from their services.
type flavour struct {
	scheme   string // empty while nothing decides it
	regional bool
}

func (f flavour) isClassic() bool     { return f.scheme == classicScheme }
func (f flavour) isInternal() bool    { return f.scheme == internalScheme }
func (f flavour) isCrossRegion() bool { return f.isInternal() && !f.regional }

func (f flavour) routesType() routes.Type {
	switch {
	case f.isClassic():
		return routes.Classic
	case f.isCrossRegion():
		return routes.CrossRegionInternal
	case f.isInternal():
		return routes.RegionalInternal
	case f.regional:
		return routes.RegionalExternal
	}
	return routes.GlobalExternal
}

// rulesAbove returns the forwarding rules that lead to ref.
func (s *Server) rulesAbove(ref refs.Ref) (rules []refs.Ref) {
	if ref.Kind == refs.ForwardingRules {
		return []refs.Ref{ref}
	}
	for _, user := range s.usersOf(ref) {
		if user.links.all[ref] {
			rules = append(rules, s.rulesAbove(user.ref)...)
		}
	}
	return rules
}

// flavourOf infers the flavour of a proxy or a URL map.
func (w *write) flavourOf(r, urlMap *resource) flavour {
	f := flavour{regional: !r.ref.IsGlobal()}
	deciders := w.server.rulesAbove(r.ref)
	if len(deciders) == 0 {
		deciders = sortedRefs(urlMap.links.all)
	}
	for _, ref := range deciders {
		// Part way through a migration, the load balancer is still classic.
		if scheme := schemeOf(w.find(ref).body); scheme != "" && !f.isClassic() {
			f.scheme = scheme
		}
	}
	return f
}

// checkLoadBalancers checks that each load balancer that the write touches still fits together.
func (w *write) checkLoadBalancers() {
	switch w.ref.Kind {
	case refs.ForwardingRules, refs.TargetHTTPProxies, refs.TargetHTTPSProxies, refs.URLMaps:
	case refs.BackendServices:
		if schemeOf(w.old) == schemeOf(w.body) {
			return
		}
	default:
		return
	}
	for _, ref := range w.server.rulesAbove(w.ref) {
		rule := w.find(ref)
		proxy := w.find(rule.links.one("target"))
		if !isWebProxy(proxy.ref) || w.verb == "setLabels" {
			continue
		}
		f, urlMap := flavour{schemeOf(rule.body), !proxy.ref.IsGlobal()}, w.find(proxy.links.one("urlMap"))
		w.checkProxyFits(proxy, f)
		w.checkBackendsFit(urlMap, f)
		if w.ref == urlMap.ref || !w.oldLinks.all[urlMap.ref] {
			w.checkFeatures(urlMap.body, f)
		}
	}
}

func (w *write) checkBackendsFit(urlMap *resource, f flavour) {
	for _, ref := range sortedRefs(urlMap.links.all) {
		backend := w.find(ref).body
		scheme := schemeOf(backend)
		fits := scheme == f.scheme || f.isClassic() && scheme == externalScheme
		if ref.Kind == refs.BackendBuckets && scheme == "" {
			fits = !f.isInternal() && !f.regional
		}
		w.require(fits || backend == nil || f.scheme == "", "loadBalancingScheme", scheme,
			fmt.Sprintf("The load balancing scheme of '%s' does not fit a load balancer with the scheme %s.", ref, f.scheme))
	}
}
