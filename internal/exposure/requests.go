package exposure

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// A rerouting is a hand-over in which the routes differ, with the hosts that had requests.
type rerouting struct {
	handOver
	names    map[string][]string // the served names, by the host pattern that they fall under
	spare    map[string][]string // likewise, those that may be served: see spareNames
	isListed map[string]bool     // the patterns of the old URL map
	isGuess  map[string]bool     // the names in outside DNS that only a new host rule spells; plain HTTP would serve any
	isWhole  bool                // if not, only the names are handed over
}

// anyHost is the pattern of the hosts that no rule lists.
const anyHost = "*"

// A class is requests that are treated alike before, and alike after.
type class struct {
	hosts         []string // patterns
	example       routes.Request
	before, after routes.Result
	isExact       bool // if not, the targets are only those that the requests may go to
}

// compareRequests finds the classes of request that lose by being routed differently.
func (c *comparison) compareRequests() {
	differences := map[[2]routing][]class{}
	for _, h := range slices.Concat(c.order, c.fallbacks) {
		routings := [2]routing{h.from.routing, h.to.routing}
		if h.from.routing == h.to.routing && !c.written[h.to.urlMap] {
			continue
		}
		if _, known := differences[routings]; !known {
			differences[routings] = c.classesOf(h)
		}
		r := c.reroutingOf(h)
		for _, class := range append(differences[routings], c.portClasses(h)...) {
			if slices.ContainsFunc(class.hosts, r.hadRequests) {
				c.compareClass(r, class)
			}
		}
	}
}

// hadRequests is false for a host that is new to the URL map, and has not been served without it.
func (r rerouting) hadRequests(pattern string) bool {
	return r.isWhole && (pattern == anyHost || r.isListed[pattern]) || len(r.names[pattern]) > 0
}

func (c *comparison) reroutingOf(h handOver) rerouting {
	if r, known := c.reroutings[h]; known {
		return r
	}
	old := c.before.URLMap(h.from.urlMap).Hosts()
	r := rerouting{handOver: h, names: map[string][]string{}, spare: map[string][]string{}, isListed: lists.Set(old), isWhole: c.isWhole[h]}
	patterns := lists.Set(append(old, c.after.URLMap(h.to.urlMap).Hosts()...))
	names := slices.Clone(c.namesAt(h.from))
	r.isGuess = lists.Set(lists.Filter(lists.OnlyIn(slices.Collect(maps.Keys(patterns)), slices.Concat(old, names, c.handOvers[h])), func(name string) bool {
		return !h.from.https && c.before.dns.resolve(internet, name).outside == name
	}))
	// A wildcard certificate, or plain HTTP, serves names that only the zones or the new routes spell.
	for _, name := range slices.Concat(c.before.dns.hosts(), slices.Collect(maps.Keys(patterns)), c.hostsPastRedirect(h)) {
		if c.mayHaveServed(h.from, name) {
			names = append(names, name)
		}
	}
	if !r.isWhole {
		names = lists.Filter(names, func(name string) bool { return c.comesTo(h.to, name) })
	}
	names = append(names, c.handOvers[h]...)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		pattern := patternOf(world.ProbeName(name), patterns)
		r.names[pattern] = append(r.names[pattern], name)
	}
	if r.isWhole {
		for _, name := range c.spareNames(h) {
			pattern := patternOf(world.ProbeName(name), patterns)
			r.spare[pattern] = append(r.spare[pattern], name)
		}
	}
	c.reroutings[h] = r
	return r
}

// hostsPastRedirect returns the names in the zones that have a host rule where plain HTTP comes to be redirected.
func (c *comparison) hostsPastRedirect(h handOver) []string {
	secure := c.after.httpsAt(h.to.ip)
	if secure == nil || !c.startsToRedirect(h) {
		return nil
	}
	return lists.Filter(c.after.URLMap(secure.urlMap).Hosts(), func(name string) bool {
		return slices.ContainsFunc(c.before.dns.viewpoints(), func(viewpoint string) bool { return c.before.dns.resolve(viewpoint, name).outside == "" })
	})
}

// mayHaveServed reports whether an entrance answers for a name, and nothing shows that the name leads elsewhere.
func (c *comparison) mayHaveServed(e *entrance, name string) bool {
	if name == anyHost || !c.before.serves(e, world.ProbeName(name)) {
		return false
	}
	secure := lists.Filter(c.before.byIP[e.ip], isHTTPS)
	isCertified := slices.ContainsFunc(secure, func(other *entrance) bool { return c.before.serves(other, world.ProbeName(name)) })
	return slices.ContainsFunc(c.before.dns.viewpoints(), func(viewpoint string) bool {
		was := c.before.dns.resolve(viewpoint, name)
		// Beside HTTPS, only a record shows that plain HTTP serves a name with no certificate. Another of the project's zones may have one.
		c.Wanted.DNS = c.Wanted.DNS || was.outside != "" && len(secure) > 0 && !isCertified
		return slices.Contains(was.addresses, e.ip) || was.outside != "" && (e.https || len(secure) == 0)
	})
}

// patternOf returns the most specific host pattern that a name fits.
func patternOf(name string, patterns map[string]bool) string {
	if patterns[name] {
		return name
	}
	for i := range name {
		if pattern := "*" + name[i:]; (name[i] == '.' || name[i] == '-') && patterns[pattern] {
			return pattern
		}
	}
	return anyHost
}

func evenly(backends []string) routes.Result {
	return routes.Result{Targets: lists.Map(backends, func(backend string) routes.Target { return routes.Target{Backend: backend, Weight: 1} })}
}

func (c *comparison) classesOf(h handOver) (classes []class) {
	was, now := c.before.URLMap(h.from.urlMap).WithoutWarmUp(), c.after.URLMap(h.to.urlMap).WithoutWarmUp()
	difference := c.Rerouted
	if difference == nil || h.from.urlMap != c.LB.URLMap || h.to.urlMap != c.FinalURLMap {
		stated, _ := now.Message() // one that cannot be read leaves every request undecided
		difference = new(world.DiffRoutes(was, now, stated, h.to.typ))
	}
	for _, change := range difference.Changes {
		classes = append(classes, class{change.Hosts, change.Example, change.Before, change.After, true})
	}
	for _, undecided := range difference.Undecided {
		hosts := undecided.Hosts
		if len(hosts) == 0 {
			hosts = []string{anyHost}
		}
		classes = append(classes, class{hosts: hosts, before: evenly(undecided.Before), after: evenly(undecided.After)})
	}
	return classes
}

// portClasses returns the requests that a migration reroutes. Classic ignores a port in the
// Host header. The other types match it, so such a request misses its host's rule.
func (c *comparison) portClasses(h handOver) (classes []class) {
	was, now := c.before.router(h.from.routing), c.after.router(h.to.routing)
	if h.from.typ != routes.Classic || h.to.typ == routes.Classic || was == nil || now == nil {
		return nil
	}
	for _, pattern := range c.before.URLMap(h.from.urlMap).Hosts() {
		host := strings.Replace(pattern, "*", "any", 1) + ":" + strconv.Itoa(h.from.port)
		if before, after := was.Backends(host), now.Backends(host); pattern != anyHost && !slices.Equal(before, after) {
			classes = append(classes, class{hosts: []string{pattern}, example: routes.Request{Host: host}, before: evenly(before), after: evenly(lists.OnlyIn(after, before))})
		}
	}
	return classes
}

func (c *comparison) compareClass(r rerouting, class class) {
	causes := []refs.Ref{r.to.urlMap, r.to.proxy, r.to.rule}
	if r.from.urlMap != r.to.urlMap {
		causes = []refs.Ref{r.to.proxy, r.to.rule, r.to.urlMap}
	}
	flag := func(h hazard.Hazard) { c.flagClass(r, class, Finding{Hazard: h, Causes: causes}) }
	before, after := world.BackendsOf(class.before.Targets), world.BackendsOf(class.after.Targets)
	for _, backend := range slices.Concat(before, after) {
		c.want(backend)
	}
	if r.from.https != r.to.https && (class.before.RedirectCode != 0 || class.after.RedirectCode != 0) {
		return // a redirect is judged on its own scheme
	}
	c.compareOwners(r, class, func(h hazard.Hazard) { c.flag(h, causes...) })
	if class.after.RedirectCode != 0 {
		c.followRedirects(r, class, flag)
		c.doubtSpareNames(r, class, func(h hazard.Hazard) { c.flag(h, causes...) })
		return
	}
	if class.before.RedirectCode != 0 {
		c.compareRedirectGone(r, class, flag)
	}
	c.compareProtections(r, class, flag)
	wasUp := class.before.RedirectCode != 0 || slices.ContainsFunc(before, func(backend refs.Ref) bool { return c.before.whyDown(backend) == "" })
	for _, backend := range after {
		if !wasUp || world.ShareOf(class.after.Targets, backend) <= world.ShareOf(class.before.Targets, backend) {
			continue
		}
		if why := c.after.whyDown(backend); why != "" {
			flag(hazard.New(hazard.Outage, backend.Name, "%s would take traffic, and %s", backend.Short(), why))
		}
		c.doubtTargets(backend, flag)
		c.doubtProbe(backend, before, flag)
	}
}

// compareOwners flags a host that no longer leads to another spec's backend.
func (c *comparison) compareOwners(r rerouting, class class, flag func(hazard.Hazard)) {
	router := c.after.router(r.to.routing)
	for _, backend := range world.BackendsOf(class.before.Targets) {
		owner := c.Before.OwnerOf(backend)
		if owner == "" || owner == c.Before.Owner || router == nil || r.from.typ != r.to.typ {
			continue
		}
		for _, host := range lists.Filter(class.hosts, func(host string) bool { return r.isListed[host] && host != anyHost && !c.isOwnHost(r, host) }) {
			if !slices.Contains(backendsOfHost(router, host), backend) && r.from.https == r.to.https && class.after.RedirectCode == 0 {
				flag(hazard.New(hazard.DropsDomain, host, "%s leads to %s, which belongs to the spec %q, and would no longer. Keep its host rule in the URL map.", host, backend.Short(), owner))
			}
		}
	}
}
