package view

import "github.com/safelb/safelb/internal/body"

// HasHTTPSRedirect reports whether any of the map's routes redirects to HTTPS.
func (m URLMap) HasHTTPSRedirect() (found bool) {
	for _, path := range []string{
		"defaultUrlRedirect.httpsRedirect", "pathMatchers.defaultUrlRedirect.httpsRedirect",
		"pathMatchers.pathRules.urlRedirect.httpsRedirect", "pathMatchers.routeRules.urlRedirect.httpsRedirect",
	} {
		body.Visit(body.Object(m), path, func(redirect body.Object, field string) { found = found || redirect[field] == true })
	}
	return found
}
