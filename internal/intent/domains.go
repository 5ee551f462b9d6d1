package intent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/safelb/safelb/certset"
)

// The longest names that DNS takes, and that a DNS authorization takes with a fixed record and with a per-project one.
const (
	maxDomain           = 253
	maxFixedDomain      = 237
	maxPerProjectDomain = 220
)

// WhyNotAuthorizable says why a domain can have no DNS authorization, or returns "".
func WhyNotAuthorizable(domain string, isPerProject bool) string {
	if n := len(certset.Base(domain)); n > maxFixedDomain || n > maxPerProjectDomain && isPerProject {
		return fmt.Sprintf("it is too long for a DNS authorization, which takes %d characters, or %d for a per-project one", maxFixedDomain, maxPerProjectDomain)
	}
	return ""
}

// checkDomains refuses each name that the spec's settings can get no certificate for, whatever is live.
// A wildcard without DNS authorization is left to the planner, since a certificate that works may cover it.
func (in reader) checkDomains() {
	c := in.Certificates
	isPerProject := in.Region != "" || c.Authorization == ByPerProjectDNS
	mayUseDNS := c.Authorization != ByLoadBalancer && c.Mode != ComputeMode && c.IssuanceConfig == ""
	for _, domain := range in.Domains {
		isUploaded := slices.ContainsFunc(in.Uploads, func(u Upload) bool { return (&certset.Certificate{Names: u.Chain.Names}).Covers(domain) })
		switch {
		case len(domain) > maxDomain:
			in.Problem(in.DomainPath(domain), "it is longer than the %d characters that DNS takes", maxDomain)
		case domain[strings.LastIndexByte(domain, '.')+1] <= '9':
			in.Problem(in.DomainPath(domain), "no top-level domain starts with a digit")
		case isUploaded || len(c.Existing) > 0 || in.HTTPS == None: // it may need no managed certificate
		case mayUseDNS && WhyNotAuthorizable(domain, isPerProject) != "":
			in.Problem(in.DomainPath(domain), "%s", WhyNotAuthorizable(domain, isPerProject))
		}
	}
}
