package view

import (
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
)

// WithHostsOf returns a copy that routes some hosts by one of another map's path matchers or,
// with no name for that, by the other's defaults.
func (m URLMap) WithHostsOf(other URLMap, matcherName string, hosts []string) URLMap {
	matcher := body.WithFields(nil, other, kinds.DefaultRoute.Service, kinds.DefaultRoute.Action, "defaultUrlRedirect")
	if named := other.matcherNamed(matcherName); named != nil {
		matcher = body.Clone(named)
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
		matchersField:  body.List(append(matchers, matcher)),
		hostRulesField: body.List(append(hostRules, newHostRule(hosts, name, ownerOf(matcher)))),
	})
}

const earlyMatcher = "safelb-early"

// IsEarlyMatcher reports whether [URLMap.WithHostsOf] made the path matcher of that name.
func IsEarlyMatcher(name string) bool { return strings.HasPrefix(name, earlyMatcher) }
