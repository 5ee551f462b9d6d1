package promise

import (
	"slices"
	"time"

	"github.com/safelb/safelb/refs"
)

// checkReferences checks that nothing can refer to a resource while it does not exist.
func (w *world) checkReferences() error {
	s := w.stateAt(anyTime)
	referrers, listed := slices.Clone(w.touched), map[*history]bool{}
	for _, h := range w.touched {
		if !h.isEverRemoved() {
			continue
		}
		for _, holder := range w.referrersOf(h) {
			if !holder.isTouched() && !listed[holder] {
				listed[holder] = true
				referrers = append(referrers, holder)
			}
		}
	}
	for _, h := range referrers {
		for version := range h.versions {
			for _, l := range w.links(h, version) {
				if err := w.checkLink(s, h, version, l); err != nil {
					return err
				}
			}
		}
	}
	for _, edit := range w.edits {
		if err := w.checkEdit(s, edit); err != nil {
			return err
		}
	}
	return nil
}

func (h *history) isEverRemoved() bool {
	return slices.ContainsFunc(h.versions[1:], func(v version) bool { return v.object == nil })
}

// ifMissing calls then in each state in which target is known not to exist.
func (w *world) ifMissing(s *partialState, target *history, then func(version int) error) error {
	isNetwork := target.ref.Kind == refs.Networks || target.ref.Kind == refs.Subnetworks
	if !target.isWritten() && (target.exists(0) || isNetwork || !w.WasRead(target.ref.Collection())) {
		return nil
	}
	var err error
	for version := 0; version < len(target.versions) && err == nil; version++ {
		if !target.exists(version) {
			s.view(target.timeline, version, instant, func() { err = then(version) })
		}
	}
	return err
}

func (w *world) checkLink(s *partialState, h *history, version int, l link) error {
	return w.ifMissing(s, l.to, func(missing int) (err error) {
		if missing == 0 && slices.Contains(w.links(h, 0), l) && h.attachmentOf(0, l.to).from == noStep {
			return nil // broken already
		}
		s.viewLink(h, version, l.to, instant, 0, func() {
			err = inconsistent(l.to, s.done, "could be missing while %s refers to it", h.ref.Short())
		})
		if err != nil || missing == 0 || !w.canServe(l.to) {
			return err
		}
		return w.ifServing(s, h, version, l.to, func() error {
			return inconsistent(l.to, s.done, "could be deleted while requests still reach it through %s", h.ref.Short())
		})
	})
}

// canServe reports whether requests can miss h once it is gone.
func (w *world) canServe(h *history) bool {
	switch h.ref.Kind {
	case refs.SSLCertificates, refs.Certificates:
		return len(h.waits) > 0 || w.certificate(h, 0).isIssued
	case refs.DNSAuthorizations, refs.Addresses:
		return false
	default:
		return true
	}
}

// ifServing calls then in each state in which requests reach target through this version of h.
func (w *world) ifServing(s *partialState, h *history, version int, target *history, then func() error) (err error) {
	if !w.carries(h, version, target) {
		return nil
	}
	staleFor := func(next int) time.Duration {
		switch {
		case h.ref.Kind != refs.ForwardingRules:
			return configDelay
		case h.exists(next):
			return w.retargetLag(h, next)
		default:
			return 0 // its requests are meant to fail
		}
	}
	s.viewLink(h, version, target, staleFor, configDelay, func() {
		if h.ref.Kind == refs.ForwardingRules {
			err = then()
		} else {
			err = w.ifInUse(s, h, then)
		}
	})
	return err
}

// ifInUse calls then in each state in which requests pass h.
func (w *world) ifInUse(s *partialState, h *history, then func() error) error {
	switch h.ref.Kind {
	case refs.ForwardingRules:
		return s.eachVersion(h, instant, func(int) error { return then() })
	case refs.CertificateMapEntries:
		return w.ifReached(s, w.history(h.ref.Container()), then)
	default:
		return w.ifReached(s, h, then)
	}
}

func (w *world) ifReached(s *partialState, h *history, then func() error) error {
	for _, holder := range w.upstreamOf(h) {
		for version := range holder.versions {
			if err := w.ifServing(s, holder, version, h, then); err != nil {
				return err
			}
		}
	}
	return nil
}

// retargetLag says how long the old proxy of a rule stays in use: until a new one has its certificates.
func (w *world) retargetLag(rule *history, version int) time.Duration {
	proxy, lag := w.proxyOf(rule, version), configDelay
	isNewHTTPSProxy := proxy != nil && isSecure(proxy) && !proxy.exists(0) && proxy.isWritten()
	if !isNewHTTPSProxy || proxy == w.proxyOf(rule, version-1) {
		return lag
	}
	loading := w.certificateLag(proxy)(1)
	for lag < loading && !w.order.implies(rule.timeline[version].step, fact{proxy.timeline[1].step, loading - lag}) {
		lag += time.Minute
	}
	return lag
}

// checkEdit checks that a change of records has its zone, and a value for each placeholder.
func (w *world) checkEdit(s *partialState, edit int) (err error) {
	step := &w.Steps[edit]
	need := func(r refs.Ref) {
		s.assume([]int{edit}, nil, func() {
			if err == nil {
				h := w.history(r)
				err = w.ifMissing(s, h, func(missing int) error {
					if w.order.follows(h.timeline[missing].step, edit) {
						return nil // it goes only afterwards
					}
					return inconsistent(h, s.done, "could be missing when a change to the records of %s needs it", step.Resource.Short())
				})
			}
		})
	}
	needValue := func(value string) {
		if r, ok := w.Placeholder(value); ok {
			need(r)
		}
	}
	need(step.Resource)
	for _, set := range step.Add {
		needValue(set.Name)
		for _, value := range set.Data {
			needValue(value)
		}
	}
	return err
}
