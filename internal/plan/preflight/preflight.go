// Package preflight refuses what a spec asks of a load balancer that its type cannot be or do,
// and the numbers that the API would refuse.
//
// In go the spec and the load balancer that was found. Out come only problems. It runs before
// the other phases, which can then take the type as settled.
package preflight

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// features lists the fields that only some types have. Package routes knows a URL map's.
var features = map[refs.Kind]map[string][]routes.Type{
	refs.BackendServices: {
		"enableCDN": lbtype.Edge, "cdnPolicy": lbtype.Edge, "edgeSecurityPolicy": lbtype.Edge, "compressionMode": lbtype.Edge,
		"customRequestHeaders": lbtype.Edge, "customResponseHeaders": lbtype.Edge,
		"securityPolicy":   {routes.GlobalExternal, routes.Classic, routes.RegionalExternal, routes.RegionalInternal},
		"localityLbPolicy": lbtype.Managed, "localityLbPolicies": lbtype.Managed, "circuitBreakers": lbtype.Managed,
		"consistentHash": lbtype.Managed, "outlierDetection": lbtype.Managed, "strongSessionAffinityCookie": lbtype.Managed,
		"connectionTrackingPolicy": nil, "failoverPolicy": nil, "haPolicy": nil, "networkPassThroughLbTrafficPolicy": nil,
	},
	refs.BackendBuckets:     {"enableCdn": lbtype.Edge, "cdnPolicy": lbtype.Edge, "edgeSecurityPolicy": lbtype.Edge},
	refs.TargetHTTPSProxies: {"httpKeepAliveTimeoutSec": lbtype.Managed, "quicOverride": lbtype.Edge, "tlsEarlyData": lbtype.Edge},
	refs.TargetHTTPProxies:  {"httpKeepAliveTimeoutSec": lbtype.Managed},
	refs.ForwardingRules:    {"allowGlobalAccess": lbtype.Internal, "ports": nil, "allPorts": nil, "isMirroringCollector": nil},
	refs.Addresses:          {"subnetwork": append([]routes.Type{routes.RegionalExternal}, lbtype.Internal...)},
}

// Check reports the problems.
func Check(d *converge.Draft) {
	if d.World.IsZonesOnly(d.Spec) {
		return
	}
	t := cmp.Or(d.Spec.Type, d.LB.Type) // once any migration is done
	checkType(d, t)
	for _, r := range d.Spec.Resources() {
		checkResource(d, t, r)
	}
}

// CheckResource reports the numbers and the fields that Google would refuse in one resource which another tool writes.
func CheckResource(d *converge.Draft, r refs.Ref, content body.Object) {
	checkResource(d, d.LB.Type, &intent.Resource{Kind: r.Kind, Name: r.Name, Stated: content})
}

func checkResource(d *converge.Draft, t routes.Type, r *intent.Resource) {
	checkRanges(d, r)
	for _, field := range body.Keys(kinds.Of(r.Kind).Normal(r.Stated)) {
		types, isLimited := features[r.Kind][field]
		if isLimited && t != "" && !slices.Contains(types, t) && !isLive(d, r, field) {
			d.Problem(report.Field(r.Path, field), "the type %s does not have this field; %s", t, lbtype.WhoCan(types))
		}
	}
}

func checkType(d *converge.Draft, t routes.Type) {
	const moveDomains = "make the new one under another spec name, then move the domains to it"
	lb, region := d.LB, d.Spec.Region
	migrates := t == routes.GlobalExternal && lb.Type == routes.Classic
	changesScope := lbtype.IsRegional(t) != (lb.Region != "")
	switch {
	case lb.Type == "" && len(lb.Rules) > 0:
		d.Problem("", "%s is not part of an Application Load Balancer", lb.Rules[0])
	case t == "":
		d.Problem("type", "with a region, say whether the type is %s or %s", routes.RegionalExternal, routes.RegionalInternal)
	case lbtype.IsRegional(t) && lb.Region == "" && lb.URLMap.IsZero():
		d.Problem("region", "the type %s needs a region", t)
	case t != lb.Type && !migrates, changesScope:
		d.Problem("type", "the load balancer is %s, and only classic changes in place, to global-external: %s", lb.Type, moveDomains)
	case lbtype.IsRegional(t) && region != "" && region != lb.Region:
		d.Problem("region", "the load balancer is in %s and cannot move: %s", lb.Region, moveDomains)
	case t == routes.GlobalExternal && region != "":
		d.Problem("region", "the type %s has no region; %s has", t, routes.RegionalExternal)
	}
}

// isLive reports whether the spec only restates a field that Google has accepted already.
func isLive(d *converge.Draft, r *intent.Resource, field string) bool {
	alone := *r
	alone.Stated = body.Object{field: r.Stated[field]}
	if field != view.ServiceBackendsField { // the spec's groups are not planned yet
		alone.Stated = d.Resolved(&alone)
	}
	keepsType := d.Spec.Type == "" || d.Spec.Type == d.LB.Type
	return keepsType && slices.ContainsFunc(d.World.OfKind(r.Kind), func(live refs.Ref) bool {
		return d.LB.Members[live] && d.World.Logical(live).Name == r.Name && !d.WouldChange(live, alone.Stated, field)
	})
}
