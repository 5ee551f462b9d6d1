package lbplan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// A wish is what one resource should be, whichever live resource turns out to bear it.
type wish struct {
	logical  refs.Ref
	current  refs.Ref // what holds its role now, if that has another name
	path     string
	said     body.Object // with references resolved
	defaults body.Object // for a creation with nothing to inherit from

	// fits refuses a live resource for a reason that the table of kinds cannot know.
	// identity tells the stand-ins for such reasons apart.
	fits     func(live refs.Ref, want body.Object) bool
	identity string
}

// A decision is the resource that bears a wish, with the content that it should have.
type decision struct {
	ref  refs.Ref
	from refs.Ref // the resource that it takes over from, if any
	want body.Object
	path string
}

// decide changes a resource in place where the API can, and otherwise picks a stand-in
// that inherits what the spec omits. It finds the stand-in of an interrupted run.
func (p *planner) decide(w wish) decision {
	k := kinds.Of(w.logical.Kind)
	candidates := p.incarnations(w.logical)
	fitting := lists.Filter(candidates, func(r refs.Ref) bool { return p.canBear(r, w) })
	bases := slices.Concat(fitting, candidates)
	// A proxy stands or falls with its certificates, so it always inherits them.
	if p.exists(w.current) && (len(candidates) == 0 || isProxy(w.current)) {
		bases = append(bases, w.current)
	}
	base := p.mostInUse(bases)
	d := decision{ref: p.mostInUse(fitting), path: w.path}

	switch {
	case base.IsZero():
		d.ref, d.want = w.logical, k.Merge(w.defaults, w.said)
	case base == d.ref:
		d.want = p.merged(base, p.view(base), w.said)
		p.noteKept(base, w.said)
	default:
		if p.paths[base] = w.path; base.Kind != refs.SSLPolicies {
			p.requireChangeable(base)
		}
		d.from, d.want = base, p.merged(base, p.inherited(base, d.ref), w.said)
		if d.ref.IsZero() {
			d.ref = p.standInName(w, d.want, len(candidates) == 0)
		}
	}
	p.describe(&d, w)
	p.warnOfIdleValues(d, w.said)
	for _, old := range append(candidates, w.current) {
		if old != d.ref && !old.IsZero() {
			p.replaced[old], p.unwanted[old] = d.ref, true
		}
	}
	p.chosen[w.logical], p.paths[d.ref] = d.ref, w.path
	key := refs.Ref{Kind: d.ref.Kind, Name: w.logical.Name}
	p.defined[key] = append(p.defined[key], w.logical)
	return d
}

func (p *planner) canBear(r refs.Ref, w wish) bool {
	want := p.merged(r, p.view(r), w.said)
	for _, field := range kinds.Of(r.Kind).Changed(p.view(r), want) {
		if field != "description" && kinds.Method(r, field) == "" {
			return false
		}
	}
	return w.fits == nil || w.fits(r, want)
}

// mostInUse returns the first resource that the load balancer uses, or else the first.
func (p *planner) mostInUse(candidates []refs.Ref) refs.Ref {
	if i := slices.IndexFunc(candidates, func(r refs.Ref) bool { return p.lb.members[r] }); i >= 0 {
		return candidates[i]
	}
	return cmp.Or(candidates...)
}

// merged lays what the spec says over a live resource, after following replacements
// so that a list's elements are matched with their successors.
func (p *planner) merged(r refs.Ref, live, said body.Object) body.Object {
	k := kinds.Of(r.Kind)
	said = body.Clone(said)
	body.Delete(said, k.InputOnly...)
	return k.Merge(p.repointed(r.Kind, live), said)
}

// repointed returns a copy of o that refers to the successors of replaced resources.
func (p *planner) repointed(kind refs.Kind, o body.Object) body.Object {
	o = body.Clone(o)
	if len(p.replaced) > 0 {
		kinds.Of(kind).RewriteReferences(o, func(_ kinds.Reference, link string) string {
			if successor, ok := p.replaced[parseLink(link)]; ok {
				return successor.Link()
			}
			return link
		})
	}
	return o
}

// inherited returns what a stand-in takes from its predecessor. One that exists
// already keeps the fields that cannot change.
func (p *planner) inherited(predecessor, standIn refs.Ref) body.Object {
	o := body.Clone(p.view(predecessor))
	body.Delete(o, kinds.Of(predecessor.Kind).Assigned...)
	if standIn.IsZero() {
		return o
	}
	for _, field := range body.Keys(o, p.view(standIn)) {
		if kinds.Method(standIn, field) == "" {
			o = body.Apply(o, body.Object{field: nil})
			o = body.Apply(o, body.Object{field: p.view(standIn)[field]})
		}
	}
	return o
}

// standInName derives a name from the fields that cannot change.
func (p *planner) standInName(w wish, want body.Object, logicalIsFree bool) refs.Ref {
	if logicalIsFree {
		return w.logical
	}
	k := kinds.Of(w.logical.Kind)
	fixed := k.Normal(want)
	for field := range fixed {
		if field == "name" || field == "description" || kinds.Method(w.logical, field) != "" && !slices.Contains(k.Naming, field) {
			delete(fixed, field)
		}
	}
	identity := body.Text(fixed) + w.identity
	r := w.logical.Named(deriveName(w.logical.Name, identity, ""))
	for attempt := 2; p.exists(r); attempt++ {
		r.Name = deriveName(w.logical.Name, identity, "-"+strconv.Itoa(attempt))
	}
	return r
}

// describe sets the name and the description, whose mark nothing in a spec can change.
func (p *planner) describe(d *decision, w wish) {
	text, _ := cutMark(body.String(d.want, "description"))
	liveText, m := cutMark(body.String(p.view(d.ref), "description"))
	d.want["name"] = d.ref.Name
	switch {
	case !p.exists(d.ref):
		m = p.ownMark()
		if d.ref != w.logical {
			m.logical = w.logical.Name
		}
	case text != liveText && kinds.Method(d.ref, "description") == "":
		p.note("The description of %s stays as it is: the API cannot change it in place.", d.ref.Short())
		fallthrough
	case text == liveText:
		d.want = body.Apply(d.want, body.Object{"description": p.view(d.ref)["description"]})
		return
	}
	d.want["description"] = m.describe(text)
}

// noteKept names the notable settings that stay because the spec does not mention them.
func (p *planner) noteKept(r refs.Ref, said body.Object) {
	k := kinds.Of(r.Kind)
	live := k.Normal(p.view(r))
	kept := lists.Filter(k.Notable, func(path string) bool {
		field, _, _ := strings.Cut(path, ".")
		_, mentioned := said[field]
		return len(said) > 0 && !mentioned && body.Get(live, path) != nil
	})
	if len(kept) > 0 {
		p.note("%s keeps its %s, which the spec does not mention.", r.Short(), strings.Join(kept, ", "))
	}
	for _, field := range k.InputOnly {
		if said[field] != nil {
			p.note("%s of %s counts only when the resource is created.", field, r.Short())
		}
	}
}
