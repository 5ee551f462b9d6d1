package kinds

import (
	"regexp"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
)

// The parts of the table that say what becomes of a field which a spec leaves out.

type fate int

const (
	resets  fate = iota // it can go back to its default
	stays               // it has no usable default
	implied             // the server fills it in, it means the same as none, or it follows from other fields
)

// An omitted is a field's value, the object that holds it, and what the spec says of that object, if anything.
type omitted struct {
	value        any
	holder, said body.Object
}

type fates = map[string]func(omitted) fate

func always(f fate) func(omitted) fate { return func(omitted) fate { return f } }

func (f fate) given(condition bool) fate {
	if condition {
		return f
	}
	return resets
}

func impliedIfIs(value any) func(omitted) fate {
	return func(o omitted) fate { return implied.given(body.Equal(o.value, value)) }
}

// staysWhile is for a field that some value of a sibling needs.
func staysWhile(sibling string, value any) func(omitted) fate {
	return func(o omitted) fate { return stays.given(body.Equal(o.holder[sibling], value)) }
}

// staysWithout is for a field that is needed unless the spec states a sibling.
func staysWithout(sibling string) func(omitted) fate {
	return func(o omitted) fate { return stays.given(o.said[sibling] == nil) }
}

var toolDescription = regexp.MustCompile(`(?i)^(managed|created|provisioned) (by|with|via) (terraform|opentofu|pulumi|config connector|crossplane)\.?$` +
	`|^terraform[ -]managed\.?$|^\{"(kubernetes\.io|networking\.gke\.io|k8sResource|k8sCluster).*\}$`)

// IsToolDescription reports whether a description only says which tool made the resource.
func IsToolDescription(text string) bool { return toolDescription.MatchString(text) }

// IsToolLabel reports whether Google or a tool sets a label by itself.
func IsToolLabel(key string) bool {
	return strings.HasPrefix(key, "goog-") || strings.HasPrefix(key, "cnrm-") || key == "managed-by-cnrm"
}

func addressFates() fates {
	// An address that the spec spells out has the version and the tier that it has.
	unlessSpelled := func(o omitted) fate { return implied.given(o.said["address"] != nil) }
	return fates{
		"addressType": always(implied), "network": always(implied), "subnetwork": always(stays),
		"ipv6EndpointType": always(stays), "ipCollection": always(stays), "purpose": always(stays),
		"ipVersion": unlessSpelled, "networkTier": unlessSpelled,
	}
}

func ruleFates() fates {
	return fates{"networkTier": always(implied), "network": always(implied), "subnetwork": always(implied)}
}

func groupFates() fates {
	return fates{
		"networkEndpointType": func(o omitted) fate {
			if o.value == "SERVERLESS" {
				return implied
			}
			return stays
		},
		"network": always(implied), "subnetwork": always(stays), "pscTargetService": always(stays), "pscData": always(stays),
		"cloudRun": always(stays), "cloudRun.service": staysWithout("urlMask"), "cloudRun.urlMask": staysWithout("service"),
		"cloudFunction": always(stays), "cloudFunction.function": staysWithout("urlMask"), "cloudFunction.urlMask": staysWithout("function"),
		"appEngine": always(stays),
	}
}

func healthCheckFates() fates {
	all := fates{"type": func(o omitted) fate {
		if probe, _ := o.value.(string); o.said[Probes[probe]] != nil {
			return implied
		}
		return stays
	}}
	for _, probe := range Probes {
		hasDefaultPort := !strings.HasPrefix(probe, "grpc")
		all[probe+".port"] = always(stays.given(!hasDefaultPort))
		all[probe+".portSpecification"] = func(o omitted) fate {
			if o.value == "USE_FIXED_PORT" || o.value == "USE_NAMED_PORT" && o.holder["portName"] != nil {
				return implied
			}
			return stays.given(!hasDefaultPort)
		}
	}
	return all
}

// cdnFates are those that services and buckets share.
func cdnFates() fates {
	// Sources differ on whether Google fills in this pair, so it is not taken for drift.
	mayBeFilled := func(none any) func(omitted) fate {
		return func(o omitted) fate {
			if body.Equal(o.value, none) {
				return implied
			}
			return stays.given(o.holder["negativeCaching"] == true && body.Equal(o.holder["serveWhileStale"], 86400.0))
		}
	}
	return fates{
		"loadBalancingScheme": always(implied), "compressionMode": impliedIfIs("DISABLED"),
		"cdnPolicy.negativeCaching": mayBeFilled(false), "cdnPolicy.serveWhileStale": mayBeFilled(0.0),
		"cdnPolicy.signedUrlCacheMaxAgeSec": func(o omitted) fate { return implied.given(body.Equal(o.value, 0.0) || body.Equal(o.value, 3600.0)) },
		"cdnPolicy.clientTtl":               idleTTL, "cdnPolicy.defaultTtl": idleTTL, "cdnPolicy.maxTtl": idleTTL,
	}
}

// idleTTL is for the 0 that stands for a time which the cache mode rules out.
func idleTTL(o omitted) fate {
	return implied.given(o.holder["cacheMode"] == "USE_ORIGIN_HEADERS" && body.Equal(o.value, 0.0))
}

func bucketFates() fates {
	all := cdnFates()
	all["bucketName"] = always(stays)
	return all
}

func serviceFates() fates {
	all := cdnFates()
	// The OAuth client and the AWS key's names go with a secret that cannot be read back.
	const aws = "securitySettings.awsV4Authentication"
	for _, path := range []string{"backends", "healthChecks", "network", "iap.oauth2ClientId", aws, aws + ".accessKeyId", aws + ".accessKeyVersion", aws + ".originRegion"} {
		all[path] = always(stays)
	}
	all["ipAddressSelectionPolicy"] = impliedIfIs("IPV4_ONLY")
	all["localityLbPolicy"] = func(o omitted) fate {
		hasAffinity := o.holder["sessionAffinity"] != nil && o.holder["sessionAffinity"] != "NONE"
		return implied.given(o.value == "ROUND_ROBIN" && !hasAffinity || o.value == "MAGLEV" && hasAffinity)
	}
	for _, setting := range []string{"sampleRate", "optionalMode", "optionalFields"} {
		all["logConfig."+setting] = func(o omitted) fate { return implied.given(o.holder["enable"] != true) }
	}
	all["strongSessionAffinityCookie"] = staysWhile("sessionAffinity", "STRONG_COOKIE_AFFINITY")
	all["consistentHash"] = func(o omitted) fate {
		return stays.given(slices.Contains([]any{"HEADER_FIELD", "HTTP_COOKIE"}, o.holder["sessionAffinity"]))
	}
	for path, byDefault := range featureDefaults {
		all[path] = func(o omitted) fate { return implied.given(o.said != nil && body.Equal(o.value, byDefault)) }
	}

	all["backends.preference"], all["backends.maxUtilization"] = impliedIfIs("DEFAULT"), impliedIfIs(0.8)
	all["backends.balancingMode"] = func(o omitted) fate {
		return stays.given(strings.Contains(body.String(o.holder, "group"), "/networkEndpointGroups/"))
	}
	all["backends.customMetrics"] = staysWhile("balancingMode", "CUSTOM_METRICS")
	for mode, limit := range map[string]string{"RATE": "maxRate", "CONNECTION": "maxConnections", "IN_FLIGHT": "maxInFlightRequests"} {
		for _, per := range []string{"", "PerInstance", "PerEndpoint"} {
			all["backends."+limit+per] = staysWhile("balancingMode", mode)
		}
	}
	return all
}

// featureDefaults are the documented defaults inside features that the spec turns on by stating them.
var featureDefaults = map[string]any{
	"consistentHash.minimumRingSize": 1024.0, "circuitBreakers.maxRetries": 1.0,
	"outlierDetection.consecutiveErrors": 5.0, "outlierDetection.consecutiveGatewayFailure": 3.0,
	"outlierDetection.enforcingConsecutiveErrors": 0.0, "outlierDetection.enforcingConsecutiveGatewayFailure": 100.0,
	"outlierDetection.enforcingSuccessRate": 100.0, "outlierDetection.maxEjectionPercent": 50.0,
	"outlierDetection.successRateMinimumHosts": 5.0, "outlierDetection.successRateRequestVolume": 100.0,
	"outlierDetection.successRateStdevFactor": 1900.0,
	"outlierDetection.baseEjectionTime":       body.Object{"seconds": 30.0}, "outlierDetection.interval": body.Object{"seconds": 1.0},
}

// urlMapFates leave the routing table to the routing phase, which replaces it whole or not at all.
func urlMapFates() fates {
	all := fates{}
	for _, field := range []string{"hostRules", "pathMatchers", "headerAction", "defaultUrlRedirect", DefaultRoute.Service, DefaultRoute.Action, DefaultRoute.ErrorPolicy} {
		all[field] = always(implied)
	}
	return all
}
