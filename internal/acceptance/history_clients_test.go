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
	down          []string // they answer in vain, or were harmed and do not answer
}

// visitAll requests some names. harmed are those that earlier specs took down.
func (w *world) visitAll(p picture, names, harmed []string) (v visits) {
	for _, name := range lists.Distinct(names) {
		// A new simulator takes an address that was released to be someone else's, and may give it out again.
		dangles := name == outsideName && p.isElsewhere(name)
		if statuses := w.visit(p, "https", name); isServed(statuses) && !dangles {
			v.secure = append(v.secure, name)
		} else if dangles || statuses[0] != 0 || slices.Contains(harmed, name) {
			v.down = append(v.down, name)
		}
		if len(p.urlMapsAt(name, "80-80")) > 0 && slices.Contains(w.visit(p, "http", name), http.StatusOK) {
			v.plain = append(v.plain, name)
		}
	}
	return v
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
		if _, known := p.resolve(next.Host, trail{}, 8); next.Host != request.Host && (!known || p.isElsewhere(next.Host)) {
			return statuses
		}
		target = next.String()
	}
	return append(statuses, 0)
}

// askEachBackend repeats a request until it fails, or each backend of its split has answered.
func (w *world) askEachBackend(p picture, request *http.Request) (status int, location string) {
	backends, answered := 1, map[string]bool{}
	for _, urlMap := range p.urlMapsAt(request.Host, "443-443", "80-80") {
		backends = max(backends, len(p.sharesOf(urlMap, request.Host, request.URL.Path)))
	}
	for range 200 { // a share of a tenth is missed less than once in a billion
		response, err := w.sim.HTTPClient().Transport.RoundTrip(request)
		if err != nil || response.Body.Close() != nil {
			return 0, ""
		}
		status, location = response.StatusCode, response.Header.Get("Location")
		if answered[response.Header.Get(gcpsim.BackendHeader)] = true; status != http.StatusOK || len(answered) == backends {
			break
		}
	}
	return status, location
}

func isServed(statuses []int) bool {
	return !slices.ContainsFunc(statuses, func(status int) bool { return status == 0 || status >= http.StatusInternalServerError })
}

// behindProxy adds another company's proxy, which has an address as its origin. It stands in front of each name
// that a certificate or a host rule spells, and whose records lead out of the project. Nothing that
// safelb reads rules such a proxy out, and safelb cannot see the private zones in which it finds its origin.
func (w *world) behindProxy(origin string) *world {
	const zones, network = "projects/dns-hub/managedZones", "https://www.googleapis.com/compute/v1/projects/dns-hub/global/networks/proxy"
	p := w.picture()
	w.editCollections(func(c map[string][]object) {
		for i, name := range p.spelledNames() {
			if _, known := p.resolve(name, trail{}, 8); known && !p.isElsewhere(name) {
				continue
			}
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

// spelledNames returns the names of the issued certificates and the host rules.
func (p picture) spelledNames() (names []string) {
	for _, o := range p.resources {
		names = slices.Concat(names, listAt[string](o, "sanDnsnames"), listAt[string](o, "subjectAlternativeNames"), hostsOf(o))
	}
	slices.Sort(names)
	return lists.Filter(slices.Compact(names), func(name string) bool { return name != "*" && !strings.HasSuffix(name, ".invalid") })
}

func (p picture) ruleAddresses() (addresses []string) {
	for resource, o := range p.resources {
		if kindOf(resource) == "forwardingRules" {
			addresses = append(addresses, textAt(o, "IPAddress"))
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}
