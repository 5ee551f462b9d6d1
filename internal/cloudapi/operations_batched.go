package cloudapi

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// pending is a Certificate Manager write whose operation may still run.
type pending struct {
	resource  refs.Ref
	operation string // empty if the answer that named it was lost
}

// forgotten stands for an operation that Google does not know. Nothing says how it ended, or that it ever began.
func forgotten() body.Object { return body.Object{"done": true} }

// historyPages bounds a search for running operations, since the list also holds weeks of finished ones.
const historyPages = 5

// pollOperations returns the state of operations in one location. If they are many, a list
// answers for those that it shows. Only an operation's own state says that it has ended.
func (c *Client) pollOperations(ctx context.Context, writes []pending) ([]body.Object, error) {
	location := locationOf(writes[0].resource)
	named := lists.Filter(writes, func(w pending) bool { return w.operation != "" })
	byID, err := c.findOperations(ctx, location, named)
	if err != nil {
		return nil, err
	}
	byTarget := map[refs.Ref]body.Object{}
	if len(named) < len(writes) {
		if byTarget, err = c.runningOperations(ctx, location); err != nil {
			return nil, err
		}
	}
	return sideBySide(ctx, writes, func(ctx context.Context, w pending) (operation body.Object, err error) {
		if w.operation == "" {
			operation = byTarget[w.resource]
		} else if operation = byID[path.Base(w.operation)]; operation == nil {
			operation, err = c.read(ctx, &request{method: getOperation, target: w.resource, id: w.operation})
		}
		if isNotFound(err) || err == nil && operation == nil {
			return forgotten(), nil
		}
		return operation, err
	})
}

// findOperations lists operations by ID, for as long as that is cheaper than to get those that are still missing.
func (c *Client) findOperations(ctx context.Context, location refs.Ref, writes []pending) (map[string]body.Object, error) {
	found, missing, pages := map[string]body.Object{}, map[string]bool{}, 0
	for _, w := range writes {
		missing[path.Base(w.operation)] = true
	}
	worthAPage := func() bool { return len(missing) > max(fewReads, pages) }
	if !worthAPage() {
		return found, nil
	}
	err := c.eachPage(ctx, request{method: listOperations, target: location}, func(page body.Object) bool {
		for _, operation := range body.Elements[body.Object](page, "operations") {
			if id := path.Base(body.String(operation, "name")); missing[id] {
				found[id] = operation
				delete(missing, id)
			}
		}
		pages++
		return worthAPage()
	})
	if cannotListOperations(err) {
		err = nil
	}
	return found, err
}

// runningOperations returns the operations that are seen to run, by the resource that each writes.
//
// A filter spares the pages of finished ones, but Google does not document its syntax. So it counts
// only if its opposite, asked beside it, finds something. Otherwise the list is searched without it.
func (c *Client) runningOperations(ctx context.Context, location refs.Ref) (map[refs.Ref]body.Object, error) {
	var probe sync.WaitGroup
	var isUnderstood bool
	probe.Go(func() {
		page, _ := c.readOnce(ctx, &request{method: listOperations, target: location, filter: "done=true", pageSize: 1})
		isUnderstood = slices.ContainsFunc(body.Elements[body.Object](page, "operations"), hasEnded)
	})
	running, err := c.searchOperations(ctx, location, "done=false")
	probe.Wait()
	if err == nil && !isUnderstood || hasStatus(err, http.StatusBadRequest, http.StatusNotImplemented) {
		var unfiltered map[refs.Ref]body.Object
		unfiltered, err = c.searchOperations(ctx, location, "")
		maps.Copy(running, unfiltered)
	}
	if err != nil && !cannotListOperations(err) {
		return nil, fmt.Errorf("listing Certificate Manager's operations: %w", err)
	}
	return running, nil
}

// searchOperations returns the running operations on the first pages of a list, even after an error.
func (c *Client) searchOperations(ctx context.Context, location refs.Ref, filter string) (map[refs.Ref]body.Object, error) {
	running, pages := map[refs.Ref]body.Object{}, 0
	return running, c.eachPage(ctx, request{method: listOperations, target: location, filter: filter}, func(page body.Object) bool {
		for _, operation := range body.Elements[body.Object](page, "operations") {
			if target, err := refs.Parse(body.String(operation, "metadata.target")); err == nil && !hasEnded(operation) {
				target.Project = location.Project // it may be spelled as a number
				running[target] = operation
			}
		}
		pages++
		return pages < historyPages
	})
}

// locationOf returns one reference for all of a Certificate Manager location.
func locationOf(r refs.Ref) refs.Ref {
	return refs.Ref{Project: r.Project, Region: r.Region, Kind: refs.Certificates}
}

// cannotListOperations reports a refusal that can be done without. The list needs
// a permission of its own, and Google does not document its filter.
func cannotListOperations(err error) bool {
	return hasStatus(err, http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusNotImplemented)
}

// awaitEarlier lets the operations that run now come to an end, for a minute at most.
// A killed run may have left some, and Certificate Manager's refusal to build on their
// resources cannot be told from a final one.
func (c *Client) awaitEarlier(ctx context.Context, location refs.Ref) error {
	running, err := c.runningOperations(ctx, location)
	var earlier []pending
	for resource, operation := range running {
		earlier = append(earlier, pending{resource, body.String(operation, "name")})
	}
	for start := c.clock.Now(); err == nil && len(earlier) > 0 && c.clock.Now().Sub(start) < time.Minute; {
		if err := c.clock.Sleep(ctx, max(2*time.Second, c.PollGap(refs.CertificateManager))); err != nil {
			return err
		}
		var states []body.Object
		states, err = c.pollOperations(ctx, earlier)
		var still []pending
		for i, state := range states {
			if !hasEnded(state) {
				still = append(still, earlier[i])
			}
		}
		earlier = still
	}
	return err
}
