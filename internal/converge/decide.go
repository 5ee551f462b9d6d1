package converge

import (
	"maps"
	"slices"
	"strconv"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// Desired is what one resource should be, whichever live resource turns out to be it.
type Desired struct {
	Logical  refs.Ref // as the spec calls it
	Current  refs.Ref // what holds its role now, if that has another name
	Path     string
	Stated   body.Object // with references resolved
	Defaults body.Object // for a creation with nothing to inherit from, and for a reset

	// Fits may refuse to change a live resource in place, for a reason that the table of kinds cannot know.
	Fits func(live refs.Ref, want body.Object) bool
	// Identity tells the replacements for such reasons apart.
	Identity string
}

// Decision is the resource that will be a desired one, with the content that it should have.
type Decision struct {
	Ref  refs.Ref
	From refs.Ref // the resource that it replaces, if any
	Want body.Object
	Path string
}

// With returns the decision with other content.
func (d Decision) With(want body.Object) Decision {
	d.Want = want
	return d
}

// Decide changes a resource in place where the API can, and otherwise picks a replacement
// that inherits what is kept. It finds the replacement that an interrupted run made.
// It adds no step; [Draft.Realize] does.
func (d *Draft) Decide(desired Desired) Decision {
	versions := d.World.Versions(desired.Logical)
	fitting := lists.Filter(versions, func(r refs.Ref) bool { return d.CanBecome(r, desired) })
	bases := slices.Concat(fitting, versions)
	// A proxy stands or falls with its certificates, so it always inherits them.
	if d.World.Exists(desired.Current) && (len(versions) == 0 || view.IsProxy(desired.Current)) {
		bases = append(bases, desired.Current)
	}
	decision := Decision{Ref: d.LB.Prefer(fitting), Path: desired.Path}
	switch base := d.LB.Prefer(bases); {
	case base.IsZero():
		decision.Ref, decision.Want = desired.Logical, kinds.Of(desired.Logical.Kind).Merge(desired.Defaults, desired.Stated)
	case base == decision.Ref:
		decision.Want = d.merged(base, d.World.Config(base), desired, false)
		d.noteInputOnly(base, desired.Stated)
	default:
		// An SSL policy is copied just because it is not ours to change.
		if d.Locate(base, desired.Path); base.Kind != refs.SSLPolicies {
			d.RequireChangeable(base)
		}
		decision.From, decision.Want = base, d.merged(base, d.inherited(base, decision.Ref), desired, true)
		if decision.Ref.IsZero() {
			decision.Ref = d.replacementName(desired, decision.Want)
		}
	}
	decision.Want = d.Describe(decision.Ref, desired.Logical, decision.Want)
	d.warnOfIdleValues(decision, desired.Stated)
	if inUse := d.LB.Prefer(slices.Concat(versions, bases)); !inUse.IsZero() && desired.Path != "" {
		d.successions = append(d.successions, succession{inUse, decision.Ref, desired})
	}
	d.record(desired, decision.Ref, append(versions, desired.Current))
	return decision
}

// record makes references to the logical name, and to its other versions, lead to the chosen resource.
func (d *Draft) record(desired Desired, chosen refs.Ref, versions []refs.Ref) {
	for _, old := range versions {
		if old != chosen && !old.IsZero() {
			d.replaced[old] = chosen
			d.Discard(old)
		}
	}
	d.Locate(chosen, desired.Path)
	d.define(desired.Logical, chosen)
}

func (d *Draft) define(logical, physical refs.Ref) {
	key := refs.Ref{Kind: logical.Kind, Name: logical.Name}
	d.physical[logical], d.defined[key] = physical, append(d.defined[key], logical)
}

// Assume takes a resource that cannot be read to be the logical one, with no decision and no write.
// If content is not nil, the World shows that.
func (d *Draft) Assume(logical, physical refs.Ref, content body.Object) {
	if d.define(logical, physical); content != nil {
		d.editor.Write(physical, content)
	}
}

// CanBecome reports whether a live resource can be changed in place to what is desired.
func (d *Draft) CanBecome(r refs.Ref, desired Desired) bool {
	want := d.merged(r, d.World.Config(r), desired, false)
	for _, field := range kinds.Of(r.Kind).Changed(d.World.Config(r), want) {
		if field != view.DescriptionField && kinds.Method(r, field) == "" {
			return false
		}
	}
	return desired.Fits == nil || desired.Fits(r, want)
}

// WouldChange reports whether stating some fields would change one top-level field of a live resource.
func (d *Draft) WouldChange(r refs.Ref, stated body.Object, field string) bool {
	live := d.World.Config(r)
	return slices.Contains(kinds.Of(r.Kind).Changed(live, d.merged(r, live, Desired{Stated: stated}, false)), field)
}

// merged lays what the spec states over a live resource, after following replacements
// so that a list's elements are matched with their successors.
func (d *Draft) merged(r refs.Ref, live body.Object, desired Desired, isCopy bool) body.Object {
	stated := body.Clone(desired.Stated)
	body.Delete(stated, kinds.Of(r.Kind).InputOnly...)
	return d.withOmitted(r, d.Repointed(r.Kind, live), stated, desired, isCopy)
}

// IsReplaced reports whether another resource takes the place of r.
func (d *Draft) IsReplaced(r refs.Ref) bool { return !d.replaced[r].IsZero() }

// ReplacesAnything reports whether any resource has been replaced so far.
func (d *Draft) ReplacesAnything() bool { return len(d.replaced) > 0 }

// Repointed returns a copy of o that refers to the replacements of what has been replaced.
func (d *Draft) Repointed(kind refs.Kind, o body.Object) body.Object {
	o = body.Clone(o)
	if d.ReplacesAnything() {
		kinds.Of(kind).RewriteReferences(o, func(_ kinds.Reference, link string) string {
			if replacement, ok := d.replaced[view.ParseLink(link)]; ok {
				return replacement.Link()
			}
			return link
		})
	}
	return o
}

// inherited returns what a replacement takes from its predecessor. One that exists
// already keeps the fields that cannot change.
func (d *Draft) inherited(predecessor, replacement refs.Ref) body.Object {
	o := body.Clone(d.World.Config(predecessor))
	body.Delete(o, kinds.Of(predecessor.Kind).Assigned...)
	if replacement.IsZero() {
		return o
	}
	existing := d.World.Config(replacement)
	return body.WithFields(o, existing, lists.Filter(body.Keys(o, existing), func(field string) bool { return kinds.Method(replacement, field) == "" })...)
}

// replacementName derives a name from the fields that cannot change, so that a rerun finds it again.
func (d *Draft) replacementName(desired Desired, want body.Object) refs.Ref {
	logical := desired.Logical
	if len(d.World.Versions(logical)) == 0 {
		return logical
	}
	k := kinds.Of(logical.Kind)
	fixed := k.Normal(want)
	maps.DeleteFunc(fixed, func(field string, _ any) bool {
		canChange := kinds.Method(logical, field) != "" && !slices.Contains(k.Naming, field)
		return field == view.NameField || field == view.DescriptionField || canChange
	})
	identity := body.Text(fixed) + desired.Identity
	r := logical.Named(naming.Derive(logical.Name, identity, ""))
	for attempt := 2; d.World.Exists(r); attempt++ {
		r.Name = naming.Derive(logical.Name, identity, "-"+strconv.Itoa(attempt))
	}
	return r
}

// Describe gives r's wanted content its name and its description, whose mark nothing in a spec can change.
func (d *Draft) Describe(r, logical refs.Ref, want view.Resource) body.Object {
	live := view.Resource(d.World.Config(r))
	text, _ := naming.CutMark(want.Description())
	liveText, mark := naming.CutMark(live.Description())
	want.SetName(r.Name)
	switch {
	case !d.World.Exists(r):
		if mark = d.Mark(); r != logical {
			mark.Logical = logical.Name
		}
	case text == liveText:
		return want.WithDescriptionOf(live)
	case kinds.Method(r, view.DescriptionField) == "":
		d.Note("The description of %s stays as it is: the API cannot change it in place.", r.Short())
		return want.WithDescriptionOf(live)
	}
	want.SetDescription(mark.Describe(text))
	return want
}

// ForRole returns the desired resource for a role, such as the HTTPS proxy: under the spec's name
// for it, else that of the current one, else the default one. stated may be nil.
func (d *Draft) ForRole(stated *intent.Resource, collection, current refs.Ref, path, defaultName string) Desired {
	desired := Desired{Logical: collection.Named(stated.GivenName()), Current: current, Path: path, Stated: d.Resolved(stated)}
	switch {
	case desired.Logical.Name != "":
	case !current.IsZero():
		desired.Logical.Name = d.World.Logical(current).Name
	default:
		r := collection.Named(defaultName)
		desired.Logical = r
		isForeign := d.World.Exists(r) && !d.World.IsOurs(r) && !d.LB.Members[r]
		if users := d.World.UsersOf(r); isForeign && len(users) > 0 {
			d.Problem(path, "the default name %s is that of the %s which %s uses: give another name", r.Name, kinds.Of(r.Kind).Noun, users[0].Short())
		}
	}
	return desired
}
