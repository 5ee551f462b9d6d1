package view

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
)

// RedirectHosts returns the hosts that the map's redirects name, as they are spelled.
func (m URLMap) RedirectHosts() []string { return redirectHostsIn(append(m.matchers(), m)) }

// RedirectHostsOf returns those of one path matcher or, with no name for that, of the map's default.
func (m URLMap) RedirectHostsOf(matcherName string) []string {
	if matcherName == "" {
		return redirectHostsIn([]body.Object{m})
	}
	return redirectHostsIn([]body.Object{m.matcherNamed(matcherName)})
}

func redirectHostsIn(holders []body.Object) (hosts []string) {
	for _, holder := range holders {
		hosts = append(hosts, body.String(holder, "defaultUrlRedirect.hostRedirect"))
		for _, rule := range slices.Concat(body.Elements[body.Object](holder, "pathRules"), body.Elements[body.Object](holder, "routeRules")) {
			hosts = append(hosts, body.String(rule, "urlRedirect.hostRedirect"))
		}
	}
	return lists.OnlyIn(lists.Distinct(hosts), []string{""})
}

// NewRedirectToHost returns a map that redirects every request to one host.
func NewRedirectToHost(host string) URLMap {
	return URLMap{"defaultUrlRedirect": body.Object{"hostRedirect": host}}
}

// RedirectHost returns the folded name, with no port, in a redirect's location or host.
func RedirectHost(location string) string {
	if _, rest, hasScheme := strings.Cut(location, "://"); hasScheme {
		location = rest
	}
	if end := strings.IndexAny(location, ":/?"); end >= 0 {
		location = location[:end]
	}
	return hostname.Fold(location)
}
