package diagnosis

import (
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/issuance"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// Planned is what a plan has decided.
type Planned struct {
	world.Coverage
	Zones          world.Zones
	Changed        []*world.ChangedZone
	Rules          []refs.Ref // the final ones
	RetiresAddress bool
}

// OfPlan warns of what would leave a certificate stuck, and returns the records that owners must publish.
func OfPlan(w *world.World, lb *world.LoadBalancer, notes *report.Report, planned Planned) (publish []OwnerRecord) {
	e := newExaminer(w, lb, planned.Rules, planned.Zones, planned.Changed)
	for _, d := range e.delegations(planned.Names, planned.Final) {
		notes.As(report.NotDelegated).About(d.record.Domain).Warn("%s", d)
		publish = append(publish, d.record)
	}
	addressesChange := planned.RetiresAddress || addsAddress(w, lb, planned.Rules)
	var withGap []string
	for _, name := range planned.Names {
		final := planned.Final[name]
		isServed := planned.Before.Serves(name) && schedule.UntilServed(w, lb, planned.Before, name) == 0 || final == nil && lb.HTTPS.IsZero()
		if addressesChange || final != nil && !isServed {
			when := e.whenToPoint(isServed, final, planned.Rules)
			pointing := e.addressRecords(name, when)
			publish = append(append(publish, e.challengeRecords(name, final)...), pointing...)
			if when == NowWithGap && len(pointing) > 0 {
				withGap = append(withGap, name)
			}
		} else if final != nil && final.State != certset.Issued {
			publish = append(publish, e.challengeRecords(name, final)...)
		}
		for _, advice := range e.forwardedAdvice(name) {
			notes.As(report.Warning).About(name).Warn("%s", advice)
		}
		if final != nil {
			e.warnIfStuck(notes, name, final)
		}
	}
	if len(withGap) > 0 {
		notes.As(report.LeavesGap).Warn("%s: %s", human.Some(withGap), gapWarning)
	}
	seen := map[string]bool{}
	return lists.Filter(publish, func(record OwnerRecord) bool {
		repeated := seen[record.Name+record.Type]
		seen[record.Name+record.Type] = true
		return !repeated
	})
}

// addsAddress reports whether a new rule is on an address that had none.
func addsAddress(w *world.World, lb *world.LoadBalancer, rules []refs.Ref) bool {
	had := lists.Set(lists.Map(lb.Rules, func(rule refs.Ref) refs.Ref { return w.AddressOf(rule, w.Before.Rule(rule)) }))
	return slices.ContainsFunc(rules, func(rule refs.Ref) bool { return !w.IsLive(rule) && !had[w.PlannedAddressOf(rule)] })
}

func (e examiner) warnIfStuck(notes *report.Report, name string, c *certset.Certificate) {
	zone := e.records[e.zones.Public(name)]
	if zone == nil {
		if e.NeedsTraffic(c) && slices.ContainsFunc(e.ProblemsOf(c, name), issuance.Problem.IsAstray) {
			notes.As(report.PointsElsewhere).About(name).Warn(
				"Google does not find %s at the load balancer, so its certificate is stuck. Point it there alone; %s.", name, issuance.BehindProxy)
		}
		if c.State == certset.Pending && c.Own && e.isPubliclyValidated(c) && len(e.zones.Answering(name, true)) > 0 && !isPublicName(name) {
			notes.As(report.IssuanceFailed).About(name).Warn("The certificate of %s will be stuck: no public authority issues for its top-level domain. "+
				"Set certificates.issuanceConfig, or give it one under certificates.selfManaged or certificates.existing.", name)
		}
		return
	}
	if c.State == certset.Issued && len(zone.Changes) == 0 {
		return
	}
	obstacles := e.obstacles(name, c, zone.After())
	for _, obstacle := range obstacles {
		notes.As(obstacle.code).About(name).Warn("The certificate of %s will be stuck: %s", name, obstacle.text)
	}
	if fault, remedy := e.whyAstray(zone.After(), name); fault != "" && len(obstacles) == 0 && e.addresses.Any() {
		notes.As(report.PointsElsewhere).About(name).Warn("%s may not reach the load balancer: %s %s", name, fault, remedy)
	}
}

func isPublicName(name string) bool {
	_, isICANN := publicsuffix.PublicSuffix(name[strings.LastIndexByte(name, '.')+1:])
	return isICANN
}
