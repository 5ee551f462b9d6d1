package view

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
)

// Host is one element of a spec's hosts: a path matcher, and the names that lead to it.
type Host struct {
	Names   []string
	Matcher body.Object
}

// NewHosts returns a host rule and a path matcher for each host, with the owner's mark.
// A matcher's name is derived from the owner's, since specs that know nothing of each other may choose the same.
func NewHosts(owner string, hosts []Host) URLMap {
	var rules, matchers []body.Object
	for _, host := range hosts {
		matcher := Resource(body.Clone(host.Matcher))
		name := naming.Derive(cmp.Or(matcher.Name(), owner), owner+" "+cmp.Or(host.Names...), "")
		matcher.SetName(name)
		setOwner(matcher, owner)
		rules, matchers = append(rules, newHostRule(host.Names, name, owner)), append(matchers, matcher)
	}
	return newEntries(rules, matchers)
}

// MarkedFor returns a copy of some marked entries with another spec's mark.
func (m URLMap) MarkedFor(owner string) URLMap {
	out := URLMap(body.Clone(m))
	for _, entry := range slices.Concat(out.hostRules(), out.matchers()) {
		setOwner(entry, owner)
	}
	return out
}

func newHostRule(hosts []string, matcher, owner string) body.Object {
	rule := body.Object{"hosts": body.List(hosts), "pathMatcher": matcher}
	if owner != "" {
		setOwner(rule, owner)
	}
	return rule
}

func newEntries(rules, matchers []body.Object) URLMap {
	return URLMap{hostRulesField: body.List(rules), matchersField: body.List(matchers)}.entries()
}

// A Claim is a host that a rule spells, and the spec whose mark the rule bears, if any.
type Claim struct{ Host, Owner string }

// Claims returns one for each host of each rule.
func (m URLMap) Claims() (claims []Claim) {
	for _, rule := range m.hostRules() {
		owner := ownerOf(rule)
		for _, host := range body.Elements[string](rule, "hosts") {
			claims = append(claims, Claim{hostname.Fold(host), owner})
		}
	}
	return claims
}

var trailingPort = regexp.MustCompile(`:\d+$`)

func bareHost(host string) string { return hostname.Fold(trailingPort.ReplaceAllString(host, "")) }

// ClaimedBy returns the claims in others to hosts that m spells too. A port makes no other host.
func (m URLMap) ClaimedBy(others URLMap) []Claim {
	spelled := lists.Set(lists.Map(m.Hosts(), bareHost))
	return lists.Filter(others.Claims(), func(c Claim) bool { return spelled[bareHost(c.Host)] })
}

var entryPath = regexp.MustCompile(`^(hostRules|pathMatchers)\[(\d+)\](.*)$`)

// cutEntry splits a path such as pathMatchers[2].pathRules[0]. The list is "" if the path leads into no entry.
func cutEntry(path string) (list string, index int, rest string) {
	parts := entryPath.FindStringSubmatch(path)
	if parts == nil {
		return "", 0, path
	}
	index, _ = strconv.Atoi(parts[2])
	return parts[1], index, parts[3]
}

// PathIn returns a path into m as one into the share of m. It reports false if that leads into something else.
// A path to a whole list, or to the map, is in every share.
func (s Share) PathIn(m URLMap, path string) (string, bool) {
	list, index, rest := cutEntry(path)
	entries := body.Elements[body.Object](m, list)
	if index >= len(entries) {
		return path, !s.OnlyHosts || path == "" || slices.Contains(entryFields, path)
	}
	return list + "[" + strconv.Itoa(len(lists.Filter(entries[:index], s.holds))) + "]" + rest, s.holds(entries[index])
}

// HostsPath returns a path into what [NewHosts] gave, as the spec spells it after the key hosts.
func HostsPath(path string) string {
	list, index, rest := cutEntry(path)
	if list == "" {
		return ""
	}
	if names, isNames := strings.CutPrefix(rest, ".hosts"); isNames {
		rest = ".names" + names
	}
	return "[" + strconv.Itoa(index) + "]" + rest
}

// PathOfHost returns the path of the first place where a rule spells a host, with any port.
func (m URLMap) PathOfHost(host string) string {
	for i, rule := range m.hostRules() {
		if j := slices.IndexFunc(body.Elements[string](rule, "hosts"), func(other string) bool { return bareHost(other) == bareHost(host) }); j >= 0 {
			return fmt.Sprintf("%s[%d].hosts[%d]", hostRulesField, i, j)
		}
	}
	return ""
}
