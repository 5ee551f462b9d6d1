package acceptance

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

// unlistedHost is in no zone and no host rule.
const unlistedHost = "unlisted.example"

// A routeLoss is a protection that a larger share of some requests lacks after a run. The simulator records
// neither a loss by part of a split, nor that of a Host header which differs from the name in the handshake.
type routeLoss struct {
	gcpsim.Loss
	services []string // those that get the requests in the end
}

func (l routeLoss) isForetoldBy(h lbplan.Hazard) bool {
	return h.Loss == string(l.Protection) && slices.Contains(l.services, h.Subject)
}

// compareRoutes finds the losses of the names that were served. What keeps people out
// must also hold for any other host, since anyone can send any Host header.
func (c consent) compareRoutes(v, later visits) (losses []routeLoss) {
	compare := func(was, now, host string, kinds ...gcpsim.Protection) {
		for _, path := range estatePaths {
			before, after := c.before.sharesOf(was, host, path), c.after.sharesOf(now, host, path)
			for _, kind := range kinds {
				if c.losesShare(before, after, kind) {
					loss := gcpsim.Loss{Host: host, Protection: kind, Detail: fmt.Sprintf("%s lost %s between %v and %v", path, kind, before, after)}
					losses = append(losses, routeLoss{loss, slices.Collect(maps.Keys(after))})
				}
			}
		}
	}
	inUse := c.after.urlMapsAt("", "443-443", "80-80")
	follow := func(name, port string, kinds ...gcpsim.Protection) {
		for _, was := range c.before.urlMapsAt(name, port) {
			// Resolvers hold the old address for a while, and clients whose scheme ends use the other.
			ways := lists.Filter(inUse, func(urlMap string) bool { return urlMap == was })
			if slices.Contains(later.secure, name) {
				ways = append(ways, c.after.urlMapsAt(name, "443-443")...)
			}
			if slices.Contains(later.plain, name) && (port == "80-80" || !slices.Contains(later.secure, name)) {
				ways = append(ways, c.after.urlMapsAt(name, "80-80")...)
			}
			for _, now := range lists.Distinct(ways) {
				compare(was, now, name, kinds...)
			}
		}
	}
	for _, name := range v.secure {
		follow(name, "443-443", gcpsim.IAP, gcpsim.CloudArmor, gcpsim.OriginTLS, gcpsim.HSTS)
	}
	for _, name := range v.plain {
		follow(name, "80-80", gcpsim.IAP, gcpsim.CloudArmor, gcpsim.OriginTLS)
	}
	for _, urlMap := range c.before.urlMapsAt("", "443-443", "80-80") {
		for _, host := range append(hostsOf(c.before.resources[urlMap]), unlistedHost) {
			if slices.Contains(inUse, urlMap) {
				compare(urlMap, urlMap, host, gcpsim.IAP, gcpsim.CloudArmor)
			}
		}
	}
	return losses
}

// keepsHSTS reports whether a loss is of a header that the host's routes still send at times. A browser remembers it for all paths.
func (c consent) keepsHSTS(loss gcpsim.Loss) bool {
	sendsIt := func(service string) bool { return c.after.protectionOf(service, gcpsim.HSTS) != "" }
	return loss.Protection == gcpsim.HSTS && (c.after.had(loss) || slices.ContainsFunc(c.before.urlMapsAt(loss.Host, "443-443"), func(urlMap string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(c.after.sharesOf(urlMap, loss.Host, "/"))), sendsIt)
	}))
}

// losesShare reports whether more of some requests go without a protection that a service gave them.
func (c consent) losesShare(before, after map[string]float64, kind gcpsim.Protection) bool {
	for service := range before {
		had := c.before.protectionOf(service, kind)
		lacking := func(p picture, shares map[string]float64) (sum float64) {
			for other, share := range shares {
				isServerless := strings.Contains(fmt.Sprint(p.resources["global/backendServices/"+other]["backends"]), "-run")
				if p.protectionOf(other, kind) != had && (kind != gcpsim.OriginTLS || !isServerless) {
					sum += share
				}
			}
			return sum
		}
		if had != "" && lacking(c.after, after) > lacking(c.before, before)+1e-9 {
			return true
		}
	}
	return false
}

// protectionOf returns "" if a service lacks a protection, and else a text that tells one policy from another.
func (p picture) protectionOf(service string, kind gcpsim.Protection) string {
	o := p.resources["global/backendServices/"+service]
	if kind == gcpsim.CloudArmor {
		return textAt(o, "securityPolicy")
	}
	if strings.Contains(fmt.Sprint(o), protectionSigns[kind]) {
		return string(kind)
	}
	return ""
}

// urlMapsAt returns the URL maps behind some ports of a name's addresses, or of all addresses for "".
func (p picture) urlMapsAt(name string, ports ...string) (urlMaps []string) {
	addresses, _ := p.resolve(name, trail{}, 8)
	for resource, rule := range p.resources {
		if kindOf(resource) == "forwardingRules" && slices.Contains(ports, textAt(rule, "portRange")) && (name == "" || slices.Contains(addresses, textAt(rule, "IPAddress"))) {
			proxy, _ := linksIn(rule["target"])
			urlMap, _ := linksIn(p.resources[proxy[0]]["urlMap"])
			urlMaps = append(urlMaps, urlMap...)
		}
	}
	slices.Sort(urlMaps)
	return slices.Compact(urlMaps)
}

// hostsOf leaves out the hosts of warm-up routes.
func hostsOf(urlMap object) (hosts []string) {
	for _, rule := range listAt[object](urlMap, "hostRules") {
		hosts = append(hosts, listAt[string](rule, "hosts")...)
	}
	return lists.Filter(hosts, func(host string) bool { return !strings.HasSuffix(host, ".invalid") })
}

// sharesOf returns the part of a request's traffic that each service gets. It is empty for a redirect.
func (p picture) sharesOf(urlMap, host, requestPath string) map[string]float64 {
	route := routesOf(p.resources[urlMap], host)
	for _, rule := range listAt[object](route, "pathRules") {
		if slices.Contains(listAt[string](rule, "paths"), requestPath) {
			route = rule
		}
	}
	if service := cmp.Or(textAt(route, "service"), textAt(route, "defaultService")); service != "" {
		return map[string]float64{path.Base(service): 1}
	}
	action, isRule := route["routeAction"].(object)
	if !isRule {
		action, _ = route["defaultRouteAction"].(object)
	}
	shares, total := map[string]float64{}, 0.0
	for _, target := range listAt[object](action, "weightedBackendServices") {
		if weight, _ := target["weight"].(float64); weight > 0 {
			shares[path.Base(textAt(target, "backendService"))] += weight
			total += weight
		}
	}
	for service := range shares {
		shares[service] /= total
	}
	return shares
}
