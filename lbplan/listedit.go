package lbplan

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// ListEdit changes some certificates of a proxy or a map entry, and leaves the rest as the
// plan's other edits have left them. The API takes only whole lists, so a write that held
// its list would have to follow every other, even one that waits for a stuck domain.
type ListEdit struct {
	Detach []refs.Ref `json:"detach,omitempty"`
	Attach []refs.Ref `json:"attach,omitempty"` // they go last
	// Heirs are for the case that the first certificate is detached. Its place goes to
	// the one of them that the run saw issued first.
	Heirs []refs.Ref `json:"heirs,omitempty"`
}

// listFields gives the field in which a kind holds its certificates.
var listFields = map[refs.Kind]string{refs.TargetHTTPSProxies: "sslCertificates", refs.CertificateMapEntries: "certificates"}

// Patch returns the request that makes the edit in holder, whose content is live.
// issued holds the certificates that the run has waited for, in the order of their issuance.
func (e *ListEdit) Patch(holder refs.Ref, live map[string]any, issued []refs.Ref) map[string]any {
	field := listFields[holder.Kind]
	spelled := func(r refs.Ref) string { return spell(holder.Kind, r) }
	before := lists.Map(body.Elements[string](live, field), func(spelling string) string {
		r, err := refs.Parse(spelling)
		if err != nil {
			return spelling
		}
		if r.HasProjectNumber() {
			r.Project = holder.Project // a list holds no other project's certificates
		}
		return spelled(r)
	})
	detached := lists.Map(e.Detach, spelled)
	var front []string
	if len(e.Heirs) > 0 && slices.Contains(detached, cmp.Or(before...)) {
		isHeir := lists.Set(e.Heirs)
		front = []string{spelled(cmp.Or(append(lists.Filter(issued, func(r refs.Ref) bool { return isHeir[r] }), e.Heirs[0])...))}
	}
	return body.Object{field: body.List(lists.Distinct(slices.Concat(front, lists.OnlyIn(before, detached), lists.Map(e.Attach, spelled))))}
}

// edits are the writes to one list that may run in any order.
type edits struct {
	base  *step // the write that they all follow
	steps []*step
}

// editList adds an edit. Only other edits, or the deletion of holder, may be planned after it.
func (p *planner) editList(holder refs.Ref, edit ListEdit, reason string) *step {
	group, begun := p.edited[holder]
	if !begun {
		group.base = p.last[holder]
	}
	p.last[holder], p.edited[holder] = group.base, edits{}
	before, certain := p.view(holder), ListEdit{Detach: edit.Detach, Attach: edit.Attach}
	s := p.patch(holder, edit.Patch(holder, before, nil), reason)
	if holder.Kind == refs.TargetHTTPSProxies {
		s.follow(p.front.arrivals...)
	}
	s.Write.Body, s.Write.Edit = nil, &edit
	s.Write.Changes = fieldChanges(kinds.Of(holder.Kind), before, body.Apply(before, certain.Patch(holder, before, nil)))
	for _, heir := range edit.Heirs {
		s.follow(p.usable[heir])
	}
	p.edited[holder] = edits{group.base, append(group.steps, s)}
	return s
}
