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

// The API's rules for backends, checked here so that no apply stops half way on one.

const (
	maxBackends          = 50
	maxCustomHeaders     = 16
	maxRegionalEndpoints = 256
)

// A refusal is one thing that the API refuses, at a field of the resource being checked.
type refusal struct {
	applies        bool
	field, message string
}

func (p *planner) enforce(at string, refusals ...refusal) {
	for _, r := range lists.Filter(refusals, func(r refusal) bool { return r.applies }) {
		if r.field == "" {
			p.problem(at, "%s", r.message)
		} else {
			p.problem(body.Join(at, r.field), "%s", r.message)
		}
	}
}

func (p *planner) checkHealthCheck(d decision) {
	k := kinds.Of(refs.HealthChecks)
	field := kinds.Probes[body.String(d.want, "type")]
	probe := body.As[body.Object](d.want, field)
	p.enforce(d.path,
		refusal{probe == nil || countProbes(d.want) != 1, "type", "a health check has one type, with the settings of that type alone, such as httpHealthCheck for HTTP"},
		refusal{k.Number(d.want, "timeoutSec") > k.Number(d.want, "checkIntervalSec"), "timeoutSec", "it cannot be longer than checkIntervalSec; both are 5 by default"},
		refusal{probe["portSpecification"] == "USE_SERVING_PORT" && probe["port"] != nil, field + ".port", "USE_SERVING_PORT leaves no place for a port"},
	)
}

func (p *planner) checkEndpointGroup(d decision, endpoints []body.Object) {
	f := familyOf(d.want)
	targets := count(d.want["cloudRun"] != nil, d.want["appEngine"] != nil, d.want["cloudFunction"] != nil)
	p.enforce(d.path,
		refusal{f == zonalFamily, "networkEndpointType", "a spec defines SERVERLESS, INTERNET_FQDN_PORT, INTERNET_IP_PORT and PRIVATE_SERVICE_CONNECT groups; use any other by reference"},
		refusal{(f == serverlessFamily || f == pscFamily) && d.ref.IsGlobal(), "region", "this type of group needs a region"},
		refusal{f == serverlessFamily && targets != 1, "", "a serverless group has exactly one of cloudRun, appEngine and cloudFunction"},
		refusal{f == pscFamily && d.want["pscTargetService"] == nil, "", "a Private Service Connect group needs pscTargetService"},
		refusal{f != internetFamily && len(endpoints) > 0, "endpoints", "only an internet group has endpoints"},
		refusal{d.ref.IsGlobal() && len(endpoints) > 1, "endpoints", "a global internet group holds one endpoint; a regional one holds up to 256"},
		refusal{len(endpoints) > maxRegionalEndpoints, "endpoints", "a regional internet group holds at most 256 endpoints"},
	)
	byName := d.want["networkEndpointType"] == "INTERNET_FQDN_PORT"
	for i, endpoint := range endpoints {
		p.enforce(element(d.path+".endpoints", i),
			refusal{byName && endpoint["fqdn"] == nil, "", "an endpoint of an INTERNET_FQDN_PORT group needs fqdn"},
			refusal{!byName && !parseIP(body.String(endpoint, "ipAddress")+body.String(endpoint, "ipv6Address")).IsValid(), "", "an endpoint of an INTERNET_IP_PORT group needs a valid ipAddress"},
		)
	}
}

func (p *planner) checkCDN(d decision) {
	if !p.differs(d) {
		return
	}
	cdn := body.As[body.Object](d.want, "cdnPolicy")
	k := kinds.Of(d.ref.Kind)
	mode := cmp.Or(body.String(cdn, "cacheMode"), "CACHE_ALL_STATIC")
	p.enforce(d.path,
		refusal{mode == "USE_ORIGIN_HEADERS" && cmp.Or(cdn["clientTtl"], cdn["defaultTtl"], cdn["maxTtl"]) != nil, "cdnPolicy.cacheMode", "USE_ORIGIN_HEADERS leaves no place for clientTtl, defaultTtl or maxTtl"},
		refusal{mode == "FORCE_CACHE_ALL" && cdn["maxTtl"] != nil, "cdnPolicy.maxTtl", "FORCE_CACHE_ALL leaves no place for it"},
		refusal{mode == "CACHE_ALL_STATIC" && k.Number(d.want, "cdnPolicy.defaultTtl") > k.Number(d.want, "cdnPolicy.maxTtl"), "cdnPolicy.defaultTtl", "it cannot be longer than maxTtl"},
		refusal{len(body.As[[]any](d.want, "customRequestHeaders")) > maxCustomHeaders, "customRequestHeaders", "at most 16 are allowed"},
		refusal{len(body.As[[]any](d.want, "customResponseHeaders")) > maxCustomHeaders, "customResponseHeaders", "at most 16 are allowed"},
		refusal{!p.exists(d.ref) && len(body.As[[]any](p.live.resources[d.from], "cdnPolicy.signedUrlKeyNames")) > 0, "", "this change needs a new resource, which cannot inherit the signed URL keys, as they cannot be read"},
	)
}

func (p *planner) checkService(d decision) {
	if !p.differs(d) {
		return
	}
	p.checkCDN(d)
	k := kinds.Of(refs.BackendServices)
	f, groups, checks := p.groupFamily(d.want), groupsIn(d.want, false), healthChecksIn(d.want)
	normal := k.Normal(d.want)
	global := d.ref.IsGlobal()
	p.enforce(d.path,
		refusal{d.want["loadBalancingScheme"] != p.view(d.ref)["loadBalancingScheme"] && !p.lb.urlMap.IsZero() && !p.suitsScheme(schemeIn(d.want)), "loadBalancingScheme", "it follows from the spec's type, so leave it out"},
		refusal{len(checks) > 1, "healthChecks", "a service has at most one health check"},
		refusal{len(checks) == 0 && f.isProbed(), "healthChecks", "a service with " + string(f) + " needs a health check"},
		refusal{len(checks) > 0 && (f == serverlessFamily || f == pscFamily || f == internetFamily && global), "healthChecks", "a service with " + string(f) + " takes no health check"},
		refusal{len(groups) > maxBackends, "backends", "a service holds at most 50 groups"},
		refusal{len(groups) > 1 && (f == internetFamily && global || f == serverlessFamily && !global), "backends", "this service can hold only one of its " + string(f)},
		refusal{len(groups) == 1 && len(p.undrainedGroups(d.want)) == 0, "backends[0].capacityScaler", "a sole backend cannot be scaled to 0"},
		refusal{f == serverlessFamily && normal["timeoutSec"] != nil, "timeoutSec", "a service with serverless groups has no timeout of its own"},
		refusal{f == serverlessFamily && normal["portName"] != nil, "portName", "a service with serverless groups has no port name"},
		refusal{body.As[bool](d.want, "iap.enabled") && d.want["enableCDN"] == true, "enableCDN", "Cloud CDN and IAP exclude each other: turn one off"},
		refusal{!p.exists(d.ref) && body.Get(normal, "iap.oauth2ClientId") != nil && body.Get(d.want, "iap.oauth2ClientSecret") == nil, "iap.oauth2ClientSecret", "a new service with its own OAuth client needs the secret, which cannot be read from a live one"},
	)
	for _, check := range lists.OnlyIn(checks, healthChecksIn(p.view(d.ref))) {
		p.checkHealthCheckUse(d, check)
	}
	if !d.from.IsZero() && body.As[bool](d.want, "iap.enabled") {
		p.warn("IAP's access bindings and audience belong to %s. Grant access on %s, which takes over from it.", d.from.Short(), d.ref.Name)
	}
	places := map[refs.Ref]bool{}
	for i, backend := range body.Elements[body.Object](d.want, "backends") {
		p.checkBackend(d, element(d.path+".backends", i), backend, places)
	}
}

func (p *planner) checkBackend(d decision, at string, backend body.Object, seen map[refs.Ref]bool) {
	group := parseLink(body.String(backend, "group"))
	if group.IsZero() {
		return
	}
	f := p.familyOfGroup(group)
	region := group.Region
	if group.Zone != "" {
		region = group.Zone[:max(len(group.Zone)-len("-b"), 0)]
	}
	scaler, scaled := backend["capacityScaler"].(float64)
	portName := cmp.Or(body.String(d.want, "portName"), "http")
	portNames := lists.Distinct(lists.Map(body.Elements[body.Object](p.raw(group), "namedPorts"), func(port body.Object) string { return body.String(port, "name") }))
	hasPort := slices.Contains(portNames, portName)
	unchanged := slices.Contains(groupsIn(p.view(d.ref), false), group) && portName == cmp.Or(body.String(p.view(d.ref), "portName"), "http")
	rates := count(backend["maxRate"] != nil, backend["maxRatePerInstance"] != nil, backend["maxRatePerEndpoint"] != nil)
	p.enforce(at,
		refusal{seen[group], "group", "the group is listed twice"},
		refusal{f != p.groupFamily(d.want), "group", "a service cannot mix " + string(f) + " with " + string(p.groupFamily(d.want))},
		refusal{f == serverlessFamily && seen[group.Collection()] && !seen[group], "group", "a service holds one serverless group in each region"},
		refusal{!d.ref.IsGlobal() && region != d.ref.Region, "group", "the group must be in the service's region, " + d.ref.Region},
		refusal{f == internetFamily && d.ref.IsGlobal() && (!group.IsGlobal() || p.lb.typ == routes.CrossRegionInternal), "group", "a global internet group is for the types global-external and classic, and a regional one for the regional types"},
		refusal{f == pscFamily && p.lb.typ == routes.Classic, "group", "the type classic does not take Private Service Connect groups; " + whoCan(managedTypes)},
		refusal{p.raw(group)["appEngine"] != nil && needsProxySubnet(p.lb.typ), "group", "the type " + string(p.lb.typ) + " does not take App Engine; " + whoCan(edgeTypes)},
		refusal{f == instanceFamily && p.exists(group) && !hasPort && !unchanged, "group", "the instance group " + group.Name + " has no port named " + portName + ", the service's portName; " + portAdvice(portNames)},
		refusal{scaled && scaler != 0 && (scaler < 0.0999 || scaler > 1), "capacityScaler", "it is 0, or from 0.1 to 1"},
		refusal{f != instanceFamily && backend["maxUtilization"] != nil, "maxUtilization", "only an instance group takes it"},
		refusal{f == zonalFamily && p.exists(group) && cmp.Or(body.String(backend, "balancingMode"), "UTILIZATION") == "UTILIZATION", "balancingMode", "a zonal endpoint group needs one such as RATE, with maxRatePerEndpoint"},
		refusal{rates > 1 || rates == 0 && backend["balancingMode"] == "RATE", "", "give one of maxRate, maxRatePerInstance and maxRatePerEndpoint"},
	)
	seen[group], seen[group.Collection()] = true, true
}

func portAdvice(names []string) string {
	const add = "add it with gcloud compute instance-groups set-named-ports"
	if len(names) == 0 {
		return "it has no named ports, so " + add
	}
	return "it has " + strings.Join(names, ", ") + ". Set portName to one of those, or " + add
}

// suitsScheme reports whether the load balancer can route to a service with that scheme.
func (p *planner) suitsScheme(scheme string) bool {
	return scheme == schemeOf(p.lb.typ) || p.lb.typ == routes.Classic && scheme == externalScheme
}
