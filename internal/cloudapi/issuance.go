package cloudapi

import (
	"cmp"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/issuance"
)

// issued judges a certificate of Compute or of Certificate Manager.
func issued(certificate body.Object, now time.Time) Verdict {
	status := issuance.Of(certificate, now)
	if status.Valid {
		return Verdict{Met: true}
	}
	var problems, unseen []string
	for _, problem := range issuance.Problems(certificate) {
		problems = append(problems, cmp.Or(problem.Domain, "issuance")+": "+problem.String())
		if problem.IsAboutRecords() {
			unseen = append(unseen, problem.Domain)
		}
	}
	state := issuance.State(certificate)
	if len(problems) > 0 {
		state += " (" + ListSome(problems, "; ") + ")"
	}
	if status.Failed {
		return Verdict{Err: &IssuanceFailure{Problem: state}}
	}
	return Verdict{
		Why: "the certificate is " + state, Unseen: unseen,
		Validating: body.Elements[string](certificate, "managed.domains"),
		ByDNS:      body.Get(certificate, "managed.dnsAuthorizations") != nil,
	}
}
