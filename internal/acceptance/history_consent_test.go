package acceptance

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/safelb/safelb/internal/lists"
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

// mayMeet also counts the middle of the run, where the DNS answers of one end lead to the resources of the other.
func (c consent) mayMeet(host, subject string) bool {
	return c.passesThrough(host, subject) || c.before.withDNSOf(c.after).trailOf(host)[subject] || c.after.withDNSOf(c.before).trailOf(host)[subject]
}

// coversOutage reports whether some hazard warned of an outage.
func (c consent) coversOutage(outage gcpsim.Outage) bool {
	return slices.ContainsFunc(c.hazards, func(h lbplan.Hazard) bool {
		endsHTTP := h.Loss == "redirect" || h.Kind == lbplan.Unproven
		closesPort := endsHTTP && strings.HasPrefix(outage.Reason, "http on port") || h.Loss == "https" && strings.HasPrefix(outage.Reason, "https on port")
		return c.warnsOfOutage(h, outage.Host) || closesPort && c.mayMeet(outage.Host, h.Subject)
	})
}

func (c consent) warnsOfOutage(h lbplan.Hazard, host string) bool {
	switch h.Kind {
	case lbplan.Outage, lbplan.Unproven, lbplan.DropsDomain, lbplan.DeletesZone:
		_, parent, _ := strings.Cut(host, ".")
		return c.passesThrough(host, h.Subject) || h.Subject == "*."+parent
	case lbplan.OverwritesRecord: // all that safelb can say of a name that is served elsewhere
		return (c.before.isElsewhere(host) || c.before.isAliasOfOutside(host)) && c.passesThrough(host, h.Subject)
	case lbplan.WeakensSecurity: // either may be lost by closing its port
		return (h.Loss == "https" || h.Loss == "redirect") && c.passesThrough(host, h.Subject)
	default:
		return false
	}
}

// beyondPlainHTTP leaves out the hazards that are only about port 80.
func (c consent) beyondPlainHTTP() consent {
	c.hazards = lists.Filter(c.hazards, func(h lbplan.Hazard) bool {
		return h.Loss != "redirect" && c.before.resources["global/forwardingRules/"+h.Subject]["portRange"] != "80-80"
	})
	return c
}

// lossCodes gives a hazard's code for each protection that the simulator calls by another name.
var lossCodes = map[gcpsim.Protection]string{
	gcpsim.HTTPSRedirect: "redirect", gcpsim.ServiceExtension: "extension", gcpsim.NoForcedCaching: "forced-caching", gcpsim.OwnAddress: "records",
}

// coversLoss reports whether some hazard warned of the loss of that very protection.
func (c consent) coversLoss(loss gcpsim.Loss) bool {
	return slices.ContainsFunc(c.hazards, func(h lbplan.Hazard) bool { return c.warnsOfLoss(h, loss) })
}

func (c consent) warnsOfLoss(h lbplan.Hazard, loss gcpsim.Loss) bool {
	isSame := h.Loss == cmp.Or(lossCodes[loss.Protection], string(loss.Protection))
	goesWithHTTPS := h.Loss == "https" && loss.Protection == gcpsim.HTTPSRedirect
	isInOutsideDNS := h.Kind == lbplan.ReleasesAddress && loss.Protection == gcpsim.OwnAddress && c.passesThrough(loss.Host, outsideName)
	missesHostRule := strings.Contains(loss.Detail, ":443/") || strings.Contains(loss.Detail, ":80/") // only classic ignores a port
	return (isSame || goesWithHTTPS || isInOutsideDNS) && (c.mayMeet(loss.Host, h.Subject) || missesHostRule && c.passesThrough(unlistedHost, h.Subject))
}

// cameTrue reports whether what a hazard warned of has happened.
func (c consent) cameTrue(h lbplan.Hazard, outages []gcpsim.Outage, losses []gcpsim.Loss) bool {
	isGone := func(resource string) bool {
		return c.before.resources[resource] != nil && c.after.resources[resource] == nil
	}
	wasLost := slices.ContainsFunc(losses, func(loss gcpsim.Loss) bool { return c.warnsOfLoss(h, loss) })
	switch h.Kind {
	case lbplan.ReleasesAddress:
		return isGone("global/addresses/"+h.Subject) && (h.Loss == "" || wasLost)
	case lbplan.DeletesZone:
		return isGone("managedZones/" + h.Subject)
	case lbplan.ResetsField: // it foretells a change to the resource, not harm
		return slices.ContainsFunc(slices.Collect(maps.Keys(c.before.resources)), func(resource string) bool {
			return strings.HasSuffix(resource, "/"+h.Subject) && !reflect.DeepEqual(c.before.resources[resource], c.after.resources[resource])
		})
	case lbplan.OverwritesRecord:
		return len(lists.OnlyIn(c.before.valuesAt(h.Subject), c.after.valuesAt(h.Subject))) > 0
	case lbplan.DropsDomain:
		// The simulator takes a name that leaves the project to be served there.
		return c.hasLeft(h.Subject) || slices.ContainsFunc(outages, func(outage gcpsim.Outage) bool { return outage.Host == h.Subject })
	default:
		// The simulator lets an IP family leave DNS.
		losesIPv4 := h.Kind == lbplan.Outage && c.before.hasIPv4(h.Subject) && !c.after.hasIPv4(h.Subject)
		return wasLost || losesIPv4 || slices.ContainsFunc(outages, func(outage gcpsim.Outage) bool { return c.warnsOfOutage(h, outage.Host) })
	}
}

func (p picture) hasIPv4(name string) bool {
	addresses, _ := p.addressesOf(name)
	return slices.ContainsFunc(addresses, func(address string) bool { return !strings.Contains(address, ":") })
}

// hasLeft reports whether a name has come to lead outside the project's load balancers, in part or at last in whole, or outside its zones.
func (c consent) hasLeft(name string) bool {
	return c.after.isElsewhere(name) && (!c.before.isElsewhere(name) || c.before.isHere(name) && !c.after.isHere(name)) ||
		!c.before.trailOf(name)[outsideName] && c.after.trailOf(name)[outsideName]
}

// valuesAt returns each record of a name, in every zone.
func (p picture) valuesAt(name string) (values []string) {
	for zone, sets := range p.records {
		for _, set := range sets {
			for _, data := range listAt[string](set, "rrdatas") {
				if set["name"] == name+"." {
					values = append(values, zone+" "+textAt(set, "type")+" "+data)
				}
			}
		}
	}
	return values
}

// isElsewhere reports whether a name has an address at which the project has no rule.
func (p picture) isElsewhere(name string) bool {
	addresses, _ := p.addressesOf(name)
	return len(lists.OnlyIn(addresses, p.ruleAddresses())) > 0
}

// isHere reports whether a name has an address at which the project has a rule.
func (p picture) isHere(name string) bool {
	addresses, _ := p.addressesOf(name)
	return len(p.rulesAt(addresses...)) > 0
}

// isAliasOfOutside reports whether a name of the zones ends in DNS of which nothing is known.
func (p picture) isAliasOfOutside(name string) bool {
	t := trail{}
	_, known := p.resolve(name, t, maxAliases)
	return !known && len(t) > 1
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
