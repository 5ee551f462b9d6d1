package intent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/report"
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
	mayNeedNoManaged := len(c.Existing) > 0 || in.HTTPS == None
	for _, domain := range in.Domains {
		switch why := WhyNotAuthorizable(domain, isPerProject); {
		case len(domain) > maxDomain:
			in.Problem(in.DomainPath(domain), "it is longer than the %d characters that DNS takes", maxDomain)
		case domain[strings.LastIndexByte(domain, '.')+1] <= '9':
			in.Problem(in.DomainPath(domain), "no top-level domain starts with a digit")
		case why == "" || !mayUseDNS || mayNeedNoManaged:
		case !slices.ContainsFunc(in.Uploads, func(u Upload) bool { return u.covers(domain) }):
			in.Problem(in.DomainPath(domain), "%s", why)
		}
	}
}

func (in reader) readDomains() {
	if in.Domains == nil {
		return
	}
	in.ListDomains(in.Domains)
	domains := make([]string, 0, len(in.Domains))
	in.domainIndex = make(map[string]int, len(in.Domains))
	for i, typed := range in.Domains {
		domain, err := certset.Normalize(typed)
		if err != nil {
			in.Problem(report.Element("domains", i), "%v", err)
		} else if _, repeated := in.domainIndex[domain]; !repeated {
			in.domainIndex[domain] = i
			domains = append(domains, domain)
		}
	}
	in.Domains = domains
}
