package lbplan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// The values of loadBalancingScheme.
const (
	classicScheme  = "EXTERNAL"
	externalScheme = "EXTERNAL_MANAGED"
	internalScheme = "INTERNAL_MANAGED"
)

func isRegional(t routes.Type) bool {
	return t == routes.RegionalExternal || t == routes.RegionalInternal
}

func isInternal(t routes.Type) bool {
	return t == routes.RegionalInternal || t == routes.CrossRegionInternal
}

func needsProxySubnet(t routes.Type) bool { return isRegional(t) || isInternal(t) }

func schemeOf(t routes.Type) string {
	switch {
	case t == routes.Classic:
		return classicScheme
	case isInternal(t):
		return internalScheme
	}
	return externalScheme
}

func schemeIn(o body.Object) string {
	return cmp.Or(body.String(o, "loadBalancingScheme"), classicScheme)
}

// typeOf returns "" for a scheme that no Application Load Balancer has.
func typeOf(scheme string, regional bool) routes.Type {
	return cmp.Or(lists.Filter(routes.Types(), func(t routes.Type) bool { return schemeOf(t) == scheme && isRegional(t) == regional })...)
}

var (
	edgeTypes    = []routes.Type{routes.GlobalExternal, routes.Classic}
	managedTypes = []routes.Type{routes.GlobalExternal, routes.RegionalExternal, routes.RegionalInternal, routes.CrossRegionInternal}
	armoredTypes = []routes.Type{routes.GlobalExternal, routes.Classic, routes.RegionalExternal, routes.RegionalInternal}
	privateTypes = []routes.Type{routes.RegionalInternal, routes.CrossRegionInternal}
)

// features lists the fields that only some types have. Package routes knows a URL map's.
var features = map[refs.Kind]map[string][]routes.Type{
	refs.BackendServices: {
		"enableCDN": edgeTypes, "cdnPolicy": edgeTypes, "edgeSecurityPolicy": edgeTypes, "compressionMode": edgeTypes,
		"customRequestHeaders": edgeTypes, "customResponseHeaders": edgeTypes, "securityPolicy": armoredTypes,
		"localityLbPolicy": managedTypes, "localityLbPolicies": managedTypes, "circuitBreakers": managedTypes,
		"consistentHash": managedTypes, "outlierDetection": managedTypes, "strongSessionAffinityCookie": managedTypes,
		"connectionTrackingPolicy": nil, "failoverPolicy": nil, "haPolicy": nil, "networkPassThroughLbTrafficPolicy": nil,
	},
	refs.BackendBuckets:     {"enableCdn": edgeTypes, "cdnPolicy": edgeTypes, "edgeSecurityPolicy": edgeTypes},
	refs.TargetHTTPSProxies: {"httpKeepAliveTimeoutSec": managedTypes, "quicOverride": edgeTypes, "tlsEarlyData": edgeTypes},
	refs.TargetHTTPProxies:  {"httpKeepAliveTimeoutSec": managedTypes},
	refs.ForwardingRules:    {"allowGlobalAccess": privateTypes, "ports": nil, "allPorts": nil, "isMirroringCollector": nil},
	refs.Addresses:          {"subnetwork": append([]routes.Type{routes.RegionalExternal}, privateTypes...)},
}

// wantedType is the type once any migration is done.
func (p *planner) wantedType() routes.Type { return cmp.Or(p.Type, p.lb.typ) }

// checkType refuses what the load balancer's type cannot be or do.
func (p *planner) checkType() {
	if p.isZonesOnly() {
		return
	}
	t := p.wantedType()
	switch {
	case p.lb.typ == "" && len(p.lb.rules) > 0:
		p.problem("", "%s is not part of an Application Load Balancer", p.lb.rules[0])
	case t == "":
		p.problem("type", "with a region, say whether the type is %s or %s", routes.RegionalExternal, routes.RegionalInternal)
	case isRegional(t) && p.lb.region == "" && p.lb.urlMap.IsZero():
		p.problem("region", "the type %s needs a region", t)
	case t != p.lb.typ && (t != routes.GlobalExternal || p.lb.typ != routes.Classic), isRegional(t) != (p.lb.region != ""):
		p.problem("type", "the load balancer is %s, and only classic changes in place, to global-external: make the new one under another spec name, then move the domains to it", p.lb.typ)
	case isRegional(t) && p.Region != "" && p.Region != p.lb.region:
		p.problem("region", "the load balancer is in %s and cannot move: make the new one under another spec name, then move the domains to it", p.lb.region)
	case t == routes.GlobalExternal && p.Region != "":
		p.problem("region", "the type %s has no region; %s has", t, routes.RegionalExternal)
	}
	for _, part := range p.allParts() {
		p.checkRanges(part)
		said := kinds.Of(part.kind).Normal(part.said)
		for _, field := range body.Keys(said) {
			if types, limited := features[part.kind][field]; limited && t != "" && !slices.Contains(types, t) && !p.isLive(part, field) {
				p.problem(part.path+"."+field, "the type %s does not have this field; %s", t, whoCan(types))
			}
		}
	}
}

// isLive reports whether a part only restates a field that Google has accepted already.
func (p *planner) isLive(part *part, field string) bool {
	alone := *part
	alone.said = body.Object{field: part.said[field]}
	if field != "backends" { // the spec's groups are not planned yet
		alone.said = p.resolved(&alone)
	}
	return slices.ContainsFunc(p.byKind[part.kind], func(r refs.Ref) bool {
		return p.lb.members[r] && p.logical(r).Name == part.name && p.wantedType() == p.lb.typ &&
			!slices.Contains(kinds.Of(r.Kind).Changed(p.view(r), p.merged(r, p.view(r), alone.said)), field)
	})
}

func whoCan(types []routes.Type) string {
	if len(types) == 0 {
		return "no Application Load Balancer does"
	}
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = string(t)
	}
	return "these do: " + strings.Join(names, ", ")
}
