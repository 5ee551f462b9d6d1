package dnszone

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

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
	z.DNSName = cmp.Or(z.DNSName, field[string](live, "dnsName"))
	z.Visibility = cmp.Or(z.Visibility, liveVisibility(live))
	z.DNSSEC = cmp.Or(z.DNSSEC, was)
	change := SettingsChange{Signs: z.DNSSEC.signed() && !was.signed(), Unsigns: was.signed() && !z.DNSSEC.signed()}

	origin, _, ps := z.parse()
	if len(ps) > 0 {
		return SettingsChange{}, ps.err()
	}
	body := maps.Clone(live)
	if live == nil {
		body = map[string]any{"name": z.Name, "dnsName": origin + ".", "visibility": string(z.Visibility), "description": z.Name}
	}
	checkFixed(z, origin, body, &ps)
	if live != nil && (change.Signs || change.Unsigns) && recordSets > maxSetsToSwitch {
		ps.addf("dnssec", "cannot be switched on or off in a zone of more than %d record sets; this one has %d", maxSetsToSwitch, recordSets)
	}
	if z.Description != "" {
		body["description"] = z.Description
	}
	setLabels(body, z.Labels, clear, &ps)
	setNetworks(body, z.Networks, cmp.Or(z.Project, project), &ps)
	switch {
	case len(ps) > 0:
		return SettingsChange{}, ps.err()
	case z.DNSSEC == was && reflect.DeepEqual(body, live):
		return SettingsChange{}, nil
	case z.Visibility == Public:
		setNested(body, "dnssecConfig", "state", string(z.DNSSEC))
	}
	change.Body = body
	return change, nil
}

func liveVisibility(live map[string]any) Visibility {
	return cmp.Or(Visibility(field[string](live, "visibility")), Public)
}

// checkFixed refuses to change what only a new zone could, since that may get other name servers.
func checkFixed(z Zone, origin string, body map[string]any, ps *Problems) {
	if z.DNSName == "" {
		ps.addf("dnsName", "is required to create the zone")
	} else if has := field[string](body, "dnsName"); hostname.Fold(has) != origin {
		ps.addf("dnsName", "cannot change from %s to %s.; add a zone with another name", has, origin)
	}
	if has := liveVisibility(body); has != z.Visibility {
		ps.addf("visibility", "cannot change from %s to %s; add a zone with another name", has, z.Visibility)
	}
}

func setLabels(body map[string]any, want map[string]string, clear []string, ps *Problems) {
	live := field[map[string]any](body, "labels")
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
		body["labels"] = labels
	case len(live) > 0:
		delete(body, "labels")
	}
}

// setNetworks sets which networks see the zone. Those that stay keep their place and spelling.
func setNetworks(body map[string]any, want []string, project string, ps *Problems) {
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
	live := field[[]any](field[map[string]any](body, "privateVisibilityConfig"), "networks")
	networks := make([]any, 0, len(wanted))
	for _, element := range live {
		network, _ := element.(map[string]any)
		if ref, err := parseNetwork(field[string](network, "networkUrl"), project); err == nil && wanted[ref] {
			networks = append(networks, element)
			delete(wanted, ref)
		}
	}
	for _, ref := range slices.SortedFunc(maps.Keys(wanted), refs.Compare) {
		networks = append(networks, map[string]any{"networkUrl": ref.Link()})
	}
	if len(wanted) > 0 || len(networks) != len(live) {
		setNested(body, "privateVisibilityConfig", "networks", networks)
	}
}

func parseNetwork(s, project string) (refs.Ref, error) {
	ref, err := refs.Resolve(s, refs.Ref{Project: project, Kind: refs.Networks})
	if err == nil && (ref.Kind != refs.Networks || !ref.IsGlobal()) {
		err = fmt.Errorf("%s is not a VPC network", ref)
	}
	return ref, err
}

// field returns a member of a JSON object, or zero if it is missing or of another type.
func field[T any](object map[string]any, key string) T {
	value, _ := object[key].(T)
	return value
}

// setNested sets body[outer][key] in a copy of body[outer], which the caller's zone shares.
func setNested(body map[string]any, outer, key string, value any) {
	object := map[string]any{}
	maps.Copy(object, field[map[string]any](body, outer))
	object[key] = value
	body[outer] = object
}
