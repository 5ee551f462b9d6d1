package plan

import (
	"maps"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// narrowToShare makes a plan expect nothing of what other owners have in and behind its URL map,
// so that their edits do not make it stale. A map that the plan creates or deletes has no share.
func narrowToShare(d *converge.Draft, result *Result) {
	w, r := d.World, d.LB.URLMap
	if !w.IsLive(r) || !w.Exists(r) || w.Live.IsInferred(r) {
		return
	}
	before, after, share := w.Before.URLMap(r), w.URLMap(r), d.Spec.OwnHosts()
	hasHosts := d.Spec.Hosts != nil || !d.MayChange(r) && (share.Of(before).HasEntries() || share.Of(after).HasEntries())
	share.OnlyHosts = hasHosts && !w.IsOurs(r) && body.Equal(body.Object(share.Others(before)), body.Object(share.Others(after)))
	result.Share = &schedule.Share{
		URLMap: r, Owners: share.Owners, OnlyHosts: share.OnlyHosts,
		Borrowed: lists.Filter(lists.OnlyIn(share.Of(before).ServingBackends(), share.Of(after).ServingBackends()), func(backend refs.Ref) bool {
			return w.OwnerBefore(backend) != w.Owner
		}),
	}
	digest := kinds.Digest(r.Kind, share.Of(w.Live.Resources[r]))
	for _, s := range result.Steps {
		if s.Write != nil && s.Write.Resource == r {
			s.Write.Expect = digest
		}
	}
	changesBackend := func(s *schedule.Step) bool {
		return s.Write != nil && schedule.ChangesBackend(s.Write.Resource, s.Write.Method)
	}
	if slices.ContainsFunc(result.Steps, changesBackend) {
		result.Share.InUse = before.ServingBackends()
	}
	behind := func(m view.URLMap) map[refs.Ref]bool { return w.Reachable(w.Targets(r, m)...) }
	own, others := behind(share.Of(before)), behind(share.Others(before))
	maps.Copy(own, behind(share.Of(after)))
	buildsOnFront := !share.OnlyHosts || d.Spec.ManagesCertificates() || d.Spec.StatesFront() || d.Spec.Zones != nil
	maps.DeleteFunc(result.Relies, func(part refs.Ref, _ string) bool { return part != r && !own[part] && (others[part] || !buildsOnFront) })
	if _, isRelied := result.Relies[r]; isRelied {
		result.Relies[r] = digest
	}
}
