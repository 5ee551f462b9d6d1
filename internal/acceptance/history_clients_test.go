package acceptance

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

// estatePaths has a path for each route that a host of an estate may have.
var estatePaths = []string{"/", "/api"}

// visits says what clients got for each name at one moment.
type visits struct {
	secure, plain []string // those served on port 443, and those that a backend answers on port 80
	served        []string // those served on either port, also by a redirect
	down          []string // they answer in vain, or were harmed and do not answer
}

// visitAll requests some names. harmed are those that earlier specs took down.
func (w *world) visitAll(p picture, names, harmed []string) (v visits) {
	for _, name := range lists.Distinct(names) {
		// A new simulator takes an address that was released to be someone else's, and may give it out again.
		dangles := name == outsideName && p.isElsewhere(name)
		secure, plain := w.visit(p, "https", name), []int{0}
		if p.servesPlainHTTP(name) {
			plain = w.visit(p, "http", name)
		}
		reachesBackend := slices.Contains(plain, http.StatusOK)
		if isServed(secure) && !dangles {
			v.secure = append(v.secure, name)
		} else if dangles || secure[0] != 0 || plain[0] != 0 && !isServed(plain) && !reachesBackend || slices.Contains(harmed, name) {
			v.down = append(v.down, name)
		}
		if reachesBackend {
			v.plain = append(v.plain, name)
		}
		if isServed(secure) && !dangles || isServed(plain) {
			v.served = append(v.served, name)
		}
	}
	return v
}

// servesPlainHTTP reports whether a name leads to a rule on port 80 that does more than redirect to HTTPS.
func (p picture) servesPlainHTTP(name string) bool {
	return slices.ContainsFunc(p.urlMapsAt(name, "80-80"), func(urlMap string) bool {
		redirect, _ := p.resources[urlMap]["defaultUrlRedirect"].(object)
		return redirect["httpsRedirect"] != true
	})
}

// visit requests each of a name's paths. It returns each status on the way, with 0 for no answer.
func (w *world) visit(p picture, scheme, name string) (statuses []int) {
	for _, path := range estatePaths {
		if statuses = append(statuses, w.follow(p, scheme+"://"+strings.Replace(name, "*", "any", 1)+path)...); !isServed(statuses) {
			break
		}
	}
	return statuses
}

// follow goes through redirects until they leave the project.
func (w *world) follow(p picture, target string) (statuses []int) {
	for len(statuses) < 6 {
		request := must(http.NewRequest(http.MethodGet, target, nil))
		status, location := w.askEachBackend(p, request)
		if statuses = append(statuses, status); location == "" {
			return statuses
		}
		next := must(request.URL.Parse(location))
		if _, known := p.addressesOf(next.Host); next.Host != request.Host && !known {
			return statuses
		}
		target = next.String()
	}
	return append(statuses, 0)
}

// askEachBackend repeats a request until it fails, or each backend of its split has answered.
func (w *world) askEachBackend(p picture, request *http.Request) (status int, location string) {
	backends, answered := 1, map[string]bool{}
	urlMaps := p.urlMapsAt(request.Host, "443-443", "80-80")
	for _, urlMap := range urlMaps {
		backends = max(backends, len(p.sharesOf(urlMap, request.Host, request.URL.Path)))
	}
	for range 200 { // a share of a tenth is missed less than once in a billion
		response, err := w.sim.HTTPClient().Transport.RoundTrip(request)
		if err != nil || response.Body.Close() != nil {
			return 0, ""
		}
		status, location = response.StatusCode, response.Header.Get("Location")
		if backend := response.Header.Get(gcpsim.BackendHeader); backend != "" { // else it came to an address outside the project
			answered[backend] = true
		}
		if status != http.StatusOK || len(answered) == backends || len(urlMaps) == 0 {
			break
		}
	}
	return status, location
}

func isServed(statuses []int) bool {
	return !slices.ContainsFunc(statuses, func(status int) bool { return status == 0 || status >= http.StatusInternalServerError })
}

// behindProxy adds another company's proxy, which has an address as its origin. Nothing that safelb
// reads rules such a proxy out, and safelb cannot see the private zones in which it finds its origin.
func (w *world) behindProxy(origin string) *world {
	const zones, network = "projects/dns-hub/managedZones", "https://www.googleapis.com/compute/v1/projects/dns-hub/global/networks/proxy"
	p := w.picture()
	w.editCollections(func(c map[string][]object) {
		for i, name := range p.namesForProxy() {
			zone, kind := fmt.Sprint("proxy-", i), map[bool]string{false: "A", true: "AAAA"}[strings.Contains(origin, ":")]
			c[zones] = append(c[zones], object{
				"name": zone, "dnsName": strings.TrimPrefix(name, "*.") + ".", "visibility": "private",
				"privateVisibilityConfig": object{"networks": []object{{"networkUrl": network}}},
			})
			c[zones+"/"+zone+"/rrsets"] = []object{{"name": name + ".", "type": kind, "ttl": 300, "rrdatas": []string{origin}}}
		}
	})
	return w
}

// namesForProxy returns those that an issued certificate or a host rule spells, and that the zones do not send to the project. A
// certificate is also enough for a name with no address, since its registrar may name the proxy's DNS and not the project's zone.
func (p picture) namesForProxy() []string {
	certified := p.issuedNames()
	p.outside = nil // safelb cannot read it
	return lists.Filter(slices.Compact(slices.Sorted(slices.Values(slices.Concat(certified, p.routedNames())))), func(name string) bool {
		addresses, known := p.addressesOf(name)
		return !known || p.isElsewhere(name) || len(addresses) == 0 && slices.Contains(certified, name)
	})
}

func (p picture) ruleAddresses() []string {
	return slices.Compact(slices.Sorted(slices.Values(lists.Map(p.rules(), func(rule object) string { return textAt(rule, "IPAddress") }))))
}
