package converge

import (
	"maps"
	"slices"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// RewriteMarks gives the spec's name to what stays and bears a former one, and says whether
// those names are still needed. Its writes change nothing else, and follow all others but the edits of a list.
func (d *Draft) RewriteMarks() {
	if len(d.Spec.Formerly) == 0 {
		return
	}
	var fixed []string
	for _, r := range slices.SortedFunc(maps.Keys(d.World.Live.Resources), refs.Compare) {
		text, mark := naming.CutMark(view.Resource(d.World.Raw(r)).Description())
		if !d.World.IsOurs(r) || mark.Owner == d.World.MarkFor(r).Owner {
			continue
		}
		mark.Owner = d.World.MarkFor(r).Owner
		d.writeBeforeEdits(r, func() {
			if !d.redescribe(r, mark.Describe(text)) {
				fixed = append(fixed, r.Short())
			}
		})
	}
	switch unnamed := lists.Map(d.World.KnownByFormerName(d.LB, d.Spec), refs.Ref.Short); {
	case len(fixed) > 0:
		d.Note("Keep formerly in the spec: the API cannot rewrite the mark of %s.", human.Some(fixed))
	case len(unnamed) > 0:
		d.Note("Keep formerly in the spec, or else give these names in it: %s. They have no mark, so they are found by their default names.", human.Some(unnamed))
	default:
		d.Note("Once this plan is applied, nothing that it read bears a former name, so formerly can go.")
	}
}

// redescribe reports whether the API can change the description.
func (d *Draft) redescribe(r refs.Ref, description string) bool {
	const reason = "Its mark has a former name of the spec."
	patch := body.Object{view.DescriptionField: description}
	want := body.Apply(d.World.Config(r), patch)
	switch {
	case r.Kind == refs.ManagedZones:
		zone := body.WithFields(d.World.Raw(r), d.World.Live.Resources[r], "id")
		change, err := dnszone.Settings(r.Project, dnszone.Zone{Name: r.Name, Description: description}, zone, nil, 0)
		if err != nil {
			return false
		}
		d.Write(r, schedule.Update, change.Body, want, reason)
	case r.Kind.Service() == refs.CertificateManager:
		d.Patch(r, patch, reason)
	case kinds.Method(r, view.DescriptionField) != "":
		d.Converge(r, want, reason)
	default:
		return false
	}
	d.LastWrite(r).ShowAction("rewrite the mark")
	return true
}
