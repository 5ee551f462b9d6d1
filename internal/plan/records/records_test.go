package records_test

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/plan/plantest"
	"github.com/safelb/safelb/internal/plan/records"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
)

const (
	www  = "www.example.com"
	spec = "domains: [www.example.com]\nzones: [{name: main, dnsName: example.com.}]"
)

// zone is a live zone in which www leads to an address.
func zone(ip string) string {
	return `
managedZones/main: {dnsName: example.com., visibility: public}
managedZones/main/rrsets: [{name: www.example.com., type: A, ttl: 300, rrdatas: [` + ip + `]}]`
}

// plan runs the phase for a load balancer that stays as it is, but for the addresses that it has retired.
func plan(t *testing.T, live string, retired ...netip.Addr) plantest.Graph {
	t.Helper()
	d := plantest.Draft(t, spec, plantest.Site, live)
	plantest.Stub[schedule.Attached](d)
	plantest.Stub[schedule.Issued](d)
	plantest.Stub[schedule.Spread](d)
	plantest.Stub[schedule.Serves](d)
	plantest.Stub[schedule.LetGo](d)
	plantest.Stub[schedule.RulesWritten](d)
	plantest.Stub[schedule.Answering](d)
	plantest.Stub[schedule.Routed](d)
	source := d.World.SourceOf(d.LB.HTTPS)
	records.Plan(d, records.Input{
		Zones: records.PlanZones(d), Domains: d.Spec.Domains, URLMap: d.LB.URLMap, HTTPS: d.LB.HTTPS, Rules: d.LB.Rules, Retired: retired,
		Coverage: world.Coverage{
			Before: source, After: source, Names: []string{www}, ServedNow: source.ServedNames,
			Final: map[string]*certset.Certificate{www: source.All[0]},
		},
	})
	for _, ip := range retired {
		plantest.Await(d, schedule.Unvisited{Address: ip})
	}
	return plantest.Finish(t, d)
}

func TestNameThatLeadsHereNeedsNoChange(t *testing.T) {
	plan(t, zone("203.0.113.1")).WantNone(".")
}

func TestNewZoneComesBeforeItsRecords(t *testing.T) {
	g := plan(t, "")
	g.WantOrder("create .*managedZones/main", "main/www.example.com")
	if add := g.Step("main/www.example.com").Records.Add; len(add) != 1 || add[0].Type != "A" || !slices.Equal(add[0].Data, []string{"203.0.113.1"}) {
		t.Errorf("adds %v", add)
	}
}

func TestNameComesHereOnlyOnceItIsServed(t *testing.T) {
	g := plan(t, zone("198.51.100.7"))
	g.WantOrder("stub Serves {www.example.com}", "main/www.example.com")
	g.WantOrder("stub Answering", "main/www.example.com")
}

func TestRetiredAddressIsVisitedUntilTheOldAnswerExpires(t *testing.T) {
	g := plan(t, zone("203.0.113.9"), netip.MustParseAddr("203.0.113.9"))
	g.WantOrder("main/www.example.com", "^expire", "await Unvisited")
	if wait := g.Step("^expire").Wait.Duration; wait < 300*time.Second {
		t.Errorf("waits %v, which is less than the TTL", wait)
	}
}
