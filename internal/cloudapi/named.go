package cloudapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// Reads of one resource by its name, for what the caller may be unable to list.

// errDown ends the retries of an optional read.
var errDown = errors.New("its API keeps failing")

// listsFirst holds back the reads by name while there are lists, which may answer some of them.
func listsFirst(reads []lbplan.Read) []lbplan.Read {
	if listed := lists.Filter(reads, func(read lbplan.Read) bool { return read.Collection.Name == "" }); len(listed) > 0 {
		return listed
	}
	return reads
}

// fetchNamed gives up early on an optional read, since a plan that leads away
// from a region must not depend on that region's answer.
func (c *Client) fetchNamed(ctx context.Context, read lbplan.Read) (got listing, err error) {
	failures := 0
	err = c.retry(ctx, read.Collection, func() error {
		resource, err := c.readOnce(ctx, &request{method: get, target: read.Collection})
		if err == nil {
			got.items = []body.Object{resource}
		} else if isUnsure(err) && read.Optional {
			if failures++; failures == outageAttempts {
				return fmt.Errorf("%w: %s", errDown, err.Error())
			}
		}
		return err
	})
	if isNotFound(err) {
		return listing{absent: true}, nil
	}
	return got, err
}

// takeInNamed leaves alone a resource that a list has given already.
func takeInNamed(live *lbplan.State, r refs.Ref, got listing) error {
	switch {
	case live.Get(r) != nil:
		return nil
	case got.absent:
		live.Absent = append(live.Absent, r)
	}
	if len(got.items) == 0 {
		return nil
	}
	return live.Add(r.Collection(), got.items...)
}

// withoutNamed drops the items of a list that were read by name before it.
func withoutNamed(collection refs.Ref, items []body.Object, had map[refs.Ref]listing) []body.Object {
	for earlier := range had {
		if earlier.Name != "" && earlier.Kind == collection.Kind && earlier.Project == collection.Project {
			return slices.DeleteFunc(items, func(item body.Object) bool {
				r, err := refs.Resolve(cmp.Or(body.String(item, "selfLink"), body.String(item, "name")), collection)
				r.Project = collection.Project // an item may spell it as a number
				return err == nil && len(had[r].items) > 0
			})
		}
	}
	return items
}
