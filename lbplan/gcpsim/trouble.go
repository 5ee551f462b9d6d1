package gcpsim

import (
	"fmt"

	"github.com/safelb/safelb/refs"
)

// CertificateTrouble is what a certificate authority can do to a managed certificate.
type CertificateTrouble int

// The troubles for [Server.SetCertificateTrouble].
const (
	NoTrouble           CertificateTrouble = iota // ends any trouble but FailedForGood
	FailedForGood                                 // it is never issued; only for one that is not issued yet
	RenewalFailed                                 // it serves until it expires; only for an issued one
	IssuanceRateLimited                           // it is neither issued nor renewed for now
)

// SetCertificateTrouble forces a managed certificate of either API into a failure.
func (s *Server) SetCertificateTrouble(ref refs.Ref, trouble CertificateTrouble) error {
	s.lock()
	defer s.unlock()
	c := s.certificates[ref]
	switch {
	case c == nil || c.deleted || c.issuer == nil:
		return fmt.Errorf("gcpsim: %s is not a managed certificate", ref)
	case c.trouble == FailedForGood, trouble == FailedForGood && c.issued, trouble == RenewalFailed && !c.issued,
		trouble < NoTrouble, trouble > IssuanceRateLimited:
		return fmt.Errorf("gcpsim: %s cannot get into that trouble from its state", ref)
	}
	c.trouble, c.attempted = trouble, true
	s.wake(c.issuer)
	return nil
}
