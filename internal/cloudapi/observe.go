package cloudapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// listing is the outcome of one read.
type listing struct {
	items       []body.Object
	unreachable []refs.Ref
	quotas      []lbplan.Quota
	down        []refs.Ref
	// skipped is why an optional read gave nothing.
	skipped error
	// absent says that the resource asked for, or the one that holds the collection, was not found.
	absent   bool
	optional bool
}

// Observe reads in rounds, until needed asks for nothing new. It returns the state as needed last saw it.
func (c *Client) Observe(ctx context.Context, needed func(*lbplan.State) []lbplan.Read) (*lbplan.State, error) {
	live := &lbplan.State{ObservedAt: c.clock.Now().UTC().Round(0)}
	had, history := map[refs.Ref]listing{}, c.newHistoryReader()
	ctx, cancel := context.WithCancel(ctx)
	defer history.running.Wait()
	defer cancel()
	for {
		reads, err := unread(needed(live), had)
		if err != nil {
			return nil, err
		}
		if len(reads) == 0 {
			return live, nil
		}
		if len(had) == 0 {
			reads = listsFirst(reads)
		}
		history.start(ctx, reads)
		listings, err := sideBySide(ctx, reads, c.fetch)
		if err != nil {
			return nil, err
		}
		for i, read := range reads {
			if err := takeIn(live, read.Collection, listings[i], had); err != nil {
				return nil, err
			}
			had[read.Collection] = listings[i]
		}
		if err := c.rereadMissing(ctx, live, had); err != nil {
			return nil, err
		}
		if live.History = history.result(); ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
}

// unread returns each new read once, as required if it is asked for both ways.
func unread(reads []lbplan.Read, had map[refs.Ref]listing) ([]lbplan.Read, error) {
	var fresh []lbplan.Read
	index := map[refs.Ref]int{}
	for _, read := range reads {
		earlier, wasRead := had[read.Collection]
		i, repeated := index[read.Collection]
		switch {
		case earlier.skipped != nil && !read.Optional:
			return nil, earlier.skipped
		case repeated:
			fresh[i].Optional = fresh[i].Optional && read.Optional
		case !wasRead:
			index[read.Collection] = len(fresh)
			fresh = append(fresh, read)
		}
	}
	return fresh, nil
}

func (c *Client) fetch(ctx context.Context, read lbplan.Read) (got listing, err error) {
	collection := read.Collection
	what := collection.String()
	switch {
	case collection.Kind == lbplan.Quotas:
		return listing{quotas: c.computeQuotas(ctx, collection)}, ctx.Err()
	case collection.Kind == lbplan.ZoneQuotas:
		return listing{quotas: c.zoneQuotas(ctx, collection.Project)}, ctx.Err()
	case collection.Kind == lbplan.Health:
		return listing{down: c.seenDown(ctx, collection)}, ctx.Err()
	case collection.Kind == "":
		what, got.items = "project "+collection.Project+" in Cloud DNS", make([]body.Object, 1)
		got.items[0], err = c.read(ctx, &request{method: getProject, target: collection})
		got.quotas = dnsQuotas(got.items[0], "")
	case collection.Name != "":
		got, err = c.fetchNamed(ctx, read)
	case collection.Parent == lbplan.Any:
		got.items, err = c.listEntries(ctx, collection)
	default:
		r := request{method: list, target: collection}
		err = c.eachPage(ctx, r, func(page body.Object) bool {
			got.items = append(got.items, itemsOf(&r, page)...)
			got.unreachable = append(got.unreachable, unreachableIn(collection, page)...)
			return true
		})
	}
	if err == nil {
		return got, nil
	}
	err = fmt.Errorf("reading %s: %w", what, err)
	switch {
	case isNotFound(err) && collection.Parent != "" && collection.Parent != lbplan.Any:
		return listing{absent: true, optional: read.Optional}, nil
	case read.Optional && (isNotFound(err) || isDenied(err) || errors.Is(err, errDown)):
		c.log.DebugContext(ctx, "doing without an optional read", "error", err.Error())
		return listing{skipped: err}, nil
	default:
		return listing{}, err
	}
}

// isDenied reports whether the caller may not read something: for want of a permission or a
// scope, or because of a disabled API, a service perimeter or another project's billing.
func isDenied(err error) bool {
	isForbidden := hasStatus(err, http.StatusForbidden) && !IsTransient(err) && !hasCause(err, QuotaExhausted)
	return isForbidden || hasCause(err, APIDisabled)
}

// listEntries returns the entries of every certificate map. Google does not document the
// list of all maps' entries, so unless that gives some, each map is asked.
func (c *Client) listEntries(ctx context.Context, ofEveryMap refs.Ref) ([]body.Object, error) {
	entries, err := c.list(ctx, request{method: list, target: ofEveryMap})
	mayBeUnsupported := hasStatus(err, http.StatusBadRequest, http.StatusNotFound, http.StatusNotImplemented) || hasCause(err, PermissionMissing)
	hasFailed := err != nil && (IsTransient(err) || !mayBeUnsupported)
	if hasFailed || err == nil && len(entries) > 0 {
		return entries, err
	}
	everyMap := ofEveryMap.Container().Collection()
	certMaps, err := c.list(ctx, request{method: list, target: everyMap})
	if err != nil {
		return nil, err
	}
	byMap, err := sideBySide(ctx, certMaps, func(ctx context.Context, certMap body.Object) ([]body.Object, error) {
		collection := everyMap.Named(path.Base(body.String(certMap, "name"))).Children(ofEveryMap.Kind)
		entries, err := c.list(ctx, request{method: list, target: collection})
		if err = c.unlessContainerIsGone(ctx, collection, err); isNotFound(err) {
			return nil, fmt.Errorf("%w: %s was not found, although its map is there", lbplan.ErrIncomplete, collection)
		}
		return entries, err
	})
	return slices.Concat(byMap...), err
}

func takeIn(live *lbplan.State, collection refs.Ref, got listing, had map[refs.Ref]listing) error {
	if isDenied(got.skipped) {
		live.Denied = append(live.Denied, collection)
	}
	if collection.Kind == lbplan.Health {
		live.Down = append(live.Down, got.down...)
		return nil
	}
	if collection.Name != "" {
		return takeInNamed(live, collection, got)
	}
	live.Quotas = append(live.Quotas, got.quotas...)
	live.Unreachable = lists.Distinct(append(live.Unreachable, got.unreachable...))
	if collection.Kind != "" {
		return live.Add(collection, withoutNamed(collection, got.items, had)...)
	}
	for _, project := range got.items {
		live.ProjectNumber = body.String(project, "number")
	}
	return nil
}

// rereadMissing reads again what was not found although its container is there, as happens
// when that is new. A zone must never look empty for that reason.
func (c *Client) rereadMissing(ctx context.Context, live *lbplan.State, had map[refs.Ref]listing) error {
	var late []refs.Ref
	for collection, got := range had {
		// An unsigned zone has no list of keys.
		if got.absent && collection.Name == "" && collection.Kind != refs.DNSKeys && live.Get(collection.Container()) != nil {
			late = append(late, collection)
		}
	}
	slices.SortFunc(late, refs.Compare)
	for _, collection := range late {
		var items []body.Object
		err := c.retry(ctx, collection, func() (err error) {
			items, err = c.list(ctx, request{method: list, target: collection})
			if had[collection].optional { // someone else's zone may have been deleted meanwhile
				err = c.unlessContainerIsGone(ctx, collection, err)
			}
			if isNotFound(err) {
				return &transientError{error: fmt.Errorf("%w: %w", lbplan.ErrIncomplete, err)}
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("reading %s: %w", collection, err)
		}
		had[collection] = listing{}
		if err := live.Add(collection, items...); err != nil {
			return err
		}
	}
	return nil
}
