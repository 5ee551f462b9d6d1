package gcpsim

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// service is how an address treats a name at one door, across all front ends.
type service struct {
	door
	offered  bool   // some front end has a rule for the door
	settled  bool   // all of them have
	fault    string // why a request may fail
	urlMap   refs.Ref
	passages []passage
}

func (s service) serves() bool { return s.settled && s.fault == "" }

// passage is one way from a door to a URL map, as some front end may hold it.
type passage struct {
	door
	rule, proxy, urlMap *version
	policies            []*version // the proxy's SSL policy
	router              *routes.Router
	presented           []*certificate
}

// visit is what requests for a name get at an address.
type visit struct {
	secure, plain service // the best door of each scheme
	doors         []service
}

func (v visit) at(d door) service {
	if i := slices.IndexFunc(v.doors, func(s service) bool { return s.door == d }); i >= 0 {
		return v.doors[i]
	}
	return service{fault: "no forwarding rule has the port"}
}

// visit works out what requests for host get at an address. Without a watch, no fault
// is excused and no redirect to another name is followed.
func (l *look) visit(ip netip.Addr, host string, w *watch) visit {
	none := service{fault: "no forwarding rule serves " + ip.String() + " at every front end"}
	v, t := visit{secure: none, plain: none}, trip{look: l, ip: ip, host: host, watch: w}
	for _, d := range l.doorsAt(ip) {
		s := l.enter(ip, host, d)
		for _, p := range s.passages {
			if s.fault == "" {
				s.fault = t.throughRouter(p)
			}
		}
		if v.doors = append(v.doors, s); d.secure {
			v.secure = v.secure.or(s)
		} else {
			v.plain = v.plain.or(s)
		}
	}
	return v
}

// or picks the better of two ports.
func (s service) or(other service) service {
	switch {
	case s.serves(), s.settled && !other.serves():
		return s
	case !other.settled:
		other.fault = s.fault
	}
	return other
}

// doorOf returns the door of a version of a forwarding rule, if it is a web proxy's at ip.
func doorOf(rule *version, ip netip.Addr) (door, bool) {
	target := rule.links.one("target")
	return door{portOf(rule.body), target.Kind == refs.TargetHTTPSProxies}, isWebProxy(target) && ipOf(rule.body) == ip
}

func (l *look) doorsAt(ip netip.Addr) (doors []door) {
	l.read(topic{ip: ip})
	for _, ref := range l.holders[ip] {
		for _, rule := range l.views(ref) {
			if d, ok := doorOf(rule, ip); ok && !slices.Contains(doors, d) {
				doors = append(doors, d)
			}
		}
	}
	return doors
}

// enter connects to a door, and goes as far as the URL map.
func (l *look) enter(ip netip.Addr, host string, d door) service {
	s := service{door: d}
	l.read(topic{ip: ip})
	for _, ref := range l.holders[ip] {
		everywhere := true
		for _, rule := range l.views(ref) {
			if at, ok := doorOf(rule, ip); !ok || at != d {
				everywhere = false
				continue
			}
			s.offered = true
			for _, proxy := range l.views(rule.links.one("target")) {
				s.fault = cmp.Or(s.fault, l.throughProxy(&s, passage{door: d, rule: rule, proxy: proxy}, host))
			}
		}
		s.settled = s.settled || everywhere
	}
	if !s.settled {
		s.fault = "no forwarding rule serves " + d.scheme() + " on " + netip.AddrPortFrom(ip, uint16(d.port)).String() + " at every front end"
	}
	return s
}

// excuse is a backend, or the location of a redirect, that was broken from the start.
type excuse struct {
	backend  refs.Ref
	location string
}

// trip follows the requests for one host that came in at one address.
type trip struct {
	*look
	ip    netip.Addr
	host  string
	watch *watch // may be nil
}

func flavourOfRule(rule *version) flavour {
	return flavour{schemeOf(rule.body), !rule.links.one("target").IsGlobal()}
}

// throughProxy adds to s the passages that go on from p's proxy.
func (l *look) throughProxy(s *service, p passage, host string) (fault string) {
	if p.proxy.body == nil {
		return missing(p.proxy.ref)
	}
	if p.secure {
		if p.presented, fault = l.handshake(p.proxy, host); fault != "" {
			return fault
		}
		p.policies = l.policiesOf(p.proxy)
	}
	s.urlMap = p.proxy.links.one("urlMap")
	for _, p.urlMap = range l.views(s.urlMap) {
		if p.router, fault = p.urlMap.router(flavourOfRule(p.rule)); fault != "" {
			return fault
		}
		s.passages = append(s.passages, p)
	}
	return ""
}

func (l *look) policiesOf(proxy *version) []*version {
	if policy := proxy.links.one("sslPolicy"); !policy.IsZero() {
		return l.views(policy)
	}
	return nil
}

func (v *version) router(f flavour) (*routes.Router, string) {
	if v.body == nil {
		return nil, missing(v.ref)
	}
	kind := f.routesType()
	if v.routers[kind] == nil {
		router, err := compileURLMap(v.body, kind)
		if err != nil {
			return nil, v.ref.Short() + " cannot be loaded"
		}
		if v.routers == nil {
			v.routers, v.backends = map[routes.Type]*routes.Router{}, map[string]refs.Ref{}
			v.redirects = slices.ContainsFunc(destinations(v.body), func(d destination) bool { return d.redirect() != nil })
		}
		v.routers[kind] = router
	}
	return v.routers[kind], ""
}

// backend parses a link in a URL map that has a router.
func (v *version) backend(link string) refs.Ref {
	ref, ok := v.backends[link]
	if !ok {
		ref, _ = refs.Parse(link) // the server spelled it
		v.backends[link] = ref
	}
	return ref
}

func (t *trip) throughRouter(p passage) string {
	backends := p.router.Backends(p.authority(t.host))
	if t.host == unnamedHost {
		for _, host := range namedHosts(p.urlMap.body) {
			backends = slices.Concat(backends, p.router.Backends(probeFor(host)))
		}
	}
	for _, link := range backends {
		if fault := t.throughBackend(p, link); fault != "" {
			return fault
		}
	}
	return t.redirectFault(p)
}

func (t *trip) throughBackend(p passage, link string) string {
	ref := p.urlMap.backend(link)
	if fault := t.backendFault(ref, p.urlMap.ref.Project); t.counts(excuse{backend: ref}, fault) {
		return fault
	}
	return ""
}

// counts reports whether there is a fault that is not excused. A route that is broken
// from the start must not hide later gaps in the others.
func (t *trip) counts(e excuse, fault string) bool {
	switch {
	case t.watch == nil:
		return fault != ""
	case fault == "":
		delete(t.watch.excused, e)
	case t.seeding:
		t.watch.excused[e] = true
	}
	return fault != "" && !t.watch.excused[e]
}

// frontendsFor returns the addresses of the rules that lead to a certificate or an entry
// for host, newest first.
func (l *look) frontendsFor(host string) []netip.Addr {
	seen := refSet{}
	for _, name := range [...]string{host, wildcardOver(host)} {
		l.read(topic{name: name})
		for ref := range l.mentions[name] {
			l.climb(ref, seen)
		}
	}
	return l.addressesAmong(seen)
}

// climb adds ref and all that ever led to it.
func (l *look) climb(ref refs.Ref, seen refSet) {
	if !seen[ref] {
		seen[ref] = true
		l.read(topic{ref: ref})
		for user := range l.referrers[ref] {
			l.climb(user, seen)
		}
	}
}

func (l *look) addressesAmong(found refSet) (addresses []netip.Addr) {
	maps.DeleteFunc(found, func(ref refs.Ref, _ bool) bool { return ref.Kind != refs.ForwardingRules || l.get(ref) == nil })
	rules := mapSlice(slices.Collect(maps.Keys(found)), l.get)
	slices.SortFunc(rules, func(a, b *resource) int { return b.serial - a.serial })
	for _, rule := range rules {
		if ip := ipOf(rule.body); ip.IsValid() && !slices.Contains(addresses, ip) {
			addresses = append(addresses, ip)
		}
	}
	return addresses
}
