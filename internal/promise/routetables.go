package promise

import (
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/protobuf/proto"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// The types differ in how they match ports and odd paths, which no probe here has.
const anyType = routes.GlobalExternal

// sampleHost is the host of every request that is put to a table, so that their redirects compare.
const sampleHost = "sample.invalid"

// routing holds what is worked out once for all the names that a URL map treats alike.
type routing struct {
	isUntouched bool // the plan writes nothing from a URL map on
	routers     map[mapVersion]*router
	flows       map[[3]*routeTable]flows
	holds       map[routingKey]bool
	gates       map[gateKey][]int // see healthGates
	linkPaths   map[*history][][]int
}

type mapVersion struct {
	*history
	version int
}

type router struct {
	*routes.Router // nil if the map was not read, or does not say where requests go
	source         *computepb.UrlMap
	tables         map[string]*routeTable // by path matcher
}

// A routeTable is the part of a version of a URL map that some hosts share.
type routeTable struct {
	id        int
	isolated  *computepb.UrlMap // a map that sends every host here
	router    *routes.Router    // of isolated
	backends  []*history
	redirects []redirect
}

func (w *world) newRouting() routing {
	behindProxies := []refs.Kind{refs.URLMaps, refs.BackendServices, refs.BackendBuckets, refs.NetworkEndpointGroups}
	return routing{
		isUntouched: !slices.ContainsFunc(w.touched, func(h *history) bool { return slices.Contains(behindProxies, h.ref.Kind) }),
		routers:     map[mapVersion]*router{}, flows: map[[3]*routeTable]flows{},
		holds: map[routingKey]bool{}, gates: map[gateKey][]int{}, linkPaths: map[*history][][]int{},
	}
}

func (v *verifier) routerOf(m mapVersion) *router {
	if r := v.routers[m]; r != nil {
		return r
	}
	r := &router{source: &computepb.UrlMap{}, tables: map[string]*routeTable{}}
	v.routers[m] = r
	o := body.Clone(m.versions[m.version].object)
	kinds.Of(refs.URLMaps).RewriteReferences(o, func(reference kinds.Reference, spelling string) string {
		return v.Resolve(m.ref, reference.Kinds[0], spelling).String()
	})
	if body.ToMessage(o, r.source) == nil {
		r.source = routes.Normalize(r.source)
		r.Router, _ = routes.Compile(r.source, anyType)
	}
	return r
}

// tableOf returns what a route does with a host's requests, or nil if that is not known.
func (v *verifier) tableOf(r *route, host string) *routeTable {
	if r == nil || r.urlMap == nil {
		return nil
	}
	return v.tableIn(mapVersion{r.urlMap, r.mapVersion}, host)
}

func (v *verifier) tableIn(m mapVersion, host string) *routeTable {
	r := v.routerOf(m)
	if r.Router == nil {
		return nil
	}
	matcher := r.Match(routes.Request{Host: host, Path: "/"}).Matcher
	if r.tables[matcher] == nil {
		t := &routeTable{id: len(r.tables), isolated: isolate(r.source, matcher), backends: v.backendsIn(r.Backends(host))}
		t.redirects = redirectsIn(t.isolated.GetPathMatchers()...)
		var err error
		if t.router, err = routes.Compile(t.isolated, anyType); err != nil {
			return nil
		}
		r.tables[matcher] = t
	}
	return r.tables[matcher]
}

// isolate returns a map that holds only one path matcher of m, or only its default.
func isolate(m *computepb.UrlMap, matcher string) *computepb.UrlMap {
	isolated := &computepb.PathMatcher{
		DefaultService: m.DefaultService, DefaultRouteAction: m.DefaultRouteAction, DefaultUrlRedirect: m.DefaultUrlRedirect,
	}
	if i := slices.IndexFunc(m.PathMatchers, func(p *computepb.PathMatcher) bool { return p.GetName() == matcher }); i >= 0 {
		isolated = proto.CloneOf(m.PathMatchers[i])
	}
	isolated.Name, isolated.Description = new("all"), nil
	return &computepb.UrlMap{
		DefaultUrlRedirect: &computepb.HttpRedirectAction{HostRedirect: new("unused.invalid")},
		HostRules:          []*computepb.HostRule{{Hosts: []string{anyHost}, PathMatcher: isolated.Name}},
		PathMatchers:       []*computepb.PathMatcher{isolated},
	}
}

func (w *world) backendsIn(paths []string) []*history {
	var backends []*history
	for _, path := range paths {
		if r, err := refs.Parse(path); err == nil {
			backends = append(backends, w.history(r))
		}
	}
	return backends
}

// A destination is where a request goes: to one of some backends, or to another URL.
type destination struct {
	backends []*history
	shares   map[*history]float64 // of the requests, where they are known
	redirect string
}

func (d destination) equal(other destination) bool {
	return d.redirect == other.redirect && slices.Equal(d.backends, other.backends)
}

func (w *world) destinationOf(t *routeTable, request routes.Request) destination {
	if t == nil {
		return destination{}
	}
	request.Host, request.Scheme = sampleHost, "http"
	result := t.router.Match(request)
	if result.RedirectCode != 0 {
		return destination{redirect: result.URL}
	}
	var paths []string
	total := 0.0
	for _, target := range result.Targets {
		paths, total = append(paths, target.Backend), total+float64(target.Weight)
	}
	shares := map[*history]float64{}
	for _, target := range result.Targets {
		for _, backend := range w.backendsIn([]string{target.Backend}) {
			shares[backend] += float64(target.Weight) / total
		}
	}
	slices.Sort(paths)
	return destination{backends: w.backendsIn(slices.Compact(paths)), shares: shares}
}

// isTLS reports whether the request is sent back to the same host over HTTPS.
func (d destination) isTLS() bool { return strings.HasPrefix(d.redirect, "https://"+sampleHost) }

// A flow is a class of requests, with where they go at the start, in some state, and at the end.
type flow struct {
	requests           string
	before, now, after destination
}

type flows struct {
	all []flow
	err error
}

// flowsOf returns a flow for each class of requests that two of the tables send to
// different places, and one for each backend that keeps some of its requests.
func (v *verifier) flowsOf(before, now, after *routeTable) ([]flow, error) {
	key := [...]*routeTable{before, now, after}
	f, known := v.flows[key]
	if !known {
		f.all, f.err = v.findFlows(before, now, after)
		v.flows[key] = f
	}
	return f.all, f.err
}

func (v *verifier) findFlows(before, now, after *routeTable) ([]flow, error) {
	var all []flow
	sample := func(request routes.Request) {
		all = append(all, flow{
			"requests such as " + request.Path,
			v.destinationOf(before, request), v.destinationOf(now, request), v.destinationOf(after, request),
		})
	}
	sample(routes.Request{Path: "/"})
	for _, backend := range now.backends {
		hadRequests := before != nil && slices.Contains(before.backends, backend)
		if hadRequests && slices.Contains(after.backends, backend) {
			d := destination{backends: []*history{backend}}
			all = append(all, flow{"its requests", d, d, d})
		}
	}
	pairs := [][2]*routeTable{{before, after}}
	isBetween := !now.isLike(before) && !now.isLike(after)
	if isBetween {
		pairs = append(pairs, [2]*routeTable{before, now}, [2]*routeTable{now, after})
	}
	for _, pair := range pairs {
		if pair[0] == nil || pair[0].isLike(pair[1]) {
			continue
		}
		difference, err := routes.Diff(pair[0].isolated, pair[1].isolated, anyType)
		if err != nil || isBetween && len(difference.Undecided) > 0 {
			return nil, fmt.Errorf("%w: the versions of a URL map cannot be compared", ErrUndecided)
		}
		for _, change := range difference.Changes {
			sample(change.Example)
		}
		for _, undecided := range difference.Undecided {
			all = append(all, v.worstFlows(undecided, now.isLike(after))...)
		}
	}
	return all, nil
}

// worstFlows takes requests that may have moved to have done so, from each backend that they may have had.
func (v *verifier) worstFlows(u routes.Undecided, hasMoved bool) []flow {
	var all []flow
	for _, backend := range v.backendsIn(u.Before) {
		f := flow{requests: u.Class, before: destination{backends: []*history{backend}}, after: destination{backends: v.backendsIn(u.After)}}
		if f.now = f.before; hasMoved {
			f.now = f.after
		}
		all = append(all, f)
	}
	return all
}

func (t *routeTable) isLike(other *routeTable) bool {
	return other != nil && (t == other || proto.Equal(t.isolated, other.isolated))
}
