package forecast

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/exposure"
	"github.com/safelb/safelb/internal/hazard"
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
			z = &world.Zone{Ref: ref, Origin: settings.Origin(), Private: settings.IsPrivate(), AnsweredBy: settings.AnsweredBy(), Index: dnszone.NewIndex(settings.Origin(), nil)}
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

// blame finds the instance that a reader should look at for a harm.
type blame struct {
	*apply
	byRef            map[refs.Ref]*resource
	records, holders map[string]*resource // by the names that they give an address, or a certificate
}

func newBlame(a *apply) blame {
	b := blame{a, map[refs.Ref]*resource{}, map[string]*resource{}, map[string]*resource{}}
	for _, c := range a.calls {
		if c.outcome != done {
			continue
		}
		v := c.New
		if c.deletes {
			v = c.Old
		}
		switch b.byRef[v.Ref], b.byRef[c.Old.Ref] = c.resource, cmp.Or(b.byRef[c.Old.Ref], c.resource); {
		case c.Kind == refs.RecordSets && (b.records[ownerOf(v)] == nil || world.DecidesAddress(view.RecordSet(v.Content).Typed())):
			b.records[ownerOf(v)] = c.resource
		case c.Kind == refs.NetworkEndpoints:
			b.byRef[v.Ref.Container()] = cmp.Or(b.byRef[v.Ref.Container()], c.resource)
		case c.Kind == refs.CertificateMapEntries:
			b.holders[view.Entry(v.Content).Host()] = c.resource
		case isCertificate(v.Ref):
			for _, name := range view.Certificate(c.Old.Content).Names() {
				b.holders[name] = cmp.Or(b.holders[name], c.resource)
			}
		}
	}
	delete(b.byRef, refs.Ref{})
	return b
}

func (b blame) culprit(h exposure.Harm) *resource {
	byCause := lists.Map(h.Causes, func(r refs.Ref) *resource { return b.byRef[r] })
	byRecord := lists.Map(append(slices.Clone(h.Names), h.Subject), func(name string) *resource { return b.records[name] })
	byCertificate := lists.Map(h.Names, func(name string) *resource { return b.holders[name] })
	switch {
	case h.ByDNS:
		byCause = append(byRecord, byCause...)
	case h.Kind == hazard.DropsDomain:
		byCause = append(byCertificate, byCause...)
	}
	return cmp.Or(slices.Concat(byCause, byRecord, byCertificate, b.changing[:1])...)
}

func (b blame) finding(h exposure.Harm) Finding {
	r := b.culprit(h)
	f := Finding{Hazard: h.Hazard, Address: r.Address, Resource: h.Resource, Lasts: h.Lasts, Advice: b.adviseHarm(h, r)}
	f.Message = withoutSpecAdvice(f.Message)
	if r.Kind == refs.URLMaps && len(r.Secrets) > 0 && h.Gap == 0 {
		f.Message = exampleRequest.ReplaceAllString(f.Message, "${1} some requests$2")
	}
	switch write := b.writes[r]; {
	case h.Gap == exposure.NoRecord && b.raced[r] != nil:
		f.Message += " Terraform puts the two calls in no order, and if the deletion comes second, the name is left with no record."
		f.Advice, f.IsPossible = adviseMove(b.raced[r], r), true
	case write != nil && write.outcome != done && (h.Kind == hazard.Outage || h.Kind == hazard.DropsDomain):
		f.Kind, f.Lasts = hazard.Outage, 0
		f.Message += " A refused call stops the apply before its replacement is made. " + lasting(0)
		f.Advice = Advice{Text: "Mend what is refused before you apply."}
	case h.Kind == hazard.DropsDomain && b.changesZone(r):
		f.Kind = hazard.Outage
		f.Message = "Its record goes to a new zone, which may get other name servers. It lasts until the parent's NS records lead there, and their TTL has passed."
		f.Advice = beside(b.old.byRef[r.Old.Ref.Container()], "Make the new zone beside the old one, with the same records, and delegate to it. Delete the old one once the parent's TTL has passed.")
		f.Message = f.Subject + openings[f.Kind] + f.Message
	case h.Loss == sslPolicyLoss && keepsSSLPolicy(r):
		f.Message += " Version 7.33 of the provider fails to clear that of a regional proxy, and shows the same change in each later plan."
		f.IsPossible = true
	case h.Kind == hazard.Outage && h.Gap != 0:
		f.Message += " " + lasting(h.Lasts)
	}
	if b.isFrontAssumed && f.Kind == hazard.Outage {
		f.Kind, f.Message = hazard.Unproven, f.Message+" The state has no forwarding rule, so it may get no requests."
	}
	if opening := openings[f.Kind]; (h.Gap != 0 || h.Resource != "") && opening != "" && !strings.HasPrefix(f.Message, f.Subject) {
		f.Message = f.Subject + opening + f.Message
	}
	return f
}

// changesZone reports whether a record set is made again in a public zone that replaces its own.
func (a *apply) changesZone(r *resource) bool {
	zone := a.old.byRef[r.Old.Ref.Container()]
	return r.Kind == refs.RecordSets && r.New.Exists() && ownerOf(r.Old) == ownerOf(r.New) &&
		zone != nil && zone.New.Ref == r.New.Ref.Container() && a.isDeleted(zone.Old.Ref) && !view.Zone(zone.New.Content).IsPrivate()
}

const sslPolicyLoss = "ssl-policy"

// keepsSSLPolicy is for a regional proxy that is to have none. The provider leaves the field out of its patch.
func keepsSSLPolicy(r *resource) bool {
	return r.Kind == refs.TargetHTTPSProxies && r.Action == tffile.Update && !r.New.Ref.IsGlobal() && view.Proxy(r.New.Content).SSLPolicy().IsZero()
}

// openings follow the subject, in a message that would otherwise give only the cause.
var openings = map[hazard.Kind]string{hazard.Outage: " loses service. ", hazard.WeakensSecurity: " loses a protection. ", hazard.Unproven: " may be at risk. "}

var (
	sentenceEnd    = regexp.MustCompile(`\. [A-Z]`)
	speaksOfSpec   = regexp.MustCompile(`\bspec\b|the domains|certificates\.mode|roles/`)
	exampleRequest = regexp.MustCompile(`(such as that to|would redirect) .*( would |, and )`)
)

// withoutSpecAdvice drops the sentences of a hazard, after its first, that tell a user of safelb what to do.
func withoutSpecAdvice(message string) string {
	for _, end := range sentenceEnd.FindAllStringIndex(message, -1) {
		next, _, _ := strings.Cut(message[end[0]+1:], ". ")
		if speaksOfSpec.MatchString(next) {
			return message[:end[0]+1]
		}
	}
	return message
}
