package acceptance

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

// weighted lists a record that gives each value its weight. The pairs are such as "90 192.0.2.1".
func weighted(name, recordType string, pairs ...string) string {
	var items []string
	for _, pair := range pairs {
		weight, value, _ := strings.Cut(pair, " ")
		items = append(items, fmt.Sprintf("{weight: %s, rrdatas: [%s]}", weight, value))
	}
	return fmt.Sprintf("{name: %s, type: %s, routingPolicy: {wrr: {items: [%s]}}}", name, recordType, strings.Join(items, ", "))
}

func zoneListing(records ...string) string {
	return "zones: [{name: example, records: [" + strings.Join(records, ", ") + "]}]\n"
}

func (w *world) address() string { return textAt(w.state()["global/addresses"][0], "address") }

func TestEveryKindOfRoutingPolicy(t *testing.T) {
	inProject(t, func(w *world) {
		const text = `zones:
  - name: org
    dnsName: example.org
    records:
      - {name: w, type: AAAA, routingPolicy: {wrr: {items: [{weight: %s, rrdatas: ["2001:DB8::01"]}, {weight: 0, rrdatas: ["2001:db8::2"]}]}}}
      - {name: g, type: CNAME, routingPolicy: {geo: {items: [{location: us-east1, rrdatas: [W]}, {location: europe-west1, rrdatas: [cdn.example.net]}]}}}
      - name: p
        type: A
        routingPolicy:
          healthCheck: projects/acme/global/healthChecks/outside
          primaryBackup:
            primaryTargets: {externalEndpoints: [192.0.2.1]}
            backupGeoTargets: {enableFencing: true, items: [{location: us-east1, rrdatas: [192.0.2.2]}]}
            trickleTraffic: 0.1
`
		// The first reply is lost, so the run has to know its policies again among the server's boilerplate.
		w.sim.Inject(gcpsim.Fault{Kind: gcpsim.LostReply, Method: "POST", Path: regexp.MustCompile(`/changes`)})
		w.apply(fmt.Sprintf(text, "1"))
		w.wantText(w.dump("managedZones/org/rrsets"), "dns#rRSetRoutingPolicyWrrPolicyWrrPolicyItem", `"w.example.org."`)
		w.wantText(w.plan(w.spec(fmt.Sprintf(text, "2.5"))).String(), `weight 2.5: 2001:db8::1; weight 0: 2001:db8::2`)
		w.wantWrites(w.apply(fmt.Sprintf(text, "2.5")), `"additions".*"weight":2.5.*"deletions".*"weight":1`)
		w.wantText(parseError(fmt.Sprintf(text, "-1")), `zones\[0\].records\[0\].routingPolicy.wrr.items\[0\].weight`)
	})
}

// Its other answers work at once, so it has clients from the moment that it exists.
func TestANewNameThatAPolicySharesWaitsUntilItIsServed(t *testing.T) {
	for _, domain := range []string{"pool.example.com", `"*.example.com"`} {
		t.Run(domain, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply(www + cloudRun + zone + "http: serve\n")
				share := zoneListing(weighted("pool", "CNAME", "50 blog", "50 www"))
				plan := w.plan(w.spec("domains: [www.example.com, " + domain + "]\n" + share))
				listed := plan.Steps[slices.IndexFunc(plan.Steps, func(s lbplan.Step) bool { return s.Action == "change records" })]
				w.wantText(fmt.Sprint(listed.After), `serve (pool|\*)\.example\.com`)
				w.run(plan)
				w.wantServed("https://pool.example.com/")
			})
		})
	}
}

func TestASharedNameThatLacksHTTPSHereFailsFromTheStart(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + cloudRun + zone + "http: serve\n")
		w.run(w.plan(w.spec(www + zoneListing(weighted("pool", "A", "50 198.51.100.7", "50 "+w.address())))))
		if outages := w.sim.Outages(); len(outages) != 1 || outages[0].Host != "pool.example.com" || !strings.Contains(outages[0].Reason, "no certificate") {
			w.Fatalf("outages: %+v", outages)
		}
	})
}

func TestWeightedTakeOverWaitsUntilTheNameIsServed(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + cloudRun + zone)
		share := zoneListing(weighted("blog", "A", "90 198.51.100.7", "10 "+w.address()))
		w.wantText(fmt.Sprint(w.plan(w.spec(www+share)).Hazards()), "drops-domain blog.example.com")

		spec := w.spec("domains: [www.example.com, blog.example.com]\n" + share)
		live := w.observe(spec)
		hasty := must(lbplan.New(spec, live))
		hasty.Steps[slices.IndexFunc(hasty.Steps, func(s lbplan.Step) bool { return s.Action == "change records" })].After = nil
		if _, ok := errors.AsType[*lbplan.Violation](lbplan.Verify(hasty, live)); !ok {
			w.Fatalf("Verify lets a share of the clients come before the certificate")
		}
		w.applySpec(spec)
		w.apply("domains: [www.example.com, blog.example.com]\n"+zoneListing(weighted("blog", "A", "1 "+w.address())), lbplan.OverwritesRecord)
		w.wantServed("https://blog.example.com/")
	})
}

func TestEveryAliasOfARoutingPolicyCounts(t *testing.T) {
	inProject(t, func(w *world) {
		const domains = "domains: [www.example.com, a.example.com]\n"
		w.apply(domains + cloudRun + zoneListing(weighted("a", "CNAME", "1 www")))
		// The target that is at fault is neither listed nor sorted first.
		w.wantText(fmt.Sprint(w.plan(w.spec(domains+zoneListing(weighted("blog", "CNAME", "9 cdn.example.net", "1 www")))).Hazards()), "drops-domain blog.example.com")
		plan := w.plan(w.spec(domains + zoneListing(weighted("a", "CNAME", "9 www", "1 wwww"))))
		if w.run(plan, lbplan.Outage); len(w.sim.Outages()) != 1 {
			w.Fatalf("the simulator saw %+v", w.sim.Outages())
		}
	})
}

func TestServedNameBecomesAnAliasOnceItsTargetsOldAddressHasExpired(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply("domains: [www.example.com, a.example.com]\n" + cloudRun + zone)
		w.apply("domains: [www.example.com, a.example.com, blog.example.com]\n"+zoneListing(weighted("a", "CNAME", "1 www", "1 blog")), lbplan.OverwritesRecord)
	})
}

func TestAChangeOfWeightsAloneCanMoveAName(t *testing.T) {
	inProject(t, func(w *world) {
		const domains = "domains: [www.example.com, a.example.com]\n"
		w.apply(domains + cloudRun + zone)
		split := func(name, here, elsewhere string) string {
			return domains + zoneListing(weighted(name, "A", here+" "+w.address(), elsewhere+" 198.51.100.7"))
		}
		hazards := func(spec string) string { return fmt.Sprint(w.plan(w.spec(spec)).Hazards()) }
		w.wantText(hazards(split("www", "0", "1")), "drops-domain www.example.com")
		w.apply(split("www", "1", "0"))
		w.apply(split("www", "1", "1"))
		w.wantText(hazards(split("www", "0", "1")), "drops-domain www.example.com")
		w.apply(split("www", "0", "1"), lbplan.DropsDomain)
		w.apply(split("www", "1", "1"))

		// The load balancer has no certificate for this name.
		w.apply(split("blog", "0", "1"), lbplan.DropsDomain)
		w.wantText(hazards(split("blog", "1", "1")), "drops-domain blog.example.com")
	})
}
