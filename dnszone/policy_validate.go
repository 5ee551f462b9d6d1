package dnszone

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

const (
	maxPolicyItems     = 100
	maxWeight          = 1000
	noLoadBalancerType = "none"
	globalLoadBalancer = "globalL7ilb"
)

var (
	routableTypes     = []string{typeA, typeAAAA, typeCNAME, "MX", "SRV", typeTXT}
	loadBalancerTypes = []string{"regionalL4ilb", "regionalL7ilb", globalLoadBalancer}
	regionName        = regexp.MustCompile(`^[a-z]+(-[a-z]+)+[0-9]+$`)
)

// A policyParser checks the routing policy of one record, and respells its own copy of it.
type policyParser struct {
	zone     Zone
	origin   string
	record   record
	problems *Problems
}

// parsePolicy returns r with its policy as it is sent, and with all the policy's values as its data.
func (z Zone) parsePolicy(r record, origin string, ps *Problems) record {
	p, known := policyParser{z, origin, r, ps}, len(*ps)
	if p.checkShape(r.RoutingPolicy); len(*ps) > known {
		return r
	}
	var policy *RoutingPolicy
	text, _ := json.Marshal(r.RoutingPolicy) // its numbers are finite by now
	_ = json.Unmarshal(text, &policy)
	hasEndpoints := false
	for _, it := range policy.items() {
		p.parseItem(it)
		hasEndpoints = hasEndpoints || it.targets != nil && len(it.targets.ExternalEndpoints) > 0
	}
	p.refuseIf(hasEndpoints && policy.HealthCheck == "", ".healthCheck", "is required with externalEndpoints")
	if policy.HealthCheck != "" {
		policy.HealthCheck = p.link(".healthCheck", policy.HealthCheck, refs.HealthChecks)
	}
	r.Data = policy.Values()
	r.policy, _ = json.Marshal(policy)
	return r
}

func (p policyParser) refuseIf(broken bool, path, format string, args ...any) {
	if broken {
		p.problems.addf(p.record.path(".routingPolicy"+path), format, args...)
	}
}

func (p policyParser) checkShape(policy *RoutingPolicy) {
	p.refuseIf(p.record.hasData(), "", "a record has rrdatas or a routingPolicy, not both")
	p.refuseIf(!slices.Contains(routableTypes, p.record.Type), "", "only these types take one: %s", strings.Join(routableTypes, ", "))
	if lists.Count(policy.WRR != nil, policy.Geo != nil, policy.PrimaryBackup != nil) != 1 {
		p.refuseIf(true, "", "it needs exactly one of wrr, geo and primaryBackup")
		return
	}
	switch failover := policy.PrimaryBackup; {
	case policy.WRR != nil:
		if p.checkCount(".wrr", len(policy.WRR.Items)) {
			for i, it := range policy.WRR.Items {
				p.refuseIf(!isBetween(it.Weight, 0, maxWeight), fmt.Sprintf(".wrr.items[%d].weight", i), "%v is not between 0 and %d", it.Weight, maxWeight)
			}
		}
	case policy.Geo != nil:
		p.checkGeo(".geo", policy.Geo)
	default:
		p.refuseIf(!isBetween(failover.TrickleTraffic, 0, 1), ".primaryBackup.trickleTraffic", "%v is not between 0 and 1", failover.TrickleTraffic)
		p.checkGeo(backupPath, failover.BackupGeoTargets)
	}
	records := 0
	for _, it := range policy.items() {
		records += len(*it.data) + len(it.targets.addresses())
	}
	p.refuseIf(records > maxChangeRecords, "", "one change takes at most %d records", maxChangeRecords)
}

// isBetween is false for NaN.
func isBetween(x, least, most float64) bool { return x >= least && x <= most }

func (p policyParser) checkCount(path string, items int) (ok bool) {
	ok = items >= 1 && items <= maxPolicyItems
	p.refuseIf(!ok, path+".items", "it takes from 1 to %d items", maxPolicyItems)
	return ok
}

func (p policyParser) checkGeo(path string, geo *GeoPolicy) {
	if p.refuseIf(geo == nil, path, "is required"); geo == nil || !p.checkCount(path, len(geo.Items)) {
		return
	}
	seen := map[string]bool{}
	for i, it := range geo.Items {
		at := fmt.Sprintf("%s.items[%d].location", path, i)
		p.refuseIf(!regionName.MatchString(it.Location), at, "%.80q is not a region, such as europe-west1", it.Location)
		p.refuseIf(seen[it.Location], at, "%.80q has an item already; put all its values in one", it.Location)
		seen[it.Location] = true
	}
}

func (p policyParser) parseItem(it item) {
	typ, checked := p.record.Type, len(it.targets.addresses())
	*it.data = parseValues(typ, *it.data, p.origin, p.record.path(".routingPolicy"+it.path+".rrdatas"), p.problems)
	p.refuseIf(typ == typeCNAME && len(*it.data) > 1, it.path, "a CNAME takes exactly one value in each item")
	at := it.path
	if at == primaryPath {
		p.refuseIf(checked == 0, at, "it needs internalLoadBalancers or externalEndpoints")
	} else {
		p.refuseIf(len(*it.data)+checked == 0, at, "it needs rrdatas or healthCheckedTargets")
		at += ".healthCheckedTargets"
	}
	if checked == 0 {
		return
	}
	p.refuseIf(p.zone.DNSSEC.signed() && checked+len(*it.data) > 1, at, "in a zone with DNSSEC, an item with a health-checked address has no other")
	p.parseTargets(at, it.targets)
}

func (p policyParser) parseTargets(at string, t *HealthCheckedTargets) {
	typ, isInternal := p.record.Type, len(t.InternalLoadBalancers) > 0
	switch {
	case isInternal && len(t.ExternalEndpoints) > 0:
		p.refuseIf(true, at, "give internalLoadBalancers or externalEndpoints, not both")
	case isInternal:
		p.refuseIf(typ != typeA, at, "only an A record takes internalLoadBalancers")
		p.refuseIf(p.zone.Visibility == Public, at, "only a private zone takes internalLoadBalancers")
		for i := range t.InternalLoadBalancers {
			p.parseLoadBalancer(fmt.Sprintf("%s.internalLoadBalancers[%d]", at, i), &t.InternalLoadBalancers[i])
		}
	default:
		p.refuseIf(!isIP(typ), at, "only A and AAAA records take externalEndpoints")
		p.refuseIf(p.zone.Visibility == Private, at, "only a public zone takes externalEndpoints")
		t.ExternalEndpoints = parseValues(typ, t.ExternalEndpoints, p.origin, p.record.path(".routingPolicy"+at+".externalEndpoints"), p.problems)
	}
}

func (p policyParser) parseLoadBalancer(at string, lb *LoadBalancerTarget) {
	_, err := parseIP(typeA, lb.IPAddress)
	p.refuseIf(err != nil, at+".ipAddress", "%.80q is not an IPv4 address", lb.IPAddress)
	port, err := strconv.ParseUint(lb.Port, 10, 16)
	p.refuseIf(err != nil || port == 0, at+".port", "%.80q is not a port from 1 to 65535", lb.Port)
	p.refuseIf(lb.IPProtocol != "tcp" && lb.IPProtocol != "udp", at+".ipProtocol", "%.80q is not tcp or udp", lb.IPProtocol)
	p.refuseIf(!projectID.MatchString(lb.Project), at+".project", "%.80q is not a project ID", lb.Project)
	hasType := lb.LoadBalancerType != "" && lb.LoadBalancerType != noLoadBalancerType
	p.refuseIf(hasType && !slices.Contains(loadBalancerTypes, lb.LoadBalancerType), at+".loadBalancerType",
		"%.80q is not one of %s", lb.LoadBalancerType, strings.Join(loadBalancerTypes, ", "))
	needsRegion := lb.Region != "" || hasType && lb.LoadBalancerType != globalLoadBalancer
	p.refuseIf(needsRegion && !regionName.MatchString(lb.Region), at+".region", "%.80q is not a region, such as europe-west1", lb.Region)
	lb.Port, lb.NetworkURL = strconv.FormatUint(port, 10), p.link(at+".networkUrl", lb.NetworkURL, refs.Networks)
}

// link returns the full URL that the API wants for a global resource.
func (p policyParser) link(path, spelling string, kind refs.Kind) string {
	ref, err := refs.Parse(spelling)
	if err != nil || ref.Kind != kind || !ref.IsGlobal() || ref.Name == "" {
		p.refuseIf(true, path, "%.200q is not of the form projects/PROJECT/global/%s/NAME", spelling, kind)
		return spelling
	}
	return ref.Link()
}
