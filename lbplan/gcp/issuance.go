package gcp

import (
	"cmp"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/issuance"
)

// issued judges a certificate of Compute or of Certificate Manager.
func issued(certificate body.Object, now time.Time) verdict {
	status := issuance.Of(certificate, now)
	if status.Valid {
		return verdict{met: true}
	}
	var problems []string
	for _, problem := range issuance.Problems(certificate) {
		problems = append(problems, cmp.Or(problem.Domain, "issuance")+": "+problem.String())
	}
	state := issuance.State(certificate)
	if len(problems) > 0 {
		state += " (" + listSome(problems, "; ") + ")"
	}
	if status.Failed {
		return verdict{err: &IssuanceError{Problem: state}}
	}
	return verdict{why: "the certificate is " + state}
}
