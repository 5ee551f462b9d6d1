package acceptance

import (
	"slices"
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

// A consent is the hazards that one run was allowed, with the world before and after it.
type consent struct {
	hazards       []lbplan.Hazard
	before, after picture
}

func (c consent) passesThrough(host, subject string) bool {
	return c.before.trailOf(host)[subject] || c.after.trailOf(host)[subject]
}

// coversOutage reports whether some hazard warned of an outage.
func (c consent) coversOutage(outage gcpsim.Outage) bool {
	return slices.ContainsFunc(c.hazards, func(h lbplan.Hazard) bool {
		closesPort := h.Loss == "redirect" && strings.HasPrefix(outage.Reason, "http on port") || h.Loss == "https" && strings.HasPrefix(outage.Reason, "https on port")
		return c.warnsOfOutage(h, outage.Host) || closesPort && c.passesThrough(outage.Host, h.Subject)
	})
}

func (c consent) warnsOfOutage(h lbplan.Hazard, host string) bool {
	switch h.Kind {
	case lbplan.Outage, lbplan.Unproven, lbplan.DropsDomain, lbplan.DeletesZone:
		return c.passesThrough(host, h.Subject)
	case lbplan.OverwritesRecord: // all that safelb can say of a name that is served elsewhere
		return c.before.isElsewhere(host) && c.passesThrough(host, h.Subject)
	default:
		return false
	}
}

// isElsewhere reports whether a name has an address at which the project has no rule.
func (p picture) isElsewhere(name string) bool {
	addresses, _ := p.resolve(name, trail{}, 8)
	for resource, o := range p.resources {
		if kindOf(resource) == "forwardingRules" {
			addresses = slices.DeleteFunc(addresses, func(address string) bool { return address == o["IPAddress"] })
		}
	}
	return len(addresses) > 0
}

func TestHazardExcusesOnlyWhatPassesThroughItsSubject(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(`domains: [www.example.com, a.example.com, old.example.com]
urlMap:
  defaultService: web
  hostRules: [{hosts: [a.example.com], pathMatcher: api}, {hosts: [old.example.com], pathMatcher: old}]
  pathMatchers: [{name: api, defaultService: api}, {name: old, defaultUrlRedirect: {hostRedirect: a.example.com}}]
backendServices: [{name: web, backends: [{group: web-run}]}, {name: api, backends: [{group: api-run}]}]
networkEndpointGroups:
  - {name: web-run, region: europe-west1, cloudRun: {service: web}}
  - {name: api-run, region: europe-west1, cloudRun: {service: api}}
` + zone)
		for _, c := range []struct {
			kind          lbplan.HazardKind
			subject, want string
		}{
			{lbplan.Outage, "shop-https", "www a old"},
			{lbplan.Outage, "web", "www"},
			{lbplan.Unproven, "api-run", "a old"},
			{lbplan.DropsDomain, "old.example.com", "old"},
			{lbplan.DeletesZone, "example", "www a old blog"},
			{lbplan.OverwritesRecord, "blog.example.com", "blog"},
			{lbplan.OverwritesRecord, "www.example.com", ""},
			{lbplan.ReleasesAddress, "shop-ip", ""},
		} {
			allowed := consent{[]lbplan.Hazard{{Kind: c.kind, Subject: c.subject}}, w.picture(), w.picture()}
			excused := slices.DeleteFunc(strings.Fields("www a old blog"), func(label string) bool {
				return !allowed.coversOutage(gcpsim.Outage{Host: label + ".example.com"})
			})
			if got := strings.Join(excused, " "); got != c.want {
				t.Errorf("%s=%s excuses %q, want %q", c.kind, c.subject, got, c.want)
			}
		}
	})
}
