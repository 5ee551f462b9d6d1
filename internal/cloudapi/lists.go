package cloudapi

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// fewReads is how many things are cheaper to get one by one than to list.
const fewReads = 3

// outageAttempts is how often a zone or a region must be missing from a page to count as down.
const outageAttempts = 3

// list returns every item of a collection.
func (c *Client) list(ctx context.Context, r request) (items []body.Object, err error) {
	err = c.eachPage(ctx, r, func(page body.Object) bool {
		items = append(items, itemsOf(&r, page)...)
		return true
	})
	return items, err
}

// eachPage visits the pages of a list until visit returns false.
func (c *Client) eachPage(ctx context.Context, r request, visit func(page body.Object) (goOn bool)) error {
	for seen := map[string]bool{}; !seen[r.pageToken]; {
		seen[r.pageToken] = true
		page, err := c.readPage(ctx, &r)
		if err != nil && r.pageToken != "" && isNotFound(err) {
			return fmt.Errorf("%w: it went away after the first page", lbplan.ErrIncomplete)
		} else if err != nil {
			return err
		}
		if r.pageToken = body.String(page, "nextPageToken"); !visit(page) || r.pageToken == "" {
			return nil
		}
	}
	return fmt.Errorf("%w: its pages go round in a circle", lbplan.ErrIncomplete)
}

// readPage refuses a page that admits to leaving something out. Only a list of every scope
// may do so, if it keeps naming zones and regions: see [unreachableIn].
func (c *Client) readPage(ctx context.Context, r *request) (page body.Object, err error) {
	partial := 0
	err = c.retry(ctx, r.target, func() (err error) {
		if page, err = c.readOnce(ctx, r); err != nil {
			return err
		}
		missing := missingFrom(page)
		partial += min(len(missing), 1)
		isOutage := r.target.Region == lbplan.Any && partial >= outageAttempts && len(unreachableIn(r.target, page)) == len(missing)
		if len(missing) == 0 || isOutage {
			return nil
		}
		return &transientError{error: fmt.Errorf("%w: Google could not reach %s", lbplan.ErrIncomplete, ListSome(missing, ", "))}
	})
	return page, err
}

func itemsOf(r *request, page body.Object) []body.Object {
	kind := string(r.target.Kind)
	switch {
	case r.service() != refs.Compute:
		return body.Elements[body.Object](page, kind)
	case r.target.Region != lbplan.Any:
		return body.Elements[body.Object](page, "items")
	}
	var items []body.Object
	scopes := body.As[body.Object](page, "items")
	for _, name := range slices.Sorted(maps.Keys(scopes)) {
		scope, _ := scopes[name].(body.Object)
		items = append(items, body.Elements[body.Object](scope, kind)...)
	}
	return items
}

// missingFrom returns the places that a page admits to leaving out.
func missingFrom(answer body.Object) []string {
	missing := slices.Concat(body.Elements[string](answer, "unreachable"), body.Elements[string](answer, "unreachables"))
	check := func(where string, holder any) {
		o, _ := holder.(body.Object)
		if code := body.String(o, "warning.code"); code == "UNREACHABLE" || code == "PARTIAL_SUCCESS" {
			missing = append(missing, where)
		}
	}
	for name, scope := range body.As[body.Object](answer, "items") {
		check(name, scope)
	}
	if len(missing) == 0 {
		check("a part of it", answer)
	}
	slices.Sort(missing)
	return slices.Compact(missing)
}

// placePattern reads a zone or a region, alone or at the end of a path.
var placePattern = regexp.MustCompile(`^(?:(?:.*/)?(?:regions|zones)/)?([a-z]+(?:-[a-z]+)+\d+)(-[a-z0-9]+)?$`)

// unreachableIn returns the zonal and regional collections that a page of every scope leaves out.
func unreachableIn(everywhere refs.Ref, page body.Object) (collections []refs.Ref) {
	for _, place := range missingFrom(page) {
		collection := refs.Ref{Project: everywhere.Project, Kind: everywhere.Kind}
		switch parts := placePattern.FindStringSubmatch(place); {
		case parts == nil:
			continue
		case parts[2] == "":
			collection.Region = parts[1]
		default:
			collection.Zone = parts[1] + parts[2]
		}
		collections = append(collections, collection)
	}
	return collections
}

// Get returns a resource, or nil if there is none.
func (c *Client) Get(ctx context.Context, r refs.Ref) (body.Object, error) {
	live, err := c.read(ctx, &request{method: get, target: r})
	if err != nil && !isNotFound(err) {
		return nil, fmt.Errorf("reading %s: %w", r, err)
	}
	return live, nil
}

// getAll is like get for resources of one collection. It lists them if they are many.
func (c *Client) getAll(ctx context.Context, resources []refs.Ref) ([]body.Object, error) {
	if len(resources) <= fewReads {
		return sideBySide(ctx, resources, c.Get)
	}
	collection := resources[0].Collection()
	items, err := c.list(ctx, request{method: list, target: collection})
	if err = c.unlessContainerIsGone(ctx, collection, err); isNotFound(err) {
		return sideBySide(ctx, resources, c.Get)
	} else if err != nil {
		return nil, fmt.Errorf("listing %s: %w", collection, err)
	}
	byName := make(map[string]body.Object, len(items))
	for _, item := range items {
		byName[path.Base(body.String(item, "name"))] = item
	}
	found := make([]body.Object, len(resources))
	for i, r := range resources {
		found[i] = byName[r.Name]
	}
	return found, nil
}

// unlessContainerIsGone returns the error of a list, unless that is a 404 and what would
// hold the collection is not there either. Only then is the collection known to be empty.
func (c *Client) unlessContainerIsGone(ctx context.Context, collection refs.Ref, listErr error) error {
	if !isNotFound(listErr) || collection.Parent == "" {
		return listErr
	}
	container, err := c.Get(ctx, collection.Container())
	if err != nil || container == nil {
		return err
	}
	return listErr
}

// sideBySide returns what f gives for each input, or the first error.
func sideBySide[In, Out any](ctx context.Context, inputs []In, f func(context.Context, In) (Out, error)) ([]Out, error) {
	outputs := make([]Out, len(inputs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxRequests)
	for i, input := range inputs {
		group.Go(func() (err error) {
			outputs[i], err = f(ctx, input)
			return err
		})
	}
	return outputs, group.Wait()
}
