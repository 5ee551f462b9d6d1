package course

import (
	"maps"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// writesOf returns a plan's writes to each resource, less those to a group's endpoints and to trial copies.
// A copy serves no request and is gone in the end, and a later plan may need another.
func writesOf(plan *lbplan.Plan, live *lbplan.State) map[refs.Ref][]*lbplan.Write {
	writes := map[refs.Ref][]*lbplan.Write{}
	for i := range plan.Steps {
		if w := plan.Steps[i].Write; w != nil && !changesEndpoints(w) {
			writes[w.Resource] = append(writes[w.Resource], w)
		}
	}
	maps.DeleteFunc(writes, func(r refs.Ref, all []*lbplan.Write) bool {
		return last(all).Method == lbplan.Delete && (view.Resource(all[0].Body).IsTrialCopy() || view.Resource(live.Get(r)).IsTrialCopy())
	})
	return writes
}

// versions are the contents that one resource has on the way through a plan.
type versions struct {
	resource  refs.Ref
	expect    string // the digest of the first, if the resource existed
	list      []version
	edited    string // the field of a list of certificates, if it is edited in any order
	isPrimary bool   // it is the entry for clients that send no name
}

// A version has nil content while the resource does not exist.
type version struct {
	content body.Object
	origin  *lbplan.Origin // if content has only the fields that the plan sets
}

func versionsOf(plan *lbplan.Plan, writes []*lbplan.Write, live *lbplan.State) versions {
	r := writes[0].Resource
	v := versions{resource: r, expect: writes[0].Expect, isPrimary: isPrimary(writes[0].Body) || isPrimary(live.Get(r))}
	var current version
	if origin, isKnown := plan.Origins[r]; isKnown {
		current = version{content: body.Apply(nil, origin.Fields), origin: &origin}
	}
	if current.origin != nil || writes[0].Method == lbplan.Insert {
		v.list = append(v.list, current)
	}
	for _, w := range writes {
		if w.Edit != nil {
			v.edited = schedule.ListField(r.Kind)
		}
		if w.Method == lbplan.Insert || w.Method == lbplan.Update {
			current = version{}
		}
		current.content = shareOf(plan).Of(r, after(w, current.content))
		v.list = append(v.list, current)
	}
	return v
}

func shareOf(plan *lbplan.Plan) *schedule.Share { return (*schedule.Share)(plan.Share) }

// after returns a resource as a write leaves it.
func after(w *lbplan.Write, before body.Object) body.Object {
	switch {
	case w.Method == lbplan.Delete:
		return nil
	case w.Method == lbplan.Insert, w.Method == lbplan.Update:
		return body.Clone(w.Body)
	case w.Edit != nil:
		return body.Apply(before, (*schedule.ListEdit)(w.Edit).Patch(w.Resource, before, nil))
	case w.Method == lbplan.Patch && w.Resource.Kind.Service() != refs.CertificateManager:
		return body.Apply(before, w.Body)
	}
	o := body.Clone(before)
	maps.Copy(o, kinds.Of(w.Resource.Kind).FieldsSetBy(string(w.Method), w.Body))
	return o
}

// include reports whether a resource is as the plan found it, or as some of its writes leave it.
func (v versions) include(o body.Object) bool {
	if o != nil && (kinds.Digest(v.resource.Kind, o) == v.expect || kinds.Digest(v.resource.Kind, withoutWaitingLabel(o)) == v.expect) {
		return true
	}
	return slices.ContainsFunc(v.list, func(at version) bool { return v.matches(at, o) }) && (o == nil || v.explainsList(o))
}

// endIn reports whether a resource is as all the writes leave it.
func (v versions) endIn(o body.Object) bool {
	end := last(v.list)
	return v.matches(end, o) && slices.Equal(v.certificates(end.content), v.certificates(o))
}

// explainsList reports whether each certificate in an edited list belongs there at some time,
// and none is missing that belongs there all the time.
func (v versions) explainsList(o body.Object) bool {
	existing, times := 0, map[string]int{}
	for _, at := range v.list {
		existing += lists.Count(at.content != nil)
		for _, certificate := range v.certificates(at.content) {
			times[certificate]++
		}
	}
	for _, certificate := range v.certificates(o) {
		if times[certificate] == 0 {
			return false
		}
		delete(times, certificate)
	}
	return !slices.Contains(slices.Collect(maps.Values(times)), existing)
}

func (v versions) certificates(o body.Object) []string {
	return body.Elements[string](v.readable(o), v.edited)
}

// matches compares the fields that someone could have written since, but for an edited list.
func (v versions) matches(at version, o body.Object) bool {
	if at.content == nil || o == nil {
		return at.content == nil && o == nil
	}
	kind := kinds.Of(v.resource.Kind)
	if at.origin != nil {
		set := body.Keys(at.origin.Fields)
		if kind.DigestWithout(withoutWaitingLabel(o), set) != at.origin.Others {
			return false
		}
		o = body.WithFields(body.Object{}, o, set...)
	}
	if v.resource.Kind == refs.ManagedZones { // the table of kinds does not know a zone's defaults
		o = onlyStated(o, at.content)
	}
	written, found := v.readable(at.content), v.readable(o)
	return !slices.ContainsFunc(kind.Changed(written, found), func(field string) bool {
		isServers := at.content[field] == nil && slices.Contains(kind.Assigned, field) || v.isFilledIn(field, written, found) ||
			o[field] == nil && strings.HasSuffix(field, "MigrationState") // it goes when a migration ends
		return field != v.edited && !isServers && kinds.Method(v.resource, field) != ""
	})
}

// isFilledIn reports whether a group of settings, such as cdnPolicy, differs only by what the server fills in.
// A URL map's are left out, since the table of kinds takes all its routing to be implied.
func (v versions) isFilledIn(field string, written, found body.Object) bool {
	kind := kinds.Of(v.resource.Kind)
	_, isGroup := found[field].(body.Object)
	return isGroup && v.resource.Kind != refs.URLMaps && body.Equal(kind.Essence(written)[field], kind.Essence(found)[field])
}

// readable returns what can be read back of a resource, with each reference in one spelling.
func (v versions) readable(o body.Object) body.Object {
	kind := kinds.Of(v.resource.Kind)
	o = kind.Writable(withoutWaitingLabel(o))
	body.Delete(o, "name")
	body.Delete(o, kind.InputOnly...)
	body.Delete(o, slices.Collect(maps.Keys(kind.Secrets))...)
	if v.resource.Kind == refs.URLMaps {
		o = withNormalRoutes(o)
	}
	kind.RewriteReferences(o, func(_ kinds.Reference, spelling string) string {
		if r := view.ParseLinkIn(v.resource.Project, spelling); !r.IsZero() {
			return r.String()
		}
		return spelling
	})
	// Which certificate serves clients that send no name depends on which are issued by then.
	if field := schedule.ListField(v.resource.Kind); v.isPrimary {
		delete(o, field)
	} else if o[field] != nil {
		o[field] = body.List(slices.Sorted(slices.Values(body.Elements[string](o, field))))
	}
	return o
}

func isPrimary(entry body.Object) bool { return entry["matcher"] == "PRIMARY" }

func createAlike(a, b *lbplan.Write) bool {
	v := versions{resource: a.Resource, isPrimary: isPrimary(a.Body)}
	return len(kinds.Of(a.Resource.Kind).Changed(v.readable(a.Body), v.readable(b.Body))) == 0
}

func withoutWaitingLabel(o body.Object) body.Object {
	o = body.Clone(o)
	labels := body.As[body.Object](o, "labels")
	if delete(labels, naming.WaitingLabel); len(labels) == 0 {
		delete(o, "labels")
	}
	return o
}

// withNormalRoutes also leaves out the warm-up route, which names trial copies.
func withNormalRoutes(urlMap view.URLMap) body.Object {
	if message, err := urlMap.WithoutWarmUp().Message(); err == nil {
		if normal, err := body.FromMessage(routes.Normalize(message)); err == nil {
			return normal
		}
	}
	return urlMap
}

// onlyStated returns the parts of o that stated has too.
func onlyStated(o, stated body.Object) body.Object {
	o = body.WithFields(nil, o, body.Keys(stated)...)
	for field := range o {
		if inner := body.As[body.Object](o, field); inner != nil {
			o[field] = onlyStated(inner, body.As[body.Object](stated, field))
		}
	}
	return o
}
