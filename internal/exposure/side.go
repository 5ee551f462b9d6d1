package exposure

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/placeholder"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// A side is one world, as it looks from outside.
type side struct {
	*world.World
	entrances []*entrance
	byIP      map[netip.Addr][]*entrance
	dns       *resolver

	sources   map[refs.Ref]world.CertificateSource // by proxy
	routers   map[routing]*routes.Router
	redirects map[routing][]routes.Change
	paths     map[routing]map[string][]string // see redirectedPaths
	deadEnds  map[stop][]string
}

// An entrance is a way in: one forwarding rule, with what stands behind it.
type entrance struct {
	rule    refs.Ref
	ip      netip.Addr // a made-up one, for an address that is yet to be reserved
	port    int
	https   bool
	private bool // it is on an internal address
	proxy   refs.Ref
	routing
}

// A routing is a URL map on a type of load balancer, which decides some details of matching.
type routing struct {
	urlMap refs.Ref
	typ    routes.Type
}

func (e *entrance) scheme() string {
	if e.https {
		return "https"
	}
	return "http"
}

func isHTTPS(e *entrance) bool { return e.https }

// isLike reports whether a client of one entrance could use the other, given its address.
func (e *entrance) isLike(other *entrance) bool {
	return e.port == other.port && e.https == other.https
}

func describeBefore(change Change) *side {
	s := newSide(change.Before, change.Before.OfKind(refs.ForwardingRules), nil)
	s.dns = newResolver(change.Before, change.Records, nil)
	return s
}

func describeAfter(change Change) *side {
	unreserved := madeUpAddresses{}
	created := lists.Filter(change.Written, func(r refs.Ref) bool { return r.Kind == refs.ForwardingRules && !change.After.IsLive(r) })
	s := newSide(change.After, slices.Concat(change.After.OfKind(refs.ForwardingRules), created), unreserved)
	s.dns = newResolver(change.After, change.Records, unreserved)
	return s
}

func newSide(w *world.World, rules []refs.Ref, unreserved madeUpAddresses) *side {
	s := &side{World: w, byIP: map[netip.Addr][]*entrance{}, sources: map[refs.Ref]world.CertificateSource{}, routers: map[routing]*routes.Router{}}
	s.redirects, s.paths, s.deadEnds = map[routing][]routes.Change{}, map[routing]map[string][]string{}, map[stop][]string{}
	for _, r := range rules {
		rule := w.Rule(r)
		proxy := rule.Target()
		if !view.IsProxy(proxy) {
			continue
		}
		reserved := w.PlannedAddressOf(r)
		ip := cmp.Or(rule.IP(), w.Address(reserved).IP())
		if !ip.IsValid() && unreserved != nil {
			ip = unreserved.of(reserved, w.Address(reserved).AsksForIPv6())
		}
		e := &entrance{
			rule: r, ip: ip, port: rule.Port(), https: rule.IsHTTPS(), private: rule.Scheme() == lbtype.InternalScheme, proxy: proxy,
			routing: routing{w.Proxy(proxy).URLMap(), lbtype.Of(rule.Scheme(), !proxy.IsGlobal())},
		}
		s.entrances, s.byIP[ip] = append(s.entrances, e), append(s.byIP[ip], e)
	}
	return s
}

// madeUpAddresses stand for those that are yet to be reserved, by their placeholders,
// so that records and rules can be matched up. They are from ranges that nothing uses.
type madeUpAddresses map[string]netip.Addr

func (m madeUpAddresses) of(address refs.Ref, isV6 bool) netip.Addr {
	key := placeholder.Field(address, view.AddressIPField)
	if _, known := m[key]; !known {
		high, low := byte(len(m)>>8), byte(len(m))
		if m[key] = netip.AddrFrom4([4]byte{240, 0, high, low}); isV6 {
			m[key] = netip.AddrFrom16([16]byte{0: 1, 14: high, 15: low})
		}
	}
	return m[key]
}

// entranceOf returns a rule's entrance, or nil.
func (s *side) entranceOf(rule refs.Ref) *entrance {
	return cmp.Or(lists.Filter(s.entrances, func(e *entrance) bool { return e.rule == rule })...)
}

func (s *side) hasEntrances(ip netip.Addr) bool { return len(s.byIP[ip]) > 0 }

// at returns the entrance on an address and a port, or nil.
func (s *side) at(ip netip.Addr, port int) *entrance {
	return cmp.Or(lists.Filter(s.byIP[ip], func(e *entrance) bool { return e.port == port })...)
}

// httpsAt returns the entrance that serves HTTPS on an address's usual port, or nil.
func (s *side) httpsAt(ip netip.Addr) *entrance {
	if e := s.at(ip, httpsPort); e != nil && e.https {
		return e
	}
	return nil
}

func (s *side) source(e *entrance) world.CertificateSource {
	source, known := s.sources[e.proxy]
	if !known {
		source = s.SourceOf(e.proxy)
		s.sources[e.proxy] = source
	}
	return source
}

// hasUnreadCertificates reports whether an entrance has certificates of which nothing is known.
func (s *side) hasUnreadCertificates(e *entrance) bool {
	proxy := s.Proxy(e.proxy)
	if certMap := proxy.CertificateMap(); !certMap.IsZero() {
		return !s.Exists(certMap)
	}
	return slices.ContainsFunc(proxy.Certificates(), func(r refs.Ref) bool { return !s.Exists(r) })
}

// serves reports whether an entrance answers for a name that leads to it, or may.
// A redirect to HTTPS counts only if HTTPS does.
func (s *side) serves(e *entrance, name string) bool {
	if e.https {
		return s.source(e).Serves(name) || s.hasUnreadCertificates(e)
	}
	if !s.URLMap(e.urlMap).RedirectsToHTTPS() {
		return true
	}
	secure := s.httpsAt(e.ip)
	return secure != nil && s.serves(secure, name)
}

// knowsAllNames reports whether certificates spell every name that an entrance serves.
func (s *side) knowsAllNames(e *entrance) bool {
	if !e.https && s.URLMap(e.urlMap).RedirectsToHTTPS() {
		e = cmp.Or(s.httpsAt(e.ip), e)
	}
	return e.https && !s.hasUnreadCertificates(e)
}

// isIdle reports whether an address is reserved, with nothing on it.
func (s *side) isIdle(ip netip.Addr) bool {
	return !s.hasEntrances(ip) && slices.ContainsFunc(s.OfKind(refs.Addresses), func(r refs.Ref) bool {
		address := view.Address(s.Live.Resources[r])
		return address.IP() == ip && !address.IsInUse()
	})
}

// routedNames returns the names and wildcards that an entrance's host rules spell.
func (s *side) routedNames(e *entrance) []string {
	return lists.Filter(s.URLMap(e.urlMap).WithoutWarmUp().Hosts(), func(host string) bool { return !strings.ContainsAny(certset.Base(host), "*:") })
}

// router returns nil for a URL map that cannot be read.
func (s *side) router(r routing) *routes.Router {
	router, known := s.routers[r]
	if !known {
		if message, err := s.URLMap(r.urlMap).WithoutWarmUp().Message(); err == nil {
			router, _ = routes.Compile(message, r.typ)
		}
		s.routers[r] = router
	}
	return router
}

// backendsFor returns where an entrance may send a name's requests. For anything but a name, that is all its backends.
func (s *side) backendsFor(e *entrance, name string) []refs.Ref {
	if router := s.router(e.routing); router != nil && isName(name) {
		return backendsOfHost(router, name)
	}
	return s.URLMap(e.urlMap).ServingBackends()
}

// backendsOfHost returns where a router may send the requests for a name or a host pattern.
func backendsOfHost(router *routes.Router, host string) []refs.Ref {
	return lists.Map(router.Backends(world.ProbeName(host)), view.ParseLink)
}

func isName(host string) bool {
	normal, err := certset.Normalize(host)
	return err == nil && normal == host && strings.Contains(host, ".") && !hostname.IsMadeUp(host)
}

// urlMaps returns those that stand behind an entrance.
func (s *side) urlMaps() []refs.Ref {
	return lists.Distinct(lists.Map(s.entrances, func(e *entrance) refs.Ref { return e.urlMap }))
}

// serving returns the backends that get requests: from an entrance, or from a user that cannot be seen into.
func (s *side) serving() map[refs.Ref]bool {
	serving := map[refs.Ref]bool{}
	for _, urlMap := range s.urlMaps() {
		maps.Copy(serving, lists.Set(s.URLMap(urlMap).ServingBackends()))
	}
	for _, backend := range slices.Concat(s.OfKind(refs.BackendServices), s.OfKind(refs.BackendBuckets)) {
		if s.hasOpaqueUser(backend) {
			serving[backend] = true
		}
	}
	return serving
}

// hasOpaqueUser reports whether something other than the project's URL maps uses one of its backends.
func (s *side) hasOpaqueUser(backend refs.Ref) bool {
	isOpaque := func(user refs.Ref) bool { return user.Kind != refs.URLMaps || user.Project != s.Project }
	return backend.Project == s.Project && s.Exists(backend) && slices.ContainsFunc(s.UsersOf(backend), isOpaque)
}

// The ports that clients use unless they are told otherwise.
const (
	httpPort  = 80
	httpsPort = 443
)
