package schedule

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// ListEdit changes some certificates of a proxy or a map entry, and leaves the rest as the
// plan's other edits have left them. It becomes an lbplan.ListEdit, which documents the fields.
type ListEdit struct {
	Detach, Attach, Heirs []refs.Ref
}

// ListField returns the field in which a kind holds its certificates, or "".
func ListField(kind refs.Kind) string {
	switch kind {
	case refs.TargetHTTPSProxies:
		return view.ProxyCertificatesField
	case refs.CertificateMapEntries:
		return view.EntryCertificatesField
	}
	return ""
}

// Patch returns the request that makes the edit in holder, whose content is live.
// issued holds the certificates that the run has waited for, in the order of their issuance.
func (e *ListEdit) Patch(holder refs.Ref, live body.Object, issued []refs.Ref) body.Object {
	field := ListField(holder.Kind)
	spelled := func(r refs.Ref) string { return view.Spell(holder.Kind, r) }
	before := lists.Map(body.Elements[string](live, field), func(spelling string) string {
		if r := view.ParseLinkIn(holder.Project, spelling); !r.IsZero() { // a list holds no other project's certificates
			return spelled(r)
		}
		return spelling
	})
	detached := lists.Map(e.Detach, spelled)
	var front []string
	if len(e.Heirs) > 0 && slices.Contains(detached, cmp.Or(before...)) {
		mayLead := lists.Set(e.Heirs)
		issuedFirst := cmp.Or(lists.Filter(issued, func(r refs.Ref) bool { return mayLead[r] })...)
		front = []string{spelled(cmp.Or(issuedFirst, e.Heirs[0]))}
	}
	after := slices.Concat(front, lists.OnlyIn(before, detached), lists.Map(e.Attach, spelled))
	return body.Object{field: body.List(lists.Distinct(after))}
}
