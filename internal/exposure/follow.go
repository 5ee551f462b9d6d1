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
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// A side can follow a request through its redirects, as a client would.

// maxRedirects is about as many as a browser follows.
const maxRedirects = 20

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

// redirectedPaths returns an example of each class that a URL map redirects, but for those that only other names have.
func (s *side) redirectedPaths(r routing, name string) []string {
	byHost, known := s.paths[r]
	if !known {
		byHost = map[string][]string{}
		for _, change := range s.redirectsOf(r) {
			hosts := change.Hosts
			if len(hosts) == 0 || slices.ContainsFunc(hosts, func(host string) bool { return !isName(host) || certset.IsWildcard(host) }) {
				hosts = []string{anyHost}
			}
			for _, host := range hosts {
				byHost[host] = append(byHost[host], change.Example.Path)
			}
		}
		s.paths[r] = byHost
	}
	return lists.Distinct(slices.Concat(byHost[name], byHost[anyHost]))
}

// followAll returns the backends that a name's requests to an entrance come to, and why some of them end nowhere, if they do.
func (s *side) followAll(e *entrance, name string) (backends []refs.Ref, why string) {
	backends = s.backendsFor(e, name)
	for _, example := range s.redirectedRequests(stop{e, name}) {
		for _, request := range s.withDeadEnds(e, example) {
			more, whyNot := s.follow(e, request, false)
			backends, why = append(backends, more...), cmp.Or(why, whyNot)
		}
	}
	return lists.Distinct(backends), why
}

// A stop is a host at an entrance, on a request's way.
type stop struct {
	entrance *entrance
	host     string
}

func (s *side) redirectedRequests(at stop) []routes.Request {
	return lists.Map(s.redirectedPaths(at.entrance.routing, at.host), func(path string) routes.Request {
		return routes.Request{Scheme: at.entrance.scheme(), Host: world.ProbeName(at.host), Path: path}
	})
}

// withDeadEnds returns a request, and the same with each path that ends nowhere at a later stop.
// A redirect may keep the path, so one example does not stand for all that it sends on.
func (s *side) withDeadEnds(e *entrance, request routes.Request) []routes.Request {
	requests := []routes.Request{request}
	s.followStops(e, request, false, func(at stop) {
		for _, request.Path = range s.deadEndsAt(at) {
			requests = append(requests, request)
		}
	})
	return requests
}

// deadEndsAt returns the paths whose redirects from a stop end nowhere.
func (s *side) deadEndsAt(at stop) []string {
	paths, known := s.deadEnds[at]
	if !known {
		for _, request := range s.redirectedRequests(at) {
			if _, why := s.follow(at.entrance, request, false); why != "" {
				paths = append(paths, request.Path)
			}
		}
		s.deadEnds[at] = paths
	}
	return paths
}

// follow takes a request through its redirects, for as long as they stay among the project's names. It returns the backends
// that it comes to, which are all those of another host, or why it ends nowhere. isReal says that its own host needs a certificate.
func (s *side) follow(e *entrance, request routes.Request, isReal bool) (backends []refs.Ref, why string) {
	return s.followStops(e, request, isReal, func(stop) {})
}

// followStops is follow that reports each stop after the first.
func (s *side) followStops(e *entrance, request routes.Request, isReal bool, visit func(stop)) (backends []refs.Ref, why string) {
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
			return world.BackendsOf(result.Targets), ""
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
		visit(stop{next, host})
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
