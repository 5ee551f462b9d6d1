package promise

import (
	"fmt"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

const (
	maxComputeCertificates = 15
	maxManagerCertificates = 100
	maxEntryCertificates   = 4
	maxBackends            = 50
)

// checkLimits checks the rules of the API that no quota raises.
func (w *world) checkLimits() error {
	written := map[refs.Kind]bool{}
	for _, h := range w.touched {
		written[h.ref.Kind] = written[h.ref.Kind] || h.isWritten()
		for version := 1; version < len(h.versions); version++ {
			if excess := w.excess(h, version); excess != "" && excess != w.excess(h, 0) {
				return inconsistent(h, []int{h.timeline[version].step}, "%s", excess)
			}
		}
		if len(h.edits) > 0 {
			if err := w.checkEditedSize(h); err != nil {
				return err
			}
		}
	}
	if err := w.checkBalancingModes(); err != nil {
		return err
	}
	if written[refs.ForwardingRules] {
		if err := checkUnique(w, refs.ForwardingRules, "address and port", w.socket); err != nil {
			return err
		}
	}
	if written[refs.CertificateMapEntries] {
		return checkUnique(w, refs.CertificateMapEntries, "host name", entryKeyOf)
	}
	return nil
}

// excess says which limit a version passes, if any.
func (w *world) excess(h *history, version int) string {
	over := func(field string, limit int) string {
		if n := len(body.As[[]any](h.versions[version].object, field)); n > limit {
			return fmt.Sprintf("would have %d %s, and the limit is %d", n, field, limit)
		}
		return ""
	}
	switch {
	case !h.exists(version):
		return ""
	case h.ref.Kind == refs.BackendServices:
		return over("backends", maxBackends)
	case h.ref.Kind != refs.TargetHTTPSProxies && h.ref.Kind != refs.CertificateMapEntries:
		return ""
	}
	list := w.certificatesOf(h, version)
	switch {
	case isSecure(h) && len(list) == 0 && w.target(h, version, "certificateMap") == nil:
		return "would have neither a certificate nor a certificate map"
	case len(lists.Distinct(list)) < len(list):
		return "would list a certificate twice"
	case isMixed(list):
		return mixedKinds
	default:
		return over(listField(h), listLimit(h, list))
	}
}

const mixedKinds = "would mix Compute and Certificate Manager certificates"

func isMixed(list []*history) bool {
	return slices.ContainsFunc(list, func(c *history) bool { return c.ref.Kind != list[0].ref.Kind })
}

func listLimit(holder *history, list []*history) int {
	switch {
	case !isSecure(holder):
		return maxEntryCertificates
	case len(list) > 0 && list[0].ref.Kind == refs.Certificates:
		return maxManagerCertificates
	default:
		return maxComputeCertificates
	}
}

// checkUnique checks that no write gives a resource a key that another may hold then.
func checkUnique[K comparable](w *world, kind refs.Kind, what string, key func(*history, int) K) (err error) {
	type claim struct {
		*history
		version int
	}
	s := w.stateAt(anyTime)
	clash := func(a, b claim) {
		s.view(a.timeline, a.version, instant, func() {
			s.view(b.timeline, b.version, instant, func() {
				err = inconsistent(a.history, s.done, "could have the same %s as %s, which Google refuses", what, b.ref.Short())
			})
		})
	}
	isNew := func(c claim) bool { return !c.exists(0) || key(c.history, 0) != key(c.history, c.version) }
	claims := map[K][]claim{}
	for _, h := range w.touched {
		for version := 1; h.ref.Kind == kind && version < len(h.versions); version++ {
			if c := (claim{h, version}); h.exists(version) && isNew(c) {
				claims[key(h, version)] = append(claims[key(h, version)], c)
			}
		}
	}
	for _, h := range w.all(kind) {
		for version := range h.versions {
			if !h.exists(version) {
				continue
			}
			for _, other := range claims[key(h, version)] {
				if other.history != h && err == nil {
					clash(other, claim{h, version})
				}
			}
		}
	}
	return err
}
