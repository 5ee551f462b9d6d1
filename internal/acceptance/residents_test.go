package acceptance

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/safelb/safelb/routes"
)

// A resident is one spec on a shared URL map: its owner, shop, or a guest.
type resident struct {
	Name     string
	Type     routes.Type
	Hosts    []hostEntry
	Backend  string // what its own backend is: instances or run; a change to instances replaces it
	Probe    string // the path of its health check
	Timeout  int
	Borrows  bool // a guest may use the owner's backends, and another guest's
	HasSpare bool // the owner has a second backend, api
	Redirect bool // the owner redirects the names that nobody has
}

// A hostEntry sends the requests for LABEL.example.com to a backend, and those under /x/ to another.
type hostEntry struct {
	Label, Default, UnderX string
	Style                  string // how it spells that: pathRules, routeRules or weights
}

func (r resident) isOwner() bool { return r.Name == "shop" }

// drawResidents returns the owner, and then its guests.
func drawResidents(t *rapid.T) []*resident {
	typ := oneOf(t, "type", routes.GlobalExternal, routes.GlobalExternal, routes.Classic, routes.RegionalExternal)
	var residents []*resident
	for _, name := range []string{"shop", "a", "b", "c"}[:rapid.IntRange(3, 4).Draw(t, "residents")] {
		r := &resident{Name: name, Type: typ, Backend: oneOf(t, "backend", "instances", "run"), Probe: "/", Timeout: 30, HasSpare: name == "shop"}
		r.Borrows = !r.isOwner() && rapid.Bool().Draw(t, "borrows")
		r.toggleHost(t, name)
		residents = append(residents, r)
	}
	return residents
}

func (r *resident) change(t *rapid.T) {
	switch oneOf(t, "change", strings.Fields("host host route route backend backend probe timeout owner")...) {
	case "host":
		r.toggleHost(t, oneOf(t, "label", r.Name, r.Name+"2", "contested"))
	case "route":
		if len(r.Hosts) > 0 {
			i := rapid.IntRange(0, len(r.Hosts)-1).Draw(t, "entry")
			r.Hosts[i] = r.drawEntry(t, r.Hosts[i].Label)
		}
	case "backend":
		r.Backend = oneOf(t, "backend", "instances", "run")
	case "probe":
		r.Probe = oneOf(t, "probe", "/up", "/")
	case "timeout":
		r.Timeout = oneOf(t, "timeout", 60, 30)
	case "owner":
		r.HasSpare, r.Redirect = r.isOwner() && rapid.Bool().Draw(t, "spare"), r.isOwner() && rapid.Bool().Draw(t, "redirect")
	}
}

func (r *resident) toggleHost(t *rapid.T, label string) {
	if i := slices.IndexFunc(r.Hosts, func(h hostEntry) bool { return h.Label == label }); i >= 0 {
		r.Hosts = slices.Delete(r.Hosts, i, i+1)
	} else {
		r.Hosts = append(r.Hosts, r.drawEntry(t, label))
	}
}

func (r *resident) drawEntry(t *rapid.T, label string) hostEntry {
	backends := []string{r.Name}
	if r.isOwner() {
		backends = append(backends, r.Name, "api")
	} else if r.Borrows {
		backends = append(backends, "api", "shop", "a")
	}
	h := hostEntry{Label: label, Default: oneOf(t, "default", backends...), UnderX: oneOf(t, "under /x/", backends...), Style: "pathRules"}
	if r.Type != routes.Classic {
		h.Style = oneOf(t, "style", "pathRules", "routeRules", "weights")
	}
	return h
}

// hosts returns the entries that the spec lists. The owner names no backend that it has given up.
func (r resident) hosts() []hostEntry {
	return slices.DeleteFunc(slices.Clone(r.Hosts), func(h hostEntry) bool {
		return r.isOwner() && !r.HasSpare && (h.Default == "api" || h.UnderX == "api")
	})
}

func (h hostEntry) matcher() string {
	const rule = "routeRules: [{priority: 1, matchRules: [{prefixMatch: /x/}], %s}]"
	return "defaultService: " + h.Default + ", " + map[string]string{
		"pathRules":  "pathRules: [{paths: [/x/*], service: " + h.UnderX + "}]",
		"routeRules": fmt.Sprintf(rule, "service: "+h.UnderX),
		"weights":    fmt.Sprintf(rule, "routeAction: {weightedBackendServices: [{backendService: "+h.UnderX+", weight: 100}]}"),
	}[h.Style]
}

func (r resident) spec() string {
	var b strings.Builder
	list := func(key string, items []string) { fmt.Fprintf(&b, "%s: [%s]\n", key, strings.Join(items, ", ")) }
	fmt.Fprintf(&b, "name: %s\nomitted: reset\n", r.Name)

	var services, checks, endpointGroups []string
	if r.Backend == "instances" {
		services = append(services, fmt.Sprintf("{name: %s, timeoutSec: %d, healthChecks: [%[1]s], backends: [{group: g1}]}", r.Name, r.Timeout))
		checks = append(checks, fmt.Sprintf("{name: %s, httpHealthCheck: {port: 80, requestPath: %s}}", r.Name, r.Probe))
	} else {
		services = append(services, fmt.Sprintf("{name: %s, backends: [{group: %[1]s-run}]}", r.Name))
		endpointGroups = append(endpointGroups, fmt.Sprintf("{name: %s-run, region: %s, cloudRun: {service: %[1]s}}", r.Name, region))
	}
	if r.HasSpare {
		services = append(services, "{name: api, healthChecks: [api], backends: [{group: g2}]}")
		checks = append(checks, "{name: api, httpHealthCheck: {port: 80}}")
	}
	list("backendServices", services)
	list("healthChecks", checks)
	list("networkEndpointGroups", endpointGroups)

	var entries, rules, matchers []string
	for _, h := range r.hosts() {
		entries = append(entries, fmt.Sprintf("{names: [%s.example.com], %s}", h.Label, h.matcher()))
		rules = append(rules, fmt.Sprintf("{hosts: [%s.example.com], pathMatcher: %[1]s}", h.Label))
		matchers = append(matchers, fmt.Sprintf("{name: %s, %s}", h.Label, h.matcher()))
	}
	if !r.isOwner() {
		list("hosts", entries)
		return b.String() + "urlMap: {name: shop}\n"
	}
	fmt.Fprintf(&b, "type: %s\ndomains: ['*.example.com']\nzones: [{name: example, dnsName: example.com, description: Made by hand}]\n", r.Type)
	if r.Type == routes.RegionalExternal {
		fmt.Fprintf(&b, "region: %s\n", region)
	}
	if r.Redirect {
		b.WriteString("urlMap:\n  defaultUrlRedirect: {hostRedirect: example.org}\n")
	} else {
		b.WriteString("urlMap:\n  defaultService: shop\n")
	}
	list("  hostRules", rules)
	list("  pathMatchers", matchers)
	return b.String()
}
