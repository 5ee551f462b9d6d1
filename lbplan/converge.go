package lbplan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

const asSpecSays = "The spec differs from what is live."

// realize carries out a decision. Whatever starts to refer to the resource follows all of it.
func (p *planner) realize(d decision, after ...*step) *step {
	reason := asSpecSays
	switch {
	case !d.from.IsZero():
		reason = "It takes over from " + d.from.Name + ", which cannot make this change in place."
	case !p.exists(d.ref):
		reason = "The spec needs it, and it does not exist."
	}
	s := p.converge(d.ref, d.want, reason, after...)
	if s != nil {
		p.usable[d.ref] = s
	}
	if created := p.byID[stepID("create", d.ref)]; created != nil && !d.from.IsZero() {
		created.Write.Changes = fieldChanges(kinds.Of(d.ref.Kind), p.view(d.from), d.want)
		p.riskWeakening(created, d.ref, p.view(d.from), d.want)
	}
	return s
}

// converge adds the writes that make r as wanted, and returns the last, or nil if there are none.
func (p *planner) converge(r refs.Ref, want body.Object, reason string, after ...*step) *step {
	k := kinds.Of(r.Kind)
	var last *step
	if !p.exists(r) {
		content := body.Clone(want)
		body.Delete(content, k.SetAfterInsert...)
		k.SpellOut(content, content)
		last = p.insert(r, content, reason).follow(after...)
		last.Write.Changes = fieldChanges(k, body.Object{"name": r.Name, "description": content["description"]}, content)
		reason = "An insert does not take this field."
		want = body.Apply(want, body.Object{"name": r.Name, "description": content["description"]})
	}
	want = p.withoutKnownSecrets(r, want)
	byMethod := map[Method][]string{}
	var methods []Method
	for _, field := range k.Changed(p.view(r), want) {
		method := Method(kinds.Method(r, field))
		if byMethod[method] == nil {
			methods = append(methods, method)
		}
		byMethod[method] = append(byMethod[method], field)
	}
	for _, method := range methods {
		last = p.writeFields(r, method, byMethod[method], want, reason).follow(after...)
	}
	return last
}

func (p *planner) writeFields(r refs.Ref, method Method, fields []string, want body.Object, reason string) *step {
	before := p.view(r)
	result := body.Clone(before)
	if method == Update {
		// An object that holds only defaults shows as no change, but its presence can matter.
		fields = lists.Filter(body.Keys(before, want), func(field string) bool { return kinds.Method(r, field) == string(Update) })
	}
	for _, field := range fields {
		if result[field] = want[field]; want[field] == nil {
			delete(result, field)
		}
	}
	var request body.Object
	switch method {
	case Update:
		request = result
	case Patch:
		request = body.Patch(before, result)
	case SetEdgeSecurityPolicy:
		request = body.Apply(nil, body.Object{"securityPolicy": want[fields[0]]})
	case "":
		p.problem(p.paths[r], "%s of %s cannot change in place", strings.Join(fields, ", "), r.Short())
	default:
		request = body.Apply(nil, body.Object{fields[0]: want[fields[0]]})
	}
	request = body.Clone(request)
	kinds.Of(r.Kind).SpellOut(request, result)
	s := p.write(r, method, request, result, reason)
	p.riskUnknownFields(s, before, result)
	p.riskWeakening(s, r, before, result)
	return s
}

// withoutKnownSecrets drops the write-only values that the live resource has already.
func (p *planner) withoutKnownSecrets(r refs.Ref, want body.Object) body.Object {
	live := p.live.resources[r]
	for path, digestField := range kinds.Of(r.Kind).Secrets {
		if live == nil || body.Get(want, path) == nil || body.Get(p.view(r), path) != nil {
			continue
		}
		holder := path[:strings.LastIndexByte(path, '.')]
		without := body.Clone(want)
		body.Delete(without, path)
		known := body.Get(want, path) == secretPrefix+body.String(live, holder+"."+digestField)+">"
		if digestField == "" {
			// Nothing reads back, so the secret goes only with a change to its siblings.
			known = body.Equal(body.Get(without, holder), body.Get(live, holder))
		}
		if known {
			want = without
		}
	}
	return want
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// riskUnknownFields flags a replaced list or URL map that loses fields newer than the client.
func (p *planner) riskUnknownFields(s *step, before, after body.Object) {
	r := s.Write.Resource
	k := kinds.Of(r.Kind)
	message := k.Message.ProtoReflect().Descriptor()
	kept := map[string]int{}
	for _, path := range body.Unknown(after, message) {
		kept[listIndex.ReplaceAllString(path, "")]++
	}
	var lost []string
	for _, path := range body.Unknown(before, message) {
		list, _, inList := strings.Cut(path, "[")
		shape := listIndex.ReplaceAllString(path, "")
		if kept[shape]--; kept[shape] < 0 && (inList && k.ListKeys[list] == "" || r.Kind == refs.URLMaps) {
			lost = append(lost, shape)
		}
	}
	if slices.Sort(lost); len(lost) > 0 {
		s.risk(UnknownFields, r.Name, "%s would lose %s, which this release of safelb cannot read or state.", r.Short(), strings.Join(slices.Compact(lost), ", "))
	}
}
