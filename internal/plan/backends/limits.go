package backends

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// The API's rules for backends, checked here so that no apply stops half way on one.
const (
	maxBackends          = 50
	maxCustomHeaders     = 16
	maxRegionalEndpoints = 256
	leastCapacity        = 0.0999 // 0.1, as a 32-bit float may spell it
)

func (p *planner) checkHealthCheck(d converge.Decision) {
	want, check := view.HealthCheck(d.Want), p.At(d.Path)
	check.RefuseIf(!want.HasOneProbe(), "type", "a health check has one type, with the settings of that type alone, such as httpHealthCheck for HTTP")
	check.RefuseIf(want.Timeout() > want.Interval(), "timeoutSec", "it cannot be longer than checkIntervalSec; both are 5 by default")
	check.RefuseIf(want.HasTwoPorts(), want.ProbeField()+".port", "USE_SERVING_PORT leaves no place for a port")
}

func (p *planner) checkEndpointGroup(d converge.Decision, endpoints []view.Endpoint) {
	want, check := view.Group(d.Want), p.At(d.Path)
	t := want.Type()
	check.RefuseIf(t == view.ZonalGroups,
		"networkEndpointType", "a spec defines SERVERLESS, INTERNET_FQDN_PORT, INTERNET_IP_PORT and PRIVATE_SERVICE_CONNECT groups; use any other by reference")
	check.RefuseIf((t == view.ServerlessGroups || t == view.PSCGroups) && d.Ref.IsGlobal(), "region", "this type of group needs a region")
	check.RefuseIf(t == view.ServerlessGroups && want.ServerlessTargetCount() != 1, "", "a serverless group has exactly one of cloudRun, appEngine and cloudFunction")
	check.RefuseIf(t == view.PSCGroups && !want.HasPSCTarget(), "", "a Private Service Connect group needs pscTargetService")
	check.RefuseIf(t != view.InternetGroups && len(endpoints) > 0, "endpoints", "only an internet group has endpoints")
	check.RefuseIf(d.Ref.IsGlobal() && len(endpoints) > 1, "endpoints", "a global internet group holds one endpoint; a regional one holds up to 256")
	check.RefuseIf(len(endpoints) > maxRegionalEndpoints, "endpoints", "a regional internet group holds at most 256 endpoints")
	byName := want.HasEndpointsByName()
	for i, endpoint := range endpoints {
		check := p.At(report.Element(d.Path+".endpoints", i))
		check.RefuseIf(byName && !endpoint.HasName(), "", "an endpoint of an INTERNET_FQDN_PORT group needs fqdn")
		check.RefuseIf(!byName && !endpoint.IP().IsValid(), "", "an endpoint of an INTERNET_IP_PORT group needs a valid ipAddress")
	}
}

// checkCDN checks the settings that services and buckets share.
func (p *planner) checkCDN(d converge.Decision) {
	if !p.Differs(d) {
		return
	}
	want, check := view.Service(d.Want), p.At(d.Path)
	cdn := want.CDNPolicy()
	defaultTTL, maxTTL := want.CacheTTLs()
	losesKeys := !p.World.Exists(d.Ref) && len(view.Service(p.World.Live.Resources[d.From]).SignedURLKeys()) > 0
	check.RefuseIf(cdn.Mode() == view.UseOriginHeaders && cdn.StatesTTL(), "cdnPolicy.cacheMode", "USE_ORIGIN_HEADERS leaves no place for clientTtl, defaultTtl or maxTtl")
	check.RefuseIf(cdn.Mode() == view.CacheAll && cdn.StatesMaxTTL(), "cdnPolicy.maxTtl", "FORCE_CACHE_ALL leaves no place for it")
	check.RefuseIf(cdn.Mode() == view.CacheStatic && defaultTTL > maxTTL, "cdnPolicy.defaultTtl", "it cannot be longer than maxTtl")
	check.RefuseIf(want.RequestHeaderCount() > maxCustomHeaders, "customRequestHeaders", "at most 16 are allowed")
	check.RefuseIf(want.ResponseHeaderCount() > maxCustomHeaders, "customResponseHeaders", "at most 16 are allowed")
	check.RefuseIf(losesKeys, "", "this change needs a new resource, which cannot inherit the signed URL keys, as they cannot be read")
}

func (p *planner) checkService(d converge.Decision) {
	if !p.Differs(d) {
		return
	}
	p.checkCDN(d)
	want, live, check := view.Service(d.Want), p.World.Service(d.Ref), p.At(d.Path)
	t, groups, checks := p.World.TypeOfGroups(want), want.Groups(), want.HealthChecks()
	isServerless, isGlobalInternet := t == view.ServerlessGroups, t == view.InternetGroups && d.Ref.IsGlobal()
	takesNoCheck := isServerless || t == view.PSCGroups || isGlobalInternet
	holdsOneGroup := isGlobalInternet || isServerless && !d.Ref.IsGlobal()
	getsWrongScheme := want.StatedScheme() != live.StatedScheme() && !p.LB.URLMap.IsZero() && !lbtype.RoutesTo(p.LB.Type, want.Scheme())
	lacksSecret := !p.World.Exists(d.Ref) && want.HasOwnOAuthClient() && !want.HasOAuthSecret()
	keepsWrongSecret := live != nil && want.HasOwnOAuthClient() && want.OAuthClientID() != live.OAuthClientID() && !want.HasOAuthSecret()
	lacksAccessKey := want.AccessKeyID() != "" && want.AccessKeyID() != live.AccessKeyID() && !want.HasAccessKey()

	check.RefuseIf(getsWrongScheme, "loadBalancingScheme", "it follows from the spec's type, so leave it out")
	check.RefuseIf(len(checks) > 1, "healthChecks", "a service has at most one health check")
	check.RefuseIf(len(checks) == 0 && t.IsProbed(), "healthChecks", "a service with "+string(t)+" needs a health check")
	check.RefuseIf(len(checks) > 0 && takesNoCheck, "healthChecks", "a service with "+string(t)+" takes no health check")
	check.RefuseIf(len(groups) > maxBackends, "backends", "a service holds at most 50 groups")
	check.RefuseIf(len(groups) > 1 && holdsOneGroup, "backends", "this service can hold only one of its "+string(t))
	check.RefuseIf(len(groups) == 1 && len(p.World.UndrainedGroups(want)) == 0, "backends[0].capacityScaler", "a sole backend cannot be scaled to 0")
	check.RefuseIf(isServerless && want.HasOwnTimeout(), "timeoutSec", "a service with serverless groups has no timeout of its own")
	check.RefuseIf(isServerless && want.HasOwnPortName(), "portName", "a service with serverless groups has no port name")
	check.RefuseIf(want.HasIAP() && want.HasCDN(), "enableCDN", "Cloud CDN and IAP exclude each other: turn one off")
	check.RefuseIf(lacksSecret, "iap.oauth2ClientSecret", "a new service with its own OAuth client needs the secret, which cannot be read from a live one")
	check.RefuseIf(keepsWrongSecret, "iap.oauth2ClientSecret", "a new oauth2ClientId needs its secret")
	check.RefuseIf(lacksAccessKey, "securitySettings.awsV4Authentication.accessKey", "a new service, or a new accessKeyId, needs the key, which cannot be read from a live one")

	for _, r := range lists.OnlyIn(checks, live.HealthChecks()) {
		inScope := r.Region == d.Ref.Region || r.IsGlobal() && want.Scheme() == lbtype.InternalScheme
		takesNoLegacy := lbtype.NeedsProxySubnet(p.LB.Type) || t == view.ZonalGroups
		check.RefuseIf(!inScope, "healthChecks", "the health check must be in the service's scope; only the type regional-internal also takes a global one")
		check.RefuseIf(world.IsLegacyCheck(r) && takesNoLegacy,
			"healthChecks", "a legacy health check is for instance groups on the types global-external and classic: define one under healthChecks")
	}
	seen := map[refs.Ref]bool{} // groups, and their collections
	for i, backend := range want.Backends() {
		if group := backend.Group(); !group.IsZero() {
			check := p.At(report.Element(d.Path+".backends", i))
			p.checkGroupFits(check, d, group, seen)
			p.checkBalancing(check, backend)
			seen[group], seen[group.Collection()] = true, true
		}
	}
}

// checkGroupFits refuses a group that a service cannot hold.
func (p *planner) checkGroupFits(check report.Checklist, d converge.Decision, group refs.Ref, seen map[refs.Ref]bool) {
	want, live := view.Service(d.Want), p.World.Service(d.Ref)
	t, others := p.World.TypeOfGroup(group), p.World.TypeOfGroups(want)
	isWrongInternetGroup := t == view.InternetGroups && d.Ref.IsGlobal() && (!group.IsGlobal() || p.LB.Type == routes.CrossRegionInternal)
	portNames := p.World.Group(group).PortNames()
	servesAsItIs := slices.Contains(live.Groups(), group) && want.PortName() == live.PortName()
	lacksPort := t == view.InstanceGroups && p.World.Exists(group) && !slices.Contains(portNames, want.PortName())

	check.RefuseIf(seen[group], "group", "the group is listed twice")
	check.RefuseIf(t != others, "group", "a service cannot mix "+string(t)+" with "+string(others))
	check.RefuseIf(t == view.ServerlessGroups && seen[group.Collection()] && !seen[group], "group", "a service holds one serverless group in each region")
	check.RefuseIf(!d.Ref.IsGlobal() && world.RegionOf(group) != d.Ref.Region, "group", "the group must be in the service's region, "+d.Ref.Region)
	check.RefuseIf(isWrongInternetGroup, "group", "a global internet group is for the types global-external and classic, and a regional one for the regional types")
	check.RefuseIf(t == view.PSCGroups && p.LB.Type == routes.Classic,
		"group", "the type classic does not take Private Service Connect groups; "+lbtype.WhoCan(lbtype.Managed))
	check.RefuseIf(p.World.Group(group).IsAppEngine() && lbtype.NeedsProxySubnet(p.LB.Type),
		"group", "the type "+string(p.LB.Type)+" does not take App Engine; "+lbtype.WhoCan(lbtype.Edge))
	check.RefuseIf(lacksPort && !servesAsItIs,
		"group", "the instance group "+group.Name+" has no port named "+want.PortName()+", the service's portName; "+portAdvice(portNames))
}

// checkBalancing refuses the settings that a service cannot have for a group.
func (p *planner) checkBalancing(check report.Checklist, backend view.Backend) {
	group, capacity, rates := backend.Group(), backend.Capacity(), backend.RateLimitCount()
	t := p.World.TypeOfGroup(group)
	check.RefuseIf(capacity != 0 && (capacity < leastCapacity || capacity > 1), "capacityScaler", "it is 0, or from 0.1 to 1")
	check.RefuseIf(t != view.InstanceGroups && backend.HasMaxUtilization(), "maxUtilization", "only an instance group takes it")
	check.RefuseIf(t == view.ZonalGroups && p.World.Exists(group) && backend.Mode() == view.UtilizationMode,
		"balancingMode", "a zonal endpoint group needs one such as RATE, with maxRatePerEndpoint")
	check.RefuseIf(rates > 1 || rates == 0 && backend.Mode() == view.RateMode, "", "give one of maxRate, maxRatePerInstance and maxRatePerEndpoint")
}

func portAdvice(names []string) string {
	const add = "add it with gcloud compute instance-groups set-named-ports"
	if len(names) == 0 {
		return "it has no named ports, so " + add
	}
	return "it has " + strings.Join(names, ", ") + ". Set portName to one of those, or " + add
}
