// Package issuance reads how far a certificate of Compute or of Certificate Manager
// has come, and what holds it up.
package issuance

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hostname"
)

// Status is where a certificate stands. With neither field set, Google is still trying.
type Status struct {
	Valid  bool // it has been issued, and has not expired
	Failed bool // it will not be issued or, if it is valid, renewed
}

// Of reads a certificate's JSON.
func Of(certificate body.Object, now time.Time) Status {
	expires, state := Expiry(certificate), State(certificate)
	// PROVISIONING also covers a renewal, so an expiry date is the proof of issuance.
	issued := !expires.IsZero()
	switch {
	case certificate == nil || issued && !expires.After(now) || state == "PROVISIONING_FAILED_PERMANENTLY":
		return Status{Failed: true}
	case state == "FAILED" || state == "RENEWAL_FAILED":
		return Status{Valid: issued || state == "RENEWAL_FAILED", Failed: true}
	case issued && body.Get(certificate, "managed.state") != nil:
		// Certificate Manager has no state for a renewal that fails, only its problems.
		return Status{Valid: true, Failed: len(Problems(certificate)) > 0}
	}
	return Status{Valid: issued || state == "ACTIVE" || certificate["managed"] == nil}
}

// State returns Google's word for a managed certificate's state.
func State(certificate body.Object) string {
	return cmp.Or(body.String(certificate, "managed.status"), body.String(certificate, "managed.state"), "PROVISIONING")
}

// Expiry returns the zero time for a certificate that has not been issued.
func Expiry(certificate body.Object) time.Time {
	text := body.String(certificate, "expireTime")
	if text == "" {
		return time.Time{}
	}
	expires, _ := time.Parse(time.RFC3339, text)
	return expires
}

// Problem is one of Google's reasons for not issuing a certificate.
type Problem struct {
	Domain string // empty if it is about the whole certificate
	Code   string
}

// Problems returns the validations that have failed.
func Problems(certificate body.Object) (problems []Problem) {
	add := func(domain, code string) {
		problems = append(problems, Problem{hostname.Fold(domain), code})
	}
	statuses := body.As[body.Object](certificate, "managed.domainStatus")
	for _, domain := range body.Keys(statuses) {
		if status, _ := statuses[domain].(string); strings.HasPrefix(status, "FAILED") {
			add(domain, status)
		}
	}
	for _, attempt := range body.Elements[body.Object](certificate, "managed.authorizationAttemptInfo") {
		if attempt["state"] != "FAILED" {
			continue
		}
		codes := body.Elements[string](attempt, "troubleshooting.issues")
		if reason := body.String(attempt, "failureReason"); len(codes) == 0 || reason == "RATE_LIMITED" {
			codes = []string{cmp.Or(reason, "FAILED")}
		}
		for _, code := range codes {
			add(body.String(attempt, "domain"), code)
		}
	}
	if body.String(certificate, "managed.provisioningIssue.reason") == "RATE_LIMITED" && !slices.ContainsFunc(problems, Problem.IsRateLimit) {
		add("", "RATE_LIMITED")
	}
	return problems
}

// IsRateLimit reports whether only time can help.
func (p Problem) IsRateLimit() bool { return strings.HasSuffix(p.Code, "RATE_LIMITED") }

// IsCAA reports whether the name's CAA records are the cause.
func (p Problem) IsCAA() bool { return strings.Contains(p.Code, "CAA") }

// IsAstray reports whether the name led Google to something other than the load balancer.
func (p Problem) IsAstray() bool {
	return p.Code == "FAILED_NOT_VISIBLE" || p.Code == "RESOLVED_TO_NOT_SERVING"
}

// IsAboutRecords reports whether public DNS did not give Google the records that it looks for.
func (p Problem) IsAboutRecords() bool {
	return p.IsAstray() || slices.Contains([]string{"NO_RESOLVED_IPS", "CNAME_MISMATCH", "CONFIG", "FAILED_CAA_CHECKING"}, p.Code)
}

// BehindProxy is the way out for a name that is not meant to point at the load balancer.
const BehindProxy = "if it is to stay behind another proxy or a CDN, use DNS authorization (certificates: {mode: map, authorization: dns})"

// String gives the code, and what to do about it where that is known.
func (p Problem) String() string {
	if hint := hints[strings.TrimPrefix(p.Code, "FAILED_")]; hint != "" {
		return p.Code + ", " + hint
	}
	return p.Code
}

var hints = map[string]string{
	"NOT_VISIBLE":                      "its A and AAAA records must point at the load balancer and nowhere else; " + BehindProxy,
	"RESOLVED_TO_NOT_SERVING":          "its A and AAAA records must point at the load balancer and nowhere else; " + BehindProxy,
	"NO_RESOLVED_IPS":                  "it has no A or AAAA record, or its zone is not delegated",
	"CNAME_MISMATCH":                   "the authorization's CNAME record is missing or wrong, or its zone is not delegated",
	"CERTIFICATE_NOT_ATTACHED":         "no load balancer holds the certificate",
	"RESOLVED_TO_SERVING_ON_ALT_PORTS": "the load balancer must serve it on port 443",
	"CAA_CHECKING":                     "its CAA records could not be read",
	"CAA_FORBIDDEN":                    "its CAA records must allow pki.goog or letsencrypt.org",
	"CAA":                              "its CAA records must allow pki.goog or letsencrypt.org",
	"RATE_LIMITED":                     "the certificate authority's rate limit has to pass",
}
