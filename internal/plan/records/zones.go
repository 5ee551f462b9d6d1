package records

import (
	"errors"
	"slices"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/converge"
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
			if z.AnsweredBy != "" && (len(record.Data) > 0 || record.RoutingPolicy != nil) {
				d.Problem(report.Element(z.Path+".records", i),
					"%s is a %s zone, which serves no records of its own; put this one where the zone gets its answers", z.Name, z.AnsweredBy)
			}
		}
	}
	return zones
}

func planSettings(d *converge.Draft, path string, spec dnszone.Zone, cleared []string) {
	r := d.World.ZoneRef(spec)
	name := d.World.ZoneName(r)
	d.Locate(r, path)
	live := d.World.Live.Resources[r]
	cleared = slices.Concat(cleared, d.ZoneResets(r, path, spec, cleared))
	text, _ := naming.CutMark(spec.Description)
	if live == nil {
		spec.Description = d.World.MarkFor(r).Describe(text)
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
		d.Write(r, schedule.Update, change.Body, kinds.Of(refs.ManagedZones).Writable(change.Body), converge.AsSpecSays).ShowSubject(name)
	}
	if change.Signs {
		d.Note("Once the zone %s is signed, a plan shows the DS record for its parent to publish.", name)
	}
	for _, key := range d.World.Live.Collections[r.Children(refs.DNSKeys)] {
		if ds, ok := view.DNSKey(key).DS(); ok && !change.Unsigns {
			d.Note("The parent of the signed zone %s must publish: %s DS %s", name, view.Zone(live).DNSName(), ds)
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

func addChange(d *converge.Draft, zone refs.Ref, action string, change dnszone.Change) *schedule.Step {
	return d.Steps.AddRecordChange(
		schedule.Label{ID: d.Steps.RecordID(action, zone, change.Domain), Action: action, Subject: change.Domain, Reason: change.Reason},
		&schedule.RecordChange{Zone: zone, Delete: change.Delete, Add: change.Add},
	).Follow(d.Usable(zone))
}
