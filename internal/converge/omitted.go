package converge

import (
	"maps"
	"slices"
	"strings"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// What becomes of the fields that a spec leaves out: they are kept, or reset as if the spec said null.

// A succession is a live resource, and the one that has its role in the end. They are often the same.
type succession struct {
	from, to refs.Ref
	desired  Desired
}

// resetsOmitted reports whether omitted fields are reset on r, or on a copy of it that is the spec's own.
func (d *Draft) resetsOmitted(r, logical refs.Ref, isCopy bool) bool {
	switch d.Spec.Omitted {
	case intent.Keep:
		return false
	case intent.Reset:
		return isCopy || d.MayChange(r)
	}
	// A replacement for what was adopted has inherited fields that the spec never had a say in.
	return !slices.ContainsFunc(d.World.Versions(logical), func(version refs.Ref) bool { return !d.World.IsOurs(version) })
}

// withOmitted lays what the spec states over a live resource, and resets what it leaves out if that is due.
func (d *Draft) withOmitted(r refs.Ref, live, stated body.Object, desired Desired, isCopy bool) body.Object {
	k := kinds.Of(r.Kind)
	if !d.Spec.Defines(desired.Path) || !d.resetsOmitted(r, desired.Logical, isCopy) {
		return k.Merge(live, stated)
	}
	return k.Reset(unmarked(live), stated, desired.Defaults, func(o kinds.Omission) bool {
		// Neither is worth a replacement: one is only text, and the other decides where a classic address is.
		isFixed := o.Path == view.DescriptionField && kinds.Method(r, o.Path) == "" || o.Path == "networkTier" && d.LB.Type == routes.Classic
		return !isFixed && !d.isIdle(r.Kind, stated, o) && !d.Spec.Keeps(report.Field(desired.Path, o.Path))
	})
}

// unmarked returns a resource with only the text of the description. [Draft.Describe] puts the mark back.
func unmarked(o view.Resource) body.Object {
	if text, mark := naming.CutMark(o.Description()); mark.Owner != "" {
		o = maps.Clone(o)
		o.SetDescription(text)
	}
	return o
}

// isIdle reports whether a service's groups make a value meaningless. Google may fill in such a one.
func (d *Draft) isIdle(kind refs.Kind, stated view.Service, o kinds.Omission) bool {
	if kind != refs.BackendServices {
		return false
	}
	if strings.HasSuffix(o.Path, "].capacityScaler") {
		return !d.World.IsScalable(stated.Groups()[0])
	}
	return (o.Path == "timeoutSec" || o.Path == "portName") && d.World.TypeOfGroups(stated) == view.ServerlessGroups
}

// WithOmitted returns what the spec states of a URL map that takes over from another, or from
// itself, with null for the fields to reset. A map with no routing is only named, and has none.
func (d *Draft) WithOmitted(from, to refs.Ref, path string, stated view.URLMap) view.URLMap {
	if d.World.Exists(to) {
		from = to
	}
	if !stated.HasRouting() || !d.World.Exists(from) {
		return stated
	}
	d.successions = append(d.successions, succession{from, to, Desired{Logical: to, Path: path, Stated: stated}})
	stated = body.Clone(stated)
	for _, o := range kinds.Of(to.Kind).Omissions(unmarked(d.World.Config(from)), stated, nil) {
		if o.CanReset && d.resetsOmitted(from, to, from != to) && !d.Spec.Keeps(report.Field(path, o.Path)) {
			stated[o.Path] = nil
		}
	}
	return stated
}

// KeepsRest has the plan list all else that a resource holds, if the spec only implies some of its fields.
func (d *Draft) KeepsRest(r refs.Ref, implied body.Object) {
	d.successions = append(d.successions, succession{r, r, Desired{Logical: r, Stated: implied}})
}

// Resets decides on one omitted value of r that is no field of a Compute message. It reports whether
// to reset it, and sees to it that the plan says so either way. path is where the spec would have it.
func (d *Draft) Resets(r refs.Ref, path string, value any) bool {
	setting := world.Setting{Path: path, Value: showBriefly(value)}
	if !d.resetsOmitted(r, d.World.Logical(r), false) || d.Spec.Keeps(path) {
		d.noteKept(r, []world.Setting{setting})
		return false
	}
	d.resets = append(d.resets, world.Reset{From: r, To: r, Settings: []world.Setting{setting}})
	return true
}

// ZoneResets returns the settings of a zone that are reset, as paths to clear. A private zone's networks have no usable default.
func (d *Draft) ZoneResets(r refs.Ref, path string, stated dnszone.Zone, cleared []string) (paths []string) {
	live := d.World.Live.Resources[r]
	if live == nil || !d.MayChange(r) {
		return nil
	}
	consider := func(isOmitted bool, setting string, value any) {
		if isOmitted && !slices.Contains(cleared, setting) && d.Resets(r, report.Field(path, setting), value) {
			paths = append(paths, setting)
		}
	}
	// Cloud DNS demands a description, and only a mark can stand in for the text.
	text, _ := naming.CutMark(view.Resource(live).Description())
	consider(stated.Description == "" && text != "" && d.World.IsOurs(r), view.DescriptionField, text)
	consider(stated.DNSSEC == "" && view.Zone(live).IsSigned(), "dnssec", body.Get(live, "dnssecConfig.state"))
	labels := body.As[body.Object](live, "labels")
	clearsLabels := stated.Labels != nil && len(stated.Labels) == 0 || slices.Contains(cleared, "labels")
	for _, key := range body.Keys(labels) {
		_, isStated := stated.Labels[key]
		consider(!isStated && !clearsLabels && !kinds.IsToolLabel(key), "labels."+key, labels[key])
	}
	if networks := body.Get(live, "privateVisibilityConfig.networks"); networks != nil && stated.Networks == nil && !slices.Contains(cleared, "networks") {
		d.noteKept(r, []world.Setting{{Path: "networks", Value: showBriefly(networks)}})
	}
	return paths
}

// ReviewOmitted notes the omitted values that the plan keeps. It returns those that it resets
// although the spec does not say what an omitted field means. Call it once all writes are planned.
func (d *Draft) ReviewOmitted() []world.Reset {
	resets := d.resets
	for _, s := range d.successions {
		k, stated := kinds.Of(s.to.Kind), s.desired.Stated
		omissions := func(o body.Object) []kinds.Omission {
			return slices.DeleteFunc(k.Omissions(unmarked(o), stated, s.desired.Defaults), func(o kinds.Omission) bool { return d.isIdle(s.to.Kind, stated, o) })
		}
		after := omissions(d.World.Config(s.to))
		d.noteKept(s.to, append(settingsOf("", after), d.keptEndpoints(s)...))
		if d.Spec.Omitted != "" || !d.Spec.Defines(s.desired.Path) || !d.resetsOmitted(s.from, s.desired.Logical, s.from != s.to) {
			continue
		}
		stays := lists.Set(lists.Map(after, func(o kinds.Omission) string { return o.Path }))
		gone := lists.Filter(omissions(k.Merge(d.Repointed(s.to.Kind, d.World.Before.Config(s.from)), stated)), func(o kinds.Omission) bool { return o.CanReset && !stays[o.Path] })
		if len(gone) > 0 {
			resets = append(resets, world.Reset{From: s.from, To: s.to, Settings: settingsOf(d.Spec.ByName(s.desired.Path), gone)})
		}
	}
	if d.Spec.Omitted != "" {
		return nil
	}
	return resets
}

func (d *Draft) keptEndpoints(s succession) []world.Setting {
	live := d.World.Live.Endpoints(s.from)
	if len(live) == 0 || !d.Spec.Defines(s.desired.Path) || d.Spec.ResourceAt(s.desired.Path).Endpoints != nil {
		return nil
	}
	return []world.Setting{{Path: "endpoints", Value: showBriefly(view.EndpointList(live))}}
}

func settingsOf(holder string, omissions []kinds.Omission) []world.Setting {
	return lists.Map(omissions, func(o kinds.Omission) world.Setting {
		return world.Setting{Path: body.Join(holder, o.Path), Value: showBriefly(o.Value)}
	})
}

func (d *Draft) noteKept(r refs.Ref, kept []world.Setting) {
	if len(kept) > 0 {
		d.Note("%s keeps its %s, which the spec does not mention.", r.Short(), strings.Join(lists.Map(kept, world.Setting.String), ", "))
	}
}

func showBriefly(v any) string { return human.Clip(showValue(v), 120) }
