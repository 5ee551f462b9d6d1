package converge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// Resolved returns what the spec states of a resource, with each reference as a link to the
// resource that it means. It reports references to nothing. A nil resource states nothing.
func (d *Draft) Resolved(from *intent.Resource) body.Object {
	if from == nil {
		return body.Object{}
	}
	stated := body.Clone(from.Stated)
	links := map[string]string{}
	kinds.Of(from.Kind).RewriteReferences(stated, func(reference kinds.Reference, spelling string) string {
		key := reference.Path + " " + spelling
		if links[key] == "" {
			target, err := d.LookUp(spelling, reference.Kinds...)
			if links[key] = target.Link(); err != nil {
				links[key] = spelling
				d.Problem(from.At(pathOfValue(from.Stated, "", reference.Path, spelling)), "%v", err)
			}
		}
		return links[key]
	})
	return stated
}

// pathOfValue returns the indexed path of the first place where a dotted path holds a value.
func pathOfValue(v any, at, path, value string) string {
	switch v := v.(type) {
	case string:
		if v == value && path == "" {
			return at
		}
	case body.Object:
		key, rest, _ := strings.Cut(path, ".")
		return pathOfValue(v[key], report.Field(at, key), rest, value)
	case []any:
		for i := range v {
			if found := pathOfValue(v[i], report.Element(at, i), path, value); found != "" {
				return found
			}
		}
	}
	return ""
}

// Physical returns the resource that has a logical name, or will, or else the zero Ref.
func (d *Draft) Physical(logical refs.Ref) refs.Ref {
	return cmp.Or(d.physical[logical], d.replaced[logical], d.LB.Prefer(d.World.Versions(logical)))
}

// LookUp finds the resource that a spelling in the spec means.
func (d *Draft) LookUp(spelling string, allowed ...refs.Kind) (refs.Ref, error) {
	r, err := refs.Resolve(spelling, d.LB.Scoped(allowed[0], ""))
	if err != nil {
		return refs.Ref{}, err
	}
	if r = d.World.Live.WithProjectID(r, d.Spec.Project); r.Name == spelling && world.IsRead(r.Kind) {
		return d.lookUpName(spelling, allowed)
	}
	if !slices.Contains(allowed, r.Kind) {
		return r, fmt.Errorf("%s is not a %s", r, nouns(allowed))
	}
	if world.IsPolicy(r.Kind) && r.Region != d.LB.Region && !d.LB.Members[r] {
		return r, fmt.Errorf("%s must be where the load balancer is, which is %s", r, d.LB.Scope())
	}
	if physical := d.referent(r); !physical.IsZero() {
		return physical, nil
	}
	// A subnet that is in use exists, even if a snapshot leaves it out.
	if isInUse := r.Kind == refs.Subnetworks && d.LB.Members[r]; r.Project == d.Spec.Project && world.IsRead(r.Kind) && !isInUse {
		return r, fmt.Errorf("%s does not exist, and the spec does not define it", r)
	}
	return r, nil
}

// lookUpName prefers what the spec defines to what is only live.
func (d *Draft) lookUpName(name string, allowed []refs.Kind) (refs.Ref, error) {
	var defined, live []refs.Ref
	for _, kind := range allowed {
		for _, logical := range d.placesOf(kind, name) {
			if physical, isDefined := d.physical[logical]; isDefined {
				defined = append(defined, physical)
			} else if physical := d.referent(logical); !physical.IsZero() {
				live = append(live, physical)
			} else if world.IsLegacyCheck(logical) && d.LB.Members[logical] {
				live = append(live, logical) // not read, but in use
			}
		}
	}
	found := lists.Distinct(defined)
	if len(found) == 0 {
		found = lists.Distinct(live)
		if inUse := lists.Filter(found, func(r refs.Ref) bool { return d.LB.Members[r] }); len(inUse) == 1 {
			found = inUse
		}
	}
	switch len(found) {
	case 0:
		return refs.Ref{}, fmt.Errorf("there is no %s named %q, in the spec or in the project", nouns(allowed), name)
	case 1:
		return found[0], nil
	}
	return found[0], fmt.Errorf("%q could be %s or %s: give its path", name, found[0], found[1])
}

// placesOf returns the logical resources that a bare name may mean.
func (d *Draft) placesOf(kind refs.Kind, name string) []refs.Ref {
	switch kind {
	case refs.NetworkEndpointGroups, refs.InstanceGroups, refs.Subnetworks, refs.Addresses:
		return slices.Concat(d.World.Named(kind, name), d.defined[refs.Ref{Kind: kind, Name: name}])
	case refs.HealthChecks:
		return []refs.Ref{d.namedCheck(name)}
	}
	return []refs.Ref{d.LB.Scoped(kind, name)}
}

func nouns(allowed []refs.Kind) string {
	var nouns []string
	for _, kind := range allowed {
		if noun := kinds.Of(kind).Noun; noun != string(kind) {
			nouns = append(nouns, noun)
		}
	}
	return strings.Join(lists.Distinct(nouns), " or ")
}
