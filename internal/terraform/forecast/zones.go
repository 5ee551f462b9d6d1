package forecast

import (
	"maps"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/terraform/provider"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// completeZones makes up for the parts of DNS that are managed elsewhere, so that every record here counts.
func (e *estate) completeZones() {
	public := map[string][]refs.Ref{} // by origin
	for ref, content := range e.live.Resources {
		if zone := view.Zone(content); ref.Kind == refs.ManagedZones && !zone.IsPrivate() {
			public[zone.Origin()] = append(public[zone.Origin()], ref)
		}
	}
	for origin, zones := range public {
		slices.SortFunc(zones, refs.Compare)
		e.assumeDelegation(origin, zones, public)
	}
	unknown, origins, beneath := e.unknownZones(), map[string]int{}, map[string]int{}
	for _, origin := range slices.AppendSeq(slices.Collect(maps.Keys(public)), maps.Values(unknown)) {
		origins[origin]++
		for above := range hostname.Suffixes(origin) {
			beneath[above]++
		}
	}
	for zone, origin := range unknown {
		e.live.Resources[zone] = body.Object{view.NameField: zone.Name, "dnsName": origin + "."}
		// As a private zone, it neither hides another from the internet nor is hidden.
		if beneath[origin] > 1 || slices.ContainsFunc(slices.Collect(hostname.Suffixes(hostname.Parent(origin))), func(above string) bool { return origins[above] > 0 }) {
			e.live.Resources[zone]["visibility"] = "private"
		}
	}
}

// assumeDelegation gives the closest zone above some others an NS set for them, unless Terraform manages one.
func (e *estate) assumeDelegation(origin string, zones []refs.Ref, public map[string][]refs.Ref) {
	for above := range hostname.Suffixes(hostname.Parent(origin)) {
		for _, parent := range public[above] {
			if ref := provider.RecordRef(parent, origin, "NS"); e.old.byRef[ref] == nil && e.planned.byRef[ref] == nil {
				set := body.Object{view.NameField: origin + ".", "type": "NS", "rrdatas": body.List(view.Zone(e.live.Resources[zones[0]]).NameServers())}
				e.live.Collections[ref.Collection()] = append(e.live.Collections[ref.Collection()], set)
			}
		}
		if len(public[above]) > 0 {
			return
		}
	}
}

// unknownZones returns the zones that only their records show, each with the name where those meet.
func (e *estate) unknownZones() map[refs.Ref]string {
	origins := map[refs.Ref]string{}
	for _, r := range e.all {
		for _, v := range []provider.Version{r.Old, r.New} {
			zone := v.Ref.Container()
			if r.Kind != refs.RecordSets || !v.Exists() || e.old.byRef[zone] != nil || e.planned.byRef[zone] != nil {
				continue
			}
			name := strings.TrimPrefix(ownerOf(v), "*.")
			origin, isKnown := origins[zone]
			if !isKnown {
				origin = name
			}
			for origin != "" && name != origin && !strings.HasSuffix(name, "."+origin) {
				origin = hostname.Parent(origin)
			}
			origins[zone] = origin
		}
	}
	return origins
}
