package world

import (
	"time"

	"github.com/safelb/safelb/internal/issuance"
	"github.com/safelb/safelb/refs"
)

// A plan that goes by Google's record takes an event to be later than a run that saw it happen.

// IssuanceLag is by how much at most, for the issuance of a certificate.
const IssuanceLag = issuance.ActivationMargin + rounding

// WriteLag returns by how much at most, for a write to one of the APIs.
func WriteLag(service refs.Service) time.Duration {
	switch service {
	case refs.DNS:
		return dnsMargin + rounding
	case refs.CertificateManager:
		return updateMargin + rounding
	default:
		return rounding
	}
}
