package gcpsim

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// maxRedirects is as many as Go's client follows.
const maxRedirects = 10

const redirectLoop = "a loop of redirects"

// redirectFault follows each redirect that a passage gives the host.
func (t *trip) redirectFault(p passage) string {
	if !p.urlMap.redirects {
		return ""
	}
	for i, request := range p.urlMap.samples(p.router, p.scheme(), p.authority(t.host)) {
		result := p.router.Match(request)
		if result.RedirectCode == 0 {
			continue
		}
		fault := t.follow(t.ip, request, result.URL, maxRedirects)
		if fault != "" {
			fault = request.Scheme + "://" + request.Host + request.Path + " redirects to " + result.URL + ", and meets this: " + fault
		}
		// A name whose root leads nowhere does not serve, so that is never excused.
		if i == 0 && fault != "" || t.counts(excuse{location: result.URL}, fault) {
			return fault
		}
	}
	return ""
}

// follow says why a client that sent a request to ip may fail at the location, or is empty.
func (t *trip) follow(ip netip.Addr, request routes.Request, location string, hopsLeft int) string {
	if hopsLeft == 0 {
		return redirectLoop
	}
	target, err := url.Parse(location)
	if err != nil {
		return "" // a sample's path need not be a valid one
	}
	host, to := domainKey(target.Hostname()), door{secure: target.Scheme == "https"}
	oldHost, oldPort, _ := strings.Cut(request.Host, ":")
	// No source says whether a redirect to HTTPS keeps the port of HTTP. It is taken not to.
	if to.port, err = strconv.Atoi(target.Port()); err != nil || target.Scheme != request.Scheme && target.Port() == oldPort {
		to.port = to.usualPort()
	}
	addresses := []netip.Addr{ip}
	if host != oldHost {
		var fault string
		if addresses, fault = t.ownAddresses(host); fault != "" {
			return fault
		}
	}
	request.Scheme, request.Host, request.Path = to.scheme(), to.authority(host), target.RequestURI()
	for _, ip := range addresses {
		if fault := t.request(ip, to, host, request, hopsLeft-1); fault != "" {
			return fault
		}
	}
	return ""
}

// ownAddresses returns those of a redirect's target that are simulated. What is served
// elsewhere is taken to work.
func (t *trip) ownAddresses(host string) (own []netip.Addr, fault string) {
	if t.watch == nil || !isDomain(host) {
		return nil, ""
	}
	answers := []answer{t.resolve(host, t.watch.from)}
	if w := t.watches[watchKey{host: host, from: t.watch.from}]; w != nil {
		answers = w.clone().answers(t.look)
	}
	for _, a := range answers {
		if a.assumed != "" && !t.isMentioned(a.assumed) {
			continue
		}
		addresses := t.addressesOf(host, a)
		if len(addresses) == 0 {
			return nil, a.noAddress()
		}
		for _, ip := range addresses {
			if t.read(topic{ip: ip}); t.holders[ip] != nil && !slices.Contains(own, ip) {
				own = append(own, ip)
			}
		}
	}
	return own, ""
}

// request sends one request through a door, at every front end.
func (t *trip) request(ip netip.Addr, to door, host string, request routes.Request, hopsLeft int) string {
	s := t.enter(ip, host, to)
	if !s.serves() {
		return s.fault
	}
	for _, p := range s.passages {
		result, fault := p.router.Match(request), ""
		if result.RedirectCode != 0 {
			fault = t.follow(ip, request, result.URL, hopsLeft)
		}
		for _, target := range result.Targets {
			fault = cmp.Or(fault, t.throughBackend(p, target.Backend))
		}
		if fault != "" {
			return fault
		}
	}
	return ""
}

// isMentioned reports whether a certificate or a map entry has just this name.
func (l *look) isMentioned(host string) bool {
	l.read(topic{name: host})
	for ref := range l.mentions[host] {
		if ref.Kind == refs.CertificateMaps {
			if l.latest(ref.Children(refs.CertificateMapEntries).Named(host)).body != nil {
				return true
			}
		} else if l.get(ref) != nil {
			return true
		}
	}
	return false
}
