package exposure

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/routes"
)

// compareRedirectGone flags plain HTTP requests that were sent to HTTPS, and would be served.
func (c *comparison) compareRedirectGone(r rerouting, class class, flag func(hazard.Hazard)) {
	router, request := c.before.router(r.from.routing), class.example
	request.Scheme = "http"
	// A redirect to another host, such as that of a maintenance page, was not there for security.
	if r.from.https || router != nil && !strings.HasPrefix(router.Match(request).URL, "https://"+request.Host+"/") {
		return
	}
	if r.from.urlMap == r.to.urlMap || r.from.urlMap == c.LB.URLMap {
		flag(lost(r.from.urlMap.Name, redirectLoss, "Some plain HTTP requests would be served, and no longer redirected to HTTPS."))
	} else {
		flag(lost(r.to.proxy.Name, redirectLoss, "%s would serve plain HTTP, and no longer redirect to HTTPS.", r.to.proxy.Short()))
	}
}

// compareLastingRedirects follows the redirects of each URL map that has one to a name which is dropped or moves.
func (c *comparison) compareLastingRedirects() {
	isAffected := func(host string) bool {
		host = view.RedirectHost(host)
		return c.hasMoved(host) || c.isDropped(host) || c.isDropped(certset.Wildcard(host))
	}
	for _, h := range c.order {
		targets := lists.Map(lists.Filter(c.after.URLMap(h.to.urlMap).RedirectHosts(), isAffected), view.RedirectHost)
		if len(targets) == 0 {
			continue
		}
		r := c.reroutingOf(h)
		for _, change := range c.after.redirectsOf(h.to.routing) {
			if slices.ContainsFunc(change.Hosts, r.hadRequests) {
				redirected := class{hosts: change.Hosts, example: change.Example, after: change.After, isExact: true}
				c.followRedirects(r, redirected, func(h hazard.Hazard) {
					c.flagClass(r, redirected, Finding{Hazard: h, Names: targets, ByDNS: slices.ContainsFunc(targets, c.hasMoved)})
				})
			}
		}
	}
}

func (c *comparison) hasMoved(name string) bool {
	return c.moved[name] || c.moved[certset.Wildcard(name)]
}

// followRedirects flags a class whose redirect comes to lead nowhere, for any name that had its requests served.
func (c *comparison) followRedirects(r rerouting, class class, flag func(hazard.Hazard)) {
	request := class.example
	request.Scheme = r.to.scheme()
	// A redirect that stays on plain HTTP is no stand-in for one to HTTPS.
	if router := c.after.router(r.to.routing); class.before.RedirectCode != 0 && router != nil && strings.HasPrefix(router.Match(request).URL, "http://") {
		c.compareRedirectGone(r, class, flag)
	}
	lasts := func(name string) bool { return !c.isDropped(name) && c.staysAt(r.to, name) }
	hasNames := func(pattern string) bool { return slices.ContainsFunc(r.names[pattern], lasts) }
	if c.before.knowsAllNames(r.from) && !slices.ContainsFunc(class.hosts, hasNames) {
		return
	}
	if host := view.RedirectHost(class.after.URL); host != view.RedirectHost(request.Host) && c.after.dns.resolve(internet, host).outside != "" {
		c.Wanted.DNS = true // another of the project's zones may have it
		if c.isDropped(host) && slices.ContainsFunc(class.hosts, hasNames) {
			flag(hazard.New(hazard.Unproven, r.from.rule.Name, "%s would redirect %s to %s, which would no longer be served here. "+
				"Check that it is served elsewhere, or change the redirect.", r.to.rule.Short(), request, host))
		}
	}
	// With the example's host, which may be made up, only a fault that is the same for every name shows.
	if failing, why := c.newlyLost(r.handOver, request, false); why != "" {
		flag(hazard.New(hazard.Outage, r.from.rule.Name, "%s would redirect %s, and %s", r.to.rule.Short(), failing, why))
		return
	}
	was, _ := c.before.follow(r.from, request, false)
	now, _ := c.after.follow(r.to, request, false)
	for _, backend := range lists.OnlyIn(now, was) {
		c.doubtProbe(backend, was, flag)
	}
	for _, pattern := range class.hosts {
		for _, name := range r.names[pattern] {
			request.Host = world.ProbeName(name)
			if !lasts(name) || !c.before.serves(r.from, request.Host) {
				continue
			}
			if _, why := c.newlyLost(r.handOver, request, true); why != "" {
				flag(hazard.New(hazard.Outage, name, "%s would be redirected, and %s", name, why))
			}
		}
	}
}

// comesTo reports whether DNS starts to send a name to an entrance that may serve it.
func (c *comparison) comesTo(e *entrance, name string) bool {
	return !c.isDropped(name) && slices.ContainsFunc(c.after.dns.viewpoints(), func(viewpoint string) bool {
		was, now := c.before.dns.resolve(viewpoint, name), c.after.dns.resolve(viewpoint, name)
		return slices.Contains(now.addresses, e.ip) && !slices.Contains(was.addresses, e.ip)
	})
}

// staysAt is false if the zones show that a name will not lead to an entrance.
func (c *comparison) staysAt(e *entrance, name string) bool {
	return slices.ContainsFunc(c.after.dns.viewpoints(), func(viewpoint string) bool {
		now := c.after.dns.resolve(viewpoint, name)
		return now.outside != "" || slices.Contains(now.addresses, e.ip)
	})
}

// newlyLost returns a request like the example whose redirects come to end nowhere, and says why. The reason is empty if there is none.
func (c *comparison) newlyLost(h handOver, example routes.Request, isReal bool) (_ routes.Request, why string) {
	for _, request := range c.after.withDeadEnds(h.to, example) {
		if _, why := c.after.follow(h.to, request, isReal); why != "" {
			if _, was := c.before.follow(h.from, request, isReal); was == "" {
				return request, why
			}
		}
	}
	return example, ""
}
