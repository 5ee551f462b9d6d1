package records

import (
	"slices"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// A private zone hides every other answer for its names from the networks that see it.
// So it gets its records before it gets a network.

// createZone leaves the networks of a zone that is to get records for a write of their own.
func createZone(d *converge.Draft, r refs.Ref, zone view.Zone, spec dnszone.Zone) {
	name := d.World.ZoneName(r)
	if len(zone.Networks()) == 0 || len(spec.Records)+len(d.Spec.Domains) == 0 {
		d.Insert(r, zone, converge.IsMissing).ShowSubject(name)
		return
	}
	d.Insert(r, zone.WithoutNetworks(), converge.IsMissing).ShowSubject(name)
	d.Patch(r, zone.NetworksPatch(), "Its networks see it only once it holds its records.").ShowAction("bind zone to networks").ShowSubject(name)
}

func (p *planner) gainedNetworks(z *world.ChangedZone) []refs.Ref {
	return lists.OnlyIn(view.Zone(p.World.Raw(z.Ref)).Networks(), view.Zone(p.World.Live.Resources[z.Ref]).Networks())
}

// binding returns the write that gives a zone a network once it exists, or nil.
func (p *planner) binding(z *world.ChangedZone) *schedule.Step {
	if last := p.LastWrite(z.Ref); last != p.Creation(z.Ref) && len(p.gainedNetworks(z)) > 0 {
		return last
	}
	return nil
}

// bindOnceFilled lets the write that gives a zone a network follow its record changes.
// A zone that hands that network over keeps it until then.
func (p *planner) bindOnceFilled(z *world.ChangedZone) {
	gained, binding := p.gainedNetworks(z), p.binding(z)
	if binding == nil {
		return
	}
	filling := slices.Clone(p.steps[z])
	for i, change := range z.Changes {
		if change.Role == dnszone.Retire {
			filling[i] = nil // it can wait for hours, and the name is served until then
		}
	}
	for _, s := range filling {
		p.order.followIfFree(binding, s)
	}
	for _, other := range p.Zones.All {
		lost := lists.OnlyIn(view.Zone(p.World.Live.Resources[other.Ref]).Networks(), view.Zone(p.World.Raw(other.Ref)).Networks())
		switch release := p.LastWrite(other.Ref); {
		case len(lists.OnlyIn(gained, lost)) == len(gained):
		case other.Origin != z.Origin:
			p.order.followIfFree(release, binding)
		default: // a network sees only one zone of a name
			for _, s := range filling {
				p.order.followIfFree(release, s)
			}
			p.order.followIfFree(binding, release)
		}
	}
}
