package acceptance

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/routes"
)

// A site is the choices from which a random spec is written.
type site struct {
	siteFront
	siteNames

	Type      routes.Type
	Adopt     bool
	HasZone   bool
	Mode      lbplan.CertificateMode
	ProvenBy  lbplan.Authorization // on a map
	Domains   []string
	Upload    int     // one of uploads, counted from 1
	Bought    [2]bool // which of moreUploads it has too
	Filler    int     // how many more domains there are, to take up slots
	HTTP      string  // or "only", for no HTTPS
	Policy    string
	Proxy     int // a setting that needs a new proxy
	Address   string
	IPv6      bool
	Mirrored  bool // the IPv6 frontend comes to have a proxy of its own
	CheckPath string
	Services  [3]service
	Default   int
	Routed    int // the service behind /api/, counted from 1
	Canary    int // the percentage of default traffic that the next service gets
}

type service struct {
	Groups     string // instance groups, "run:SERVICE" or "net:HOST"
	PortName   string
	IAP, Armor bool
}

var (
	domainPool = []string{"www.example.com", "example.com", "a.example.com", "*.example.com", "blog.example.com", "shop.example.net"}
	uploads    = []lbplan.SelfManaged{
		keyPair("www.example.com"), keyPair("www.example.com", "a.example.com"), keyPair("*.example.com", "example.com"),
	}
	moreUploads = [2]lbplan.SelfManaged{keyPair("a.example.com", "blog.example.com"), keyPair("example.com", "shop.example.net")}
)

func oneOf[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

func (s *site) isEdge() bool { return s.Type == routes.Classic || s.Type == routes.GlobalExternal }

func (s *site) isRegional() bool { return strings.HasPrefix(string(s.Type), "regional-") }

func usualSite(typ routes.Type) site {
	return site{
		siteFront: siteFront{Omitted: lbplan.Reset},
		Type:      typ, HasZone: true, Mode: lbplan.MapMode, Domains: domainPool[:1],
		HTTP: "redirect", Policy: "MODERN", Address: "shop-ip", CheckPath: "/",
		Services: [3]service{{Groups: "g1"}, {Groups: "run:one"}, {Groups: "g2"}},
	}
}

func drawSite(t *rapid.T) site {
	s := usualSite(oneOf(t, "type", routes.Types()...))
	s.HasZone = oneOf(t, "zone", true, true, false)
	s.changeMode(t)
	for range rapid.IntRange(0, 5).Draw(t, "variety") {
		s.change(t)
	}
	return s
}

func drawCertificateSite(t *rapid.T) site {
	s := usualSite(oneOf(t, "type", routes.GlobalExternal, routes.GlobalExternal, routes.RegionalExternal))
	s.HasZone, s.Mode = oneOf(t, "zone", true, true, false), lbplan.ListMode
	if s.isEdge() {
		s.changeMode(t)
		s.Mirrored = oneOf(t, "mirrored", false, false, true)
		s.IPv6 = s.Mirrored
		s.changeAuthorization(t)
	}
	if s.Mode == lbplan.ComputeMode {
		s.Filler = oneOf(t, "filler", 0, 9, 11, 12, 14, 14)
	}
	s.Domains = rapid.SliceOfNDistinct(rapid.SampledFrom(domainPool), 1, len(domainPool), rapid.ID).Draw(t, "domains")
	s.Upload, s.Bought = rapid.IntRange(0, len(uploads)).Draw(t, "upload"), [2]bool{rapid.Bool().Draw(t, "bought"), rapid.Bool().Draw(t, "bought")}
	return s
}

func (s *site) changeCertificates(t *rapid.T) {
	switch oneOf(t, "change", strings.Fields("domain domain domains upload bought managed managed mode authorization http")...) {
	case "domain":
		s.toggleDomain(t)
	case "domains":
		s.Domains = rapid.SliceOfNDistinct(rapid.SampledFrom(domainPool), 1, 3, rapid.ID).Draw(t, "domains")
	case "upload":
		s.Upload = rapid.IntRange(0, len(uploads)).Draw(t, "upload")
	case "bought":
		i := oneOf(t, "which", 0, 1)
		s.Bought[i] = !s.Bought[i]
	case "managed":
		s.Upload, s.Bought = 0, [2]bool{}
	case "mode":
		if s.isEdge() {
			s.changeMode(t)
		}
	case "authorization":
		s.changeAuthorization(t)
	case "http":
		s.HTTP = oneOf(t, "http", "redirect", "serve", "none")
	}
}

func (s *site) changeAuthorization(t *rapid.T) {
	s.ProvenBy = oneOf(t, "authorization", "", "", lbplan.LoadBalancerAuthorization, lbplan.DNSAuthorization)
}

func (s *site) toggleDomain(t *rapid.T) {
	domain := oneOf(t, "domain", domainPool...)
	if rest := slices.DeleteFunc(slices.Clone(s.Domains), func(d string) bool { return d == domain }); len(rest) == len(s.Domains) {
		s.Domains = slices.Concat(rest, []string{domain})
	} else if len(rest) > 0 {
		s.Domains = rest
	}
}

func (s *site) changeMode(t *rapid.T) {
	switch {
	case s.isEdge():
		s.Mode = oneOf(t, "mode", lbplan.MapMode, lbplan.ComputeMode)
	case s.isRegional():
		s.Mode = oneOf(t, "mode", lbplan.ListMode, lbplan.ListMode, lbplan.ComputeMode)
	default:
		s.Mode = lbplan.ListMode
	}
}

// change makes one edit of the sort that users make.
func (s *site) change(t *rapid.T) {
	svc := func() *service { return &s.Services[oneOf(t, "service", s.Default, 0, 1, 2)] }
	switch oneOf(t, "change", strings.Fields("domain domain domain mode upload groups groups route route protect probe http policy proxy address ipv6 type front front front")...) {
	case "front":
		s.changeFront(t)
	case "domain":
		s.toggleDomain(t)
	case "mode":
		s.changeMode(t)
	case "upload":
		s.Upload = rapid.IntRange(0, len(uploads)).Draw(t, "upload")
	case "groups":
		svc().Groups = oneOf(t, "groups", "g1", "g2", "g1 g3", "run:one", "run:two", "net:a.example.org", "net:b.example.org")
	case "route":
		s.Default, s.Routed, s.Canary = oneOf(t, "default", 0, 1, 2), oneOf(t, "routed", 0, 1, 2, 3), oneOf(t, "canary", 0, 0, 10, 100)
	case "protect":
		v := svc()
		v.IAP, v.Armor = rapid.Bool().Draw(t, "iap"), rapid.Bool().Draw(t, "armor")
	case "probe":
		s.CheckPath, svc().PortName = oneOf(t, "path", "/", "/healthz"), oneOf(t, "port", "", "alt")
	case "http":
		s.HTTP = oneOf(t, "http", "redirect", "serve", "none", "only")
	case "policy":
		s.Policy = oneOf(t, "policy", "MODERN", "RESTRICTED", "")
	case "proxy":
		s.Proxy = 1 - s.Proxy
	case "address":
		s.Address = oneOf(t, "address", "shop-ip", "second-ip")
	case "ipv6":
		s.IPv6 = !s.IPv6 && s.isEdge()
	case "type":
		if s.Type == routes.Classic {
			s.Type = routes.GlobalExternal
		}
	}
}

// domains leaves out the names that the mode cannot get a certificate for.
func (s *site) domains() []string {
	domains := slices.Clone(s.Domains)
	switch {
	case s.Mode == lbplan.ComputeMode && s.isRegional():
		return [][]string{{"www.example.com"}, {"www.example.com"}, {"www.example.com", "a.example.com"}, {"*.example.com"}}[s.Upload]
	case (s.Mode == lbplan.ComputeMode || s.Mode == lbplan.MapMode && s.ProvenBy == lbplan.LoadBalancerAuthorization) && s.Upload != 3:
		domains = slices.DeleteFunc(domains, func(d string) bool { return d == "*.example.com" })
	}
	if (s.Upload > 0 || len(domains) == 0) && !slices.Contains(domains, "www.example.com") {
		domains = append(domains, "www.example.com")
	}
	for i := range s.Filler {
		domains = append(domains, fmt.Sprintf("t%d.example.org", i))
	}
	return domains
}

func (w *world) siteSpec(s site) *lbplan.Spec {
	doc := object{
		"type": s.Type, "adopt": s.Adopt, "domains": s.domains(), "certificates": object{"mode": s.Mode}, "http": s.HTTP, "sslPolicy": nil,
		"healthChecks": []object{{"name": "check", "httpHealthCheck": object{"requestPath": s.CheckPath}}},
		"urlMap":       s.urlMap(), "frontends": s.frontends(), "httpsProxy": object{"name": "shop-https-proxy"},
	}
	doc["backendServices"], doc["networkEndpointGroups"] = s.backends()
	if s.isRegional() {
		doc["region"] = region
	}
	if s.Policy != "" {
		doc["sslPolicy"] = object{"profile": s.Policy}
	}
	if s.HasZone {
		doc["zones"] = []object{{"name": "example", "dnsName": "example.com"}}
	}
	if s.isEdge() {
		doc["httpsProxy"].(object)["tlsEarlyData"] = []string{"DISABLED", "STRICT"}[s.Proxy]
		doc["httpsProxy"].(object)["proxyBind"] = s.Proxy == 1 // needs a new proxy
	} else if s.HTTP != "none" {
		doc["httpProxy"] = object{"httpKeepAliveTimeoutSec": 300 + s.Proxy}
	}
	if s.HTTP == "only" {
		doc["http"], doc["https"] = "serve", "none"
		maps.DeleteFunc(doc, func(key string, _ any) bool {
			return key == "certificates" || key == "sslPolicy" || key == "httpsProxy"
		})
	}
	s.addFront(doc)
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(doc)) {
		fmt.Fprintf(&text, "%s: %s\n", key, must(json.Marshal(doc[key])))
	}
	spec := w.spec(text.String())
	if s.Mode == lbplan.MapMode && s.HTTP != "only" {
		spec.Certificates.Authorization = s.ProvenBy
	}
	s.addNames(spec)
	if spec.Omitted = s.Omitted; s.Mirrored && s.IPv6 && s.HTTP != "only" {
		spec.Keep = []string{"frontends[1].httpsProxy"}
	}
	if s.HTTP == "only" {
		return spec
	}
	spec.Certificates.SelfManaged = []lbplan.SelfManaged{}
	if s.Upload > 0 || s.Mode == lbplan.ComputeMode && s.isRegional() {
		spec.Certificates.SelfManaged = uploads[max(s.Upload, 1)-1:][:1]
	}
	for i, upload := range moreUploads {
		if s.Bought[i] && slices.ContainsFunc(must(certset.ParseChain(upload.Certificate)).Names, func(name string) bool { return slices.Contains(spec.Domains, name) }) {
			upload.Name = fmt.Sprint("more", i)
			spec.Certificates.SelfManaged = append(slices.Clip(spec.Certificates.SelfManaged), upload)
		}
	}
	return spec
}

func (s *site) frontends() []object {
	address := object{"name": s.Address}
	if strings.HasSuffix(string(s.Type), "-internal") {
		address["subnetwork"] = subnet
	}
	frontends := []object{{"address": address}}
	if s.IPv6 {
		frontends = append(frontends, object{"address": object{"name": "shop-v6", "ipVersion": "IPV6"}})
	}
	return frontends
}

func serviceName(i int) string { return fmt.Sprint("svc", i%3) }

func (s *site) isSplit() bool { return s.Canary > 0 && s.Type != routes.Classic }

func (s *site) urlMap() object {
	m := object{"defaultService": serviceName(s.Default)}
	if s.isSplit() {
		m = object{"defaultRouteAction": object{"weightedBackendServices": []object{
			{"backendService": serviceName(s.Default), "weight": 100 - s.Canary}, {"backendService": serviceName(s.Default + 1), "weight": s.Canary},
		}}}
	}
	if s.Routed > 0 {
		matcher := maps.Clone(m)
		matcher["name"], matcher["pathRules"] = "site", []object{{"paths": []string{"/api", "/api/*"}, "service": serviceName(s.Routed - 1)}}
		m["hostRules"], m["pathMatchers"] = []object{{"hosts": []string{"www.example.com"}, "pathMatcher": "site"}}, []object{matcher}
	}
	return m
}

// backends lists only the services that the URL map uses, so that the others must go.
func (s *site) backends() (services, endpointGroups []object) {
	endpointGroups = []object{}
	for i, v := range s.Services {
		if i != s.Default && i != s.Routed-1 && (!s.isSplit() || i != (s.Default+1)%3) {
			continue
		}
		o := object{"name": serviceName(i), "iap": object{"enabled": v.IAP}, "securityPolicy": nil}
		if v.Armor && s.Type != routes.CrossRegionInternal {
			o["securityPolicy"] = "armor"
		}
		backends := []object{{"group": serviceName(i)}}
		switch kind, target, _ := strings.Cut(v.Groups, ":"); {
		case kind == "net" && s.isEdge():
			endpointGroups = append(endpointGroups, object{"name": serviceName(i), "networkEndpointType": "INTERNET_FQDN_PORT", "endpoints": []object{{"fqdn": target, "port": 443}}})
		case target != "":
			endpointGroups = append(endpointGroups, object{"name": serviceName(i), "region": region, "cloudRun": object{"service": strings.Split(target, ".")[0]}})
		default:
			backends, o["healthChecks"], o["portName"] = nil, []string{"check"}, "http"
			for _, group := range strings.Fields(v.Groups) {
				backends = append(backends, object{"group": groups + group})
			}
			if v.PortName != "" {
				o["portName"] = v.PortName
			}
		}
		o["backends"], services = backends, append(services, o)
	}
	return services, endpointGroups
}
