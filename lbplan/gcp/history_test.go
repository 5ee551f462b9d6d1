package gcp_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"testing"
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/refs"
)

var (
	globalOperations = refs.Ref{Project: "acme", Kind: refs.Operations}
	recordOfChanges  = regexp.MustCompile(`/(global/operations|changes)(\?|$)`)
)

func (w *world) observeWeb() *lbplan.State {
	return must(w.cloud.Observe(w.Context(), &lbplan.Spec{Project: "acme", Name: "web", Domains: []string{}, Zones: []dnszone.Zone{{Name: "example"}}}))
}

// makeHistory writes a service, and ten minutes later lowers a TTL. It returns five minutes after that.
func (w *world) makeHistory() (began time.Time) {
	const changes, set = "/dns/v1/projects/acme/managedZones/example/changes", `[{"name": "www.example.com.", "type": "A", "ttl": %d, "rrdatas": ["203.0.113.10"]}]`
	began = w.sim.Now()
	w.patch(service, body.Object{"timeoutSec": 60})
	w.meddle(http.MethodPost, changes, fmt.Sprintf(`{"additions": `+set+`}`, 86400))
	time.Sleep(10 * time.Minute)
	w.meddle(http.MethodPost, changes, fmt.Sprintf(`{"deletions": `+set+`, "additions": `+set+`}`, 86400, 60))
	time.Sleep(5 * time.Minute)
	return began
}

func TestObserveReadsTheRecordOfChanges(t *testing.T) {
	inWorld(t, func(w *world) {
		began := w.makeHistory()
		live := w.observeWeb()
		h := live.History
		if !h.ReadAt.Equal(began.Add(15*time.Minute)) || h.ReadAt.Sub(h.Since[globalOperations]) != time.Hour {
			w.Errorf("read at %v, back to %v", h.ReadAt, h.Since)
		}
		if len(h.Writes) != 1 || !h.Writes[service].Equal(began.Add(3*time.Second)) {
			w.Errorf("writes: %v", h.Writes)
		}
		if changes := h.Zones[zone]; len(changes) != 2 || !changes[0].At.Equal(began.Add(10*time.Minute)) || changes[0].Deleted[0].TTL != 86400 {
			w.Errorf("changes: %v", changes)
		}

		// A snapshot keeps it, both for planning and for a simulator that starts from there.
		snapshot := must(json.Marshal(live))
		if read := must(lbplan.ReadSnapshot(bytes.NewReader(snapshot))); body.Text(read.History) != body.Text(h) {
			w.Errorf("read back as %+v", read.History)
		}
		w.sim = must(gcpsim.New(gcpsim.WithSnapshot(snapshot)))
		w.restart()
		if again := w.observeWeb().History; !reflect.DeepEqual(again, h) {
			w.Errorf("seeded as %+v, want %+v", again, h)
		}
	}, site, gcpsim.WithOperationTime(3*time.Second))
}

func TestWriteUnderWayCountsAsJustMade(t *testing.T) {
	inWorld(t, func(w *world) {
		w.patch(service, body.Object{"timeoutSec": 60})
		time.Sleep(time.Minute)
		if h := w.observeWeb().History; !h.Writes[service].Equal(h.ReadAt) {
			w.Errorf("got %+v", h)
		}
	}, site, gcpsim.WithOperationTime(2*time.Minute))
}

func TestUnreadableRecordIsUnknownAndNoFailure(t *testing.T) {
	for _, kind := range []gcpsim.FaultKind{gcpsim.PermissionDenied, gcpsim.ServerError, gcpsim.TooManyRequests, gcpsim.RateLimited, gcpsim.LostReply} {
		inWorld(t, func(w *world) {
			w.makeHistory()
			w.sim.Inject(gcpsim.Fault{Kind: kind, Method: http.MethodGet, Path: recordOfChanges, Count: gcpsim.Forever})
			began := w.sim.Now()
			h := w.observeWeb().History
			if took := w.sim.Now().Sub(began); len(h.Since)+len(h.Writes)+len(h.Zones) > 0 || took > 5*time.Second {
				w.Errorf("%v: got %+v after %v", kind, h, took)
			}
		}, site)
	}
}

// busyProject returns a snapshot with a write to each of n health checks, and n changes to the zone, in the last 50 minutes.
func (w *world) busyProject(n int) gcpsim.Option {
	live := w.observeWeb()
	for i := range n {
		at := live.History.ReadAt.Add(-50 * time.Minute * time.Duration(i) / time.Duration(n))
		live.History.Writes[gcp.Ref(fmt.Sprint("global/healthChecks/c", i))] = at
		live.History.Zones[zone] = append(live.History.Zones[zone], lbplan.ZoneChange{At: at})
	}
	return gcpsim.WithSnapshot(must(json.Marshal(live)))
}

func TestLongRecordTakesFewRequests(t *testing.T) {
	for name, c := range map[string]struct {
		items, requests int
		failsFrom       int // the page of operations, or 0
		least, most     time.Duration
	}{
		"a quiet project":         {items: 50, requests: 2, least: time.Hour, most: time.Hour},
		"a busy one":              {items: 5000, requests: 15, least: time.Hour, most: time.Hour},
		"more than is read":       {items: 6000, requests: 15, least: 37 * time.Minute, most: 38 * time.Minute},
		"a later page that fails": {items: 1000, requests: 5, failsFrom: 3, least: 24 * time.Minute, most: 25 * time.Minute},
	} {
		inWorld(t, func(w *world) {
			w.sim = must(gcpsim.New(w.busyProject(c.items)))
			if w.restart(); c.failsFrom > 0 {
				w.sim.Inject(gcpsim.Fault{Kind: gcpsim.PermissionDenied, Path: regexp.MustCompile(`/operations`), Nth: c.failsFrom})
			}
			h, requests := w.observeWeb().History, 0
			for _, r := range w.sim.Log() {
				if recordOfChanges.MatchString(r.Path) {
					requests++
				}
			}
			if reach := h.ReadAt.Sub(h.Since[globalOperations]); requests != c.requests || reach < c.least || reach > c.most {
				w.Errorf("%s: %d requests reach back %v", name, requests, reach)
			}
		}, site)
	}
}

func TestRecordIsReadBesideTheLists(t *testing.T) {
	took := func(opts ...gcpsim.Option) (d time.Duration) {
		inWorld(t, func(w *world) {
			began := time.Now()
			w.observeWeb()
			d = time.Since(began)
		}, append(opts, site, gcpsim.WithLatency(time.Second))...)
		return d
	}
	if with, without := took(), took(gcpsim.Instant()); with != without {
		t.Errorf("observing takes %v with the record, and %v without", with, without)
	}
}
