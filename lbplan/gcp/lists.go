package gcp

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// fewReads is how many things are cheaper to get one by one than to list.
const fewReads = 3

// list returns every item of a collection.
func (c *Client) list(ctx context.Context, r request) ([]body.Object, error) {
	var items []body.Object
	for seen := map[string]bool{}; !seen[r.pageToken]; {
		seen[r.pageToken] = true
		page, err := c.read(ctx, &r)
		if err != nil && r.pageToken != "" && isNotFound(err) {
			return nil, fmt.Errorf("%w: it went away after the first page", ErrIncomplete)
		} else if err != nil {
			return nil, err
		}
		items = append(items, itemsOf(&r, page)...)
		if r.pageToken = body.String(page, "nextPageToken"); r.pageToken == "" {
			return items, nil
		}
	}
	return nil, fmt.Errorf("%w: its pages go round in a circle", ErrIncomplete)
}

func itemsOf(r *request, page body.Object) []body.Object {
	kind := string(r.target.Kind)
	switch {
	case r.method == listOperations:
		return body.Elements[body.Object](page, "operations")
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

// checkWhole refuses an answer that admits to leaving something out.
func checkWhole(answer body.Object) error {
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
	if len(missing) == 0 {
		return nil
	}
	slices.Sort(missing)
	return &transientError{error: fmt.Errorf("%w: Google could not reach %s", ErrIncomplete, listSome(slices.Compact(missing), ", "))}
}

// get returns a resource, or nil if there is none.
func (c *Client) get(ctx context.Context, r refs.Ref) (body.Object, error) {
	live, err := c.read(ctx, &request{method: get, target: r})
	if err != nil && !isNotFound(err) {
		return nil, fmt.Errorf("reading %s: %w", r, err)
	}
	return live, nil
}

// getAll is like get for resources of one collection. It lists them if they are many.
func (c *Client) getAll(ctx context.Context, resources []refs.Ref) ([]body.Object, error) {
	if len(resources) <= fewReads {
		return sideBySide(ctx, resources, c.get)
	}
	collection := resources[0].Collection()
	items, err := c.list(ctx, request{method: list, target: collection})
	if err != nil && !isNotFound(err) {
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

// sideBySide returns what f gives for each input, or the first error.
func sideBySide[In, Out any](ctx context.Context, inputs []In, f func(context.Context, In) (Out, error)) ([]Out, error) {
	outputs := make([]Out, len(inputs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxReads)
	for i, input := range inputs {
		group.Go(func() (err error) {
			outputs[i], err = f(ctx, input)
			return err
		})
	}
	return outputs, group.Wait()
}
