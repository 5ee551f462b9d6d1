package gcpsim

import (
	"cmp"
	"maps"
	"slices"

	"github.com/safelb/safelb/refs"
)

type refSet = map[refs.Ref]bool

func sortedRefs(set refSet) []refs.Ref { return slices.SortedFunc(maps.Keys(set), refs.Compare) }

// resource is anything that can be listed, operations included.
type resource struct {
	ref     refs.Ref
	serial  int
	body    object // replaced whole, never edited, since front ends keep old ones
	links   links
	encoded [2][]byte // with enums as names and as numbers
	busy    string    // the verb of the operation under way

	migration migration
}

func (r *resource) forgetJSON() { r.encoded = [2][]byte{} }

func (r *resource) setBody(body object) {
	r.body = body
	r.forgetJSON()
}

type collection struct {
	items  map[string]*resource
	sorted []*resource // by name; nil when out of date
}

// store is the control plane's state.
type store struct {
	collections map[refs.Ref]*collection
	users       map[refs.Ref]refSet
}

func newStore() store {
	return store{collections: map[refs.Ref]*collection{}, users: map[refs.Ref]refSet{}}
}

func (s *store) get(ref refs.Ref) *resource {
	if c := s.collections[ref.Collection()]; c != nil {
		return c.items[ref.Name]
	}
	return nil
}

// body returns nil if there is no such resource.
func (s *store) body(ref refs.Ref) object {
	if r := s.get(ref); r != nil {
		return r.body
	}
	return nil
}

func (s *store) size(of refs.Ref) int {
	if c := s.collections[of]; c != nil {
		return len(c.items)
	}
	return 0
}

func (s *store) list(of refs.Ref) []*resource {
	c := s.collections[of]
	if c == nil {
		return nil
	}
	if c.sorted == nil {
		c.sorted = slices.SortedFunc(maps.Values(c.items), func(a, b *resource) int {
			return cmp.Compare(a.ref.Name, b.ref.Name)
		})
	}
	return c.sorted
}

// listWhere joins the lists of a project's collections of one kind, in [refs.Compare] order.
func (s *store) listWhere(project string, kind refs.Kind, keep func(refs.Ref) bool) (all []*resource) {
	matches := refSet{}
	for of := range s.collections {
		if of.Project == project && of.Kind == kind && keep(of) {
			matches[of] = true
		}
	}
	for _, of := range sortedRefs(matches) {
		all = append(all, s.list(of)...)
	}
	return all
}

func anywhere(refs.Ref) bool { return true }

// usersOf returns the resources that refer to ref.
func (s *store) usersOf(ref refs.Ref) []*resource {
	return mapSlice(sortedRefs(s.users[ref]), s.get)
}

// put creates or replaces a resource. What it used before stays in use until release.
func (s *Server) put(ref refs.Ref, body object, uses links) *resource {
	c := s.collections[ref.Collection()]
	if c == nil {
		c = &collection{items: map[string]*resource{}}
		s.collections[ref.Collection()] = c
	}
	r := c.items[ref.Name]
	if r == nil {
		r = &resource{ref: ref, serial: s.nextSerial()}
		c.items[ref.Name], c.sorted = r, nil
	}
	r.setBody(body)
	r.links = uses
	for used := range uses.all {
		if addTo(s.users, used, ref) {
			s.usersChanged(used)
		}
	}
	return r
}

// release ends user's hold on what it used before and does not use now.
func (s *Server) release(user refs.Ref, before, now links) {
	for used := range before.all {
		if !now.all[used] {
			delete(s.users[used], user)
			s.usersChanged(used)
		}
	}
}

func (s *Server) usersChanged(ref refs.Ref) {
	if r := s.get(ref); r != nil {
		r.forgetJSON()
		// These two show the forwarding rules of their proxies.
		for _, key := range [...]string{"urlMap", "certificateMap"} {
			if below := s.get(r.links.one(key)); below != nil {
				below.forgetJSON()
			}
		}
	}
	s.touch(topic{ref: ref})
}

func (s *Server) remove(ref refs.Ref) {
	if r := s.get(ref); r != nil {
		c := s.collections[ref.Collection()]
		delete(c.items, ref.Name)
		c.sorted = nil
		s.release(ref, r.links, links{})
	}
}

// show returns a resource as the API does, with the fields that derive from others.
func (s *Server) show(r *resource) object {
	switch r.ref.Kind {
	case refs.Addresses:
		return s.showAddress(r)
	case refs.BackendServices, refs.BackendBuckets:
		return s.showBackend(r)
	case refs.SSLCertificates, refs.Certificates:
		return s.showCertificate(r)
	case refs.NetworkEndpointGroups:
		return s.showGroup(r)
	case refs.URLMaps:
		return s.showURLMap(r)
	case refs.CertificateMaps:
		return s.showMap(r)
	}
	return r.body
}

// render returns the cached JSON of show.
func (s *Server) render(r *resource, numericEnums bool) []byte {
	slot := &r.encoded[0]
	if numericEnums {
		slot = &r.encoded[1]
	}
	if *slot == nil {
		body := s.show(r)
		if numericEnums {
			body = withNumericEnums(r.ref.Kind, body)
		}
		*slot = encode(body)
	}
	return *slot
}
