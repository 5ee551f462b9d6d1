package forecast

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/exposure"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/terraform/tffile"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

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
