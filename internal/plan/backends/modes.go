package backends

import (
	"cmp"
	"maps"
	"slices"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// Google refuses an instance group that is in UTILIZATION or CUSTOM_METRICS in one service,
// and in another balancing mode in a second.

// A modeVersion is the balancing mode of each of a service's instance groups, from one write on.
type modeVersion struct {
	write *schedule.Step // nil for what is live
	modes map[refs.Ref]string
}

func modesIn(service view.Service) map[refs.Ref]string {
	modes := map[refs.Ref]string{}
	for _, backend := range service.Backends() {
		if group := backend.Group(); group.Kind == refs.InstanceGroups {
			modes[group] = backend.Mode()
		}
	}
	return modes
}

// modesClash reports whether Google refuses one instance group in both modes at once.
func modesClash(a, b string) bool {
	standsAlone := func(mode string) bool { return mode == view.UtilizationMode || mode == view.CustomMetricsMode }
	return a != "" && b != "" && a != b && (standsAlone(a) || standsAlone(b))
}

// orderBalancingModes lets a service take up an instance group in a mode only once no
// other service has it in one that clashes, and refuses the spec if that time never comes.
func (p *planner) orderBalancingModes() {
	versions := map[refs.Ref][]modeVersion{}
	versionsOf := func(service refs.Ref) []modeVersion {
		if versions[service] == nil {
			versions[service] = []modeVersion{{modes: modesIn(p.World.Before.Service(service))}}
		}
		return versions[service]
	}
	var written []refs.Ref
	for _, s := range p.Steps.All() {
		if w := s.Write; w != nil && w.Resource.Kind == refs.BackendServices && view.Service(w.Body).SetsBackends() {
			versions[w.Resource] = append(versionsOf(w.Resource), modeVersion{s, modesIn(w.Body)})
			written = append(written, w.Resource)
		}
	}
	for _, service := range lists.Distinct(written) {
		for i, now := range versions[service][1:] {
			before := versions[service][i]
			for _, group := range slices.SortedFunc(maps.Keys(now.modes), refs.Compare) {
				if now.modes[group] == before.modes[group] {
					continue
				}
				for _, other := range lists.OnlyIn(p.everUses(group), []refs.Ref{service}) {
					p.awaitMode(group, before, now, other, versionsOf(other))
				}
			}
		}
	}
}

// everUses returns the services that have a group at any point of the plan.
func (p *planner) everUses(group refs.Ref) []refs.Ref {
	former := lists.Map(p.Releases(group), func(release *schedule.Step) refs.Ref { return release.Write.Resource })
	return append(p.World.UsersOf(group, refs.BackendServices), former...)
}

// awaitMode makes the write that gives a group a new mode follow the one that ends its clash with another service.
func (p *planner) awaitMode(group refs.Ref, before, now modeVersion, other refs.Ref, theirs []modeVersion) {
	mode, service := now.modes[group], now.write.Write.Resource
	last := len(theirs) - 1
	for last >= 0 && !modesClash(mode, theirs[last].modes[group]) {
		last--
	}
	if last < 0 {
		return
	}
	if last+1 < len(theirs) {
		next := theirs[last+1]
		// The other service waits in turn if it clashes with this one's old mode, or is the one on trial.
		waitsInTurn := modesClash(before.modes[group], next.modes[group]) || p.World.IsTrialCopy(service) && next.modes[group] != ""
		if !waitsInTurn {
			now.write.Follow(next.write)
			return
		}
	}
	advice := "Give it one mode everywhere. To change that mode, first take the group out of all services but one"
	if p.World.IsTrialCopy(service) || p.World.IsTrialCopy(other) {
		advice = "The trial copy is there to try a health check, port name or protocol, so change the mode in a separate apply"
	}
	p.Problem(cmp.Or(p.PathOf(service), p.PathOf(other), "backendServices"),
		"the instance group %s would have the balancingMode %s in %s while it has %s in %s, which Google refuses. %s",
		group.Name, mode, service.Short(), theirs[last].modes[group], other.Short(), advice)
}
