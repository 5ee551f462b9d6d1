package forecast

import (
	"cmp"
	"net/netip"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/terraform/provider"
	"github.com/safelb/safelb/internal/terraform/tffile"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

type resource = provider.Resource

// An estate is the resources of a plan, indexed as they are and as they are meant to be. Nothing changes it.
type estate struct {
	all, changing []*resource
	old, planned  ledger
	live          *world.Live
	before        *world.World
	project       string
	// isFrontAssumed says that the state has no forwarding rule, so nothing shows that it gets requests.
	isFrontAssumed bool
}

// A ledger says, for one end of the plan, which resource is which and who uses it.
type ledger struct {
	byRef     map[refs.Ref]*resource
	addresses map[netip.Addr]refs.Ref
	users     map[refs.Ref][]*resource
}

func newLedger(all []*resource, version func(*resource) provider.Version) ledger {
	l := ledger{map[refs.Ref]*resource{}, map[netip.Addr]refs.Ref{}, map[refs.Ref][]*resource{}}
	for _, r := range all {
		v := version(r)
		// A data source may show what another instance manages.
		if other := l.byRef[v.Ref]; v.Exists() && (other == nil || other.IsData) {
			l.byRef[v.Ref] = r
		}
		if v.Exists() && r.Kind == refs.Addresses {
			l.addresses[view.Address(v.Content).IP()] = v.Ref
		}
	}
	for _, r := range all {
		if v := version(r); !r.IsData || l.byRef[v.Ref] == r {
			for _, target := range l.targets(v) {
				l.users[target] = append(l.users[target], r)
			}
		}
	}
	return l
}

// targets returns what a version keeps in use.
func (l ledger) targets(v provider.Version) []refs.Ref {
	if !v.Exists() {
		return nil
	}
	targets := provider.Targets(v)
	if address, isReserved := l.addresses[view.Rule(v.Content).IP()]; isReserved && v.Ref.Kind == refs.ForwardingRules {
		targets = append(targets, address)
	}
	return lists.Distinct(targets)
}

// noOwner is a name that no spec can have, so that no mark counts as ours.
const noOwner = "-"

func newEstate(all []*resource, now time.Time) *estate {
	e := &estate{
		all:     all,
		old:     newLedger(all, func(r *resource) provider.Version { return r.Old }),
		planned: newLedger(all, func(r *resource) provider.Version { return r.New }),
		live:    &world.Live{ObservedAt: now, Resources: map[refs.Ref]body.Object{}, Collections: map[refs.Ref][]body.Object{}},
	}
	for _, r := range all {
		if e.project = cmp.Or(e.project, r.Old.Ref.Project, r.New.Ref.Project); r.Action != tffile.Keep && !r.IsData {
			e.changing = append(e.changing, r)
		}
		switch old := r.Old; {
		case e.old.byRef[old.Ref] != r:
		case r.Kind == refs.RecordSets:
			e.live.Collections[old.Ref.Collection()] = append(e.live.Collections[old.Ref.Collection()], old.Content)
		case isInWorld(r.Kind):
			e.live.Resources[old.Ref] = old.Content
		}
	}
	e.completeZones()
	e.assumeFronts()
	e.before = world.New(e.live, e.project, noOwner).World
	return e
}

// isInWorld is false for the kinds that a World holds in another form, or would take to be empty.
func isInWorld(kind refs.Kind) bool {
	return kind != refs.RecordSets && kind != refs.NetworkEndpoints && kind != refs.InstanceGroups
}

// ownerOf returns a record set's name, folded.
func ownerOf(record provider.Version) string {
	return hostname.Fold(view.Resource(record.Content).Name())
}

// typeOf returns the type of the load balancer that a resource is meant to be part of, or "" if the plan does not show one.
func (e *estate) typeOf(r refs.Ref) routes.Type { return e.planned.typeOf(r, 4) }

func (l ledger) typeOf(ref refs.Ref, depth int) routes.Type {
	r := l.byRef[ref]
	if r == nil || depth < 0 {
		return ""
	}
	if rule := view.Rule(r.New.Content); r.Kind == refs.ForwardingRules && view.IsProxy(rule.Target()) {
		return lbtype.Of(rule.Scheme(), !rule.Target().IsGlobal())
	}
	var types []routes.Type
	for _, user := range l.users[ref] {
		if t := l.typeOf(user.New.Ref, depth-1); t != "" {
			// A classic rule often stands beside the others just to redirect.
			if types = append(types, t); t != routes.Classic {
				return t
			}
		}
	}
	return cmp.Or(types...)
}

// routingType is like typeOf for a URL map. For one with no rule, it takes the type with the most features in its scope.
func (e *estate) routingType(urlMap refs.Ref) routes.Type {
	return cmp.Or(e.typeOf(urlMap), lbtype.Of(lbtype.ExternalScheme, !urlMap.IsGlobal()))
}
