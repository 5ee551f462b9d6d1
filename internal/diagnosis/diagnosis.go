// Package diagnosis tells a domain's owner what to publish, and what keeps its certificate from
// being issued. It changes nothing.
//
// [OfPlan] looks at the world as a plan leaves it, and gives warnings. [Status] looks at the
// world as it is, and gives a line for each domain. Both go by the same checks.
package diagnosis

import (
	"fmt"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/issuance"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/placeholder"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// OwnerRecord is a record that safelb cannot publish. It becomes an lbplan.OwnerRecord.
type OwnerRecord struct {
	Domain, Name, Type string
	Data               []string
	When               When
}

// When says when an owner may publish a record. Package lbplan documents each.
type When string

// The times at which to publish.
const (
	Now        When = "now"
	NowWithGap When = "now-with-gap"
	OnceServed When = "once-served"
)

// gapWarning is for names that must point here before they can be served.
const gapWarning = "Google issues its certificate only after it points here. So if it is in use elsewhere, it can be down for 90 minutes. " +
	"DNS authorization (certificates: {mode: map, authorization: dns}) avoids that."

// A finding is a problem or a piece of advice, with its code.
type finding struct {
	code report.Code
	text string
}

// codeOf sorts one of Google's reasons for not issuing a certificate.
func (e examiner) codeOf(problem issuance.Problem, c *certset.Certificate) report.Code {
	switch {
	case problem.IsRateLimit():
		return report.RateLimited
	case problem.IsCAA():
		return report.CAAForbids
	case !problem.IsAboutRecords():
		return report.IssuanceFailed
	case e.NeedsTraffic(c):
		return report.PointsElsewhere
	}
	return report.ChallengeMissing
}

// An examiner holds what the checks look at.
type examiner struct {
	*world.World
	zones     world.Zones
	records   map[*world.Zone]*world.ChangedZone
	addresses world.Addresses
}

func newExaminer(w *world.World, lb *world.LoadBalancer, rules []refs.Ref, zones world.Zones, changed []*world.ChangedZone) examiner {
	e := examiner{World: w, zones: zones, records: map[*world.Zone]*world.ChangedZone{}, addresses: w.AddressesOf(lb, rules)}
	for _, z := range zones.All {
		e.records[z] = &world.ChangedZone{Zone: z}
	}
	for _, z := range changed {
		e.records[z.Zone] = z
	}
	return e
}

// challengeRecords returns the CNAMEs that a name's certificate needs, and that no zone of the spec holds.
func (e examiner) challengeRecords(name string, c *certset.Certificate) (records []OwnerRecord) {
	if c == nil {
		return nil
	}
	zone := e.zones.Public(name)
	for _, challenge := range e.challengesFor(name, c) {
		if zone == nil || e.records[zone].After().Delegated(challenge.Name) {
			records = append(records, OwnerRecord{Domain: name, Name: challenge.Name, Type: "CNAME", Data: []string{challenge.Target}, When: Now})
		}
	}
	return records
}

// addressRecords returns the A and AAAA records of a name that no zone of the spec holds.
func (e examiner) addressRecords(name string, when When) (records []OwnerRecord) {
	if len(e.zones.ForAddress(name)) > 0 {
		return nil
	}
	for _, record := range []OwnerRecord{{Type: "A", Data: e.addresses.IPv4}, {Type: "AAAA", Data: e.addresses.IPv6}} {
		if len(record.Data) > 0 {
			records = append(records, OwnerRecord{Domain: name, Name: name + ".", Type: record.Type, Data: slices.Clone(record.Data), When: when})
		}
	}
	return records
}

// whenToPoint says when a name may be pointed at the final rules.
func (e examiner) whenToPoint(isServed bool, c *certset.Certificate, rules []refs.Ref) When {
	isNew := func(rule refs.Ref) bool {
		return !e.IsLive(rule) || e.Live.Stamped(rule).Shown(schedule.FrontendDelay) > 0
	}
	switch {
	case !isServed && e.AwaitsTraffic(c):
		return NowWithGap
	case isServed && !slices.ContainsFunc(rules, isNew):
		return Now
	}
	return OnceServed
}

// challengesFor returns the CNAMEs by which a certificate proves one of its names.
func (e examiner) challengesFor(name string, c *certset.Certificate) []dnszone.Challenge {
	provesName := func(r refs.Ref) bool { return view.Authorization(e.Raw(r)).Domain() == certset.Base(name) }
	return lists.Map(lists.Filter(e.AuthorizationsOf(c), provesName), e.ChallengeOf)
}

// obstacles returns what a zone shows that keeps a name from being validated.
func (e examiner) obstacles(name string, c *certset.Certificate, zone *dnszone.Index) (found []finding) {
	if !e.isPubliclyValidated(c) {
		return nil
	}
	if issuers := e.IssuersOf(c, name); !zone.AllowsCA(name, issuers...) {
		found = append(found, finding{report.CAAForbids, fmt.Sprintf("its CAA records exclude Google's certificate authorities. Add `0 issue %q`.", issuers[0])})
	}
	switch fault, remedy := e.whyAstray(zone, name); {
	case fault == "":
	case c.Ref.IsZero(): // with no certificate yet, pointing it here by hand would take it down
		found = append(found, finding{report.PointsElsewhere, fault})
	case e.NeedsTraffic(c):
		found = append(found, finding{report.PointsElsewhere, fault + " " + remedy + " Or, " + issuance.BehindProxy + "."})
	}
	for _, challenge := range e.challengesFor(name, c) {
		isRight := func(set dnszone.RecordSet) bool { return world.IsCNAMETo(set, hostname.Fold(challenge.Target)) }
		switch {
		case zone.Delegated(challenge.Name):
			if c.State != certset.Issued {
				found = append(found, finding{report.ChallengeMissing, challenge.Name + " is delegated to other name servers, so the CNAME of its authorization cannot go in the zone. " +
					"Remove that NS set by listing it with `rrdatas: []`, or have those servers give the CNAME."})
			}
		case !placeholder.Is(challenge.Target) && !slices.ContainsFunc(zone.At(challenge.Name), isRight):
			found = append(found, finding{report.ChallengeMissing, "the CNAME of its authorization, " + challenge.Name + ", is missing or wrong."})
		}
	}
	return found
}

// whyAstray says how a name leads somewhere other than the load balancer, and how to mend that. Both are "" if it does not.
func (e examiner) whyAstray(zone *dnszone.Index, name string) (fault, remedy string) {
	switch to := e.addresses.Destination(zone.Resolve(name)); {
	case to.Outside != "":
		return "it points elsewhere, to " + to.Outside + ".", "That must lead to the load balancer and nothing else."
	case len(to.Others) == 0:
		return "", ""
	case to.Here && to.Others[0].Is6():
		return "it has a stray AAAA record, " + to.Others[0].String() + ".", "Remove it."
	default:
		return "it points elsewhere, to " + to.Others[0].String() + ".", "Its A and AAAA records must hold only the load balancer's addresses."
	}
}

// forwardedAdvice is for the spec's private zones that take a name's queries, and get the answer elsewhere.
func (e examiner) forwardedAdvice(name string) (advice []string) {
	for _, z := range e.zones.Closest(name, true) {
		if z.AnsweredBy != "" {
			advice = append(advice, "The zone "+z.Name+" is a "+z.AnsweredBy+" zone, which serves no records of its own. For the networks that see it, "+
				name+" must point at the load balancer where the zone gets its answers.")
		}
	}
	return advice
}
