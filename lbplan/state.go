package lbplan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// State is what was live at one time. It holds each resource as the API's JSON, so
// fields newer than Google's clients survive. encoding/json saves it as a snapshot,
// and [ReadSnapshot] reads one. The zero State is an empty project.
//
// Once filled, a State is safe for concurrent use.
type State struct {
	ObservedAt    time.Time
	ProjectNumber string // if known
	// Unreachable holds the zonal and regional collections that Google could not list.
	// What they hold is not known, and a plan leaves it alone.
	Unreachable []refs.Ref
	// Absent holds the resources that were asked for by name and do not exist.
	Absent []refs.Ref
	// Denied holds the optional reads, of a collection or of one resource, that were refused
	// for want of a permission or because their API is disabled. What is there is not known.
	Denied []refs.Ref
	// Down holds the backend services that were asked about, and have no healthy endpoint in any group.
	// That is soon out of date, so a plan that counts on it is applied only if it still holds.
	Down []refs.Ref
	// Quotas holds those of the project's quotas that could be read.
	Quotas []Quota
	// History says when things last changed. Without it, every wait runs in full.
	History History

	collections map[refs.Ref][]body.Object
	resources   map[refs.Ref]body.Object
}

// Quota is a limit on how many resources of some sort a project can have.
type Quota struct {
	Metric string `json:"metric"`           // as its API spells it: SSL_CERTIFICATES, or Cloud DNS's managedZones
	Region string `json:"region,omitempty"` // empty if it is global
	Limit  int    `json:"limit"`
	Usage  int    `json:"usage,omitempty"` // Cloud DNS gives none
	// Project is set for a quota of another project than the spec's, which holds one of its zones.
	Project string `json:"project,omitempty"`
}

var errNoState = errors.New("there is no state to fill")

// Add takes in the items of a list call, decoded from JSON with enums as names, and
// keeps them without copying. If the collection's Region or Parent is [Any], each
// item is placed by its own link. Write-only secrets are dropped.
func (s *State) Add(collection refs.Ref, items ...map[string]any) error {
	if s == nil {
		return errNoState
	}
	if s.collections == nil {
		s.collections, s.resources = map[refs.Ref][]body.Object{}, map[refs.Ref]body.Object{}
	}
	secrets := kinds.Of(collection.Kind).Secrets
	for _, item := range items {
		r, err := locate(collection, item)
		if isDeeperThan(item, maxNesting) {
			err = fmt.Errorf("it is nested deeper than the limit of %d", maxNesting)
		}
		if err != nil {
			return fmt.Errorf("an item of %s: %w", collection, err)
		}
		if r.Name != "" {
			if s.resources[r] != nil {
				return fmt.Errorf("%s is listed twice", r)
			}
			s.resources[r] = item
		}
		for path := range secrets {
			body.Delete(item, path, "privateKey") // Compute has a certificate's key at the top level too
		}
		s.collections[r.Collection()] = append(s.collections[r.Collection()], item)
	}
	return nil
}

const maxNesting = 100

func isDeeperThan(v any, limit int) bool {
	switch v := v.(type) {
	case []any:
		return limit == 0 || slices.ContainsFunc(v, func(element any) bool { return isDeeperThan(element, limit-1) })
	case body.Object:
		for _, field := range v {
			if limit == 0 || isDeeperThan(field, limit-1) {
				return true
			}
		}
	}
	return false
}

// locate returns an item's reference, or only its collection for kinds with no names.
func locate(collection refs.Ref, item body.Object) (refs.Ref, error) {
	switch collection.Kind {
	case refs.RecordSets, refs.DNSKeys, refs.NetworkEndpoints:
		return collection, nil
	}
	spelling := body.String(item, "name")
	if collection.Region == Any && collection.Kind.Service() == refs.Compute {
		spelling = body.String(item, "selfLink")
	}
	r, err := refs.Resolve(spelling, collection)
	r.Project = collection.Project // an item may spell it as a number
	return r, err
}

// Get returns a copy of a resource's JSON, or nil if it was not found.
func (s *State) Get(r refs.Ref) map[string]any {
	if s == nil || s.resources[r] == nil {
		return nil
	}
	return body.Clone(s.resources[r])
}

// Decode fills one of Google's messages, such as a computepb.UrlMap, from a resource.
// It leaves out a URL map's warm-up routes, which are safelb's own business.
func (s *State) Decode(r refs.Ref, into proto.Message) error {
	if s == nil || s.resources[r] == nil {
		return fmt.Errorf("%s was not found", r)
	}
	if into == nil || !into.ProtoReflect().IsValid() {
		return fmt.Errorf("there is no message to decode %s into", r)
	}
	if r.Kind == refs.URLMaps {
		return body.ToMessage(view.URLMap(s.resources[r]).WithoutWarmUp(), into)
	}
	return body.ToMessage(s.resources[r], into)
}

// List returns the resources of a kind, in every place, sorted.
func (s *State) List(kind refs.Kind) []refs.Ref {
	if s == nil {
		return nil
	}
	var found []refs.Ref
	for r := range s.resources {
		if r.Kind == kind {
			found = append(found, r)
		}
	}
	slices.SortFunc(found, refs.Compare)
	return found
}

// Items returns copies of what was listed of a collection whose items have no reference
// of their own: a zone's record sets or keys, or a group's endpoints.
func (s *State) Items(collection refs.Ref) []map[string]any {
	if s == nil {
		return nil
	}
	return lists.Map(s.collections[collection], body.Clone)
}
