package gcpsim

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/safelb/safelb/refs"
)

func serviceDefaults(ref refs.Ref, body object) {
	body.fill(object{
		"loadBalancingScheme": classicScheme, "protocol": "HTTP", "timeoutSec": 30, "port": 80, "portName": "http",
		"sessionAffinity": "NONE", "affinityCookieTtlSec": 0, "description": "", "connectionDraining": object{},
	})
	if ref.IsGlobal() {
		body.fill(object{"enableCDN": false})
	}
	body.object("connectionDraining").fill(object{"drainingTimeoutSec": 0})
	if log := body.object("logConfig"); log.flag("enable") {
		log.fill(object{"sampleRate": 1, "optionalMode": "EXCLUDE_ALL_OPTIONAL"})
	}
	for _, backend := range body.objects("backends") {
		backend.fill(object{"capacityScaler": 1})
		if strings.Contains(backend.text("group"), "/instanceGroups/") {
			backend.fill(object{"balancingMode": "UTILIZATION"})
		}
	}
	if iap := body.object("iap"); iap.has("oauth2ClientSecret") {
		sum := sha256.Sum256([]byte(iap.text("oauth2ClientSecret")))
		iap["oauth2ClientSecretSha256"] = hex.EncodeToString(sum[:])
		iap.drop("oauth2ClientSecret")
	}
	if body.flag("enableCDN") {
		cdnDefaults(body)
		policy := body.object("cdnPolicy")
		policy.fill(object{"cacheKeyPolicy": object{"includeHost": true, "includeProtocol": true, "includeQueryString": true}})
	}
}

func bucketDefaults(body object) {
	body.fill(object{"enableCdn": false, "description": ""})
	if body.flag("enableCdn") {
		cdnDefaults(body)
	}
}

func cdnDefaults(body object) {
	policy := body.object("cdnPolicy").with(nil)
	body["cdnPolicy"] = policy
	policy.fill(object{
		"cacheMode": "CACHE_ALL_STATIC", "requestCoalescing": true, "negativeCaching": false,
		"serveWhileStale": 0, "signedUrlCacheMaxAgeSec": "0",
	})
	switch policy.text("cacheMode") {
	case "CACHE_ALL_STATIC":
		policy.fill(object{"clientTtl": 3600, "defaultTtl": 3600, "maxTtl": 86400})
	case "FORCE_CACHE_ALL":
		policy.fill(object{"clientTtl": 3600, "defaultTtl": 3600})
	}
}

func (s *Server) showBackend(r *resource) object {
	usedBy := mapSlice(sortedRefs(s.users[r.ref]), func(user refs.Ref) object { return object{"reference": user.Link()} })
	return r.body.with(object{"usedBy": jsonList(usedBy)})
}

func (w *write) checkBucket() {
	w.requireField("bucketName")
	w.check(w.ref.IsGlobal() || w.body.has("loadBalancingScheme"), "loadBalancingScheme", "A regional backend bucket needs a scheme.")
	w.check(!w.ref.IsGlobal() || schemeOf(w.body) != externalScheme, "loadBalancingScheme", "It must be unset for a global external load balancer.")
	w.checkCDN("enableCdn")
	w.checkHeadersAndArmor()
}

func (w *write) checkCDN(enable string) {
	policy := w.body.object("cdnPolicy")
	w.check(!w.body.flag(enable) || w.ref.IsGlobal() && schemeOf(w.body) != internalScheme, enable, "Cloud CDN needs a global external load balancer.")
	w.checkCDNRanges(policy)
	switch mode := policy.text("cacheMode"); mode {
	case "USE_ORIGIN_HEADERS":
		for _, ttl := range words("clientTtl defaultTtl maxTtl") {
			w.require(policy.number(ttl) == 0, "cdnPolicy."+ttl, policy[ttl], "It cannot be specified with the USE_ORIGIN_HEADERS cache mode.")
		}
	case "FORCE_CACHE_ALL":
		w.require(policy.number("maxTtl") == 0, "cdnPolicy.maxTtl", policy["maxTtl"], "It cannot be specified with the FORCE_CACHE_ALL cache mode.")
	default:
		w.require(mode == "" || mode == "CACHE_ALL_STATIC", "cdnPolicy.cacheMode", mode, "Unknown cache mode.")
		w.require(!policy.has("maxTtl") || policy.number("defaultTtl") <= policy.number("maxTtl"), "cdnPolicy.defaultTtl", policy["defaultTtl"], "It cannot exceed maxTtl.")
	}
}

func (w *write) checkHeadersAndArmor() {
	for _, field := range words("customRequestHeaders customResponseHeaders") {
		w.require(len(w.body.list(field)) <= 16, field, len(w.body.list(field)), "At most 16 custom headers are allowed.")
	}
	for _, field := range words("securityPolicy edgeSecurityPolicy") {
		w.requireSamePlace(field)
		policy := w.find(w.links.one(field)).body
		isEdge := policy.text("type") == "CLOUD_ARMOR_EDGE"
		w.check(policy == nil || isEdge == (field == "edgeSecurityPolicy"), field, "The security policy is of the wrong type.")
	}
}

func (w *write) checkService() {
	if w.old != nil {
		w.checkMigration(serviceStages)
	} else {
		w.check(!w.body.has(serviceStages.state), serviceStages.state, "A migration cannot start at creation.")
	}
	w.check(w.body.number("timeoutSec") >= 1, "timeoutSec", "Must be greater than or equal to 1.")
	w.check(!w.body.flag("enableCDN") || !w.body.object("iap").flag("enabled"), "enableCDN", "IAP and Cloud CDN cannot both be enabled.")
	w.checkCDN("enableCDN")
	w.checkHeadersAndArmor()
	crossRegion := w.ref.IsGlobal() && schemeOf(w.body) == internalScheme
	w.check(!crossRegion || w.verb != "setSecurityPolicy" || !w.body.has("securityPolicy"), "securityPolicy", "Cloud Armor is not supported with a global INTERNAL_MANAGED backend service.")
	if key := w.body.object("cdnPolicy").object("cacheKeyPolicy"); !same(key, w.old.object("cdnPolicy")["cacheKeyPolicy"]) {
		// No source says what a partial policy means. This is the worse reading: hosts share one cache.
		key.fill(object{"includeHost": false, "includeProtocol": false, "includeQueryString": false})
	}
	w.checkLogging()
	w.checkHashing()
	w.check(len(w.body.list("healthChecks")) <= 1, "healthChecks", "At most one health check can be specified.")
	w.checkHealthCheckUse()
	w.checkPolicyLinks()
	w.checkServiceRanges()
	w.checkBackends()
}

func (w *write) checkLogging() {
	log := w.body.object("logConfig")
	if same(log, w.old["logConfig"]) {
		return
	}
	rate := log.number("sampleRate")
	w.require(rate >= 0 && rate <= 1, "logConfig.sampleRate", rate, "Must be between 0 and 1.")
	was := w.old.object("logConfig")
	leftAlone := !was.flag("enable") && same(log["optionalMode"], was["optionalMode"])
	w.require(log.flag("enable") || !log.has("optionalMode") || leftAlone, "logConfig.optionalMode", log["optionalMode"], "It can be specified only if logging is enabled.")
}

func (w *write) checkHashing() {
	policy := w.body.text("localityLbPolicy")
	hashes := policy == "RING_HASH" || policy == "MAGLEV" || policy == "" && w.body.text("sessionAffinity") != "NONE"
	w.check(hashes || same(w.body["consistentHash"], nil), "consistentHash", "It needs the RING_HASH or MAGLEV locality policy.")
}

// groupType sorts backends by the rules that apply to them.
type groupType string

const (
	instanceGroup groupType = "instance group"
	zonalNEG      groupType = "zonal network endpoint group"
	serverlessNEG groupType = "Serverless network endpoint group"
	internetNEG   groupType = "internet network endpoint group"
	serviceNEG    groupType = "Private Service Connect network endpoint group"
)

func typeOfGroup(ref refs.Ref, body object) groupType {
	switch kind := body.text("networkEndpointType"); {
	case ref.Kind == refs.InstanceGroups:
		return instanceGroup
	case kind == "SERVERLESS":
		return serverlessNEG
	case kind == "PRIVATE_SERVICE_CONNECT":
		return serviceNEG
	case strings.HasPrefix(kind, "INTERNET_"):
		return internetNEG
	}
	return zonalNEG
}

func (t groupType) isProbed() bool { return t == instanceGroup || t == zonalNEG }

// isScaled reports whether a capacityScaler applies to a group of this type.
func (t groupType) isScaled(group refs.Ref) bool {
	return t.isProbed() || t == internetNEG && !group.IsGlobal()
}

func regionOf(ref refs.Ref) string {
	if i := strings.LastIndexByte(ref.Zone, '-'); i > 0 {
		return ref.Zone[:i]
	}
	return ref.Region
}

func (w *write) checkBackends() {
	backends, groups := w.body.objects("backends"), w.links.byKey["group"]
	w.require(len(groups) == len(backends), "backends", len(backends), "Each backend needs a group.")
	if w.err != nil || len(groups) == 0 {
		return
	}
	kind := typeOfGroup(groups[0], w.find(groups[0]).body)
	w.require(len(setOf(groups...)) == len(groups), "backends", len(groups), "Duplicate groups are not allowed.")
	w.require(len(groups) <= 50, "backends", len(groups), "At most 50 backends are allowed.")
	w.check(!kind.isProbed() || w.body.has("healthChecks"), "healthChecks", "At least one health check needs to be specified.")
	w.check(kind.isProbed() || !w.body.has("healthChecks"), "healthChecks", fmt.Sprintf("A backend service cannot have a healthcheck with %s backends.", kind))
	for i, ref := range groups {
		field := indexed("backends", i)
		w.require(typeOfGroup(ref, w.find(ref).body) == kind, field+".group", ref.Link(), "Backends of different types cannot be mixed.")
		w.require(w.ref.IsGlobal() || regionOf(ref) == w.ref.Region, field+".group", ref.Link(), "The group must be in the region of the backend service.")
		w.checkBalancing(field, backends[i], kind, len(backends) == 1 && kind.isScaled(ref))
		w.checkSharedGroup(field, ref)
	}
	switch kind {
	case serverlessNEG:
		w.checkServerlessBackends(groups)
	case internetNEG:
		w.require(!w.ref.IsGlobal() || len(groups) == 1, "backends", len(groups), "A global backend service takes one internet network endpoint group.")
		w.requireSamePlace("group")
	}
}

func (w *write) checkBalancing(field string, backend object, kind groupType, needsCapacity bool) {
	scaler := backend.number("capacityScaler")
	w.require(scaler == 0 || scaler >= 0.1 && scaler <= 1, field+".capacityScaler", scaler, "Must be 0, or between 0.1 and 1.")
	w.require(scaler != 0 || !needsCapacity, field+".capacityScaler", scaler, "It cannot be 0 for the only backend.")
	w.require(kind == instanceGroup || backend.number("maxUtilization") == 0, field+".maxUtilization", backend["maxUtilization"], "It is not supported for network endpoint groups.")
}

func (w *write) checkServerlessBackends(groups []refs.Ref) {
	const suffix = " is not supported for a backend service with Serverless network endpoint groups."
	w.check(w.body.number("timeoutSec") == 30, "timeoutSec", "Timeout sec"+suffix)
	w.check(w.body.text("portName") == "http", "portName", "Port name"+suffix)
	w.require(len(setOf(mapSlice(groups, regionOf)...)) == len(groups), "backends", len(groups), "Only one Serverless network endpoint group per region is allowed.")
	for _, ref := range groups {
		external := w.ref.IsGlobal() && schemeOf(w.body) != internalScheme
		w.require(external || !w.find(ref).body.has("appEngine"), "backends", ref.Link(), "App Engine needs a global external load balancer.")
	}
}
