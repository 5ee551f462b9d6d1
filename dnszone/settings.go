package dnszone

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/refs"
)

// SettingsChange is the write that gives a zone its settings.
type SettingsChange struct {
	// Body is the whole zone, to create it or to PUT it. It is nil if nothing changes.
	Body map[string]any
	// Signs is set if DNSSEC comes on, after which the parent zone needs a DS record.
	// Unsigns is set if it goes off, before which that record must have left all caches.
	Signs, Unsigns bool
}

// Settings returns the write that takes a zone from live, the API's JSON or nil
// if there is no such zone, to z. Fields that z does not state survive, known or
// not, and the body of a public zone always states its DNSSEC state.
//
// The paths in clear remove settings: "labels", "labels.KEY", "networks", and
// "dnssec", which means off. recordSets is how many sets the live zone holds.
// A network's bare name means the one in z.Project, or else in project.
// The error wraps [Problems].
func Settings(project string, z Zone, live map[string]any, clear []string, recordSets int) (SettingsChange, error) {
	if slices.Contains(clear, "dnssec") {
		z.DNSSEC = cmp.Or(z.DNSSEC, Off)
	}
	if slices.Contains(clear, "networks") && z.Networks == nil {
		z.Networks = []string{}
	}
	was := liveDNSSEC(live)
	z.DNSName = cmp.Or(z.DNSName, body.String(live, "dnsName"))
	z.Visibility = cmp.Or(z.Visibility, liveVisibility(live))
	z.DNSSEC = cmp.Or(z.DNSSEC, was)
	change := SettingsChange{Signs: z.DNSSEC.signed() && !was.signed(), Unsigns: was.signed() && !z.DNSSEC.signed()}

	origin, _, ps := z.parse()
	if len(ps) > 0 {
		return SettingsChange{}, ps.err()
	}
	zone := maps.Clone(live)
	if live == nil {
		zone = map[string]any{"name": z.Name, "dnsName": origin + ".", "visibility": string(z.Visibility), "description": z.Name}
	}
	checkFixed(z, origin, zone, &ps)
	if live != nil && (change.Signs || change.Unsigns) && recordSets > maxSetsToSwitch {
		ps.addf("dnssec", "cannot be switched on or off in a zone of more than %d record sets; this one has %d", maxSetsToSwitch, recordSets)
	}
	if z.Description != "" {
		zone["description"] = z.Description
	}
	setLabels(zone, z.Labels, clear, &ps)
	setNetworks(zone, z.Networks, cmp.Or(z.Project, project), &ps)
	switch {
	case len(ps) > 0:
		return SettingsChange{}, ps.err()
	case z.DNSSEC == was && reflect.DeepEqual(zone, live):
		return SettingsChange{}, nil
	case z.Visibility == Public:
		setNested(zone, "dnssecConfig", "state", string(z.DNSSEC))
	}
	change.Body = zone
	return change, nil
}

func liveVisibility(live map[string]any) Visibility {
	return cmp.Or(Visibility(body.String(live, "visibility")), Public)
}

// checkFixed refuses to change what only a new zone could, since that may get other name servers.
func checkFixed(z Zone, origin string, zone map[string]any, ps *Problems) {
	if z.DNSName == "" {
		ps.addf("dnsName", "is required to create the zone")
	} else if has := body.String(zone, "dnsName"); hostname.Fold(has) != origin {
		ps.addf("dnsName", "cannot change from %s to %s.; add a zone with another name", has, origin)
	}
	if has := liveVisibility(zone); has != z.Visibility {
		ps.addf("visibility", "cannot change from %s to %s; add a zone with another name", has, z.Visibility)
	}
}

func setLabels(zone map[string]any, want map[string]string, clear []string, ps *Problems) {
	live := body.As[map[string]any](zone, "labels")
	labels := map[string]any{}
	if emptied := want != nil && len(want) == 0; !emptied && !slices.Contains(clear, "labels") {
		maps.Copy(labels, live)
	}
	for _, path := range clear {
		if key, ok := strings.CutPrefix(path, "labels."); ok {
			delete(labels, key)
		}
	}
	for key, value := range want {
		labels[key] = value
	}
	switch {
	case len(labels) > maxLabels:
		ps.addf("labels", "with the live ones there would be %d; a zone takes at most %d", len(labels), maxLabels)
	case len(labels) > 0:
		zone["labels"] = labels
	case len(live) > 0:
		delete(zone, "labels")
	}
}

// setNetworks sets which networks see the zone. Those that stay keep their place and spelling.
func setNetworks(zone map[string]any, want []string, project string, ps *Problems) {
	if want == nil {
		return
	}
	wanted := map[refs.Ref]bool{}
	for i, s := range want {
		ref, err := parseNetwork(s, project)
		if err != nil {
			ps.addf(fmt.Sprintf("networks[%d]", i), "%v", err)
		}
		wanted[ref] = true
	}
	live := body.As[[]any](zone, "privateVisibilityConfig.networks")
	networks := make([]any, 0, len(wanted))
	for _, element := range live {
		network, _ := element.(map[string]any)
		if ref, err := parseNetwork(body.String(network, "networkUrl"), project); err == nil && wanted[ref] {
			networks = append(networks, element)
			delete(wanted, ref)
		}
	}
	for _, ref := range slices.SortedFunc(maps.Keys(wanted), refs.Compare) {
		networks = append(networks, map[string]any{"networkUrl": ref.Link()})
	}
	if len(wanted) > 0 || len(networks) != len(live) {
		setNested(zone, "privateVisibilityConfig", "networks", networks)
	}
}

func parseNetwork(s, project string) (refs.Ref, error) {
	ref, err := refs.Resolve(s, refs.Ref{Project: project, Kind: refs.Networks})
	if err == nil && (ref.Kind != refs.Networks || !ref.IsGlobal()) {
		err = fmt.Errorf("%s is not a VPC network", ref)
	}
	return ref, err
}

// setNested sets zone[outer][key] in a copy of zone[outer], which the live zone shares.
func setNested(zone map[string]any, outer, key string, value any) {
	object := map[string]any{}
	maps.Copy(object, body.As[map[string]any](zone, outer))
	object[key] = value
	zone[outer] = object
}
