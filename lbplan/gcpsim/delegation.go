package gcpsim

import "slices"

// SetUndelegatedZones replaces the DNS names whose registrar does not delegate them to Cloud DNS.
// The public zones at and beneath such a name answer nobody: a name in them has only the
// addresses of [Server.SetExternalDNS], and no authorization's CNAME.
func (s *Server) SetUndelegatedZones(dnsNames ...string) {
	s.changeWorld(func() {
		s.undelegated = setOf(mapSlice(dnsNames, domainKey)...)
		for _, w := range s.watches {
			// Whoever sets this decides when the zone takes over, even too early.
			w.undelegated = w.undelegated && !s.lookAt(s.now).isUndelegated(w.host)
		}
	})
}

func (l *look) isUndelegated(name string) bool {
	l.read(worldTopic)
	for above := range lineage(name) {
		if l.undelegated[above] {
			return true
		}
	}
	return false
}

// isReached reports whether resolvers on the internet are sent to a public zone. A parent
// that is not simulated is taken to send them, unless the simulator was told otherwise.
func (l *look) isReached(z *zone) bool {
	if l.isUndelegated(z.apex) {
		return false
	}
	if z.apex == "" {
		return true
	}
	parent := l.zoneFor(parentOf(z.apex), internet)
	if parent == nil {
		return true
	}
	own := mapSlice(slices.Concat(l.body(z.ref).texts("nameServers"), l.node(z, z.apex)["NS"].texts("rrdatas")), domainKey)
	return slices.ContainsFunc(l.node(parent, z.apex)["NS"].texts("rrdatas"), func(server string) bool {
		return slices.Contains(own, domainKey(server))
	})
}

// passesQueriesOn reports whether a private zone has its answers from somewhere else than its records.
func passesQueriesOn(zone object) bool {
	return zone.has("forwardingConfig") || zone.has("peeringConfig") || zone.has("serviceDirectoryConfig")
}
