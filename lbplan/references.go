package lbplan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// resolved returns what a part says, with each reference as a link to the resource
// that bears it. It reports references to nothing. A nil part says nothing.
func (p *planner) resolved(from *part) body.Object {
	if from == nil {
		return body.Object{}
	}
	said := body.Clone(from.said)
	links := map[string]string{}
	kinds.Of(from.kind).RewriteReferences(said, func(reference kinds.Reference, spelling string) string {
		key := reference.Path + " " + spelling
		if links[key] == "" {
			target, err := p.lookUp(spelling, reference.Kinds...)
			if links[key] = target.Link(); err != nil {
				links[key] = spelling
				p.problem(pathOfValue(from.said, from.path, reference.Path, spelling), "%v", err)
			}
		}
		return links[key]
	})
	return said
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
		return pathOfValue(v[key], at+"."+key, rest, value)
	case []any:
		for i := range v {
			if found := pathOfValue(v[i], element(at, i), path, value); found != "" {
				return found
			}
		}
	}
	return ""
}

// lookUp finds the resource that a spelling in the spec means.
func (p *planner) lookUp(spelling string, allowed ...refs.Kind) (refs.Ref, error) {
	r, err := refs.Resolve(spelling, p.scoped(allowed[0], ""))
	if err != nil {
		return refs.Ref{}, err
	}
	if r = p.live.withProjectID(r, p.Project); r.Name == spelling && isListed(r.Kind) {
		return p.lookUpName(spelling, allowed)
	}
	if !slices.Contains(allowed, r.Kind) {
		return r, fmt.Errorf("%s is not a %s", r, nouns(allowed))
	}
	if isPolicy(r.Kind) && r.Region != p.lb.region && !p.lb.members[r] {
		return r, fmt.Errorf("%s must be where the load balancer is, which is %s", r, cmp.Or(p.lb.region, "global"))
	}
	if bearer := p.bearer(r); !bearer.IsZero() {
		return bearer, nil
	}
	if r.Project == p.Project && isListed(r.Kind) {
		return r, fmt.Errorf("%s does not exist, and the spec does not define it", r)
	}
	return r, nil
}

// isPolicy reports whether a kind lives in an API that is referred to and never read.
// A live reference to one may spell the project as a number.
func isPolicy(kind refs.Kind) bool {
	return kind.Service() == refs.NetworkSecurity || kind.Service() == refs.NetworkServices
}

// lookUpName prefers what the spec defines to what is only live.
func (p *planner) lookUpName(name string, allowed []refs.Kind) (refs.Ref, error) {
	var defined, live []refs.Ref
	for _, kind := range allowed {
		for _, logical := range p.placesOf(kind, name) {
			if bearer, ok := p.chosen[logical]; ok {
				defined = append(defined, bearer)
			} else if bearer := p.bearer(logical); !bearer.IsZero() {
				live = append(live, bearer)
			} else if isLegacyCheck(logical) && p.lb.members[logical] {
				live = append(live, logical) // not read, but in use
			}
		}
	}
	found := lists.Distinct(defined)
	if len(found) == 0 {
		found = lists.Distinct(live)
	}
	if inUse := lists.Filter(found, func(r refs.Ref) bool { return p.lb.members[r] }); len(inUse) == 1 && len(defined) == 0 {
		found = inUse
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
func (p *planner) placesOf(kind refs.Kind, name string) []refs.Ref {
	switch kind {
	case refs.NetworkEndpointGroups, refs.InstanceGroups, refs.Subnetworks, refs.Addresses:
		return slices.Concat(p.named(kind, name), p.defined[refs.Ref{Kind: kind, Name: name}])
	case refs.HealthChecks:
		return []refs.Ref{p.namedCheck(name)}
	}
	return []refs.Ref{p.scoped(kind, name)}
}

// bearer returns the resource that bears a logical name, or the zero Ref.
func (p *planner) bearer(logical refs.Ref) refs.Ref {
	return cmp.Or(p.chosen[logical], p.replaced[logical], p.mostInUse(p.incarnations(logical)))
}

// scoped returns the resource of that name in the load balancer's scope.
func (p *planner) scoped(kind refs.Kind, name string) refs.Ref {
	r := refs.Ref{Project: p.Project, Region: p.lb.region, Kind: kind, Name: name}
	if kind == refs.Networks || kind == refs.CertificateMaps || kind == refs.ManagedZones {
		r.Region = ""
	}
	return r
}

func nouns(allowed []refs.Kind) string {
	var nouns []string
	for _, kind := range lists.Filter(allowed, func(k refs.Kind) bool { return kinds.Of(k).Noun != string(k) }) {
		nouns = append(nouns, kinds.Of(kind).Noun)
	}
	return strings.Join(lists.Distinct(nouns), " or ")
}
