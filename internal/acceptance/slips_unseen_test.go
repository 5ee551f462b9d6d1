package acceptance

import "testing"

// Zones and certificates do not show every client, so a route that they lead nobody to may still be in use.
func TestSlipsWithRoutesThatUnseenClientsTake(t *testing.T) {
	const (
		services = "healthChecks: [{name: check, type: HTTP}]\nbackendServices: [{name: web, healthChecks: [check], backends: [{group: " + groups + "g1}]}, "
		old      = "{name: old, healthChecks: [check], customResponseHeaders: ['Strict-Transport-Security: max-age=300'], backends: [{group: " + groups + "g2}]}]\n"
		emptied  = "backendServices: [{name: web}, {name: old, backends: []}]\n"
		noHSTS   = "backendServices: [{name: web}, {name: old, customResponseHeaders: []}]\n"
	)
	routed := func(host, to, otherwise string) string {
		return "urlMap: {defaultService: " + otherwise + ", hostRules: [{hosts: ['" + host + "'], pathMatcher: m}], pathMatchers: [{name: m, defaultService: " + to + "}]}\n"
	}
	byDefault := applying(routed("www.example.com", "web", "old"))
	byWildcard := applying(routed("*.apps.example.com", "old", "web"))
	behindCDN := inExample("www.example.com A " + elsewhere)
	trySlips(t, projectSeed, www+zone+services+old+routed("origin.example.com", "old", "web"), []slip{
		{"a name with no address, where clients come directly", nil, emptied, ""},
		{"a CDN may send that name as its Host", []given{behindCDN}, emptied, "unproven=old"},
		{"and pass a header on", []given{behindCDN}, noHSTS, "unproven=old:hsts"},
		{"the default route", []given{byDefault}, emptied, "unproven=old"},
		{"a wildcard host rule", []given{byWildcard}, emptied, "unproven=old"},
	})
}

func TestEachAddressThatStaysNeedsConsentToEndPlainHTTP(t *testing.T) {
	const both = "frontends: [{address: {name: shop-ip}}, {address: {name: second-ip}, https: {name: second-https}, http: {name: second-http}}]\n"
	trySlips(t, projectSeed, www+zone+cloudRun+both+"http: serve\n", []slip{
		{"the zones name only one", []given{inExample("www.example.com A IP")}, "http: none", "unproven=second-http unproven=shop-http"},
	})
}
