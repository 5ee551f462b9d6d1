package plan

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/exposure"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// judge compares the world before the steps with the world after them, and puts each
// hazard on the step that brings it about. It returns what more could be read as evidence.
func judge(d *converge.Draft, decided decisions) exposure.Evidence {
	change := exposure.Change{
		After: d.World, Records: decided.records, Chains: map[refs.Ref]string{},
		LB: d.LB, Rules: decided.front.Rules, Domains: d.Spec.Domains, Rerouted: decided.routes.Moved, FinalURLMap: decided.routes.URLMap,
		Proofs: exposure.Proofs{Tried: decided.tried, Moved: map[netip.Addr][]string{}},
	}
	blame := culprits{Draft: d, byOwner: map[string][]*schedule.Step{}}
	for _, s := range d.Steps.All() {
		switch {
		case s.Wait != nil && s.Wait.Until == schedule.UntilMoved:
			for _, ip := range s.Wait.Addresses {
				change.Proofs.Moved[ip] = append(change.Proofs.Moved[ip], s.Wait.Names...)
			}
		case s.Write != nil:
			change.Written = append(change.Written, s.Write.Resource)
			if chain := view.Certificate(s.Write.Body).Chain(); chain != "" {
				change.Chains[s.Write.Resource] = chain
			}
		case s.Records != nil:
			blame.index(s)
		}
		if s.Wait == nil {
			blame.last = s
		}
	}
	resets := d.ReviewOmitted()
	if blame.last == nil {
		return exposure.Evidence{}
	}
	change.Before, change.Written = d.World.AsObserved(), lists.Distinct(change.Written)
	result := exposure.Compare(change)
	for _, finding := range slices.Concat(result.Findings, exposure.OfResets(change.Before, resets)) {
		s := blame.stepFor(finding)
		s.Hazards = append(s.Hazards, finding.Hazard)
	}
	for _, warning := range result.Warnings {
		d.Warn("%s", warning)
	}
	return result.Wanted
}

// culprits finds the step that a reader should see a hazard on.
type culprits struct {
	*converge.Draft
	byOwner map[string][]*schedule.Step // record changes, by their subjects and the names of their sets
	last    *schedule.Step
}

func (c culprits) index(s *schedule.Step) {
	c.byOwner[s.Subject] = append(c.byOwner[s.Subject], s)
	for _, set := range s.Records.Delete {
		if owner := hostname.Fold(set.Name); owner != s.Subject {
			c.byOwner[owner] = append(c.byOwner[owner], s)
		}
	}
}

func (c culprits) stepFor(f exposure.Finding) *schedule.Step {
	var candidates []*schedule.Step
	for _, name := range f.Names {
		if f.ByDNS {
			candidates = append(candidates, c.byOwner[name]...)
		} else {
			candidates = append(candidates, c.Steps.StepsFor(schedule.LetGo{Name: name})...)
		}
	}
	// Of a name's changes, one that takes something away is the likelier.
	removals := lists.Filter(candidates, func(s *schedule.Step) bool { return s != nil && s.Records != nil && len(s.Records.Delete) > 0 })
	return cmp.Or(slices.Concat(removals, candidates, lists.Map(f.Causes, c.LastWrite), []*schedule.Step{c.last})...)
}
