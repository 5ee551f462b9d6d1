package records

import (
	"errors"
	"slices"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// PlanZones plans the settings of the spec's zones, and returns those that exist or will.
func PlanZones(d *converge.Draft) world.Zones {
	for i, zone := range d.Spec.Zones {
		planSettings(d, report.Element("zones", i), zone, d.Spec.ZoneClears[i])
	}
	zones := d.World.Zones(d.LB, d.Spec.Zones)
	for _, z := range zones.All {
		for i, record := range z.Spec.Records {
			if z.AnsweredBy != "" && len(record.Data) > 0 {
				d.Problem(report.Element(z.Path+".records", i),
					"%s is a %s zone, which serves no records of its own; put this one where the zone gets its answers", z.Ref.Name, z.AnsweredBy)
			}
		}
	}
	return zones
}

func planSettings(d *converge.Draft, path string, spec dnszone.Zone, cleared []string) {
	r := d.LB.Scoped(refs.ManagedZones, spec.Name)
	d.Locate(r, path)
	live := d.World.Live.Resources[r]
	text, _ := naming.CutMark(spec.Description)
	if live == nil {
		spec.Description = d.Mark().Describe(text)
	} else if text != "" || slices.Contains(cleared, view.DescriptionField) {
		spec.Description = view.Resource(live).Mark().Describe(text)
	}
	setCount := len(d.World.Live.Collections[r.Children(refs.RecordSets)])
	change, err := dnszone.Settings(d.Spec.Project, spec, live, lists.OnlyIn(cleared, []string{view.DescriptionField}), setCount)
	switch {
	case err != nil:
		reportProblems(d, path, err)
	case live == nil:
		createZone(d, r, change.Body, spec)
	case change.Body != nil:
		s := d.Write(r, schedule.Update, change.Body, kinds.Of(refs.ManagedZones).Writable(change.Body), converge.AsSpecSays)
		if change.Unsigns {
			s.Risk(hazard.New(hazard.DNSSECOff, r.Name, "The zone %s would be unsigned. Remove its DS record at the parent first, "+
				"and wait out that record's TTL, or validating resolvers will fail every name in it.", r.Name))
		}
	}
	if change.Signs {
		d.Note("Once the zone %s is signed, a plan shows the DS record for its parent to publish.", r.Name)
	}
	for _, key := range d.World.Live.Collections[r.Children(refs.DNSKeys)] {
		if ds, ok := dnszone.DS(key); ok && !change.Unsigns {
			d.Note("The parent of the signed zone %s must publish: %s DS %s", r.Name, view.Zone(live).DNSName(), ds)
		}
	}
}

func reportProblems(d *converge.Draft, zonePath string, err error) {
	problems, ok := errors.AsType[dnszone.Problems](err)
	if !ok {
		problems = dnszone.Problems{{Message: err.Error()}}
	}
	for _, problem := range problems {
		d.Problem(report.Field(zonePath, problem.Path), "%s", problem.Message)
	}
}

// DeleteZone empties a zone, as the API demands, and deletes it. That waits until any of the
// other zones that takes its place is filled. served are the names that the load balancer serves.
func DeleteZone(d *converge.Draft, r refs.Ref, others world.Zones, served []string) {
	zone, sets := view.Zone(d.World.Raw(r)), d.World.Live.RecordSets(r)
	origin := zone.Origin()
	filled := awaitFilled(d, r, origin, others.At(origin))
	var emptied []*schedule.Step
	for _, set := range sets {
		name := hostname.Fold(set.Name)
		if comesWithZone := name == origin && (set.Type == "NS" || set.Type == "SOA"); !comesWithZone {
			change := dnszone.Change{Domain: name, Delete: []dnszone.RecordSet{set}, Reason: "Only an empty zone can be deleted."}
			emptied = append(emptied, addChange(d, r, "delete records", change).Follow(filled))
		}
	}
	advice := "Made again, it may get other name servers."
	if dnszone.Signed(zone) {
		advice += " It is signed: remove its DS record at the parent first."
	}
	s := d.Delete(r, "The spec no longer has it.").Follow(emptied...)
	s.Risk(hazard.New(hazard.DeletesZone, r.Name, "The zone %s (%s) would be deleted with its %d record sets. %s", r.Name, origin, len(emptied), advice))
	index := dnszone.NewIndex(origin, sets)
	for _, name := range served {
		if len(d.LB.Rules) > 0 && len(index.Resolve(name).Addresses) > 0 {
			s.Risk(hazard.Dropped(name))
		}
	}
}

// awaitFilled returns a wait for the record changes of a zone's successors, or nil if there are none.
func awaitFilled(d *converge.Draft, old refs.Ref, origin string, successors []*world.Zone) *schedule.Step {
	isSuccessor := lists.Set(lists.Map(successors, func(z *world.Zone) refs.Ref { return z.Ref }))
	changes := lists.Filter(d.Steps.All(), func(s *schedule.Step) bool { return s.Records != nil && isSuccessor[s.Records.Zone] })
	if len(changes) == 0 {
		return nil
	}
	for _, z := range successors {
		changes = append(changes, d.LastWrite(z.Ref)) // which may give it its networks
	}
	label := schedule.Label{ID: d.Steps.ID("succeed", old), Action: "fill the new zone", Subject: origin, Reason: "It must hold its records before the old one loses them."}
	return d.Steps.Pause(label, 0, changes...)
}

func addChange(d *converge.Draft, zone refs.Ref, action string, change dnszone.Change) *schedule.Step {
	s := d.Steps.AddRecordChange(
		schedule.Label{ID: d.Steps.RecordID(action, zone, change.Domain), Action: action, Subject: change.Domain, Reason: change.Reason},
		&schedule.RecordChange{Zone: zone, Delete: change.Delete, Add: change.Add},
	)
	for _, lost := range change.Lost {
		s.Risk(hazard.New(hazard.OverwritesRecord, hostname.Fold(lost.Name), "The zone %s would lose %s", zone.Name, lost))
	}
	return s.Follow(d.Usable(zone))
}
