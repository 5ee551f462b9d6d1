package exposure

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// maxRedirects is about as many as a browser follows.
const maxRedirects = 20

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

// redirectsOf returns each class of request that a URL map redirects.
func (s *side) redirectsOf(r routing) []routes.Change {
	if _, known := s.redirects[r]; !known {
		// Every class differs from a map that sends all requests where no real one does.
		urlMap := s.URLMap(r.urlMap).WithoutWarmUp()
		stated, _ := urlMap.Message()
		all := world.DiffRoutes(view.NewRedirectToHost("invalid"), urlMap, stated, r.typ).Changes
		s.redirects[r] = lists.Filter(all, func(change routes.Change) bool { return change.After.RedirectCode != 0 })
	}
	return s.redirects[r]
}

// followAll returns the backends that a name's requests to an entrance come to, and why some of them end nowhere, if they do.
func (s *side) followAll(e *entrance, name string) (backends []refs.Ref, why string) {
	backends = s.backendsFor(e, name)
	paths := lists.Map(s.redirectsOf(e.routing), func(change routes.Change) string { return change.Example.Path })
	for _, path := range lists.Distinct(paths) {
		more, whyNot := s.follow(e, routes.Request{Scheme: e.scheme(), Host: world.ProbeName(name), Path: path}, false)
		backends, why = append(backends, more...), cmp.Or(why, whyNot)
	}
	return lists.Distinct(backends), why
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
	if why := c.whyNewlyLost(r.handOver, request, false); why != "" {
		flag(hazard.New(hazard.Outage, r.from.rule.Name, "%s would redirect %s, and %s", r.to.rule.Short(), request, why))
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
			if why := c.whyNewlyLost(r.handOver, request, true); why != "" {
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

// whyNewlyLost says why a request's redirects come to end nowhere. It returns "" if they do not, or did so before.
func (c *comparison) whyNewlyLost(h handOver, request routes.Request, isReal bool) string {
	_, why := c.after.follow(h.to, request, isReal)
	if why == "" {
		return ""
	}
	if _, was := c.before.follow(h.from, request, isReal); was != "" {
		return ""
	}
	return why
}

// follow takes a request through its redirects, for as long as they stay among the project's names. It returns the backends
// that it comes to, which are all those of another host, or why it ends nowhere. isReal says that its own host needs a certificate.
func (s *side) follow(e *entrance, request routes.Request, isReal bool) (backends []refs.Ref, why string) {
	first, visited := request.Host, map[string]bool{}
	for range maxRedirects {
		router := s.router(e.routing)
		if router == nil {
			return nil, ""
		}
		result := router.Match(request)
		target, err := url.Parse(result.URL)
		switch {
		case result.RedirectCode == 0 && request.Host != first:
			return s.backendsFor(e, request.Host), ""
		case result.RedirectCode == 0 || err != nil:
			return backendsOf(result), ""
		}
		if visited[result.URL] {
			break
		}
		visited[result.URL] = true
		host := hostname.Fold(target.Hostname())
		next, why := s.entranceFor(e, hostname.Fold(request.Host), target)
		switch {
		case next == nil:
			return nil, why
		case next.https && (isReal || host != first) && !s.source(next).MayServe(host) && !s.hasUnreadCertificates(next):
			return nil, fmt.Sprintf("%s has no certificate that can serve. Give it one first.", host)
		}
		e, request = next, routes.Request{Scheme: target.Scheme, Host: strings.Replace(target.Host, target.Hostname(), host, 1), Path: target.RequestURI(), Header: request.Header}
	}
	return nil, "the redirects would go round in a loop."
}

// entranceFor returns where a client that is at one entrance, under one host, is redirected to.
// With no entrance and no reason, it leaves the project.
func (s *side) entranceFor(from *entrance, fromHost string, target *url.URL) (_ *entrance, why string) {
	host, ip := hostname.Fold(target.Hostname()), from.ip
	port, err := strconv.Atoi(target.Port())
	if err != nil {
		port = map[string]int{"http": httpPort, "https": httpsPort}[target.Scheme]
	}
	if host != fromHost {
		viewpoints := s.dns.viewpoints()
		if !from.private {
			viewpoints = viewpoints[:1]
		}
		answers := lists.Map(viewpoints, func(viewpoint string) answer { return s.dns.resolve(viewpoint, host) })
		addresses := slices.Concat(lists.Map(answers, func(a answer) []netip.Addr { return a.addresses })...)
		ours := lists.Filter(addresses, s.hasEntrances)
		secure := s.httpsAt(from.ip)
		// Outside DNS is taken to send here each name that has a certificate here, and so its aliases too.
		comesHere := func(a answer) bool {
			return len(s.source(secure).Offers(host)) > 0 || a.outside != "" && len(s.source(secure).Offers(a.outside)) > 0
		}
		switch {
		case len(ours) > 0:
			ip = ours[0]
		case len(lists.Filter(answers, answer.isDark)) == len(answers):
			return nil, host + " has no address. Add it to the domains."
		case len(addresses) > 0 || secure == nil || !slices.ContainsFunc(answers, comesHere):
			return nil, ""
		}
	}
	next := s.at(ip, port)
	if next == nil || next.scheme() != target.Scheme {
		return nil, fmt.Sprintf("nothing serves %s on port %d of that address. Give it such a rule, or delete the one that redirects.", strings.ToUpper(target.Scheme), port)
	}
	return next, ""
}
