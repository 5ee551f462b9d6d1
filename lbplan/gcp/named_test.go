package gcp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/refs"
)

const roundTrip = 100 * time.Millisecond

// reader makes reads that are chosen by hand.
type reader struct {
	*testing.T
	*Client
	sim *gcpsim.Server
}

func withReader(t *testing.T, snapshot string, test func(r reader)) {
	synctest.Test(t, func(t *testing.T) {
		sim, err := gcpsim.New(gcpsim.WithSnapshot([]byte(snapshot)), gcpsim.WithLatency(roundTrip))
		if err != nil {
			t.Fatal(err)
		}
		client, err := NewSimClient(t.Context(), sim)
		if err != nil {
			t.Fatal(err)
		}
		test(reader{t, client, sim})
	})
}

// read asks for each round of reads once the one before it is in.
func (r reader) read(rounds ...[]lbplan.Read) *lbplan.State {
	r.Helper()
	asked := 0
	live, err := r.api.Observe(r.Context(), func(*lbplan.State) []lbplan.Read {
		asked = min(asked+1, len(rounds))
		return slices.Concat(rounds[:asked]...)
	})
	if err != nil {
		r.Fatal(err)
	}
	return live
}

func optional(targets ...refs.Ref) (reads []lbplan.Read) {
	for _, target := range targets {
		reads = append(reads, lbplan.Read{Collection: target, Optional: true})
	}
	return reads
}

func teamService(name string) refs.Ref {
	return refs.Ref{Project: "team", Kind: refs.BackendServices, Name: name}
}

var (
	ourMaps    = refs.Ref{Project: "acme", Region: lbplan.Any, Kind: refs.URLMaps}
	runService = refs.Ref{Project: "acme", Region: "europe-west1", Kind: refs.CloudRunServices, Name: "web"}
)

func TestReadsByNameAreFoundAbsentOrDenied(t *testing.T) {
	const snapshot = `{
		"projects/team/global/backendServices": [{"name": "api"}],
		"projects/team/global/backendBuckets": [{"name": "files"}],
		"projects/team/zones/europe-west1-b/instanceGroups": [{"name": "vms"}],
		"projects/acme/locations/europe-west1/services": [{"name": "web", "template": {"containers": [{"env": [{"name": "KEY", "value": "hunter2"}]}]}}]
	}`
	found := []refs.Ref{
		runService, teamService("api"), {Project: "team", Kind: refs.BackendBuckets, Name: "files"},
		{Project: "team", Zone: "europe-west1-b", Kind: refs.InstanceGroups, Name: "vms"},
	}
	absent := []refs.Ref{runService.Named("wbe"), teamService("gone")}
	denied := []refs.Ref{{Project: "stranger", Kind: refs.BackendServices, Name: "api"}, {Project: "team", Region: "europe-west1", Kind: refs.BackendServices, Name: "api"}}
	check := func(r reader) (saved []byte) {
		saved, _ = json.Marshal(r.read(optional(slices.Concat(found, absent, denied, []refs.Ref{ourMaps})...)))
		live, err := lbplan.ReadSnapshot(bytes.NewReader(saved))
		if err != nil {
			r.Fatal(err)
		}
		isMissing := func(ref refs.Ref) bool { return live.Get(ref) == nil }
		if slices.ContainsFunc(found, isMissing) || !slices.Equal(live.Absent, absent) || !slices.Equal(live.Denied, denied) || bytes.Contains(saved, []byte("hunter2")) {
			r.Errorf("got %s", saved)
		}
		if _, err := lbplan.New(&lbplan.Spec{Project: "acme", Name: "shop"}, live); err != nil {
			r.Error(err)
		}
		return saved
	}
	var observed []byte
	withReader(t, snapshot, func(r reader) { observed = check(r) })
	withReader(t, string(observed), func(r reader) { check(r) })
}

func TestAnEmptyProjectMayUseAnothersBackends(t *testing.T) {
	live := &lbplan.State{}
	if err := live.Add(teamService(""), body.Object{"name": "api"}); err != nil {
		t.Fatal(err)
	}
	if _, err := lbplan.New(&lbplan.Spec{Project: "acme", Name: "shop"}, live); err != nil {
		t.Error(err)
	}
}

func TestAResourceMayBeReadByNameAndListed(t *testing.T) {
	everywhere := refs.Ref{Project: "team", Region: lbplan.Any, Kind: refs.BackendServices}
	named, listed := optional(teamService("a")), optional(everywhere)
	for _, rounds := range [][][]lbplan.Read{{named, listed}, {listed, named}, {optional(ourMaps), slices.Concat(named, listed)}} {
		withReader(t, `{"projects/team/global/backendServices": [{"name": "a"}, {"name": "b"}]}`, func(r reader) {
			if got := r.read(rounds...).List(refs.BackendServices); len(got) != 2 {
				r.Errorf("%v: got %v", rounds, got)
			}
		})
	}
}

func TestOnlyARefusalIsDenied(t *testing.T) {
	zones := refs.Ref{Project: "acme", Kind: refs.ManagedZones}
	for _, kind := range []gcpsim.FaultKind{gcpsim.PermissionDenied, gcpsim.APIDisabled, gcpsim.MissingScope, gcpsim.BillingDisabled} {
		withReader(t, `{}`, func(r reader) {
			r.sim.Inject(gcpsim.Fault{Kind: kind, Count: gcpsim.Forever})
			if live := r.read(optional(zones, runService)); !slices.Equal(live.Denied, []refs.Ref{zones, runService}) || live.Absent != nil {
				r.Errorf("%s: %v are denied and %v absent", kind, live.Denied, live.Absent)
			}
			_, err := r.api.Observe(r.Context(), func(*lbplan.State) []lbplan.Read { return []lbplan.Read{{Collection: runService}} })
			if !is[*APIError](err) {
				r.Errorf("%s: a required read gave %v", kind, err)
			}
		})
	}
	withReader(t, `{}`, func(r reader) {
		r.sim.Inject(gcpsim.Fault{Kind: gcpsim.ServerError, Count: gcpsim.Forever})
		start := time.Now()
		live := r.read(optional(runService))
		if live.Get(runService) != nil || live.Denied != nil || live.Absent != nil || time.Since(start) > 5*time.Second {
			r.Errorf("with Cloud Run down, got %+v after %s", live, time.Since(start))
		}
	})
}

func names(n int, fields string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(`{"name": "n#"`+fields+`}`, "#", fmt.Sprint(i))
	}
	return "[" + strings.Join(items, ",") + "]"
}

func TestManyZonesAndServicesAreReadSideBySide(t *testing.T) {
	const many = 200
	zones := refs.Ref{Project: "acme", Kind: refs.ManagedZones}
	var records, services []refs.Ref
	for i := range many {
		records = append(records, zones.Named(fmt.Sprint("n", i)).Children(refs.RecordSets))
		services = append(services, runService.Named(fmt.Sprint("n", i)))
	}
	withReader(t, `{"projects/acme/managedZones": `+names(many, `, "dnsName": "n#.example."`)+`}`, func(r reader) {
		start := time.Now()
		live := r.read(optional(zones), optional(slices.Concat(records, services)...))
		saved, _ := json.Marshal(live)
		zonesRead, servicesRead := bytes.Count(saved, []byte(`/rrsets"`)), len(live.List(refs.CloudRunServices))
		if took := time.Since(start); took > 4*roundTrip || zonesRead != many || servicesRead != many {
			r.Errorf("%d zones and %d services took %s", zonesRead, servicesRead, took)
		}
	})
}

func TestAnotherOwnersZoneMayGoWhileItIsRead(t *testing.T) {
	withReader(t, `{"projects/acme/managedZones": [{"name": "preview", "dnsName": "preview.example."}]}`, func(r reader) {
		zone := Ref("managedZones/preview")
		r.sim.BeforeRequest(func(request gcpsim.Request) {
			if strings.Contains(request.Path, "/rrsets") {
				r.sim.BeforeRequest(nil)
				r.sim.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(r.Context(), http.MethodDelete, "/dns/v1/"+zone.String(), nil))
			}
		})
		if saved, _ := json.Marshal(r.read(optional(zone.Collection()), optional(zone.Children(refs.RecordSets)))); bytes.Contains(saved, []byte("rrsets")) {
			r.Errorf("got %s", saved)
		}
	})
}

func TestASavedPlanReadsByNameWhatItMayNotList(t *testing.T) {
	withReader(t, `{"projects/team/global/backendServices": `+names(5, "")+`}`, func(r reader) {
		r.sim.Inject(gcpsim.Fault{Kind: gcpsim.PermissionDenied, Path: regexp.MustCompile(`backendServices(\?|$)`), Count: gcpsim.Forever})
		plan := &lbplan.Plan{
			Project: "acme", Name: "shop", Reads: optional(ourMaps, runService), Relies: map[refs.Ref]string{},
			Steps: []lbplan.Step{{ID: "join", Wait: &lbplan.Wait{Until: lbplan.Elapsed}}},
		}
		for i := range 5 {
			service := teamService(fmt.Sprint("n", i))
			plan.Reads = append(plan.Reads, optional(service)...)
			plan.Relies[service] = kinds.Digest(service.Kind, r.read(optional(service)).Get(service))
		}
		err := plan.Seal()
		saved, _ := json.Marshal(plan)
		opened, openErr := lbplan.ReadPlan(bytes.NewReader(saved))
		if err := errors.Join(err, openErr); err != nil {
			r.Fatal(err)
		}
		if result, err := r.Apply(r.Context(), opened); err != nil || !result.Complete() {
			r.Errorf("got %v and %+v", err, result)
		}
	})
}
