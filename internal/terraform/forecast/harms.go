package forecast

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/exposure"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/terraform/tffile"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// findings returns the refusals, and what the calls that are made take away.
func (a *apply) findings() []Finding {
	change := exposure.Unguarded{
		Before: a.before, After: a.editor.World, Written: lists.Filter(a.written, func(r refs.Ref) bool { return isInWorld(r.Kind) || r.Kind == refs.InstanceGroups }),
		Remade: a.remade, Emptied: a.emptiedGroups(), Unlisted: map[string]bool{}, Doubted: map[refs.Ref]string{}, DoubtedNames: map[string]string{},
	}
	change.Records = a.changedZones(change.Unlisted)
	for _, c := range a.calls {
		switch {
		case c.deletes || c.outcome != done || len(c.Doubts) == 0:
		case c.Kind != refs.RecordSets:
			change.Doubted[cmp.Or(c.Old.Ref, c.New.Ref)] = strings.Join(c.Doubts, " and ")
		case world.DecidesAddress(view.RecordSet(c.Old.Content).Typed()):
			change.DoubtedNames[ownerOf(c.Old)] = strings.Join(c.Doubts, " and ")
		}
	}
	b := newBlame(a)
	return append(lists.Map(exposure.CompareUnguarded(change), b.finding), a.refusals...)
}

// emptiedGroups returns the groups whose endpoints all go, before any new one is sure to be there.
func (a *apply) emptiedGroups() map[refs.Ref]bool {
	emptied := map[refs.Ref]bool{}
	isEndpoint := func(r *resource) bool { return r.Kind == refs.NetworkEndpoints }
	stays := func(r *resource) bool { return a.deletions[r] == nil || a.deletions[r].outcome != done }
	for _, group := range a.before.OfKind(refs.NetworkEndpointGroups) {
		had := lists.Filter(a.old.users[group], isEndpoint)
		if len(had) == 0 || slices.ContainsFunc(had, stays) || !a.editor.Exists(group) {
			continue
		}
		if emptied[group] = true; !slices.ContainsFunc(a.planned.users[group], isEndpoint) {
			a.editor.SetEndpoints(group, nil)
		}
		if _, isWritten := a.current[group]; !isWritten {
			a.current[group], a.written = a.old.byRef[group], append(a.written, group)
		}
	}
	return emptied
}

// changedZones returns every zone with the changes to its records. It adds the names that lack theirs for a while.
func (a *apply) changedZones(unlisted map[string]bool) []*world.ChangedZone {
	zones := map[refs.Ref]*world.ChangedZone{}
	for _, ref := range slices.Concat(a.before.OfKind(refs.ManagedZones), a.written) {
		if ref.Kind != refs.ManagedZones || zones[ref] != nil {
			continue
		}
		z := a.before.ReadZone(ref)
		if settings := view.Zone(a.editor.Raw(ref)); !a.before.Exists(ref) {
			z = &world.Zone{Ref: ref, Name: ref.Name, Origin: settings.Origin(), Private: settings.IsPrivate(), AnsweredBy: settings.AnsweredBy(), Index: dnszone.NewIndex(settings.Origin(), nil)}
		}
		zones[ref] = &world.ChangedZone{Zone: z}
	}
	for _, ref := range a.written {
		z, old, next := zones[ref.Container()], a.old.byRef[ref], a.current[ref]
		if ref.Kind != refs.RecordSets || z == nil {
			continue
		}
		var change dnszone.Change
		if old != nil {
			set := view.RecordSet(old.Old.Content).Typed()
			change.Domain, change.Delete = ownerOf(old.Old), []dnszone.RecordSet{set}
			// The provider replaces a set that is there already, without a word.
			if next != nil && next != old && !old.Action.Deletes() && old.Action != tffile.Update && !slices.Equal(set.Data, view.RecordSet(next.New.Content).Typed().Data) {
				change.Lost = change.Delete
			}
			if world.DecidesAddress(set) && old.Action.Deletes() && (next == nil || a.remade[ref]) {
				unlisted[change.Domain] = true
			}
			// The old object of a replacement is deleted by its name, which the new one has by then.
			if next == old && old.Action == tffile.CreateThenDelete {
				next = nil
			}
		}
		if next != nil {
			change.Domain, change.Add = ownerOf(next.New), []dnszone.RecordSet{view.RecordSet(next.New.Content).Typed()}
		}
		z.Changes = append(z.Changes, change)
	}
	return lists.Map(slices.SortedFunc(maps.Keys(zones), refs.Compare), func(ref refs.Ref) *world.ChangedZone { return zones[ref] })
}
