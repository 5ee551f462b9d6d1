package terraform_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/specfile"
)

func TestTheOrderOfAReplacementDecides(t *testing.T) {
	replaced := func(actions, name string) plan {
		return quiet(t).do(actions, check, "name: "+name).unknown(service, "health_checks", check+".id")
	}
	replaced("delete create", "other").want("refused http " + check)
	replaced("create delete", "http").want("refused http " + check)
	replaced("create delete", "other").want(outage + check)

	quiet(t).do("delete create", rule, "description: new").want(outage + rule)
	quiet(t).do("create delete", rule, "name: other").want("refused other " + rule)
}

func TestARefusalLeavesWhatWasDeletedBeforeIt(t *testing.T) {
	report := quiet(t).do("delete create", rule, "").do("delete create", proxy, "http_keep_alive_timeout_sec: 5000").
		unknown(rule, "target", proxy+".id").want("refused shop-https "+proxy, outage+rule)
	if f := report.Findings[0]; f.Code != lbplan.Outage || f.Seconds != 0 || !strings.Contains(f.Message, "does not end by itself") {
		t.Errorf("got %+v", f)
	}
}

func TestWhatIsOnlyDeletedMayGoFirstOrLast(t *testing.T) {
	const policy = "google_compute_ssl_policy.tls"
	report := quiet(t).exists(policy, "name: tls, profile: MODERN").was(proxy, "ssl_policy: tls", policy).
		do("delete", policy, "").do("update", proxy, "ssl_policy: null").
		want("refused tls "+policy, outage+policy, "weakens-security www.example.com "+proxy)
	for _, f := range report.Findings {
		if !f.Possible {
			t.Errorf("%+v is given as certain", f)
		}
	}
	if f := quiet(t).do("delete", check, "").want("refused http " + check).Findings[0]; f.Possible {
		t.Errorf("%+v is given as only possible", f)
	}
}

func TestABlockThatIsRenamedWithoutAMovedBlock(t *testing.T) {
	const renamed = "google_dns_record_set.site"
	values := "managed_zone: example, name: www.example.com., type: A, ttl: 300, rrdatas: [198.18.0.2]"
	report := quiet(t).do("delete", record, "").do("create", renamed, values).want(outage+renamed, "refused www.example.com "+renamed)
	if want := "moved {\n  from = " + record + "\n  to   = " + renamed + "\n}"; report.Findings[0].HCL != want {
		t.Errorf("got %q, want %q", report.Findings[0].HCL, want)
	}
}

func TestRefusalsOfWhatACallHolds(t *testing.T) {
	var many []string
	for i := range 15 {
		many = append(many, fmt.Sprint("c", i))
	}
	const (
		managed = "google_certificate_manager_certificate.new"
		entry   = "google_certificate_manager_certificate_map_entry.new"
		alias   = "google_dns_record_set.alias"
	)
	withAuthorization := func() plan {
		return quiet(t).exists("google_certificate_manager_dns_authorization.a", "name: a, domain: a.example.com")
	}
	for says, test := range map[string]struct {
		plan plan
		want string
	}{
		"at most 15":              {quiet(t).do("update", proxy, "ssl_certificates: [shop-cert, "+strings.Join(many, ", ")+"]"), "shop-https " + proxy},
		"a wildcard needs":        {quiet(t).do("create", second, "name: second, managed: [{domains: ['*.example.com']}]"), "second " + second},
		"is for b.example.com":    {withAuthorization().do("create", managed, "name: new, managed: [{domains: [a.example.com, b.example.com], dns_authorizations: [a]}]"), "new " + managed},
		"does not cover":          {quiet(t).exists(managed, "name: new, managed: [{domains: [a.example.com]}]").do("create", entry, "name: b, map: m, hostname: b.example.com, certificates: [new]"), "b " + entry},
		"timeout_sec: it cannot":  {quiet(t).do("update", check, "timeout_sec: 9"), "http " + check},
		"it is from 0 to 3600":    {quiet(t).do("update", service, "connection_draining_timeout_sec: 4000"), "web " + service},
		"exclude each other":      {quiet(t).do("update", service, "enable_cdn: true, iap: [{enabled: true}]"), "web " + service},
		"host_rule[0]":            {quiet(t).do("update", urlMap, "host_rule: [{hosts: [a.example.com], path_matcher: none}]"), "shop " + urlMap},
		"no IP address":           {quiet(t).do("update", record, "rrdatas: ["+global+"addresses/shop-ip]"), "www.example.com " + record},
		"empties its list":        {quiet(t).do("update", proxy, "ssl_certificates: null, certificate_map: certs"), "shop-https " + proxy},
		"TLS_1_3 needs":           {quiet(t).do("create", "google_compute_region_ssl_policy.new", "name: new, min_tls_version: TLS_1_3"), "new google_compute_region_ssl_policy.new"},
		"cannot have both":        {quiet(t).do("create", alias, "managed_zone: example, name: www.example.com., type: CNAME, rrdatas: [a.example.net.]"), "www.example.com " + alias},
		"migration stages":        {quiet(t).was(service, "load_balancing_scheme: EXTERNAL").do("update", service, "load_balancing_scheme: EXTERNAL_MANAGED"), "web " + service},
		"has the scheme EXTERNAL": {quiet(t).exists(service+"2", "name: old, load_balancing_scheme: EXTERNAL").do("update", urlMap, "default_service: old"), "shop " + urlMap},
		"the record www":          {quiet(t).do("delete create", zone, "visibility: private"), "example " + zone},
		"protected from deletion": {quiet(t).was(rule, "deletion_policy: PREVENT").do("delete", rule, ""), "shop-https " + rule},
	} {
		if report := test.plan.want("refused " + test.want); len(report.Findings) == 1 && !strings.Contains(report.Findings[0].Message, says) {
			t.Errorf("%q lacks %q", report.Findings[0].Message, says)
		}
	}
}

func TestACertificateOfTheWrongKindIsNamedWithItsProxy(t *testing.T) {
	report := quiet(t).do("update", proxy, "ssl_certificates: null, certificate_manager_certificates: [projects/acme/locations/global/certificates/x]").
		want("refused shop-https "+proxy, "refused x "+proxy)
	text := report.Summary(lbplan.Full).String()
	if strings.Count(text, "through certificate_map") != 1 || !strings.Contains(text, "certificate_map = ") || strings.Contains(text, "certificates.mode") {
		t.Errorf("got:\n%s", text)
	}
}

func TestHarmlessChangesGiveNoFinding(t *testing.T) {
	const bucket = "google_compute_backend_bucket.static"
	for name, p := range map[string]plan{
		"a check's interval": quiet(t).do("update", check, "check_interval_sec: 10, timeout_sec: 8"),
		"a TTL":              quiet(t).do("update", record, "ttl: 60"),
		"a policy added":     quiet(t).do("update", service, "security_policy: armor"),
		"a cache mode": quiet(t).was(service, "enable_cdn: true, cdn_policy: [{cache_mode: CACHE_ALL_STATIC, default_ttl: 3600}]").
			do("update", service, "cdn_policy: [{cache_mode: USE_ORIGIN_HEADERS, default_ttl: 3600}]"),
		"a new host on a new service": quiet(t).do("create", service+"2", "name: new, load_balancing_scheme: EXTERNAL_MANAGED").dependsOn(urlMap, service+"2").
			do("update", urlMap, "host_rule: [{hosts: [new.example.com], path_matcher: m}], path_matcher: [{name: m, default_service: new}]"),
		"a bucket":            quiet(t).do("create", bucket, "name: static, bucket_name: b").unknown(urlMap, "default_service", bucket+".id"),
		"forgetting a rule":   quiet(t).do("forget", rule, ""),
		"abandoning a rule":   quiet(t).was(rule, "deletion_policy: ABANDON").do("delete", rule, ""),
		"another provider":    quiet(t).exists("aws_lb.main", "name: shop").do("delete", "aws_lb.main", ""),
		"a rule that is left": quiet(t).was(record, "rrdatas: [192.0.2.1]").do("delete", rule, ""),
		"a network load balancer": quiet(t).do("create", "google_compute_region_backend_service.db",
			"name: db, load_balancing_scheme: INTERNAL, protocol: TCP, backend: [{group: zones/europe-west1-b/instanceGroups/db, balancing_mode: CONNECTION}]"),
	} {
		t.Run(name, func(t *testing.T) { plan{t, p.file}.want() })
	}
}

func TestNamesThatLoseService(t *testing.T) {
	const (
		dropped  = "drops-domain www.example.com "
		group    = "google_compute_global_network_endpoint_group.origin"
		endpoint = "google_compute_global_network_endpoint.origin"
		run      = "google_cloud_run_v2_service.app"
		other    = "google_dns_record_set.other"
	)
	quiet(t).do("delete", record, "").want(dropped + record)
	quiet(t).do("delete", rule, "").want(outage + rule)
	quiet(t).do("delete", rule, "").do("delete", address, "").do("delete", record, "").want(dropped+record, "releases-address shop-ip "+address)
	quiet(t).do("update", service, "backend: [{group: zones/europe-west1-b/instanceGroups/other}]").want(outage + service)
	quiet(t).do("update", service, "backend: []").want(outage + service)
	quiet(t).do("update", urlMap, "default_service: projects/other/global/backendServices/x").want(unproven + urlMap)
	quiet(t).exists(group, "name: origin, network_endpoint_type: INTERNET_FQDN_PORT").exists(endpoint, "global_network_endpoint_group: origin, fqdn: a.example.net", group).
		was(service, "health_checks: [], backend: [{group: origin}]").do("delete create", endpoint, "fqdn: b.example.net").want(outage + endpoint)
	quiet(t).exists(run, "name: app, location: europe-west1").exists("google_compute_region_network_endpoint_group.run", "name: run, region: europe-west1, cloud_run: [{service: app}]").
		was(service, "health_checks: [], backend: [{group: regions/europe-west1/networkEndpointGroups/run}]").do("delete", run, "").want(outage + run)
	quiet(t).do("create", other, "managed_zone: example, name: www.example.com., type: A, rrdatas: [192.0.2.1]").want(dropped+other, "overwrites-record www.example.com "+other)

	quiet(t).do("create", address+"6", "name: six, ip_version: IPV6").
		do("create", rule+"6", "name: six, target: "+global+"targetHttpsProxies/shop-https, port_range: '443', load_balancing_scheme: EXTERNAL_MANAGED").unknown(rule+"6", "ip_address", address+"6.id").
		do("create", other, "managed_zone: example, name: www.example.com., type: AAAA").unknown(other, "rrdatas", address+"6.address").want(outage + rule + "6")
	load(t, "weights-shifted").do("delete", record+"_challenge", "").want(unproven + record + "_challenge")

	// Its zone is managed elsewhere, or is beneath one that does not show the delegation.
	quiet(t).was(record, "managed_zone: elsewhere").do("delete", record, "").want(dropped + record)
	quiet(t).exists("google_dns_managed_zone.parent", "name: parent, dns_name: com.").do("delete", record, "").want(dropped + record)
	// It comes from elsewhere, to a certificate that can be issued only then.
	quiet(t).was(record, "rrdatas: [192.0.2.1]").was(cert, "expire_time: ''").do("update", record, "rrdatas: [198.18.0.2]").want(outage + record)
}

func TestANameWhoseZoneIsReplacedHasAnOutage(t *testing.T) {
	for _, name := range []string{"example", "other"} {
		quiet(t).do("delete create", zone, "name: "+name).do("delete create", record, "managed_zone: "+name).want(outage+record, "deletes-zone example "+zone)
	}
}

func TestANewPrivateZoneThatHidesANameIsNamed(t *testing.T) {
	p := quiet(t).do("create", zone+"2", "name: inner, dns_name: example.com., visibility: private, private_visibility_config: [{networks: [{network_url: default}]}]")
	if f := p.want("drops-domain www.example.com " + zone + "2").Findings[0]; !strings.Contains(f.Message, "zone inner would hide") {
		t.Errorf("got %+v", f)
	}
}

func TestARegionalProxyMayKeepItsSSLPolicy(t *testing.T) {
	const regional = "google_compute_region_target_https_proxy.main"
	report := load(t, "weights-shifted").was(regional, "ssl_policy: tls").do("update", regional, "ssl_policy: null").want("weakens-security www.example.com " + regional)
	if f := report.Findings[0]; !f.Possible || !strings.Contains(f.Message, "fails to clear") {
		t.Errorf("got %+v", f)
	}
}

func TestLostProtectionIsGivenByNameAndByResource(t *testing.T) {
	report := quiet(t).was(service, "security_policy: armor").do("update", service, "security_policy: null").want("weakens-security www.example.com " + service)
	report.Allow(func(h lbplan.Hazard) bool { return h.Name() == "web:iap" })
	if len(report.Findings) != 1 {
		t.Fatal("another loss allows it")
	}
	if report.Allow(func(h lbplan.Hazard) bool { return h.Name() == "web:cloud-armor" }); len(report.Findings) != 0 || len(report.Allowed) != 1 {
		t.Errorf("got %+v", report)
	}
}

func TestAdviceThatHCLCannotGiveIsASpec(t *testing.T) {
	for want, p := range map[string]plan{
		unproven + check: quiet(t).do("update", check, "http_health_check: [{port: 80, request_path: /healthz}]"),
		outage + record:  quiet(t).exists(record+"2", "managed_zone: example, name: lb.example.com., type: A, rrdatas: [198.18.0.2]").do("delete create", record, "type: CNAME, rrdatas: [lb.example.com.]"),
	} {
		for _, f := range p.want(want).Findings {
			path := filepath.Join(t.TempDir(), "spec.yaml")
			if err := os.WriteFile(path, []byte(f.Spec), 0o600); err != nil {
				t.Fatal(err)
			}
			if _, err := specfile.Read(path); err != nil || f.Spec == "" {
				t.Errorf("%v in:\n%s", err, f.Spec)
			}
		}
	}
}

func TestAStateWithOnlyTheBackOfALoadBalancer(t *testing.T) {
	without := func(addresses ...string) plan {
		p := quiet(t)
		for _, list := range []string{changes, state} {
			body.Visit(p.file, list, func(holder body.Object, field string) {
				holder[field] = body.List(lists.Filter(body.Elements[body.Object](holder, field), func(o body.Object) bool {
					return !slices.Contains(append(addresses, rule, address, record, zone), body.String(o, "address"))
				}))
			})
		}
		return p
	}
	const otherGroup = "backend: [{group: zones/europe-west1-b/instanceGroups/other}]"
	without().do("update", service, otherGroup).want(unproven + service)
	without(proxy).do("update", service, otherGroup).want("unproven shop " + service)
	without(proxy, urlMap).do("update", service, otherGroup).want("unproven web " + service)
	without(proxy).do("update", service, "timeout_sec: 60").want()
	without(proxy).do("delete", urlMap, "").want()
}

func TestATTLOfZeroThatStaysIsNotTakenForTheDefault(t *testing.T) {
	const cdn = "enable_cdn: true, cdn_policy: [{cache_mode: CACHE_ALL_STATIC, client_ttl: 0, default_ttl: %d, max_ttl: 60}]"
	quiet(t).was(service, fmt.Sprintf(cdn, 0)).do("update", service, "timeout_sec: 77").want()
	quiet(t).was(service, fmt.Sprintf(cdn, 0)).do("update", service, fmt.Sprintf(cdn, 90)).want("refused web " + service)
}
