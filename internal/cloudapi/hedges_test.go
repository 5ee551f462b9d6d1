package cloudapi

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

func observeOnly(t *testing.T, c *Client, collection refs.Ref) (*lbplan.State, error) {
	return c.Observe(t.Context(), func(*lbplan.State) []lbplan.Read { return []lbplan.Read{{Collection: collection}} })
}

func TestEveryRequestNamesSafelb(t *testing.T) {
	for _, path := range []string{"global/urlMaps/m", "locations/global/certificates/c", "managedZones/z"} {
		var agent string
		c := script(func(r *http.Request) (int, string) { agent = r.UserAgent(); return http.StatusOK, "{}" }).client(t, Config{})
		if _, err := c.Get(t.Context(), ref(path)); err != nil || !strings.HasPrefix(agent, "safelb/") {
			t.Errorf("%s: got %q, %v", path, agent, err)
		}
	}
}

func TestEntriesAreFoundWithoutTheListOfAllMaps(t *testing.T) {
	entry := ref("locations/global/certificateMaps/edge/certificateMapEntries/www")
	for _, status := range []int{http.StatusOK, http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound} {
		c := script(func(r *http.Request) (int, string) {
			switch {
			case strings.Contains(r.URL.Path, "/-/"):
				return status, "{}"
			case strings.HasSuffix(r.URL.Path, "/certificateMaps"):
				return http.StatusOK, `{"certificateMaps":[{"name":"projects/acme/locations/global/certificateMaps/edge"}]}`
			default:
				return http.StatusOK, fmt.Sprintf(`{"certificateMapEntries":[{"name":%q}]}`, entry)
			}
		}).client(t, Config{})
		if live, err := observeOnly(t, c, ref("locations/global/certificateMaps/-/certificateMapEntries")); err != nil || live.Get(entry) == nil {
			t.Errorf("status %d: got %s, %v", status, body.Text(live), err)
		}
	}
}

func TestOnlyAnOperationSaysThatItHasEnded(t *testing.T) {
	c := script(func(r *http.Request) (int, string) {
		if strings.HasSuffix(r.URL.Path, "/operations") {
			return http.StatusOK, `{"operations":[{"name":"projects/acme/locations/global/operations/0","done":true}]}`
		}
		return http.StatusOK, `{"name":"still running"}`
	}).client(t, Config{})
	var writes []pending
	for i := range 10 {
		writes = append(writes, pending{ref(fmt.Sprint("locations/global/certificates/c", i)), fmt.Sprint("projects/acme/locations/global/operations/", i)})
	}
	states, err := c.pollOperations(t.Context(), writes)
	if err != nil || !hasEnded(states[0]) || slices.ContainsFunc(states[1:], hasEnded) {
		t.Errorf("got %v, %v", states, err)
	}
}

func TestRunningOperationIsFoundWhateverTheFilterDoes(t *testing.T) {
	const (
		ended   = `{"operations":[{"name":"old","done":true}]}`
		running = `{"operations":[{"name":"op","metadata":{"target":"projects/7/locations/global/certificates/c"}}]}`
	)
	// The running operation is on the third page of an endless list.
	unfiltered := func(r *http.Request) (int, string) {
		token := r.URL.Query().Get("pageToken")
		page := map[bool]string{true: running, false: ended}[len(token) == 2]
		return http.StatusOK, strings.TrimSuffix(page, "}") + `,"nextPageToken":"` + token + `x"}`
	}
	for name, c := range map[string]struct {
		filtered script
		requests int64
	}{
		"works": {func(r *http.Request) (int, string) {
			return http.StatusOK, map[string]string{"done=true": ended, "done=false": running}[r.URL.Query().Get("filter")]
		}, 2},
		"is ignored":      {unfiltered, 1 + historyPages},
		"is refused":      {func(*http.Request) (int, string) { return http.StatusBadRequest, "{}" }, 2 + historyPages},
		"matches nothing": {func(*http.Request) (int, string) { return http.StatusOK, "{}" }, 2 + historyPages},
	} {
		var requests atomic.Int64
		client := script(func(r *http.Request) (int, string) {
			if requests.Add(1); r.URL.Query().Has("filter") {
				return c.filtered(r)
			}
			return unfiltered(r)
		}).client(t, Config{})
		found, err := client.runningOperations(t.Context(), ref("locations/global/certificates"))
		if err != nil || len(found) != 1 || found[ref("locations/global/certificates/c")] == nil || requests.Load() != c.requests {
			t.Errorf("if the filter %s: got %v, %v after %d requests, want %d", name, found, err, requests.Load(), c.requests)
		}
	}
}

func TestListThatIsNotFoundProvesNothingGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := script(func(r *http.Request) (int, string) {
			if strings.HasSuffix(r.URL.Path, "s") {
				return http.StatusNotFound, "{}"
			}
			return http.StatusOK, `{"name":"there"}`
		}).client(t, Config{})
		found, err := c.getAll(t.Context(), slices.Repeat([]refs.Ref{ref("locations/global/certificateMaps/m/certificateMapEntries/e")}, 5))
		if err != nil || found[4] == nil {
			t.Errorf("entries: got %v, %v", found, err)
		}
		if live, err := c.readRecords(t.Context(), ref("managedZones/z"), recordView{{"a.", "A"}: ""}); err == nil {
			t.Errorf("records: got %v", live)
		}
		c = script(func(*http.Request) (int, string) { return http.StatusOK, "null" }).client(t, Config{})
		if live, err := observeOnly(t, c, ref("global/urlMaps")); err == nil {
			t.Errorf("null: got %s", body.Text(live))
		}
	})
}

func TestUnreachablePlacesAreRecorded(t *testing.T) {
	everywhere := refs.Ref{Project: "acme", Region: lbplan.Any, Kind: refs.InstanceGroups}
	for answer, want := range map[string]string{
		`{"unreachables":["zones/us-east1-b"]}`:                                      "zones/us-east1-b",
		`{"unreachables":["us-east1-b"]}`:                                            "zones/us-east1-b",
		`{"unreachables":["projects/acme/regions/northamerica-northeast1"]}`:         "regions/northamerica-northeast1",
		`{"items":{"regions/europe-west10":{"warning":{"code":"UNREACHABLE"}}}}`:     "regions/europe-west10",
		`{"unreachables":["regions/us-east1"],"warning":{"code":"PARTIAL_SUCCESS"}}`: "regions/us-east1",
		`{"unreachables":["regions/us-east1","global"]}`:                             "",
		`{"warning":{"code":"PARTIAL_SUCCESS"}}`:                                     "",
	} {
		synctest.Test(t, func(t *testing.T) {
			live, err := observeOnly(t, script(func(*http.Request) (int, string) { return http.StatusOK, answer }).client(t, Config{}), everywhere)
			if want == "" && !errors.Is(err, lbplan.ErrIncomplete) || want != "" && (err != nil || !slices.Equal(live.Unreachable, []refs.Ref{ref(want + "/instanceGroups")})) {
				t.Errorf("%s gave %s, %v", answer, body.Text(live), err)
			}
		})
	}
}
