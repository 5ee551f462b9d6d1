package lbplan

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// A world is the live state, indexed, with the steps planned so far laid over it.
type world struct {
	live *State

	byKind    map[refs.Kind][]refs.Ref // live resources, sorted
	standIns  map[refs.Ref][]refs.Ref  // this spec's, by logical name
	addresses map[netip.Addr][]refs.Ref

	planned   map[refs.Ref]body.Object // nil once deleted
	views     map[refs.Ref]body.Object
	referrers map[refs.Ref][]refs.Ref
}

func newWorld(live *State, owner string) world {
	w := world{
		live: live, byKind: map[refs.Kind][]refs.Ref{}, standIns: map[refs.Ref][]refs.Ref{},
		addresses: map[netip.Addr][]refs.Ref{}, planned: map[refs.Ref]body.Object{},
		views: map[refs.Ref]body.Object{}, referrers: make(map[refs.Ref][]refs.Ref, len(live.resources)),
	}
	for r := range live.resources {
		w.byKind[r.Kind] = append(w.byKind[r.Kind], r)
	}
	for _, list := range w.byKind {
		slices.SortFunc(list, refs.Compare)
	}
	for _, r := range w.byKind[refs.Addresses] {
		ip := parseIP(body.String(live.resources[r], "address"))
		w.addresses[ip] = append(w.addresses[ip], r)
	}
	for _, list := range w.byKind {
		for _, r := range list {
			w.index(r, owner)
		}
	}
	return w
}

func (w *world) index(r refs.Ref, owner string) {
	o := w.live.resources[r]
	if m := markOf(o); m.owner == owner && m.logical != "" {
		w.standIns[r.Named(m.logical)] = append(w.standIns[r.Named(m.logical)], r)
	}
	for _, target := range w.targets(r, o) {
		w.referrers[target] = append(w.referrers[target], r)
	}
	// Only the server knows of referrers in other projects, and of kinds that are not read.
	users := body.Elements[string](o, "users")
	if r.Kind.Service() == refs.Compute {
		for _, user := range body.Elements[body.Object](o, "usedBy") {
			users = append(users, body.String(user, "reference"))
		}
	}
	for _, spelling := range users {
		user := w.live.resolve(r, refs.URLMaps, spelling)
		if !user.IsZero() && (user.Project != r.Project || len(kinds.Of(user.Kind).References) == 0) {
			w.referrers[r] = append(w.referrers[r], user)
		}
	}
}

// raw returns a resource as planned so far, or nil. It must not be changed.
func (w *world) raw(r refs.Ref) body.Object {
	if o, ok := w.planned[r]; ok {
		return o
	}
	return w.live.resources[r]
}

func (w *world) exists(r refs.Ref) bool { return w.raw(r) != nil }

// view is like raw, but holds only writable fields, with references and addresses in one spelling.
func (w *world) view(r refs.Ref) body.Object {
	if o, ok := w.planned[r]; ok {
		return o
	}
	return w.observed(r)
}

// observed is like view, but before any step.
func (w *world) observed(r refs.Ref) body.Object {
	if w.views[r] == nil && w.live.resources[r] != nil {
		k := kinds.Of(r.Kind)
		o := k.Writable(w.live.resources[r])
		k.RewriteReferences(o, func(reference kinds.Reference, spelling string) string {
			if target := w.live.resolve(r, reference.Kinds[0], spelling); !target.IsZero() {
				return spell(r.Kind, target)
			}
			return spelling
		})
		for _, field := range []string{"address", "IPAddress"} {
			if ip := parseIP(body.String(o, field)); ip.IsValid() {
				o[field] = ip.String()
			}
		}
		w.views[r] = o
	}
	return w.views[r]
}

// spell returns the spelling with which a resource of the holder's kind refers to target.
func spell(holder refs.Kind, target refs.Ref) string {
	if holder.Service() == refs.CertificateManager {
		return target.String()
	}
	return target.Link()
}

// parseLink reads a reference in a view, or returns the zero Ref.
func parseLink(link string) refs.Ref {
	if link == "" {
		return refs.Ref{}
	}
	r, _ := refs.Parse(link)
	return r
}

// linked returns the resource that a field of r refers to, as planned so far.
func (w *world) linked(r refs.Ref, field string) refs.Ref {
	return parseLink(body.String(w.view(r), field))
}

// wasLinked is like linked, but before any step.
func (w *world) wasLinked(r refs.Ref, field string) refs.Ref {
	return parseLink(body.String(w.observed(r), field))
}

// targets returns what the resource r, with the content o, refers to or lives under.
func (w *world) targets(r refs.Ref, o body.Object) []refs.Ref {
	if o == nil {
		return nil
	}
	var targets []refs.Ref
	kinds.Of(r.Kind).EachReference(o, func(reference kinds.Reference, spelling string) {
		if target := w.live.resolve(r, reference.Kinds[0], spelling); !target.IsZero() {
			targets = append(targets, target)
		}
	})
	if r.Parent != "" {
		targets = append(targets, r.Container())
	}
	if r.Kind == refs.ForwardingRules {
		if address := w.addressOf(r, o); !address.IsZero() {
			targets = append(targets, address)
		}
	}
	if len(targets) > 2 || len(targets) == 2 && targets[0] == targets[1] {
		return lists.Distinct(targets)
	}
	return targets
}

// addressOf returns the reserved address that a forwarding rule uses, if any.
func (w *world) addressOf(rule refs.Ref, o body.Object) refs.Ref {
	ip := parseIP(body.String(o, "IPAddress"))
	if !ip.IsValid() {
		return w.live.resolve(rule, refs.Addresses, body.String(o, "IPAddress"))
	}
	// Two networks can hold the same internal address.
	subnetwork := w.live.resolve(rule, refs.Subnetworks, body.String(o, "subnetwork"))
	for _, address := range w.addresses[ip] {
		if len(w.addresses[ip]) == 1 || w.linked(address, "subnetwork") == subnetwork {
			return address
		}
	}
	return refs.Ref{}
}

// usersOf returns the resources that refer to r as planned so far, sorted.
// If kinds are given, it returns only those of these kinds.
func (w *world) usersOf(r refs.Ref, only ...refs.Kind) []refs.Ref {
	var users []refs.Ref
	for _, user := range w.referrers[r] {
		if len(only) == 0 || slices.Contains(only, user.Kind) {
			users = append(users, user)
		}
	}
	slices.SortFunc(users, refs.Compare)
	return users
}

// parseIP reads an address with or without the prefix length that IPv6 rules show.
func parseIP(s string) netip.Addr {
	s, _, _ = strings.Cut(s, "/")
	ip, _ := netip.ParseAddr(s)
	return ip
}
