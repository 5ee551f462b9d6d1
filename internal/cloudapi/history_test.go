package cloudapi

import (
	"maps"
	"testing"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func readerOf(place refs.Ref, items ...body.Object) *historyReader {
	return &historyReader{logs: map[refs.Ref]*changeLog{place: {items: items, readAt: noon, isRead: true}}}
}

func TestWhichOperationsAreWrites(t *testing.T) {
	operation := func(verb, target, ended string) body.Object {
		return body.Object{"operationType": verb, "targetLink": "https://www.googleapis.com/compute/" + target, "status": "DONE", "endTime": ended}
	}
	got := readerOf(refs.Ref{Project: "acme", Kind: refs.Operations},
		operation("invalidateCache", "v1/projects/acme/global/urlMaps/a", "2030-01-01T11:59:00Z"),
		operation("patch", "beta/projects/123/global/urlMaps/a", "2030-01-01T03:50:00.000-08:00"),
		operation("insert", "v1/projects/acme/global/urlMaps/a", "2030-01-01T11:40:00Z"),
		operation("setCommonInstanceMetadata", "v1/projects/acme", "2030-01-01T11:30:00Z"),
		operation("insert", "v1/projects/acme/global/urlMaps/old", "2030-01-01T10:00:00Z"),
	).result().Writes
	want := map[refs.Ref]time.Time{{Project: "acme", Kind: refs.URLMaps, Name: "a"}: noon.Add(-10 * time.Minute)}
	if !maps.EqualFunc(got, want, time.Time.Equal) {
		t.Errorf("got %v", got)
	}
}

func TestZoneThatHasForgottenChangesIsKnownOnlySinceItsOldest(t *testing.T) {
	zone := refs.Ref{Project: "acme", Kind: refs.ManagedZones, Name: "z"}
	for id, want := range map[string]time.Duration{"0": longestCaching, "1": longestCaching, "57": time.Hour} {
		h := readerOf(zone, body.Object{"id": id, "status": "done", "startTime": "2030-01-01T11:00:00Z"}).result()
		if got := noon.Sub(h.Since[zone]); got != want {
			t.Errorf("from change %s it reaches back %v, want %v", id, got, want)
		}
	}
}
