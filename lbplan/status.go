package lbplan

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/issuance"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// DomainState says how far a domain is from being served.
type DomainState string

// The states of a domain.
const (
	Missing       DomainState = "missing"        // it has no certificate yet
	Provisioning  DomainState = "provisioning"   // its certificate has not been issued yet
	Live          DomainState = "live"           // the load balancer presents a valid certificate for it, or needs none
	RenewalFailed DomainState = "renewal-failed" // it is served until its certificate expires
	Failed        DomainState = "failed"         // its certificate failed for good, or has expired
)

// DomainStatus is where one domain stands.
type DomainStatus struct {
	Domain      string        `json:"domain"`
	State       DomainState   `json:"state"`
	Certificate refs.Ref      `json:"certificate,omitzero"`
	Replacement refs.Ref      `json:"replacement,omitzero"` // one on its way to take over; Publish, Problems and Next are then about that
	Expires     time.Time     `json:"expires,omitzero"`
	Zone        string        `json:"zone,omitempty"`     // the spec's zone that holds the domain
	Publish     []OwnerRecord `json:"publish,omitempty"`  // what its owner must publish: records that no zone holds, or its zone's delegation
	Problems    []string      `json:"problems,omitempty"` // what keeps its certificate from being issued or renewed
	Next        string        `json:"next,omitempty"`     // the next thing to do, if any
}

// Status reports on each of the spec's domains or, if it lists none, on each name that
// the load balancer has a certificate for.
func Status(spec *Spec, live *State) ([]DomainStatus, error) {
	p, err := newPlanner(spec, live)
	if err != nil {
		return nil, err
	}
	for i, zone := range p.Zones {
		p.useZone(p.readZone(i, zone))
	}
	p.front.rules = p.lb.rules
	r := reporter{planner: p, source: p.sourceOf(p.lb.https), addresses: p.finalAddresses(), ours: p.ownIPs(), own: certset.Index{}}
	if certMap := p.live.resolve(refs.Ref{Project: p.Project}, refs.CertificateMaps, p.Certificates.Map); p.lb.https.IsZero() && p.exists(certMap) {
		r.source = p.mapSource(certMap)
	}
	for _, kind := range []refs.Kind{refs.SSLCertificates, refs.Certificates} {
		r.own.Add(lists.Map(lists.Filter(p.byKind[kind], p.isOurs), p.certificate)...)
	}
	if p.Domains == nil {
		p.Domains = r.source.names()
	}
	statuses := lists.Map(p.Domains, r.report)
	r.addDelegations(statuses)
	return statuses, p.err()
}

type reporter struct {
	*planner
	source    source
	own       certset.Index
	addresses []address
	ours      []netip.Addr
}

var domainStates = map[certset.State]DomainState{
	certset.Pending: Provisioning, certset.Issued: Live, certset.RenewalFailed: RenewalFailed, certset.Failed: Failed,
}

func (r *reporter) report(name string) DomainStatus {
	status := DomainStatus{Domain: name, State: Missing}
	offered := r.source.offers(name)
	c := bestOf(slices.Concat(lists.Filter(offered, func(c *certificate) bool { return c.State == certset.Issued }), offered, r.own[name]))
	switch {
	case c != nil:
		status.Certificate, status.Expires, status.State = c.Ref, issuance.Expiry(r.raw(c.Ref)), domainStates[c.State]
		if c.Works() && !slices.Contains(offered, c) {
			status.State = Provisioning
		}
		if next := r.replacementOf(c, name); next != nil {
			c, status.Replacement = next, next.Ref
		}
		status.Problems = r.googlesProblems(c, name)
	case r.lb.https.IsZero() && len(r.lb.rules) > 0:
		status.State = Live
	}
	status.Publish = r.ownerRecords(name, c, r.addresses)
	if z := cmp.Or(r.addressZones(name)...); z != nil {
		status.Zone = z.ref.Name
	}
	if z := r.publicZone(name); z != nil && (c != nil || status.State == Missing) {
		status.Problems = append(status.Problems, r.obstacles(name, cmp.Or(c, &certificate{Managed: true}), z.index, r.ours)...)
	}
	status.Next = r.next(status, c)
	for _, z := range r.recordlessZones(name) {
		status.Next = strings.TrimSpace(status.Next + " " + recordlessAdvice(z, name))
	}
	return status
}

// replacementOf returns the spec's latest attempt to serve a name with another certificate than c, or nil.
func (r *reporter) replacementOf(c *certificate, name string) *certificate {
	return bestOf(lists.Filter(r.own[name], func(other *certificate) bool {
		return other != c && (other.State == certset.Pending && c.Works() && !c.IsInterimFor(other) || c.HasFailed() && (other.State == certset.Issued || other.Retry))
	}))
}

// awaitsAttachment reports whether c fails only because the load balancer does not offer it yet.
func (r *reporter) awaitsAttachment(c *certificate, name string) bool {
	return r.needsTraffic(c) && c.State == certset.Pending && !slices.Contains(r.source.offers(name), c)
}

func (r *reporter) googlesProblems(c *certificate, name string) (problems []string) {
	if r.awaitsAttachment(c, name) {
		return nil
	}
	for _, problem := range r.problemsOf(c, name) {
		problems = append(problems, "Google reports "+problem.String()+".")
	}
	if failing := r.holdsUp(c, name); failing != nil {
		problems = append(problems, "It shares its certificate with "+joinSome(failing)+", which fails validation.")
	}
	return problems
}

// holdsUp returns the failing names that keep c from being issued for a name that does not fail.
func (r *reporter) holdsUp(c *certificate, name string) []string {
	if failing := r.failingNames(c); !slices.Contains(failing, name) {
		return failing
	}
	return nil
}

func (r *reporter) next(status DomainStatus, c *certificate) string {
	const renewWithin = 30 * 24 * time.Hour
	pointsHere := func(z *zonePlan) bool { return pointsAt(z.index.Resolve(status.Domain), r.ours) }
	switch {
	case status.State == Missing:
		return "Run apply, to request its certificate."
	case c == nil:
		return ""
	case !c.Managed && (c.State == certset.Failed || !status.Expires.IsZero() && status.Expires.Sub(r.live.ObservedAt) < renewWithin):
		return "Upload a renewed certificate: Google does not renew this one."
	case c.RateLimited && c.State == certset.Failed:
		return "Once the authority's rate limit has passed, " + r.howToDelete(c) + ", and run apply."
	case c.RateLimited:
		return "Wait for the authority's rate limit to pass; a new certificate would not help."
	case r.awaitsAttachment(c, status.Domain):
		return "Run apply, to attach its certificate. The plan shows what that waits for."
	case r.holdsUp(c, status.Domain) != nil:
		return "Run apply, which gives it a certificate without the names that fail, if a slot is free."
	case c.HasFailed() && c.Retry && (c.State == certset.Failed || c.Ref == status.Replacement):
		return "Its replacement has failed too. Fix its DNS, " + r.howToDelete(c) + ", and run apply."
	case c.HasFailed():
		return "Fix its DNS, then run apply, which replaces the certificate once."
	case c.State == certset.Pending && len(status.Publish) > 0:
		return "Have its owner publish the records shown. Issuance takes up to an hour after that."
	case len(status.Problems) > 0:
		return "Fix the problems shown; apply does so for the records that it derives."
	case c.State == certset.Pending:
		return "Wait: issuance takes up to an hour. Then run apply, if it is not running."
	case status.State != Live:
		return "Run apply, to finish the change. The plan shows what that waits for."
	case status.Zone != "" && !slices.ContainsFunc(r.addressZones(status.Domain), pointsHere):
		return "Its records do not lead here alone. Apply points it here, unless the spec lists them or they have a routing policy."
	}
	return ""
}

func pointsAt(answer dnszone.Answer, addresses []netip.Addr) bool {
	return len(answer.Addresses) > 0 && len(lists.OnlyIn(answer.Addresses, addresses)) == 0
}
