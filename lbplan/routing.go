package lbplan

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/protobuf/proto"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// Any of routingFields in a spec makes it the whole table, to which treatmentFields belong too.
var (
	routingFields   = []string{"defaultService", "defaultRouteAction", "defaultUrlRedirect", "hostRules", "pathMatchers"}
	treatmentFields = []string{"headerAction", "defaultCustomErrorResponsePolicy"}
)

// planRouting warms the backends that are new to the URL map, and then writes the map.
func (p *planner) planRouting() {
	from, to := p.lb.urlMap, p.lb.urlMap
	if name := p.urlMap.given(); name != "" || to.IsZero() && p.urlMap != nil {
		to = p.scoped(refs.URLMaps, cmp.Or(name, p.Name))
	}
	p.front.urlMap, p.paths[from], p.paths[to] = to, "urlMap", "urlMap"
	if to.IsZero() || p.urlMap == nil && len(p.replaced)+len(p.backends.warming) == 0 && !isWarming(p.view(from)) {
		return
	}
	said := p.resolved(p.urlMap)
	if len(p.problems) > 0 {
		return
	}
	want := p.wantedRouting(from, to, said)
	wanted := p.typed(want)
	changes := !p.exists(to) || !proto.Equal(routes.Normalize(p.typed(withoutWarming(p.view(to)))), routes.Normalize(wanted))
	if changes {
		if p.checkRouting(wanted, want, said); len(p.problems) > 0 {
			return
		}
		want = p.inNormalForm(want, wanted)
	} else {
		want = withoutWarming(p.view(to))
	}

	ready := p.awaitBackends(want)
	plain := p.linked(p.lb.http, "urlMap")
	plainWant := p.followReplacements(plain)
	p.writeWarming(from)
	for _, w := range p.backends.warming {
		ready = append(ready, w.waits...)
	}
	s := p.writeRouting(to, want, changes).follow(ready...)
	p.front.routed = slices.Concat(ready, []*step{s})
	if plainWant != nil {
		p.writeRouting(plain, plainWant, true).follow(ready...)
	}
	if p.exists(from) && (changes || from != to) {
		p.explainRouting(s, p.typed(withoutWarming(p.observed(from))), wanted)
	}
	if from != to && p.exists(from) {
		p.unwanted[from] = true
		if !p.isOurs(from) {
			p.writeRouting(from, withoutWarming(p.view(from)), false).follow(ready...)
		}
	}
}

func (p *planner) wantedRouting(from, to refs.Ref, said body.Object) body.Object {
	base := p.view(to)
	if base == nil {
		base = body.Apply(p.view(from), body.Object{"description": nil})
	}
	want := p.repointed(refs.URLMaps, withoutWarming(base))
	if slices.ContainsFunc(routingFields, func(field string) bool { return said[field] != nil }) {
		body.Delete(want, slices.Concat(routingFields, treatmentFields)...)
	}
	d := decision{ref: to, want: body.Apply(want, said)}
	p.describe(&d, wish{logical: to})
	return d.want
}

func (p *planner) typed(urlMap body.Object) *computepb.UrlMap {
	m := &computepb.UrlMap{}
	if err := body.ToMessage(urlMap, m); err != nil {
		p.problem("urlMap", "the live URL map cannot be read: %v", err)
	}
	return m
}

// inNormalForm returns the map to send: route rules by priority, and the live map's
// unknown top-level fields kept. A table that the spec does not restate stays as it is.
func (p *planner) inNormalForm(want body.Object, wanted *computepb.UrlMap) body.Object {
	if p.urlMap == nil || !slices.ContainsFunc(routingFields, func(field string) bool { return p.urlMap.said[field] != nil }) {
		return want
	}
	normal, err := body.FromMessage(routes.Normalize(wanted))
	if err != nil {
		p.problem("urlMap", "%v", err)
	}
	for _, field := range routingFields {
		if delete(want, field); normal[field] != nil {
			want[field] = normal[field]
		}
	}
	return want
}

func (p *planner) checkRouting(wanted *computepb.UrlMap, want, said body.Object) {
	findings := map[routes.Type]func() []routes.Finding{}
	for _, t := range routes.Types() {
		findings[t] = sync.OnceValue(func() []routes.Finding { return routes.Check(wanted, t) })
	}
	for _, f := range findings[p.lb.typ]() {
		if f.Code == routes.CodeUnsupported {
			f.Fix += "; " + whoCan(lists.Filter(routes.Types(), func(t routes.Type) bool {
				return !slices.ContainsFunc(findings[t](), func(other routes.Finding) bool { return other.Code == f.Code && other.Path == f.Path })
			}))
		}
		message := shortLinks(f.Message + "; " + f.Fix)
		switch {
		case f.Severity == routes.Error && strings.HasPrefix(f.Path, "tests") && said["tests"] == nil:
			p.problem("urlMap.tests", "the live map's %s: %s; or state the tests in the spec, or clear them with null", f.Path, message)
		case f.Severity == routes.Error:
			p.problem(strings.TrimSuffix("urlMap."+f.Path, "."), "%s", message)
		case f.Code != routes.CodePriorityOrder:
			p.warn("%s: %s", strings.TrimSuffix("urlMap."+f.Path, "."), message)
		}
	}
	p.checkBackendsSuit(want)
}

func (p *planner) checkBackendsSuit(urlMap body.Object) {
	for _, backend := range p.targets(p.front.urlMap, urlMap) {
		switch scheme := schemeIn(p.raw(backend)); {
		case backend.Region != p.lb.region:
			p.problem("urlMap", "%s is not in the URL map's scope, which is %s", backend, cmp.Or(p.lb.region, "global"))
		case backend.Kind == refs.BackendServices && p.exists(backend) && !p.suitsScheme(scheme):
			p.problem("urlMap", "%s has the scheme %s, and the type %s needs %s", backend.Short(), scheme, p.lb.typ, schemeOf(p.lb.typ))
		}
	}
}

// awaitBackends returns what must be done before the wanted routes take traffic.
func (p *planner) awaitBackends(want body.Object) (ready []*step) {
	for _, backend := range servingBackends(want) {
		switch {
		case p.backends.serving == nil:
		case !p.backends.serving[backend]:
			p.warmUp(backend, "It must be ready before it takes traffic.")
		case p.backends.hardened[backend] && !body.Equal(want, p.view(p.lb.urlMap)):
			ready = append(ready, p.pause(Step{
				ID: stepID("protect", backend), Action: "let a change spread", Subject: backend.Name,
				Reason: "Its new protection must be in force before more requests reach it.",
			}, configDelay, p.usable[backend]))
		}
	}
	return ready
}

// followReplacements returns the HTTP proxy's own URL map with its replaced backends
// swapped, and warms their successors. It returns nil if there is nothing to swap.
func (p *planner) followReplacements(urlMap refs.Ref) body.Object {
	if urlMap == p.lb.urlMap || !p.exists(urlMap) || !p.mayChange(urlMap) || p.HTTP == Serve || p.HTTP == None {
		return nil
	}
	want := p.repointed(refs.URLMaps, p.view(urlMap))
	if body.Equal(want, p.view(urlMap)) {
		return nil
	}
	for _, backend := range lists.OnlyIn(servingBackends(want), servingBackends(p.view(urlMap))) {
		if p.backends.serving != nil && !p.backends.serving[backend] && p.byID[stepID("warm", backend)] == nil {
			p.warmUp(backend, "It must be ready before it takes traffic.")
		}
	}
	return want
}

// writeRouting returns nil if the map needs no write.
func (p *planner) writeRouting(r refs.Ref, want body.Object, changes bool) *step {
	switch {
	case !p.exists(r):
		s := p.insert(r, want, "The spec needs it, and it does not exist.")
		s.Write.Changes = []FieldChange{{Path: "backends", To: body.Text(namesOf(servingBackends(want)))}}
		return s
	case changes:
		before := p.view(r)
		s := p.write(r, Update, want, want, "The routes differ from the spec's, or lead to a backend that is replaced.")
		p.riskUnknownFields(s, before, want)
		p.usable[r] = s
		return s
	case isWarming(p.view(r)):
		return p.write(r, Update, want, want, "The warm-up is over.").about("remove the warm-up route", "")
	}
	return nil
}

// explainRouting shows which requests move, and flags those that lose by it.
func (p *planner) explainRouting(s *step, before, after *computepb.UrlMap) {
	difference, err := routes.Diff(before, after, p.lb.typ)
	if err != nil {
		difference.Undecided = []routes.Undecided{{
			Class: "every request", Reason: err.Error(),
			Before: linksOf(servingBackends(p.observed(p.lb.urlMap))), After: linksOf(servingBackends(p.view(p.front.urlMap))),
		}}
	}
	p.front.moved = &difference
	if s != nil {
		s.Write.Routes = &difference
		p.riskRouting(s)
	}
}

// finishWeakening takes protection from backends once no request that needs it reaches them.
func (p *planner) finishWeakening() {
	var drained *step
	if p.front.moved != nil && len(p.backends.weakening) > 0 {
		wait := Step{ID: stepID("unprotect", p.front.urlMap), Action: "let traffic drain", Subject: p.front.urlMap.Name, Reason: "Requests that need protection must have left before it goes."}
		drained = p.pause(wait, drainDelay, p.front.routed...).follow(p.last[p.front.https], p.last[p.front.http])
	}
	for _, d := range p.backends.weakening {
		p.converge(d.ref, d.want, asSpecSays, drained)
	}
}

// outline returns the parts of a URL map that the difference in routes does not show.
func outline(urlMap body.Object) body.Object {
	return body.Object{"description": urlMap["description"], "tests": float64(len(body.As[[]any](urlMap, "tests")))}
}

func namesOf(resources []refs.Ref) []string {
	return lists.Map(resources, func(r refs.Ref) string { return r.Name })
}

func linksOf(resources []refs.Ref) []string { return lists.Map(resources, refs.Ref.Link) }
