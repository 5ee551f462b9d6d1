package acceptance

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
)

// An estate is the choices from which the three specs of one project are written: a shop,
// a second load balancer that shares its zone and backends, and a spec that has only zones.
type estate struct {
	Type, Mode, HTTP, Policy, Address string
	IPv6                              bool
	Domains                           []string
	Zones                             map[string]bool // those that the shop lists
	Prune                             bool
	Records                           map[string]record // the shop's, by name
	Routes                            map[string]string // a destination, by host, by path, or by "" for the default
	Backends                          map[string]backend
	CheckPath                         string

	Admin       string            // what the second load balancer shares with the shop; "" if there is none
	HandRecords map[string]record // those of the spec that has only zones
}

// A record without data removes the set.
type record struct{ Type, Data string }

type backend struct {
	Groups         string // instance groups, or "run:SERVICE"
	PortName       string
	Armor          string
	IAP, HSTS, TLS bool
}

const (
	outsideName = "shop.example.org" // its DNS is elsewhere
	elsewhere   = "198.51.100.7"
)

var (
	estateDomains = []string{"www.example.com", "example.com", "m.example.com", "*.example.com", "*.apps.example.com", "blog.example.com",
		"www.example.net", "example.net", "a.eu.example.com", outsideName}
	estateHosts  = []string{"", "", "/api", "www.example.com", "example.com", "m.example.com", "*.apps.example.com", "www.example.net", outsideName}
	destinations = []string{"web", "api", "next", "web", "api", "next", "web next", "api web", "to:www.example.com", "to:example.com", "to:www.example.net", "to:blog.example.com"}

	// estateZones starts with those that exist from the start.
	estateZones = []object{
		{"name": "example", "dnsName": "example.com"},
		{"name": "net", "dnsName": "example.net"},
		{"name": "eu", "dnsName": "eu.example.com"},
		{"name": "inside", "dnsName": "example.net", "visibility": "private", "networks": []string{"main"}},
	}
	recordChoices = map[string][]record{
		"m.example.com":        {{"CNAME", "www.example.com."}, {"CNAME", "www.example.net."}, {"CNAME", "blog.example.com."}, {"CNAME", ""}},
		"www.example.net":      {{"CNAME", "www.example.com."}, {"CNAME", outsideName + "."}, {"A", elsewhere}, {"A", ""}, {"CNAME", ""}},
		"example.net":          {{"ALIAS", "www.example.com."}, {"ALIAS", "blog.example.com."}, {"ALIAS", ""}},
		"www.example.com":      {{"CNAME", "example.com."}, {"A", elsewhere}, {"A", ""}, {"TXT", "hello"}},
		"*.apps.example.com":   {{"CNAME", "www.example.com."}, {"A", ""}},
		"one.apps.example.com": {{"TXT", "hello"}, {"CNAME", "www.example.com."}},
		"blog.example.com":     {{"CNAME", "www.example.com."}, {"A", ""}},
		"admin.example.com":    {{"CNAME", "www.example.com."}, {"A", ""}},
	}
)

// estateSeed adds a second zone and policy to the usual project, and backends that are dead in each way.
var estateSeed = func() []byte {
	var seed object
	must(0, json.Unmarshal(projectSeed, &seed))
	add := func(collection string, item object) {
		seed["projects/acme/"+collection] = append(listAt[any](seed, "projects/acme/"+collection), item)
	}
	add("managedZones", object{"name": "net", "dnsName": "example.net.", "visibility": "public"})
	add("managedZones/net/rrsets", object{"name": "example.net.", "type": "MX", "ttl": 300, "rrdatas": []string{"10 mail.example.org."}})
	add("global/securityPolicies", object{"name": "lax", "type": "CLOUD_ARMOR"})
	add("zones/europe-west1-b/instanceGroups", object{"name": "dead", "namedPorts": []object{{"name": "http", "port": 80}, {"name": "alt", "port": 8080}}})
	const run = "locations/" + region + "/services"
	add(run, object{"name": "one"})
	add(run, object{"name": "two"})
	add(run, object{"name": "crashing", "terminalCondition": object{"type": "Ready", "state": "CONDITION_FAILED"}})
	seed["_sim"] = object{
		"unhealthyGroups": []string{groups + "dead"}, "failingPaths": []string{"/missing"},
		"listeners": object{groups + "g2": []object{{"port": 80, "protocol": "HTTP"}}},
	}
	return must(json.Marshal(seed))
}()

func usualEstate() *estate {
	return &estate{
		Type: "global-external", Mode: "map", HTTP: "redirect", Policy: "MODERN", Address: "shop-ip", CheckPath: "/",
		Domains: []string{"www.example.com"}, Zones: map[string]bool{"example": true, "net": true},
		Records: map[string]record{}, HandRecords: map[string]record{}, Routes: map[string]string{"": "web"},
		Backends: map[string]backend{"web": {Groups: "g1"}, "api": {Groups: "run:one"}, "next": {Groups: "g2"}},
	}
}

func drawEstate(t *rapid.T) *estate {
	e := usualEstate()
	e.Type = oneOf(t, "type", "global-external", "global-external", "classic")
	e.Domains = append(e.Domains, rapid.SliceOfNDistinct(rapid.SampledFrom(estateDomains[1:]), 0, 4, rapid.ID).Draw(t, "domains")...)
	for range rapid.IntRange(0, 6).Draw(t, "variety") {
		e.editShop(t)
	}
	return e
}

func drawRecord(t *rapid.T, records map[string]record) {
	name := oneOf(t, "record", slices.Sorted(maps.Keys(recordChoices))...)
	if _, listed := records[name]; listed && rapid.Bool().Draw(t, "unlist") {
		delete(records, name)
	} else {
		records[name] = oneOf(t, "data", recordChoices[name]...)
	}
}

// editShop makes one edit to the shop's spec, with no regard for what it breaks.
func (e *estate) editShop(t *rapid.T) {
	switch change := oneOf(t, "change", strings.Fields("route domain record backend address backend route record domain backend zone http prune ipv6 check policy mode type")...); change {
	case "domain":
		if domain := oneOf(t, "domain", estateDomains...); !slices.Contains(e.Domains, domain) {
			e.Domains = append(e.Domains, domain)
		} else if len(e.Domains) > 1 {
			e.Domains = slices.DeleteFunc(e.Domains, func(d string) bool { return d == domain })
		}
	case "route":
		if host := oneOf(t, "host", estateHosts...); host != "" && e.Routes[host] != "" && rapid.Bool().Draw(t, "unroute") {
			delete(e.Routes, host)
		} else {
			e.Routes[host] = oneOf(t, "destination", destinations...)
		}
	case "backend":
		name := oneOf(t, "backend", "web", "web", "api", "next")
		e.Backends[name] = e.Backends[name].edited(t)
	case "record":
		drawRecord(t, e.Records)
	case "zone":
		name := oneOf(t, "zone", "net", "inside", "eu", "example")
		e.Zones[name] = !e.Zones[name]
	case "prune":
		e.Prune = !e.Prune
	case "address":
		e.Address = map[string]string{"shop-ip": "second-ip", "second-ip": "shop-ip"}[e.Address]
	case "ipv6":
		e.IPv6 = !e.IPv6
	case "http":
		e.HTTP = oneOf(t, "http", "serve", "redirect", "none", "only")
	case "check":
		e.CheckPath = oneOf(t, "path", "/healthz", "/", "/missing")
	case "policy":
		e.Policy = oneOf(t, "policy", "RESTRICTED", "MODERN", "COMPATIBLE")
	case "mode":
		e.Mode = map[string]string{"map": "compute", "compute": "map"}[e.Mode]
	case "type":
		e.Type = "global-external"
	}
}

func (b backend) edited(t *rapid.T) backend {
	switch oneOf(t, "setting", "iap", "armor", "groups", "groups", "port", "hsts", "tls") {
	case "iap":
		b.IAP = !b.IAP
	case "armor":
		b.Armor = oneOf(t, "armor", "armor", "lax", "")
	case "groups":
		b.Groups = oneOf(t, "groups", "g1", "g2", "g1 g3", "run:one", "run:two", "dead", "g1 dead", "run:crashing", "run:mistyped")
	case "port":
		b.PortName = oneOf(t, "port", "alt", "")
	case "hsts":
		b.HSTS = !b.HSTS
	case "tls":
		b.TLS = !b.TLS
	}
	return b
}

func asYAML(doc object) string { return string(must(yaml.Marshal(doc))) }

func (e *estate) shopSpec() string {
	doc := object{
		"name": "shop", "adopt": []string{"example", "net"}, "type": e.Type, "domains": e.Domains, "http": e.HTTP,
		"certificates": object{"mode": e.Mode}, "sslPolicy": object{"profile": e.Policy},
		"healthChecks": []object{{"name": "check", "httpHealthCheck": object{"requestPath": e.CheckPath}}},
		"urlMap":       e.urlMap(), "zones": zonesWith(e.Zones, e.Records, e.Prune),
		"frontends": (&site{Address: e.Address, IPv6: e.IPv6}).frontends(),
	}
	if e.Mode == "compute" { // which has no wildcards
		doc["domains"] = slices.DeleteFunc(slices.Clone(e.Domains), func(d string) bool { return d[0] == '*' })
	}
	if e.HTTP == "only" {
		doc["http"], doc["https"] = "serve", "none"
		delete(doc, "certificates")
		delete(doc, "sslPolicy")
	}
	services, endpointGroups := []object{}, []object{}
	used := strings.Fields(strings.Join(slices.Collect(maps.Values(e.Routes)), " "))
	for _, name := range slices.Sorted(maps.Keys(e.Backends)) {
		if slices.Contains(used, name) {
			service, its := e.Backends[name].resources(name)
			services, endpointGroups = append(services, service), append(endpointGroups, its...)
		}
	}
	doc["backendServices"], doc["networkEndpointGroups"] = services, endpointGroups
	return asYAML(doc)
}

func (b backend) resources(name string) (service object, endpointGroups []object) {
	service = object{"name": name, "iap": object{"enabled": b.IAP}, "securityPolicy": nil, "customResponseHeaders": nil}
	if b.Armor != "" {
		service["securityPolicy"] = b.Armor
	}
	if b.HSTS {
		service["customResponseHeaders"] = []string{"Strict-Transport-Security: max-age=31536000"}
	}
	if target, isServerless := strings.CutPrefix(b.Groups, "run:"); isServerless {
		service["backends"] = []object{{"group": name + "-run"}}
		return service, []object{{"name": name + "-run", "region": region, "cloudRun": object{"service": target}}}
	}
	var backends []object
	for group := range strings.FieldsSeq(b.Groups) {
		backends = append(backends, object{"group": groups + group})
	}
	service["backends"], service["healthChecks"], service["portName"], service["protocol"] = backends, []string{"check"}, "http", "HTTP"
	if b.PortName != "" {
		service["portName"] = b.PortName
	}
	if b.TLS {
		service["protocol"] = "HTTPS"
	}
	return service, nil
}

// routeTo states a destination: a service, a split between two, or a redirect to a host.
func (e *estate) routeTo(destination, serviceKey, actionKey, redirectKey string) object {
	if host, isRedirect := strings.CutPrefix(destination, "to:"); isRedirect {
		return object{redirectKey: object{"hostRedirect": host, "stripQuery": false}}
	}
	stable, canary, isSplit := strings.Cut(destination, " ")
	if !isSplit || e.Type == "classic" {
		return object{serviceKey: stable}
	}
	return object{actionKey: object{"weightedBackendServices": []object{{"backendService": stable, "weight": 90}, {"backendService": canary, "weight": 10}}}}
}

func (e *estate) urlMap() object {
	defaultTo := func(destination string) object {
		return e.routeTo(destination, "defaultService", "defaultRouteAction", "defaultUrlRedirect")
	}
	var hostRules, matchers []object
	for _, key := range slices.Sorted(maps.Keys(e.Routes)) {
		host, matcher := key, defaultTo(e.Routes[key])
		if key == "" {
			continue
		} else if key[0] == '/' {
			rule := e.routeTo(e.Routes[key], "service", "routeAction", "urlRedirect")
			host, matcher, rule["paths"] = "*", defaultTo(e.Routes[""]), []string{key}
			matcher["pathRules"] = []object{rule}
		}
		matcher["name"] = strings.NewReplacer("*", "any", ".", "-").Replace(host)
		hostRules, matchers = append(hostRules, object{"hosts": []string{host}, "pathMatcher": matcher["name"]}), append(matchers, matcher)
	}
	urlMap := defaultTo(e.Routes[""])
	if hostRules != nil {
		urlMap["hostRules"], urlMap["pathMatchers"] = hostRules, matchers
	}
	return urlMap
}

// zonesWith lists each record in every zone that can hold it.
func zonesWith(listed map[string]bool, records map[string]record, prune bool) []object {
	zones := []object{}
	for _, z := range estateZones {
		if z = maps.Clone(z); !listed[textAt(z, "name")] {
			continue
		}
		var sets []object
		for _, name := range slices.Sorted(maps.Keys(records)) {
			if r := records[name]; isUnder(name, textAt(z, "dnsName")) && (r.Type != "ALIAS" || z["visibility"] == nil) {
				sets = append(sets, object{"name": name + ".", "type": r.Type, "rrdatas": strings.Fields(r.Data)})
			}
		}
		if sets != nil {
			z["records"] = sets
		}
		if prune {
			z["prune"] = true
		}
		zones = append(zones, z)
	}
	return zones
}

func (e *estate) zonesSpec() string {
	return asYAML(object{"name": "names", "adopt": true, "zones": zonesWith(map[string]bool{"example": true, "net": true}, e.HandRecords, false)})
}

// adminSpec is a second load balancer, with the shop's service, or with its group or its health check.
func (e *estate) adminSpec() string {
	doc := object{
		"name": "admin", "adopt": true, "type": e.Type, "domains": []string{"admin.example.com"}, "zones": estateZones[:1],
		"urlMap": object{"defaultService": "web"}, "backendServices": []object{},
	}
	if e.Admin != "service" {
		service, _ := backend{Groups: map[string]string{"group": "g1", "check": "g3"}[e.Admin], IAP: e.Admin == "check"}.resources("admin")
		doc["urlMap"], doc["backendServices"] = object{"defaultService": "admin"}, []object{service}
	}
	return asYAML(doc)
}

// edit changes one of the specs, and returns it.
func (e *estate) edit(t *rapid.T) string {
	switch oneOf(t, "spec", "shop", "shop", "shop", "shop", "zones", "admin") {
	case "zones":
		drawRecord(t, e.HandRecords)
		return e.zonesSpec()
	case "admin":
		e.Admin = oneOf(t, "shares", "service", "group", "check")
		return e.adminSpec()
	}
	for range rapid.IntRange(0, 3).Draw(t, "edits") {
		e.editShop(t)
	}
	return e.shopSpec()
}

// withoutOneLine is the commonest slip. The next spec has the line again.
func withoutOneLine(t *rapid.T, text string) string {
	lines := slices.Collect(strings.Lines(text))
	i := int(rapid.Uint32().Draw(t, "line")*2654435761>>8) % len(lines) // rapid prefers small numbers
	t.Logf("without %q", lines[i])
	return strings.Join(slices.Delete(lines, i, i+1), "")
}
