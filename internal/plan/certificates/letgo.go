package certificates

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// noteLetGo notes the write after which names no longer have these certificates.
func (p *planner) noteLetGo(s *schedule.Step, certificates ...*certificate) {
	for _, c := range certificates {
		for _, name := range c.Names {
			p.letGo[name] = s
		}
	}
	p.expectUnissued(s, lists.Filter(certificates, p.wouldServe)...)
}

// noteSwitch notes that the switch takes every name from the source that it has now.
func (p *planner) noteSwitch(staying []*certificate) {
	for _, name := range p.Before.Names() {
		p.letGo[name] = p.switched
	}
	p.noteLetGo(p.switched, lists.OnlyIn(p.Before.All, staying)...)
}

// wouldServe reports whether a certificate that is not issued would, once it is, serve
// a wanted name that nothing serves now.
func (p *planner) wouldServe(c *certificate) bool {
	return c.State == certset.Pending && slices.ContainsFunc(p.Names, func(name string) bool {
		return isValidFor(name)(c) && !p.Before.Serves(name)
	})
}

// expectUnissued makes a write stale if a certificate starts to serve before it, which can be hours after the plan.
func (p *planner) expectUnissued(s *schedule.Step, certificates ...*certificate) {
	for _, c := range certificates {
		if c.State == certset.Pending && p.World.IsLive(c.Ref) && !slices.Contains(s.Write.Unissued, c.Ref) {
			s.Write.Unissued = append(s.Write.Unissued, c.Ref)
		}
	}
}

// riskDroppedNames flags the write that ends the service of each name.
func (p *planner) riskDroppedNames() {
	if len(p.letGo) == 0 || len(p.ServedNow()) == 0 {
		return
	}
	before, after := p.Before, p.After
	for _, name := range lists.Filter(lists.Distinct(append(before.Names(), after.Names()...)), before.Serves) {
		// That the PRIMARY entry happens to cover a name does not keep it.
		fallsToPrimary := after.Key(name) == world.Primary && before.Key(name) != world.Primary
		if s := cmp.Or(p.letGo[before.Key(name)], p.letGo[name]); s != nil && (!after.MayServe(name) || fallsToPrimary) {
			s.Risk(hazard.Dropped(name))
		}
	}
}

// namesOfSecondaries returns the names that each secondary proxy serves, and the main one does not.
func (p *planner) namesOfSecondaries() map[refs.Ref][]string {
	names := map[refs.Ref][]string{}
	for _, proxy := range p.LB.Secondary {
		names[proxy] = slices.DeleteFunc(p.World.SourceOf(proxy).ServedNames(), p.Before.Serves)
	}
	return names
}

// riskNamesOfMirrors flags the loss of names that only a mirror served.
func (p *planner) riskNamesOfMirrors(served map[refs.Ref][]string) {
	for _, mirror := range p.mirrors {
		for _, name := range served[mirror] {
			if s := cmp.Or(p.letGo[name], p.LastWrite(mirror)); s != nil && !p.After.MayServe(name) {
				s.Risk(hazard.Dropped(name))
			}
		}
	}
}
