package acceptance

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/refs"
)

// failRenewal picks one of the managed certificates that have been issued.
func (h *history) failRenewal() {
	if issued := h.paths(func(o object) bool { return o["managed"] != nil && o["expireTime"] != nil }); len(issued) > 0 {
		slices.Sort(issued)
		must(0, h.sim.SetCertificateTrouble(must(refs.Parse("projects/acme/"+oneOf(h.t, "certificate", issued...))), gcpsim.RenewalFailed))
		time.Sleep(15 * time.Minute) // until it shows
		h.converged, h.begun = nil, nil
	}
}

// playStuck goes through a few edits while some names never validate.
func (h *history) playStuck(s *site, change func(*site, *rapid.T)) {
	domains := s.domains()
	// The first and the last are those that get packed together.
	pool := slices.Concat(domains, domains[:1], domains[:1], domains[len(domains)-1:], domains[len(domains)-1:])
	h.stuck = rapid.SliceOfN(rapid.SampledFrom(pool), 1, 2).Draw(h.t, "stuck")
	h.Logf("stuck: %s", h.stuck)
	h.sim.SetStuckDomains(h.stuck...)
	h.attemptStuck(*s)
	for range rapid.IntRange(0, 2).Draw(h.t, "edits while stuck") {
		change(s, h.t)
		h.attempt(*s, oneOf(h.t, "interrupt at percent", 15, 30, 45, 60))
		h.attemptStuck(*s)
	}
	h.stuck = nil
	h.sim.SetStuckDomains()
}

// attemptStuck applies a site twice. What the first run leaves undone must depend on a
// stuck name, so that the second has nothing to write either, and all other names are served.
func (h *history) attemptStuck(s site) {
	if h.attempt(s, 0); h.stalled == nil {
		return
	}
	before := len(h.writes())
	if h.attempt(s, 0); h.stalled == nil {
		return
	}
	// Only the first run's failure could show which name to part from its pack, or to move in the list.
	regroups := func(s lbplan.Step) bool {
		return slices.Contains([]string{"create certificate", "reorder certificates", "swap certificates"}, s.Action)
	}
	if !slices.ContainsFunc(h.stalled.Steps, regroups) {
		for _, write := range h.writes()[before:] {
			isNote := strings.Contains(write, `{"labels":{"safelb-waiting":`) // which only times a wait that the first run saw through
			if !isNote && !strings.Contains(write, "/shop-primary-") && !strings.Contains(write, "/store-primary-") {
				h.Fatalf("the first run held back %s", write)
			}
		}
	}
	if h.liveMode() != s.Mode || strings.Contains(fmt.Sprint(h.stalled.Notes), "no slot is free") {
		return // a proxy changes mode for all its names at once
	}
	spec := h.siteSpec(s)
	for _, status := range must(lbplan.Status(spec, h.observe(spec))) {
		isStuck := slices.ContainsFunc(h.stuck, func(name string) bool { return certset.Base(name) == certset.Base(status.Domain) })
		if !isStuck && status.State != lbplan.Live && status.State != lbplan.RenewalFailed {
			h.Fatalf("held back: %+v", status)
		}
	}
}

func (h *history) liveMode() lbplan.CertificateMode {
	switch proxies := h.dump("global/targetHttpsProxies") + h.dump("regions/"+region+"/targetHttpsProxies"); {
	case strings.Contains(proxies, "/certificateMaps/"):
		return lbplan.MapMode
	case strings.Contains(proxies, "/sslCertificates/"):
		return lbplan.ComputeMode
	}
	return lbplan.ListMode
}
