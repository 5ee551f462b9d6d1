package gcpsim

import (
	"net/netip"
	"slices"

	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// version is one state of a resource, as front ends hold it. Until it settles, some of
// them still hold the versions before it.
type version struct {
	ref     refs.Ref
	body    object // nil if the resource does not exist
	links   links
	settles moment

	loaded    map[refs.Ref]moment // when each certificate has reached every front end
	lagging   refSet              // certificates whose predecessor was let go before that
	listUntil moment              // some front ends use the list, not the new map, until then

	// What has been worked out from a URL map:
	routers          map[routes.Type]*routes.Router
	backends         map[string]refs.Ref
	redirects        bool
	samplesByMatcher map[string][]routes.Request
	routesByMatcher  map[string]string
}

type dataPlane struct {
	timelines      map[refs.Ref][]*version
	referrers      map[refs.Ref]refSet // all that ever led traffic to a resource
	mentions       map[string]refSet   // the certificates and maps that ever had a name
	certificates   map[refs.Ref]*certificate
	claims         map[claim]refs.Ref
	warmth         map[refs.Ref]*warmth
	watches        map[watchKey]*watch
	namedAt        map[netip.Addr]bool // addresses where a known name has been served
	watchedGroups  refSet
	seededServices map[identity]bool // they have IAP access bindings
	clientCache    map[string]cachedAnswer
	harm
}

func newDataPlane() dataPlane {
	return dataPlane{
		timelines: map[refs.Ref][]*version{}, referrers: map[refs.Ref]refSet{}, mentions: map[string]refSet{},
		certificates: map[refs.Ref]*certificate{}, claims: map[claim]refs.Ref{}, warmth: map[refs.Ref]*warmth{},
		watches: map[watchKey]*watch{}, namedAt: map[netip.Addr]bool{}, clientCache: map[string]cachedAnswer{},
		watchedGroups: refSet{}, seededServices: map[identity]bool{},
	}
}

func (d *dataPlane) timeline(ref refs.Ref) []*version {
	if versions := d.timelines[ref]; versions != nil {
		return versions
	}
	return []*version{{ref: ref, settles: longAgo}}
}

func (d *dataPlane) latest(ref refs.Ref) *version {
	versions := d.timeline(ref)
	return versions[len(versions)-1]
}

// views returns each version of a resource that some front end may hold, oldest first.
func (l *look) views(ref refs.Ref) []*version {
	l.read(topic{ref: ref})
	versions := l.timeline(ref)
	for len(versions) > 1 && l.reached(versions[1].settles) {
		versions = versions[1:]
	}
	if l.sample && len(versions) > 1 {
		i := l.random.IntN(len(versions))
		return versions[i : i+1]
	}
	return versions
}

// isLive reports whether a forwarding rule leads to ref at any front end.
func (l *look) isLive(ref refs.Ref) bool {
	if ref.Kind == refs.ForwardingRules {
		return true
	}
	for user := range l.referrers[ref] {
		if slices.ContainsFunc(l.views(user), func(v *version) bool { return v.links.all[ref] }) && l.isLive(user) {
			return true
		}
	}
	return false
}

func (s *Server) refer(from, to refs.Ref) {
	if addTo(s.referrers, to, from) {
		s.touch(topic{ref: to})
	}
}

func (s *Server) mention(by refs.Ref, names []string) {
	for _, name := range names {
		addTo(s.mentions, name, by)
		s.touch(topic{name: name})
	}
}

// publish starts a written resource on its way to the front ends.
func (s *Server) publish(r *resource) {
	s.recordAddress(r)
	s.requestConnection(r)
	switch r.ref.Kind {
	case refs.SSLCertificates, refs.Certificates:
		s.mention(r.ref, namesIn(r.ref.Kind, r.body))
		s.touch(topic{ref: r.ref})
	case refs.DNSAuthorizations:
		s.claims[claimOf(r.ref, r.body)] = r.ref
	case refs.CertificateMapEntries:
		s.publishEntry(r)
	case refs.RecordSets, refs.ManagedZones, refs.DNSKeys, refs.NetworkEndpoints, refs.Addresses:
	default:
		s.publishConfig(r)
	}
}

func (s *Server) publishConfig(r *resource) {
	before, v := s.latest(r.ref), &version{ref: r.ref, body: r.body, links: r.links, settles: s.now}
	for used := range r.links.all {
		s.refer(r.ref, used)
	}
	// A new resource, or one that no traffic reaches, arrives with its first referrer.
	gradual := r.ref.Kind == refs.ForwardingRules || before.body != nil && s.lookAt(s.now).isLive(r.ref)
	if gradual {
		v.settles = s.after(configDelay, r.ref.Name)
	}
	switch r.ref.Kind {
	case refs.BackendServices:
		if s.watchGroups(r); s.seeding {
			s.seededServices[v.identity()] = true
		}
	case refs.TargetHTTPSProxies:
		s.loadCertificates(v, before, "sslCertificates")
		s.loadMap(v, before, gradual)
	case refs.ForwardingRules:
		if target := r.links.one("target"); target != before.links.one("target") {
			v.settles = max(v.settles, s.latest(target).settles)
		}
		s.watchAddress(ipOf(r.body))
	}
	s.push(v, gradual)
}

func (s *Server) publishEntry(r *resource) {
	slot := slotOf(r)
	v := &version{ref: slot, body: r.body, links: r.links, settles: s.after(configDelay, r.ref.Name)}
	s.loadCertificates(v, s.latest(slot), "certificates")
	s.push(v, true)
	s.mention(r.ref.Container(), namesIn(r.ref.Kind, r.body))
	for used := range r.links.all {
		s.refer(r.ref.Container(), used)
	}
	s.schedule(v.settles, func() {
		if s.latest(slot) == v {
			r.setBody(r.body.with(object{"state": "ACTIVE"}))
		}
	})
}

// loadCertificates holds a version back until the issued certificates that it adds have
// loaded, so that swapping old for new in one write leaves no gap. Taking the old one
// away in a later write, before the new one has loaded, does.
func (s *Server) loadCertificates(v, before *version, key string) {
	v.loaded, v.lagging = map[refs.Ref]moment{}, refSet{}
	var released []string
	for _, ref := range before.links.byKey[key] {
		if c := s.certificates[ref]; c != nil && !v.links.all[ref] {
			released = append(released, c.names...)
		}
	}
	for _, ref := range v.links.byKey[key] {
		c := s.certificates[ref]
		switch {
		case c == nil:
		case before.links.all[ref]:
			v.loaded[ref] = before.loaded[ref]
			v.lagging[ref] = before.lagging[ref] || c.overlaps(released)
		case c.issued:
			v.loaded[ref] = s.after(loadDelay, ref.Name)
			v.settles = max(v.settles, v.loaded[ref])
		}
	}
}

func (s *Server) loadMap(v, before *version, live bool) {
	attached, had := v.links.one("certificateMap"), before.links.one("certificateMap")
	if attached.IsZero() {
		return
	}
	v.listUntil = before.listUntil
	if attached != had {
		v.settles = max(v.settles, s.after(mapDelay, attached.Name))
		if live && had.IsZero() {
			v.listUntil = v.settles
		}
	}
}

// push adds a version. Writes reach each front end in their order.
func (s *Server) push(v *version, gradual bool) {
	var kept []*version
	if v.body != nil || gradual {
		v.settles = max(v.settles, s.latest(v.ref).settles)
	}
	if gradual {
		kept = slices.Clip(s.lookAt(s.now).views(v.ref))
	}
	services := refSet{}
	s.findServices(v.ref, services)
	s.timelines[v.ref] = append(kept, v)
	s.touch(topic{ref: v.ref})
	if s.findServices(v.ref, services); len(services) > 0 {
		s.updateWarmth(services)
		s.schedule(v.settles, func() { s.updateWarmth(services) })
	}
}

// withdraw takes a deleted resource from the front ends. It goes at once, even from
// those that still refer to it.
func (s *Server) withdraw(r *resource) {
	switch r.ref.Kind {
	case refs.SSLCertificates, refs.Certificates:
		s.certificates[r.ref].deleted = true
		s.touch(topic{ref: r.ref})
	case refs.DNSAuthorizations:
		delete(s.claims, claimOf(r.ref, r.body))
	case refs.CertificateMapEntries:
		s.push(&version{ref: slotOf(r), settles: s.after(configDelay, r.ref.Name)}, true)
	default:
		s.recordAddress(r)
		s.push(&version{ref: r.ref, settles: s.now}, false)
	}
}
