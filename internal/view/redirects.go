package view

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
)

// RedirectHosts returns the hosts that the map's redirects name, as they are spelled.
func (m URLMap) RedirectHosts() []string { return redirectHostsIn(append(m.matchers(), m)) }

// RedirectHostsOf returns those of one path matcher or, with no name for that, of the map's default.
func (m URLMap) RedirectHostsOf(matcherName string) []string {
	if matcherName == "" {
		return redirectHostsIn([]body.Object{m})
	}
	return redirectHostsIn(lists.Filter(m.matchers(), func(o body.Object) bool { return o[NameField] == matcherName }))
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

// WithHostsOf returns a copy that routes some hosts by one of another map's path matchers or,
// with no name for that, by the other's defaults.
func (m URLMap) WithHostsOf(other URLMap, matcherName string, hosts []string) URLMap {
	matcher := body.WithFields(nil, other, kinds.DefaultRoute.Service, kinds.DefaultRoute.Action, "defaultUrlRedirect")
	if i := slices.IndexFunc(other.matchers(), func(o body.Object) bool { return o[NameField] == matcherName }); i >= 0 {
		matcher = body.Clone(other.matchers()[i])
	}
	name := naming.Derive(earlyMatcher, body.Text([]any{matcher, body.List(hosts)}), "")
	matcher[NameField] = name

	moves := lists.Set(hosts)
	var hostRules []body.Object
	for _, rule := range m.hostRules() {
		if staying := lists.Filter(body.Elements[string](rule, "hosts"), func(host string) bool { return !moves[strings.ToLower(host)] }); len(staying) > 0 {
			hostRules = append(hostRules, body.Apply(rule, body.Object{"hosts": body.List(staying)}))
		}
	}
	isUsed := lists.Set(lists.Map(hostRules, func(rule body.Object) string { return body.String(rule, "pathMatcher") }))
	matchers := lists.Filter(m.matchers(), func(o body.Object) bool { return isUsed[body.String(o, NameField)] })
	return body.Apply(m, body.Object{
		"pathMatchers": body.List(append(matchers, matcher)),
		"hostRules":    body.List(append(hostRules, newHostRule(hosts, name, ownerOf(matcher)))),
	})
}

const earlyMatcher = "safelb-early"

// IsEarlyMatcher reports whether [URLMap.WithHostsOf] made the path matcher of that name.
func IsEarlyMatcher(name string) bool { return strings.HasPrefix(name, earlyMatcher) }

// RedirectHost returns the folded name, with no port, in a redirect's location or host.
func RedirectHost(location string) string {
	if _, rest, hasScheme := strings.Cut(location, "://"); hasScheme {
		location = rest
	}
	if end := strings.IndexAny(location, ":/?"); end >= 0 {
		location = location[:end]
	}
	return strings.TrimSuffix(strings.ToLower(location), ".")
}
