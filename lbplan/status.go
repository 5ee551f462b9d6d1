package lbplan

import (
	"time"

	"github.com/safelb/safelb/internal/plan"
	"github.com/safelb/safelb/refs"
)

// DomainState says how far a domain is from being served.
type DomainState string

// The states of a domain.
const (
	Missing       DomainState = "missing"        // it has no certificate yet
	Provisioning  DomainState = "provisioning"   // its certificate has not been issued yet, or is not served everywhere yet
	Live          DomainState = "live"           // every front end presents a valid certificate for it, or needs none
	RenewalFailed DomainState = "renewal-failed" // it is served until its certificate expires
	Failed        DomainState = "failed"         // its certificate failed for good, or has expired
	Refused       DomainState = "refused"        // the spec cannot have it, and its problems say why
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

	ProblemCodes []Code `json:"problemCodes,omitempty"` // one for each of Problems
	NextCode     Code   `json:"nextCode,omitempty"`     // set whenever Next is
}

// Status reports on each of the spec's domains or, if it lists none, on each name that
// the load balancer has a certificate for.
func Status(spec *Spec, live *State) ([]DomainStatus, error) {
	domains, err := plan.Status(spec.internal(), live.internal())
	return convert(domains, toDomainStatus), toSpecError(err)
}

// HasLoadBalancer reports whether the spec's load balancer is there, with a forwarding rule.
func HasLoadBalancer(spec *Spec, live *State) (bool, error) {
	d, err := plan.Start(spec.internal(), live.internal())
	if err != nil {
		return false, toSpecError(err)
	}
	return len(d.LB.Rules) > 0, toSpecError(d.Err())
}
