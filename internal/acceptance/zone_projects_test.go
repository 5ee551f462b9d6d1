package acceptance

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/lbplan/specfile"
)

const (
	hubZone    = "zones: [{name: example, project: dns-hub}]\n"
	hubRecords = "projects/dns-hub/" + records
)

// parseError returns what is wrong with a spec, as far as its file shows.
func parseError(text string) string {
	_, err := specfile.Parse("spec.yaml", []byte("project: acme\nname: shop\n"+text))
	return fmt.Sprint(err)
}

func movedToHub(snapshot string) string {
	return strings.ReplaceAll(snapshot, "projects/acme/managedZones", "projects/dns-hub/managedZones")
}

func TestZoneInAnotherProjectFollowsTheLoadBalancer(t *testing.T) {
	inProject(t, func(w *world) {
		w.edit(movedToHub)
		spec := w.spec(www + cloudRun + hubZone)
		w.wantText(fmt.Sprint(lazy(w.plan(spec).Steps)), "point DNS projects/dns-hub/managedZones/example/www.example.com")
		w.applySpec(spec)
		w.wantServed("https://www.example.com/")
		live := w.observe(spec)
		w.wantText(fmt.Sprint(live.ProjectNumber, live.History.Zones), `^map\[projects/dns-hub/managedZones/example`)

		w.destroy(spec)
		if left := w.dump(hubRecords); strings.Contains(left, "www") || !strings.Contains(left, "blog") {
			w.Fatalf("destroy left %s", left)
		}
	})
}

func TestZonesOfOneNameInTwoProjects(t *testing.T) {
	inProject(t, func(w *world) {
		const both = "zones: [{name: org, dnsName: example.org}, {name: org, project: dns-hub, dnsName: example.net, visibility: private, networks: [shared]}]\n"
		w.apply(both)
		w.wantText(w.dump("projects/dns-hub/managedZones"), `\[safelb:shop@acme\]`, "projects/dns-hub/global/networks/shared")

		// Neither the other project's spec of the same name, nor a third project's, owns that zone.
		for _, project := range []string{"dns-hub", "staging"} {
			other := w.spec("adopt: true\nzones: [{name: spare, project: dns-hub, dnsName: spare.example}]\n")
			other.Project = project
			if hazards := w.plan(other).Hazards(); len(hazards) > 0 {
				w.Fatalf("%s: %v", project, hazards)
			}
			other.Zones[0].Name, other.Zones[0].DNSName, other.Zones[0].Description = "org", "", "Mine"
			_, err := lbplan.New(other, w.observe(other))
			w.wantText(fmt.Sprint(err), `belongs to the spec "shop@acme"`)
		}

		renamed := "name: store\nformerly: [shop]\n" + both
		w.apply(renamed)
		w.wantText(w.dump("projects/dns-hub/managedZones"), `\[safelb:store@acme\]`)
		w.wantText(fmt.Sprint(w.destroy(w.spec(renamed)).Hazards()), "deletes-zone org", "deletes-zone dns-hub/org")
		if left := w.state()["projects/dns-hub/managedZones"]; len(left) > 0 {
			w.Fatalf("destroy left %v", left)
		}
	})
}

func TestZoneOfTheOtherProjectsNamesakeIsLeftAlone(t *testing.T) {
	inProject(t, func(w *world) {
		theirs := w.spec("zones: [{name: org, dnsName: example.org}]\n")
		theirs.Project = "dns-hub"
		w.applySpec(theirs)
		w.wantWrites(w.apply("zones: [{name: net, project: dns-hub, dnsName: example.net}]\n"), "POST /dns/v1/projects/dns-hub/managedZones")
		w.refuses("zones: [{name: org, project: dns-hub, description: Mine}]\n", `belongs to the spec "shop@dns-hub"`)
	})
}

func TestOtherProjectsQuotasAndPermissions(t *testing.T) {
	inProject(t, func(w *world) {
		w.edit(movedToHub)
		w.wantText(parseError("zones: [{name: example, project: DNS Hub}, {name: a, dnsName: a.test}, {name: a, project: acme}]\n"), `zones\[0\].project: .*not a project ID`, "a is listed twice")

		// The spec's own project needs no Cloud DNS.
		w.sim.Inject(gcpsim.Fault{Kind: gcpsim.APIDisabled, Path: regexp.MustCompile(`/dns/v1/projects/acme`), Count: gcpsim.Forever})
		spec := w.spec("zones: [{name: example, project: dns-hub}, {name: org, project: dns-hub, dnsName: example.org}]\n")
		live := w.observe(spec)
		for i, quota := range live.Quotas {
			if quota.Metric == "managedZones" && quota.Project == "dns-hub" {
				live.Quotas[i].Limit = 1
			}
		}
		w.wantText(fmt.Sprint(must(lbplan.New(spec, live)).Notes), "managedZones would run out.*project=dns-hub")

		w.sim.Inject(gcpsim.Fault{Kind: gcpsim.PermissionDenied, Path: regexp.MustCompile(`/dns-hub/`), Count: gcpsim.Forever})
		_, err := w.cloud.Observe(context.Background(), spec)
		if denied, ok := errors.AsType[*gcp.PermissionError](err); !ok || denied.Project != "dns-hub" {
			w.Fatalf("got %v", err)
		}
	})
}
