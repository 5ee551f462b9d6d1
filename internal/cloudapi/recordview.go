package cloudapi

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

type recordKey struct{ name, recordType string }

// recordView holds the content of some of a zone's record sets, as text that is equal
// for equal sets. It is empty for a set that does not exist.
type recordView map[recordKey]string

// viewOf returns the view in which some sets are there, and of the others nothing is.
// So a change's deletions and additions give the view before it, and swapped the one after.
func viewOf(present, absent []dnszone.RecordSet) recordView {
	view := recordView{}
	for _, set := range absent {
		view[recordKey{set.Name, set.Type}] = ""
	}
	for _, set := range present {
		view[recordKey{set.Name, set.Type}] = content(set)
	}
	return view
}

func content(set dnszone.RecordSet) string {
	return fmt.Sprintf("%d %q %s", set.TTL, slices.Sorted(slices.Values(set.Data)), set.Policy())
}

// check returns ErrStale unless live agrees with the view.
func (v recordView) check(zone refs.Ref, live recordView) error {
	var differing []string
	for key, expected := range v {
		if live[key] != expected {
			differing = append(differing, key.name+" "+key.recordType)
		}
	}
	if len(differing) == 0 {
		return nil
	}
	slices.Sort(differing)
	return stalef("in zone %s, %s changed after the plan was made", zone.Name, ListSome(differing, ", "))
}

// readRecords returns a live view that covers the wanted one. A missing zone is empty.
func (c *Client) readRecords(ctx context.Context, zone refs.Ref, wanted recordView) (recordView, error) {
	names := map[string]bool{}
	for key := range wanted {
		names[key.name] = true
	}
	owners := []string{""} // the whole zone
	if len(names) <= fewReads {
		owners = slices.Collect(maps.Keys(names))
	}
	sets := zone.Children(refs.RecordSets)
	lists, err := sideBySide(ctx, owners, func(ctx context.Context, owner string) (found []body.Object, err error) {
		err = c.retry(ctx, zone, func() (err error) {
			found, err = c.list(ctx, request{method: list, target: sets, owner: owner})
			if err = c.unlessContainerIsGone(ctx, sets, err); isNotFound(err) {
				return &transientError{error: err} // seen briefly after a write
			}
			return err
		})
		return found, err
	})
	if err != nil {
		return nil, fmt.Errorf("reading the records of %s: %w", zone, err)
	}
	live := recordView{}
	for _, set := range slices.Concat(lists...) {
		key := recordKey{body.String(set, "name"), body.String(set, "type")}
		if _, ok := wanted[key]; ok {
			live[key] = content(view.RecordSet(set).Typed())
		}
	}
	return live, nil
}
