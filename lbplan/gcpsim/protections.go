package gcpsim

import (
	"regexp"
	"slices"
	"strings"

	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// Protection is something that guards requests, or the endpoints that answer them.
type Protection string

// The protections that a [Loss] can name.
const (
	IAP                 Protection = "iap"
	CloudArmor          Protection = "cloud-armor"
	EdgePolicy          Protection = "edge-policy"
	MutualTLS           Protection = "mutual-tls"
	AuthorizationPolicy Protection = "authorization-policy"
	ServiceExtension    Protection = "service-extension"
	HSTS                Protection = "hsts"
	OriginTLS           Protection = "origin-tls"
	HTTPSRedirect       Protection = "https-redirect"
	SSLPolicy           Protection = "ssl-policy"
	NoForcedCaching     Protection = "no-forced-caching"
	OwnAddress          Protection = "own-address" // a name's records lead to an address that no stranger can get
)

// guard is a protection, and which one it is where one does not stand in for another.
type guard struct {
	kind  Protection
	which string
}

// cover is what guards one way that a request may take.
type cover struct {
	guards  []guard
	moot    []Protection // those with nothing to guard on this way
	backend *version     // nil for a redirect
}

func (c *cover) add(has bool, kind Protection) {
	if has {
		c.guards = append(c.guards, guard{kind: kind})
	}
}

func (c *cover) addLink(v *version, key string, kind Protection) {
	if ref := v.links.one(key); !ref.IsZero() {
		c.guards = append(c.guards, guard{kind, ref.String()})
	}
}

// addPolicy adds a policy of Network Security, less its project, which has several spellings.
func (c *cover) addPolicy(proxy *version, key string, kind Protection) {
	if link := proxy.body.text(key); link != "" {
		c.guards = append(c.guards, guard{kind, link[max(0, strings.Index(link, "locations/")):]})
	}
}

func (c *cover) lacks(g guard) bool {
	return !slices.Contains(c.guards, g) && !slices.Contains(c.moot, g.kind)
}

// lostGuards returns what guarded every way before, and does not guard every way now.
func lostGuards(before, now []cover) (lost []guard) {
	for _, c := range before {
		for _, g := range c.guards {
			lacks := func(c cover) bool { return c.lacks(g) }
			if slices.ContainsFunc(now, lacks) && !slices.ContainsFunc(before, lacks) && !slices.Contains(lost, g) {
				lost = append(lost, g)
			}
		}
	}
	return lost
}

// addGate adds what decides, at a rule and its proxy, who gets in.
func (c *cover) addGate(rule, proxy *version) {
	for _, extension := range rule.body.objects("attachedExtensions") {
		c.guards = append(c.guards, guard{ServiceExtension, extension.text("reference")})
	}
	c.addPolicy(proxy, "serverTlsPolicy", MutualTLS)
	c.addPolicy(proxy, "authorizationPolicy", AuthorizationPolicy)
}

// addAccess adds what decides, at a backend, who gets in.
func (c *cover) addAccess(backend *version) {
	c.add(hasIAP(backend), IAP)
	c.addLink(backend, "securityPolicy", CloudArmor)
	c.addLink(backend, "edgeSecurityPolicy", EdgePolicy)
}

func hasIAP(backend *version) bool {
	return backend != nil && backend.body.object("iap").flag("enabled")
}

var tlsVersionOrder = words("TLS_1_0 TLS_1_1 TLS_1_2 TLS_1_3")

// refusedBy returns the versions and ciphers that every version of an SSL policy refuses.
func refusedBy(policies []*version) []guard {
	if len(policies) == 0 {
		return nil
	}
	refused := slices.Concat(tlsVersionOrder, profileFeatures["COMPATIBLE"])
	for _, policy := range policies {
		if policy.body == nil {
			return nil
		}
		least := max(0, slices.Index(tlsVersionOrder, policy.body.text("minTlsVersion")))
		allowed := tlsVersionOrder[least:]
		if len(allowed) > 1 { // a policy does not choose the ciphers of TLS 1.3
			allowed = slices.Concat(allowed, profileFeatures[policy.body.text("profile")], policy.body.texts("customFeatures"))
		}
		refused = slices.DeleteFunc(refused, func(name string) bool { return slices.Contains(allowed, name) })
	}
	return mapSlice(refused, func(name string) guard { return guard{SSLPolicy, "no " + name} })
}

var (
	backendProtections = []Protection{IAP, CloudArmor, EdgePolicy, HSTS, OriginTLS, NoForcedCaching}
	hstsHeader         = regexp.MustCompile(`(?i)strict-transport-security.*max-age\W*0*[1-9]`)
)

// covers returns what guards a request on each way that it may take from the passage.
func (p passage) covers(request routes.Request, backends map[string][]backendView) (all []cover) {
	front := cover{guards: refusedBy(p.policies)}
	front.addGate(p.rule, p.proxy)
	result := p.router.Match(request)
	if result.RedirectCode != 0 {
		front.add(!p.secure && strings.HasPrefix(result.URL, "https:"), HTTPSRedirect)
		front.moot = backendProtections
		return []cover{front}
	}
	for _, target := range result.Targets {
		setsHSTS := slices.ContainsFunc(result.Policies, func(policy routes.Policy) bool {
			return (policy.Backend == "" || policy.Backend == target.Backend) && hstsHeader.MatchString(policy.Name+policy.Value)
		})
		for _, backend := range backends[target.Backend] {
			c := cover{guards: slices.Clone(front.guards), backend: backend.version}
			c.addBackend(backend)
			c.add(p.secure && (setsHSTS || slices.ContainsFunc(backend.body.texts("customResponseHeaders"), hstsHeader.MatchString)), HSTS)
			all = append(all, c)
		}
	}
	return all
}

func (c *cover) addBackend(backend backendView) {
	c.addAccess(backend.version)
	switch {
	case backend.body == nil: // deleted, or another project's and not in the snapshot
		c.moot = backendProtections
		return
	case backend.ref.Kind != refs.BackendServices:
		c.moot = []Protection{OriginTLS, NoForcedCaching}
		return
	case backend.serverless:
		c.moot = []Protection{OriginTLS}
	default:
		c.add(backend.body.text("protocol") == "HTTPS" || backend.body.text("protocol") == "HTTP2", OriginTLS)
	}
	c.add(!backend.body.flag("enableCDN") || backend.body.object("cdnPolicy").text("cacheMode") != "FORCE_CACHE_ALL", NoForcedCaching)
}
