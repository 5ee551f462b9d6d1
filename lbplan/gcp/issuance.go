package gcp

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/safelb/safelb/internal/body"
)

// issued judges a certificate of Compute or of Certificate Manager.
func issued(certificate body.Object, now time.Time) verdict {
	managed := body.As[body.Object](certificate, "managed")
	state := cmp.Or(body.String(managed, "status"), body.String(managed, "state"), "PROVISIONING")
	switch {
	case managed == nil, state == "ACTIVE", state == "RENEWAL_FAILED":
		return verdict{met: true}
	case state == "FAILED", state == "PROVISIONING_FAILED_PERMANENTLY":
		return verdict{err: &IssuanceError{Problem: state + problemsOf(managed)}}
	case managed["state"] != nil && isRenewing(certificate, now):
		return verdict{met: true}
	default:
		return verdict{why: "the certificate is " + state + problemsOf(managed)}
	}
}

// isRenewing tells Certificate Manager's PROVISIONING of a renewal from that of a first issue.
func isRenewing(certificate body.Object, now time.Time) bool {
	if expiry, err := time.Parse(time.RFC3339, body.String(certificate, "expireTime")); err == nil {
		return expiry.After(now)
	}
	return body.String(certificate, "pemCertificate") != ""
}

// hints puts the codes of both APIs into words.
var hints = map[string]string{
	"FAILED_NOT_VISIBLE":               "its A and AAAA records must point at the load balancer and nowhere else",
	"RESOLVED_TO_NOT_SERVING":          "its A and AAAA records must point at the load balancer and nowhere else",
	"NO_RESOLVED_IPS":                  "it has no A or AAAA record",
	"CNAME_MISMATCH":                   "the authorization's CNAME record is missing or wrong",
	"CERTIFICATE_NOT_ATTACHED":         "no load balancer holds the certificate",
	"RESOLVED_TO_SERVING_ON_ALT_PORTS": "the load balancer must serve it on port 443",
	"FAILED_CAA_CHECKING":              "its CAA records could not be read",
	"FAILED_CAA_FORBIDDEN":             "its CAA records must allow pki.goog or letsencrypt.org",
	"CAA":                              "its CAA records must allow pki.goog or letsencrypt.org",
	"FAILED_RATE_LIMITED":              "the certificate authority's rate limit has to pass",
	"RATE_LIMITED":                     "the certificate authority's rate limit has to pass",
}

// problemsOf says what holds up each domain, in parentheses, or returns "".
func problemsOf(managed body.Object) string {
	var problems []string
	add := func(subject, code string) {
		if hint := hints[code]; hint != "" {
			code += ", " + hint
		}
		problems = append(problems, subject+": "+code)
	}
	statuses := body.As[body.Object](managed, "domainStatus")
	for _, domain := range body.Keys(statuses) {
		if status, _ := statuses[domain].(string); status != "ACTIVE" {
			add(domain, status)
		}
	}
	for _, attempt := range body.Elements[body.Object](managed, "authorizationAttemptInfo") {
		if state := body.String(attempt, "state"); state != "AUTHORIZED" {
			issues := strings.Join(body.Elements[string](attempt, "troubleshooting.issues"), " and ")
			add(body.String(attempt, "domain"), cmp.Or(issues, body.String(attempt, "failureReason"), state))
		}
	}
	if reason := body.String(managed, "provisioningIssue.reason"); reason != "" && len(problems) == 0 {
		add("issuance", reason)
	}
	if len(problems) == 0 {
		return ""
	}
	return fmt.Sprintf(" (%s)", listSome(problems, "; "))
}
