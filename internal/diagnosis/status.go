package diagnosis

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/issuance"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// State says how far a domain is from being served. Package lbplan documents each.
type State string

// The states of a domain.
const (
	Missing       State = "missing"
	Provisioning  State = "provisioning"
	Live          State = "live"
	RenewalFailed State = "renewal-failed"
	Failed        State = "failed"
	Refused       State = "refused"
)

var states = map[certset.State]State{certset.Pending: Provisioning, certset.Issued: Live, certset.RenewalFailed: RenewalFailed, certset.Failed: Failed}

// Domain is where one domain stands. It becomes an lbplan.DomainStatus, which documents the fields.
type Domain struct {
	Name                     string
	State                    State
	Certificate, Replacement refs.Ref
	Expires                  time.Time
	Zone                     string
	Publish                  []OwnerRecord
	Problems                 []string
	Next                     string
	ProblemCodes             []report.Code
	NextCode                 report.Code
}

func (d *Domain) addProblems(problems ...finding) {
	for _, problem := range problems {
		d.Problems, d.ProblemCodes = append(d.Problems, problem.text), append(d.ProblemCodes, problem.code)
	}
}

// Refusal returns the status of a domain that the spec cannot have.
func Refusal(name string, problem report.Problem) Domain {
	d := Domain{Name: name, State: Refused, Next: "Take it out of the spec, or mend the problem shown.", NextCode: report.ChangeSpec}
	d.addProblems(finding{problem.Code, problem.Message})
	return d
}

// renewWithin is how close to its expiry an uploaded certificate should be replaced.
const renewWithin = 30 * 24 * time.Hour

// A statusReport holds what the status of every domain is read from.
type statusReport struct {
	examiner
	lb          *world.LoadBalancer
	comingRules []refs.Ref
	source      world.CertificateSource
	own         world.CertificateIndex // the spec's certificates, attached or not
	isPrivate   bool                   // new certificates come from a private authority
	servesPlain bool                   // with no HTTPS
	// newZones are the spec's zones that do not exist yet, by their names in DNS.
	newZones map[string]refs.Ref
	// counts reports whether the entry that serves a name does so for this spec.
	counts func(entry refs.Ref) bool
}

// Status reports on each of the spec's domains or, if it lists none, on each name that
// the load balancer has a certificate for. It is given the forwarding rules that are yet to be made.
func Status(d *converge.Draft, comingRules ...refs.Ref) []Domain {
	w, lb, spec := d.World, d.LB, d.Spec
	r := statusReport{
		examiner: newExaminer(w, lb, lb.Rules, w.Zones(lb, spec.Zones), nil),
		lb:       lb, source: d.CertificateSource(), servesPlain: lb.HTTPS.IsZero() && len(lb.Rules) > 0,
		isPrivate: spec.Certificates.IssuanceConfig != "", comingRules: comingRules,
		own: world.IndexByName(lists.Map(slices.Concat(w.Ours(refs.SSLCertificates), w.Ours(refs.Certificates)), w.Certificate)...),
	}
	r.newZones = map[string]refs.Ref{}
	for _, zone := range spec.Zones {
		if ref := w.ZoneRef(zone); !w.Exists(ref) {
			r.newZones[hostname.Fold(zone.DNSName)] = ref
		}
	}
	isGuest := spec.Domains != nil && d.IsGuestOn(r.source.Map)
	r.counts = func(entry refs.Ref) bool { return !isGuest || d.MayRelyOn(entry) }
	names := spec.Domains
	if names == nil {
		names = r.source.Names()
	}
	domains := lists.Map(names, r.domain)
	r.addDelegations(names, domains)
	return domains
}

func (r statusReport) domain(name string) Domain {
	d := Domain{Name: name, State: Missing}
	var offered []*certset.Certificate
	if r.counts(r.source.Entries[r.source.Key(name)]) {
		offered = r.source.Offers(name)
	}
	issued := lists.Filter(offered, func(c *certset.Certificate) bool { return c.State == certset.Issued })
	c := world.Best(slices.Concat(issued, offered, r.own[name]))
	switch {
	case c != nil:
		d.Certificate, d.Expires, d.State = c.Ref, issuance.Expiry(r.Raw(c.Ref)), states[c.State]
		if c.Works() && !slices.Contains(offered, c) {
			d.State = Provisioning
		}
		if r.hasExpired(d) {
			d.addProblems(finding{report.Expired, "Its certificate expired on " + d.Expires.UTC().Format(time.DateOnly) + "."})
		}
		if next := r.replacementOf(c, name); next != nil {
			c, d.Replacement = next, next.Ref
		}
		d.addProblems(r.googlesProblems(c, name)...)
	case r.servesPlain:
		d.State = Live
	}
	left := schedule.UntilServed(r.World, r.lb, r.source, name)
	if r.servesPlain {
		left = schedule.UntilAnswering(r.World, r.lb)
	}
	isSpreading := d.State == Live && left > 0
	if isSpreading {
		d.State = Provisioning
	}
	when := r.whenToPoint(d.State == Live || d.State == RenewalFailed, c, slices.Concat(r.lb.Rules, r.comingRules))
	pointing := r.addressRecords(name, when)
	d.Publish = append(r.challengeRecords(name, c), pointing...)
	if zone := cmp.Or(r.zones.ForAddress(name)...); zone != nil {
		d.Zone = zone.Name
	} else {
		d.Zone = r.newZoneOf(name)
	}
	if zone := r.zones.Public(name); zone != nil && (c != nil || d.State == Missing && !r.isPrivate) {
		d.addProblems(r.obstacles(name, cmp.Or(c, &certset.Certificate{Managed: true}), zone.Index)...)
	}
	code, next := r.next(d, c)
	advice := append([]string{next}, r.forwardedAdvice(name)...)
	switch {
	case isSpreading:
		code, advice[0] = report.AwaitSpread, "Wait: it is served everywhere within "+human.Duration(left)+"."
	case when == NowWithGap && len(pointing) > 0:
		advice = slices.Insert(advice, 0, gapWarning)
	case next == "" && len(pointing) > 0 && len(r.comingRules) > 0:
		code, advice[0] = report.RunApply, "Run apply before you point it here: the forwarding rule "+r.comingRules[0].Name+" is yet to be made."
	}
	if d.Next = strings.TrimSpace(strings.Join(advice, " ")); d.Next != "" {
		d.NextCode = cmp.Or(code, report.PublishRecords)
	}
	return d
}

// newZoneOf returns the closest of the zones that will hold a name once they are made, or "".
func (r statusReport) newZoneOf(name string) string {
	for suffix := range hostname.Suffixes(certset.Base(name)) {
		if zone, ok := r.newZones[suffix]; ok {
			return r.ZoneName(zone)
		}
	}
	return ""
}

func (r statusReport) hasExpired(d Domain) bool {
	return d.State == Failed && !d.Expires.IsZero() && !d.Expires.After(r.Live.ObservedAt)
}

// replacementOf returns the spec's latest attempt to serve a name with another certificate than c, or nil.
func (r statusReport) replacementOf(c *certset.Certificate, name string) *certset.Certificate {
	return world.Best(lists.Filter(r.own[name], func(other *certset.Certificate) bool {
		isOnItsWay := other.State == certset.Pending && c.Works() && !c.IsInterimFor(other)
		mendsFailure := c.HasFailed() && (other.State == certset.Issued || other.Retry)
		return other != c && (isOnItsWay || mendsFailure)
	}))
}

// awaitsAttachment reports whether c fails only because the load balancer does not offer it yet.
func (r statusReport) awaitsAttachment(c *certset.Certificate, name string) bool {
	return r.AwaitsTraffic(c) && !slices.Contains(r.source.Offers(name), c)
}

func (r statusReport) googlesProblems(c *certset.Certificate, name string) (problems []finding) {
	if r.awaitsAttachment(c, name) {
		return nil
	}
	for _, problem := range r.ProblemsOf(c, name) {
		problems = append(problems, finding{r.codeOf(problem, c), "Google reports " + problem.String() + "."})
	}
	if failing := r.blockers(c, name); failing != nil {
		problems = append(problems, finding{report.SharesCertificate, "It shares its certificate with " + human.Some(failing) + ", which fails validation."})
	}
	return problems
}

// blockers returns the failing names that keep c from being issued for a name that does not fail.
func (r statusReport) blockers(c *certset.Certificate, name string) []string {
	if failing := r.FailingNames(c); !slices.Contains(failing, name) {
		return failing
	}
	return nil
}

// next returns the next thing to do, given the certificate that the domain waits for or has.
func (r statusReport) next(d Domain, c *certset.Certificate) (report.Code, string) {
	expiresSoon := !d.Expires.IsZero() && d.Expires.Sub(r.Live.ObservedAt) < renewWithin
	zones := r.zones.ForAddress(d.Name)
	pointsHere := func(z *world.Zone) bool { return r.addresses.Destination(z.Index.Resolve(d.Name)).OnlyHere() }
	switch {
	case d.State == Missing:
		return report.RunApply, "Run apply, to request its certificate."
	case c == nil:
		return "", ""
	case !c.Managed && (c.State == certset.Failed || expiresSoon):
		return report.UploadCertificate, "Upload a renewed certificate: Google does not renew this one."
	case c.RateLimited && c.State == certset.Failed:
		return report.DeleteCertificate, "Once the authority's rate limit has passed, " + r.HowToDelete(c) + ", and run apply."
	case c.RateLimited:
		return report.AwaitIssuance, "Wait for the authority's rate limit to pass; a new certificate would not help."
	case r.awaitsAttachment(c, d.Name):
		return report.RunApply, "Run apply, to attach its certificate. The plan shows what that waits for."
	case r.blockers(c, d.Name) != nil:
		return report.RunApply, "Run apply, which gives it a certificate without the names that fail, if a slot is free."
	case c.HasFailed() && c.Retry && (c.State == certset.Failed || c.Ref == d.Replacement):
		return report.DeleteCertificate, "Its replacement has failed too. Fix its DNS, " + r.HowToDelete(c) + ", and run apply."
	case c.HasFailed() && !r.isPubliclyValidated(c):
		return report.RunApply, "Check its private authority, and that Certificate Manager may request from it. Then run apply, which replaces the certificate once."
	case c.HasFailed() && slices.Equal(d.ProblemCodes, []report.Code{report.Expired}): // nothing points to its DNS
		return report.RunApply, "Run apply, which replaces the certificate."
	case c.HasFailed():
		return report.FixDNS, "Fix its DNS, then run apply, which replaces the certificate once."
	case c.State == certset.Pending && slices.ContainsFunc(d.Publish, func(record OwnerRecord) bool { return record.When != OnceServed }):
		return report.PublishRecords, "Have its owner publish the records shown for now. Issuance takes up to an hour after that."
	case slices.ContainsFunc(d.ProblemCodes, func(code report.Code) bool { return code != report.Expired }):
		return report.FixDNS, "Fix the problems shown. If they are in the domain's own records in the spec's zones, apply does that."
	case c.State == certset.Pending:
		return report.AwaitIssuance, "Wait: issuance takes up to an hour. Then run apply, if it is not running."
	case d.State != Live:
		return report.RunApply, "Run apply, to finish the change. The plan shows what that waits for."
	case len(zones) > 0 && !slices.ContainsFunc(zones, pointsHere):
		return report.FixDNS, "Its records do not lead here alone. Apply points it here, unless the spec lists them or they have a routing policy."
	}
	return "", ""
}

// addDelegations tells each domain of the delegations that it waits for. That comes before any other advice on DNS.
func (r statusReport) addDelegations(names []string, domains []Domain) {
	awaited := map[string]*certset.Certificate{}
	for _, d := range domains {
		if certificate := cmp.Or(d.Replacement, d.Certificate); !certificate.IsZero() {
			awaited[d.Name] = r.Certificate(certificate)
		}
	}
	byZone := map[*world.Zone]delegation{}
	for _, missing := range r.delegations(names, awaited) {
		byZone[missing.zone] = missing
	}
	for i := range domains {
		d := &domains[i]
		for _, z := range r.publicZonesAbove(d.Name) {
			if missing, ok := byZone[z]; ok && (missing.fault != "" || r.awaitsValidation(awaited[d.Name])) {
				d.addProblems(finding{report.NotDelegated, missing.String()})
				d.Publish, d.NextCode = append(d.Publish, missing.record), report.PublishRecords
				d.Next = strings.TrimSpace("Delegate " + z.Origin + " to the name servers shown, if that is not done yet. " + d.Next)
			}
		}
	}
}
