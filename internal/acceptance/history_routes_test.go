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

// A routeLoss is a protection that a larger share of some requests lacks after a run. The simulator records no loss
// by part of a split, by a Host header which differs from the name in the handshake, or by a second group for one Cloud Run service.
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

// compareCloudRun finds the Cloud Run services that had a guard on every way to them, and come to have a way without it.
func (c consent) compareCloudRun() (losses []routeLoss) {
	ways := c.after.waysToCloudRun()
	for target, services := range c.before.waysToCloudRun() {
		for _, kind := range []gcpsim.Protection{gcpsim.IAP, gcpsim.CloudArmor} {
			had := lists.Distinct(lists.Map(services, func(service string) string { return c.before.protectionOf(service, kind) }))
			open := lists.Filter(ways[target], func(service string) bool { return c.after.protectionOf(service, kind) != had[0] })
			if len(had) == 1 && had[0] != "" && len(open) > 0 {
				losses = append(losses, routeLoss{gcpsim.Loss{Host: target, Protection: kind, Detail: fmt.Sprintf("%v lead there without %s", open, kind)}, open})
			}
		}
	}
	return losses
}

// waysToCloudRun returns the backend services that get requests, by the Cloud Run service that they lead to.
func (p picture) waysToCloudRun() map[string][]string {
	ways := map[string][]string{}
	for _, urlMap := range p.urlMapsAt("", "443-443", "80-80") {
		for _, host := range append(hostsOf(p.resources[urlMap]), unlistedHost) {
			for _, path := range estatePaths {
				for service := range p.sharesOf(urlMap, host, path) {
					groups, _ := linksIn(p.service(service)["backends"])
					for _, group := range groups {
						if target, ok := p.resources[group]["cloudRun"].(object); ok {
							ways[textAt(target, "service")] = append(ways[textAt(target, "service")], service)
						}
					}
				}
			}
		}
	}
	return ways
}

// keepsHSTS reports whether a loss is of a header that the host's routes still send at times. A browser remembers it for all paths.
func (c consent) keepsHSTS(loss gcpsim.Loss) bool {
	sendsIt := func(service string) bool { return c.after.protectionOf(service, gcpsim.HSTS) != "" }
	return loss.Protection == gcpsim.HSTS && (c.after.mayProtect(loss.Host, gcpsim.HSTS) || slices.ContainsFunc(c.before.urlMapsAt(loss.Host, "443-443"), func(urlMap string) bool {
		return slices.ContainsFunc(estatePaths, func(path string) bool {
			return slices.ContainsFunc(slices.Collect(maps.Keys(c.after.sharesOf(urlMap, loss.Host, path))), sendsIt)
		})
	}))
}

// losesShare reports whether more of some requests go without a protection that a service gave them.
func (c consent) losesShare(before, after map[string]float64, kind gcpsim.Protection) bool {
	for service := range before {
		had := c.before.protectionOf(service, kind)
		lacking := func(p picture, shares map[string]float64) (sum float64) {
			for other, share := range shares {
				isServerless := strings.Contains(fmt.Sprint(p.service(other)["backends"]), "-run")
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

// protectionSigns gives the text by which a printed service shows each protection.
var protectionSigns = map[gcpsim.Protection]string{
	gcpsim.CloudArmor: "securityPolicy:", gcpsim.IAP: "iap:map[enabled:true", gcpsim.HSTS: "Strict-Transport", gcpsim.OriginTLS: "protocol:HTTPS",
}

// protectionOf returns "" if a service lacks a protection, and else a text that tells one policy from another.
func (p picture) protectionOf(service string, kind gcpsim.Protection) string {
	if kind == gcpsim.CloudArmor {
		return textAt(p.service(service), "securityPolicy")
	}
	if strings.Contains(fmt.Sprint(p.service(service)), protectionSigns[kind]) {
		return string(kind)
	}
	return ""
}

// mayProtect is false if none of a host's services has a protection that is theirs to give.
func (p picture) mayProtect(host string, kind gcpsim.Protection) bool {
	return strings.Contains(fmt.Sprint(p.servicesOf(host)), protectionSigns[kind])
}

func (p picture) service(name string) object { return p.resources["global/backendServices/"+name] }

func (p picture) servicesOf(host string) (services []object) {
	for member := range p.trailOf(host) {
		if service := p.service(member); service != nil {
			services = append(services, service)
		}
	}
	return services
}

// urlMapsAt returns the URL maps behind some ports of a name's addresses, or of all addresses for "".
func (p picture) urlMapsAt(name string, ports ...string) (urlMaps []string) {
	addresses, _ := p.addressesOf(name)
	for _, rule := range p.rules() {
		if slices.Contains(ports, textAt(rule, "portRange")) && (name == "" || slices.Contains(addresses, textAt(rule, "IPAddress"))) {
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
