package acceptance

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/lists"
)

// A picture is the simulator's state at one moment. It tells what a name's requests pass
// through from the snapshot alone, so that it can judge the planner's hazards.
type picture struct {
	resources map[string]object   // by path within the project
	records   map[string][]object // by the zone's name
	outside   map[string][]string // the addresses of names outside the zones
}

func (w *world) picture() picture {
	var snapshot map[string]json.RawMessage
	must(0, json.Unmarshal(w.sim.Snapshot(), &snapshot))
	p := picture{resources: map[string]object{}, records: map[string][]object{}}
	for key, value := range snapshot {
		var items []object
		key = strings.Replace(key, "projects/dns-hub/", "projects/acme/", 1) // no history has a zone of one name in both
		switch collection, ours := strings.CutPrefix(key, "projects/acme/"); {
		case key == "_sim":
			var settings struct{ ExternalDNS map[string][]string }
			must(0, json.Unmarshal(value, &settings))
			p.outside = settings.ExternalDNS
		case ours && path.Base(collection) == "rrsets":
			must(0, json.Unmarshal(value, &items))
			p.records[path.Base(path.Dir(collection))] = items
		case ours:
			must(0, json.Unmarshal(value, &items))
			for _, item := range items {
				p.resources[collection+"/"+path.Base(textAt(item, "name"))] = item
			}
		}
	}
	return p
}

func textAt(o object, key string) string {
	text, _ := o[key].(string)
	return text
}

func listAt[T any](o object, key string) (list []T) {
	items, _ := o[key].([]any)
	for _, item := range items {
		list = append(list, item.(T))
	}
	return list
}

func kindOf(resource string) string { return path.Base(path.Dir(resource)) }

func isUnder(name, domain string) bool { return name == domain || strings.HasSuffix(name, "."+domain) }

func undotted(name string) string { return strings.TrimSuffix(name, ".") }

// A trail is the names, records, zones and resources that some requests pass through, as hazards name them.
type trail map[string]bool

// trailOf follows a host of an outage or a loss: a name, *, or the path of an endpoint group.
func (p picture) trailOf(host string) trail {
	t := trail{}
	if group, isGroup := strings.CutPrefix(host, "projects/acme/"); isGroup {
		p.climb(group, t)
	} else {
		p.visit(host, t)
	}
	return t
}

// climb adds a resource, and all that leads to it. A trial copy stands for its service, whose new groups it gets first.
func (p picture) climb(resource string, t trail) {
	name, _, _ := strings.Cut(path.Base(resource), "-trial-")
	t[name] = true
	for user, o := range p.resources {
		if links, _ := linksIn(o); slices.Contains(links, resource) {
			p.climb(user, t)
		}
	}
}

func (p picture) visit(host string, t trail) {
	if t["visit "+host] {
		return
	}
	t["visit "+host] = true
	addresses, known := p.resolve(host, t, maxAliases)
	for resource, o := range p.resources {
		isThere := !known || slices.Contains(addresses, textAt(o, "IPAddress")) || slices.Contains(addresses, textAt(o, "address"))
		if kind := kindOf(resource); isThere && (kind == "forwardingRules" || kind == "addresses") {
			p.descend(resource, host, t)
		}
	}
}

// addressesOf is resolve without the trail.
func (p picture) addressesOf(name string) (addresses []string, known bool) {
	return p.resolve(name, trail{}, maxAliases)
}

// maxAliases is longer than any chain of CNAMEs that does not loop.
const maxAliases = 8

// rulesAt returns the forwarding rules on some addresses.
func (p picture) rulesAt(addresses ...string) []object {
	return lists.Filter(p.rules(), func(rule object) bool { return slices.Contains(addresses, textAt(rule, "IPAddress")) })
}

func (p picture) rules() (rules []object) {
	for resource, o := range p.resources {
		if kindOf(resource) == "forwardingRules" {
			rules = append(rules, o)
		}
	}
	return rules
}

// withDNSOf returns the resources of one moment under the DNS answers of another.
func (p picture) withDNSOf(other picture) picture {
	resources := maps.Clone(p.resources)
	for zone := range other.records {
		resources["managedZones/"+zone] = other.resources["managedZones/"+zone]
	}
	return picture{resources, other.records, other.outside}
}

// resolve gives a name's addresses in every zone, public or private. They are not known
// if it is left to its owner, who may point it at any rule.
func (p picture) resolve(name string, t trail, hops int) (addresses []string, known bool) {
	t[name] = true
	addresses, known = p.outside[name]
	addresses, targetsKnown := slices.Clone(addresses), true
	for zone, records := range p.records {
		settings := p.resources["managedZones/"+zone]
		if !isUnder(name, undotted(textAt(settings, "dnsName"))) {
			continue
		}
		t[zone], known = true, known || settings["visibility"] != "private"
		for _, set := range answering(records, name) {
			t[undotted(textAt(set, "name"))] = true
			for _, data := range valuesOf(set) {
				if kind := set["type"]; kind == "A" || kind == "AAAA" {
					addresses = append(addresses, data)
				} else if (kind == "CNAME" || kind == "ALIAS") && hops > 0 {
					more, isKnown := p.resolve(undotted(data), t, hops-1)
					addresses, targetsKnown = append(addresses, more...), targetsKnown && isKnown
				}
			}
		}
	}
	return addresses, known && targetsKnown
}

// answering returns the record sets at a name. If the zone has nothing at or under it, they are those of the
// wildcard just below the nearest name that it does have.
func answering(records []object, name string) []object {
	at := func(owner string) []object {
		return lists.Filter(records, func(set object) bool { return set["name"] == owner+"." })
	}
	for node, owner := name, name; node != ""; owner = "*." + node {
		if slices.ContainsFunc(records, func(set object) bool { return isUnder(undotted(textAt(set, "name")), node) }) {
			return at(owner)
		}
		_, node, _ = strings.Cut(node, ".")
	}
	return nil
}

// descend adds a resource, and all that a host's requests reach from it.
func (p picture) descend(resource, host string, t trail) {
	t[path.Base(resource)] = true
	o := p.resources[resource]
	if kindOf(resource) == "urlMaps" {
		o = routesOf(o, host)
	}
	links, redirects := linksIn(o)
	for _, link := range links {
		p.descend(link, host, t)
	}
	for _, target := range redirects {
		p.visit(target, t)
	}
}

// routesOf returns the part of a URL map that decides for a host.
func routesOf(urlMap object, host string) object {
	matchers := map[string]object{}
	for _, matcher := range listAt[object](urlMap, "pathMatchers") {
		matchers[textAt(matcher, "name")] = matcher
	}
	routes, longest := maps.Clone(urlMap), 0
	delete(routes, "pathMatchers")
	for _, rule := range listAt[object](urlMap, "hostRules") {
		for _, pattern := range listAt[string](rule, "hosts") {
			if suffix, isWild := strings.CutPrefix(pattern, "*"); pattern == host {
				return matchers[textAt(rule, "pathMatcher")]
			} else if isWild && strings.HasSuffix(host, suffix) && len(pattern) > longest {
				routes, longest = matchers[textAt(rule, "pathMatcher")], len(pattern)
			}
		}
	}
	return routes
}

var linkInProject = regexp.MustCompile(`(?:^|/)projects/(?:acme|\d+)/(.+)`)

// linksIn returns the resources that a value uses, and the hosts to which it redirects.
func linksIn(value any) (links, redirects []string) {
	var walk func(key string, value any)
	walk = func(key string, value any) {
		if slices.Contains([]string{"name", "selfLink", "users", "usedBy", "gclbTargets", "tests"}, key) {
			return
		}
		switch value := value.(type) {
		case object:
			for key, field := range value {
				walk(key, field)
			}
		case []any:
			for _, item := range value {
				walk(key, item)
			}
		case string:
			if match := linkInProject.FindStringSubmatch(value); match != nil {
				links = append(links, match[1])
			} else if key == "hostRedirect" {
				redirects = append(redirects, value)
			}
		}
	}
	walk("", value)
	return links, redirects
}

// issuedNames returns the names of the certificates that are issued or uploaded.
func (p picture) issuedNames() (names []string) {
	for _, o := range p.resources {
		if o["expireTime"] != nil {
			names = slices.Concat(names, listAt[string](o, "sanDnsnames"), listAt[string](o, "subjectAlternativeNames"))
		}
	}
	return lists.Distinct(names)
}

// awaitingCertificates returns the names that have a managed certificate, and none that is issued.
func (p picture) awaitingCertificates() (pending []string) {
	for _, o := range p.resources {
		if managed, _ := o["managed"].(object); o["expireTime"] == nil {
			pending = append(pending, listAt[string](managed, "domains")...)
		}
	}
	return lists.OnlyIn(pending, p.issuedNames())
}

// routedNames returns the names and wildcards that host rules spell.
func (p picture) routedNames() (names []string) {
	for _, o := range p.resources {
		names = append(names, hostsOf(o)...)
	}
	return lists.OnlyIn(names, []string{"*"})
}

// recordedNames returns the hosts whose records say where they lead. No spec need list them: some only repeat a wildcard.
func (p picture) recordedNames() (names []string) {
	for _, sets := range p.records {
		for _, set := range sets {
			if name := undotted(textAt(set, "name")); name[0] != '_' && slices.Contains([]any{"A", "AAAA", "CNAME", "ALIAS"}, set["type"]) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return names
}
