package promise

import (
	"math/bits"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

// controls is a set of protections.
type controls uint

const (
	tls11 controls = 1 << iota
	tls12
	tls13
	modernCiphers
	restrictedCiphers
	mutualTLS
	authorization
	iap
	anyArmor
	backendArmor
	edgeArmor
)

var controlNames = [...]string{
	"a minimum of TLS 1.1", "a minimum of TLS 1.2", "a minimum of TLS 1.3", "the MODERN profile", "the RESTRICTED profile",
	"mutual TLS", "its authorization policy", "IAP", "Cloud Armor", "its Cloud Armor backend policy", "its Cloud Armor edge policy",
}

// String names one of the controls.
func (g controls) String() string { return controlNames[bits.TrailingZeros(uint(g))] }

// protection says which controls something has and lacks. Those in neither set do not
// apply to it, or cannot be judged.
type protection struct{ has, lacks controls }

func (p *protection) set(g controls, has bool) {
	if has {
		p.has |= g
	} else {
		p.lacks |= g
	}
}

// required returns the controls that must be there throughout. One that is gone at the end
// is among them, so that losing it takes a hazard.
func required(before, after protection) controls { return before.has | after.has&^before.lacks }

func (w *world) tlsProtection(r route, policy body.Object) protection {
	var p protection
	proxy := r.proxy.versions[r.proxyVersion].object
	p.set(mutualTLS, body.String(proxy, "serverTlsPolicy") != "")
	p.set(authorization, body.String(proxy, "authorizationPolicy") != "")
	if policy == nil && w.policyOf(r) != nil {
		return p // it was not read
	}
	version := body.String(policy, "minTlsVersion")
	p.set(tls11, version >= "TLS_1_1")
	p.set(tls12, version >= "TLS_1_2")
	p.set(tls13, version >= "TLS_1_3")
	if profile := body.String(policy, "profile"); profile != "CUSTOM" {
		p.set(modernCiphers, profile != "" && profile != "COMPATIBLE")
		p.set(restrictedCiphers, profile != "" && profile != "COMPATIBLE" && profile != "MODERN")
	}
	return p
}

func (w *world) policyOf(r route) *history { return w.target(r.proxy, r.proxyVersion, "sslPolicy") }

// objectAt returns h as it is at the start or at the end. h may be nil.
func objectAt(m moment, h *history) body.Object {
	switch {
	case h == nil:
		return nil
	case m == atStart:
		return h.versions[0].object
	default:
		return h.versions[h.last()].object
	}
}

func (t *traffic) checkTLS(r route) error {
	if t.before == nil || !t.before.isSecure() {
		return nil
	}
	old, current, final := t.policyOf(*t.before), t.policyOf(r), t.policyOf(*t.after)
	needed := required(t.tlsProtection(*t.before, objectAt(atStart, old)), t.tlsProtection(*t.after, objectAt(atEnd, final)))
	judge := func(policy body.Object) error {
		if missing := needed & t.tlsProtection(r, policy).lacks; missing != 0 {
			return t.weakened(r, []*history{old, current, final}, "%s may serve them without %s", r.proxy.ref.Short(), missing)
		}
		return nil
	}
	if current == nil {
		return judge(nil)
	}
	return t.state.eachVersion(current, propagating, func(version int) error { return judge(current.versions[version].object) })
}

func backendProtection(kind refs.Kind, o body.Object) protection {
	var p protection
	if o == nil {
		return p
	}
	backend, edge := body.String(o, "securityPolicy") != "", body.String(o, "edgeSecurityPolicy") != ""
	p.set(iap, body.As[bool](o, "iap.enabled"))
	p.set(anyArmor, backend || edge)
	if kind == refs.BackendServices || !edge { // a bucket's one policy stands for either
		p.set(backendArmor, backend)
		p.set(edgeArmor, edge)
	}
	return p
}

// weakest returns the protection that a request is sure of at a destination.
func weakest(m moment, d destination) protection {
	var all protection
	for _, h := range d.backends {
		p := backendProtection(h.ref.Kind, objectAt(m, h))
		all.has, all.lacks = all.has|p.has, all.lacks|p.lacks
	}
	all.has &^= all.lacks
	return all
}

var armorFields = [...]struct {
	control controls
	field   string
}{{backendArmor, "securityPolicy"}, {edgeArmor, "edgeSecurityPolicy"}}

// strayPolicy returns a Cloud Armor policy that a version of a backend has in place of the flow's own, or nil.
// The flow's own are those of its old backends, before or after the plan, and those that it ends with.
func (w *world) strayPolicy(f flow, backend *history, version int) *history {
	for _, armor := range armorFields {
		policy := w.target(backend, version, armor.field)
		if policy == nil {
			continue
		}
		has := func(h *history, version int) bool {
			return w.target(h, version, "securityPolicy") == policy || w.target(h, version, "edgeSecurityPolicy") == policy
		}
		atEnd := func(h *history) bool { return has(h, h.last()) }
		atEitherEnd := func(h *history) bool { return has(h, 0) || atEnd(h) }
		isOwn := slices.ContainsFunc(f.before.backends, atEitherEnd) || slices.ContainsFunc(f.after.backends, atEnd)
		hadOne := weakest(atStart, f.before).has&armor.control != 0
		if hadOne && !isOwn {
			return policy
		}
	}
	return nil
}

func (t *traffic) checkControls(r route, f flow) error {
	needed := required(weakest(atStart, f.before), weakest(atEnd, f.after))
	if needed == 0 {
		return nil
	}
	for _, backend := range f.now.backends {
		err := t.state.eachVersion(backend, propagating, func(version int) error {
			missing := needed & backendProtection(backend.ref.Kind, backend.versions[version].object).lacks
			involved := func() []*history { return slices.Concat(f.before.backends, f.now.backends, f.after.backends) }
			if missing != 0 {
				return t.weakened(r, involved(), "%s may get %s without %s", backend.ref.Short(), f.requests, missing)
			}
			if stray := t.strayPolicy(f, backend, version); stray != nil {
				return t.weakened(r, append(involved(), stray), "%s may get %s under the Cloud Armor policy %s, which they have neither before nor after",
					backend.ref.Short(), f.requests, stray.ref.Name)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
