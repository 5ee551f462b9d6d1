package certificates

import (
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
)

// noteLetGo notes the write after which names no longer have these certificates.
func (p *planner) noteLetGo(s *schedule.Step, certificates ...*certificate) {
	p.noteLetGoBy(s, func(string) bool { return true }, certificates)
}

// noteLetGoBy is like noteLetGo, where only some of the certificates' names lose them.
func (p *planner) noteLetGoBy(s *schedule.Step, loses func(name string) bool, certificates []*certificate) {
	for _, c := range certificates {
		for _, name := range lists.Filter(c.Names, loses) {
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
