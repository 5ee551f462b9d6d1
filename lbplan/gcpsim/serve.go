package gcpsim

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// service is how an address treats a name on one scheme, across all front ends.
type service struct {
	offered bool   // some front end has a rule for the scheme
	settled bool   // all of them have
	fault   string // why a request may fail
	urlMap  refs.Ref
}

func (s service) serves() bool { return s.settled && s.fault == "" }

type visit struct{ secure, plain service }

// visit works out what requests for host get at an address. Faults of backends in
// excused do not count; it may be nil.
func (l *look) visit(ip netip.Addr, host string, excused refSet) visit {
	none := service{fault: "no forwarding rule serves " + ip.String() + " at every front end"}
	v := visit{none, none}
	l.read(topic{ip: ip})
	redirects := false
	for _, ref := range l.holders[ip] {
		if ref.Kind != refs.ForwardingRules {
			continue
		}
		trip := trip{look: l, host: host, excused: excused}
		kind, got := trip.throughRule(ref, ip)
		switch {
		case kind == refs.TargetHTTPSProxies:
			v.secure = v.secure.or(got)
		case kind == refs.TargetHTTPProxies && !v.plain.serves():
			v.plain, redirects = v.plain.or(got), trip.redirects
		}
	}
	if redirects && !v.secure.serves() {
		v.plain.fault = cmp.Or(v.plain.fault, "HTTP redirects to HTTPS, where "+v.secure.fault)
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

// trip follows requests for one host through one forwarding rule.
type trip struct {
	*look
	host      string
	excused   refSet
	redirects bool // from HTTP to HTTPS on the same host
	urlMap    refs.Ref
}

func (t *trip) throughRule(ref refs.Ref, ip netip.Addr) (proxyKind refs.Kind, s service) {
	s.settled = true
	for _, rule := range t.views(ref) {
		if ipOf(rule.body) != ip {
			s.settled = false
			continue
		}
		target := rule.links.one("target")
		proxyKind, s.offered = target.Kind, true
		if isWebProxy(target) {
			for _, proxy := range t.views(target) {
				s.fault = cmp.Or(s.fault, t.throughProxy(proxy, flavourOfRule(rule)))
			}
		}
	}
	s.urlMap = t.urlMap
	return proxyKind, s
}

func flavourOfRule(rule *version) flavour {
	return flavour{schemeOf(rule.body), !rule.links.one("target").IsGlobal()}
}

func (t *trip) throughProxy(proxy *version, f flavour) string {
	if proxy.body == nil {
		return missing(proxy.ref)
	}
	secure := proxy.ref.Kind == refs.TargetHTTPSProxies
	if secure {
		if _, fault := t.handshake(proxy, t.host); fault != "" {
			return fault
		}
	}
	t.urlMap = proxy.links.one("urlMap")
	for _, urlMap := range t.views(t.urlMap) {
		router, fault := urlMap.router(f)
		if fault = cmp.Or(fault, t.throughRouter(urlMap, router)); fault != "" {
			return fault
		}
		if !secure {
			location := router.Match(routes.Request{Scheme: "http", Host: t.host, Path: "/"})
			t.redirects = t.redirects || location.RedirectCode != 0 && strings.HasPrefix(location.URL, "https://"+t.host+"/")
		}
	}
	return ""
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
			v.routers = map[routes.Type]*routes.Router{}
		}
		v.routers[kind] = router
	}
	return v.routers[kind], ""
}

func (t *trip) throughRouter(urlMap *version, router *routes.Router) string {
	if router == nil {
		return ""
	}
	backends := router.Backends(t.host)
	if t.host == unnamedHost {
		for _, rule := range urlMap.body.objects("hostRules") {
			for _, host := range rule.texts("hosts") {
				if !strings.HasSuffix(host, ".invalid") {
					backends = slices.Concat(backends, router.Backends(probeFor(host)))
				}
			}
		}
	}
	for _, link := range backends {
		ref, _ := refs.Parse(link) // the server spelled it
		fault := t.backendFault(ref, urlMap.ref.Project)
		switch {
		case fault == "":
			delete(t.excused, ref)
		case t.seeding && t.excused != nil:
			// A route that is broken from the start must not hide later gaps in the others.
			t.excused[ref] = true
		case !t.excused[ref]:
			return fault
		}
	}
	return ""
}

// handshake returns a certificate that a proxy presents for host, and why a client may
// reject it or get none.
func (l *look) handshake(proxy *version, host string) (*certificate, string) {
	if fault := l.deletedPart(proxy, "sslPolicy", "certificateMap"); fault != "" {
		return nil, fault
	}
	certificateMap := proxy.links.one("certificateMap")
	if certificateMap.IsZero() || !l.reached(proxy.listUntil) && (!l.sample || l.random.IntN(2) == 0) {
		c, fault := l.choose(proxy, "sslCertificates", host)
		if fault != "" || certificateMap.IsZero() || l.sample {
			return c, fault
		}
	}
	var chosen *certificate
	for _, slot := range [...]string{host, wildcardOver(host), primarySlot} {
		everywhere := true
		for _, entry := range l.views(certificateMap.Children(refs.CertificateMapEntries).Named(slot)) {
			if entry.body == nil {
				everywhere = false
				continue
			}
			c, fault := l.choose(entry, "certificates", host)
			if chosen = c; fault != "" {
				return c, fault
			}
		}
		if everywhere {
			return chosen, ""
		}
	}
	return nil, certificateMap.Short() + " has no entry for the name at every front end"
}

// choose picks among the certificates of a proxy or an entry: the closest name, then
// ECDSA. Dates play no part, and a tie may go either way.
func (l *look) choose(holder *version, key, host string) (chosen *certificate, fault string) {
	l.read(topic{name: host})
	l.read(topic{name: wildcardOver(host)})
	best := 0
	for _, ref := range holder.links.byKey[key] {
		c := l.certificates[ref]
		rank := c.rank(host)
		if rank == 0 {
			continue
		}
		l.read(topic{ref: ref})
		if rank < best || !c.issued || !l.reached(c.serves) || holder.lagging[ref] && !l.reached(holder.loaded[ref]) {
			continue
		}
		if rank > best || fault == "" {
			best, chosen, fault = rank, c, l.defect(c)
		}
	}
	if chosen != nil {
		return chosen, fault
	}
	if first := l.certificates[holder.links.one(key)]; first != nil && first.issued && first.rank(host) == 0 {
		chosen = first
	}
	where := holder.ref.Short()
	if key == "certificates" {
		where = "the map entry for " + holder.ref.Name
	}
	return chosen, where + " has no certificate for the name that is issued and has reached every front end"
}

// rank is 0 if c does not cover host.
func (c *certificate) rank(host string) (rank int) {
	switch {
	case c == nil || !coversAny(c.names, host):
		return 0
	case slices.Contains(c.names, host):
		rank = 2
	}
	if c.elliptic {
		rank++
	}
	return rank + 1
}

func (l *look) defect(c *certificate) string {
	switch {
	case c.deleted:
		return missing(c.ref)
	case !c.isValid(l.start.Add(l.at)):
		return c.ref.Short() + " has expired or is not valid yet"
	}
	return ""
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
