package exposure

import (
	"strings"

	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// OfResets returns the hazards of values that are lost because a spec leaves them out, where it does not say what that means.
func OfResets(before *world.World, all []world.Reset) (findings []Finding) {
	for _, resets := range lists.Group(all, func(r world.Reset) refs.Ref { return r.From }) {
		from, to := resets[0].From, resets[0].To
		var settings []string
		for _, reset := range resets {
			settings = append(settings, lists.Map(reset.Settings, world.Setting.String)...)
		}
		h := hazard.New(hazard.ResetsField, before.Logical(from).Name, "%s would lose what the spec leaves out: %s. "+
			"Say omitted: reset to go back to the defaults, or omitted: keep to keep live values. To keep only some, state them or list them under keep.",
			from.Short(), strings.Join(lists.Distinct(settings), ", "))
		// A service, its group and its health check often share a name.
		h.Loss = strings.ToLower(strings.ReplaceAll(kinds.Of(from.Kind).Noun, " ", "-"))
		findings = append(findings, Finding{Hazard: h, Causes: []refs.Ref{to, from}})
	}
	return findings
}
