package lbplan

import (
	"cmp"

	"github.com/safelb/safelb/internal/plan"
)

// Certificate Manager's quotas, as a [Quota]'s Metric. No call reads them, so their published defaults
// count unless the caller adds a raised limit to [State.Quotas].
const (
	CertificatesQuota   = "CERTIFICATES" // managed ones
	AuthorizationsQuota = "DNS_AUTHORIZATIONS"
	EntriesQuota        = "CERTIFICATE_MAP_ENTRIES"
)

// Admit is for a spec whose domains must not hold each other up, such as those of tenants. It returns
// a shallow copy of the spec with the domains that [New] takes and that the quotas have room for,
// and a problem for each of the others. New names get the room in the order given.
// One that has a hazard is left out too.
//
// It never leaves out a name that the spec serves. A problem with such a one, or with
// anything but a domain, is an error as from New.
func Admit(spec *Spec, live *State) (admitted *Spec, left []Problem, err error) {
	domains, problems, err := plan.Admit(spec.internal(), live.internal())
	if err != nil {
		return nil, nil, toSpecError(err)
	}
	admitted = new(*cmp.Or(spec, &Spec{}))
	admitted.Domains = domains
	return admitted, convert(problems, toProblem), nil
}
