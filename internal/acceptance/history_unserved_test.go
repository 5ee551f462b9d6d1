package acceptance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

// The promise is about names that are served before a change. One that is not may start to be served
// by what an interrupted run left, before the next run comes to drop it or to change its authority.
// The simulator sees a loss in that. Any other gap in such a name's service still counts.

// unserved are such names.
type unserved struct {
	givenUp   map[string]bool // they were not served, and a run's spec did not ask for them
	unvisited map[string]bool // they have had a certificate, and no client could get it
}

func newUnserved() unserved { return unserved{map[string]bool{}, map[string]bool{}} }

// note notes the names that have a certificate, and are not served as a run begins.
func (u unserved) note(before picture, domains []string) {
	notYetServed := before.awaitingCertificates()
	if !before.reachesHTTPS(anyOutsideName) {
		notYetServed = append(notYetServed, before.issuedNames()...)
	}
	for _, name := range notYetServed {
		u.giveUpUnlessAmong(domains, name)
	}
	for _, name := range before.issuedNames() {
		u.unvisited[name] = u.unvisited[name] || !before.reachesHTTPS(name)
	}
}

// noteNewAliases notes the listed names that a run has made, and that lead here though they are no domains.
// Resolvers that hold the old address of an alias's target make it look served for a while.
func (u unserved) noteNewAliases(before, after picture, spec *lbplan.Spec) {
	for _, zone := range spec.Zones {
		for _, record := range zone.Records {
			name := record.Name + "." + undotted(zone.DNSName)
			if addresses, known := before.addressesOf(name); known && len(addresses) == 0 && after.reachesHTTPS(name) {
				u.giveUpUnlessAmong(spec.Domains, name)
			}
		}
	}
}

func (u unserved) giveUpUnlessAmong(domains []string, name string) {
	u.givenUp[name] = u.givenUp[name] || !isAmong(domains, name)
}

func isAmong(domains []string, name string) bool {
	return slices.ContainsFunc(domains, func(domain string) bool { return certset.Covers(domain, name) })
}

// anyOutsideName may lead to any rule.
const anyOutsideName = "any.invalid"

func (u unserved) hadNothingToLose(outage gcpsim.Outage) bool {
	wasUnvisited, hasOwnCertificate := u.unvisited[outage.Host]
	if !hasOwnCertificate {
		wasUnvisited = u.unvisited[certset.Wildcard(outage.Host)]
	}
	return u.givenUp[outage.Host] || wasUnvisited && changesAuthority(outage)
}

func changesAuthority(outage gcpsim.Outage) bool {
	return strings.HasSuffix(outage.Reason, "is not trusted by the clients that trusted the certificate before it")
}

// isLeftOver reports whether a gap opens at the very moment that a name comes back from one of the earlier outages. The
// simulator remembers which ports and authorities the name's clients used before that, and those have had no service since.
func isLeftOver(gap gcpsim.Outage, earlier []gcpsim.Outage) bool {
	isRemembered := changesAuthority(gap) || strings.HasSuffix(gap.Reason, "is lost: no forwarding rule has the port")
	return isRemembered && slices.ContainsFunc(earlier, func(o gcpsim.Outage) bool { return o.Host == gap.Host && o.To != nil && *o.To == gap.From })
}

// reachesHTTPS reports whether a name may lead to a rule that has an HTTPS proxy.
func (p picture) reachesHTTPS(name string) bool {
	addresses, known := p.addressesOf(name)
	return slices.ContainsFunc(p.rules(), func(o object) bool {
		return kindOf(textAt(o, "target")) == "targetHttpsProxies" && (!known || slices.Contains(addresses, textAt(o, "IPAddress")))
	})
}

// mayServe is false only for a name that certainly has no HTTPS here.
func (p picture) mayServe(name string) bool {
	return p.reachesHTTPS(name) && isAmong(p.issuedNames(), name)
}

func TestOnlyANameThatWasNotServedHasNothingToLose(t *testing.T) {
	inProject(t, func(w *world) {
		const site = "domains: [www.example.com, a.example.com]\n" + zone + cloudRun + byMap
		excused := func() (names []string) {
			u := newUnserved()
			u.note(w.picture(), []string{"www.example.com"})
			return lists.Filter([]string{"www.example.com", "a.example.com"}, func(name string) bool { return u.hadNothingToLose(gcpsim.Outage{Host: name}) })
		}
		w.interruptAt(w.plan(w.spec(site)), "create locations/global/certificates/", 2)
		if got := excused(); !slices.Equal(got, []string{"a.example.com"}) {
			t.Errorf("before anything is served, %q may have an outage", got)
		}
		w.apply(site)
		if got := excused(); len(got) > 0 {
			t.Errorf("once all is served, %q may have an outage", got)
		}
	})
}

func TestANameThatComesBackHasNoClientsOnAPortThatClosedMeanwhile(t *testing.T) {
	inProject(t, func(w *world) {
		const both = "domains: [www.example.com, a.example.org]\n"
		w.apply(www + zone + cloudRun)
		outsideDNS("a.example.org")(w)
		w.apply(both + zone)
		w.apply(www+zone, lbplan.DropsDomain)
		dropped := len(w.sim.Outages())
		w.apply(www+zone+"http: none", lbplan.WeakensSecurity)
		w.run(w.plan(w.spec(both + zone)))
		all := w.sim.Outages()
		got := lists.Map(all[dropped:], func(o gcpsim.Outage) string { return fmt.Sprint(o.Host, " ", isLeftOver(o, all[:dropped])) })
		if want := []string{"www.example.com false", "a.example.org true"}; !slices.Equal(got, want) {
			t.Errorf("left over: %q, want %q", got, want)
		}
	})
}
