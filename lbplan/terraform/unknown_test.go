package terraform_test

import (
	"strings"
	"testing"

	"github.com/safelb/safelb/internal/body"
)

const (
	second   = "google_compute_managed_ssl_certificate.second"
	outage   = "outage www.example.com "
	unproven = "unproven www.example.com "
)

// withSecond creates a certificate for the name that is served, and for another.
func withSecond(t *testing.T) plan {
	return quiet(t).do("create", second, "name: second, managed: [{domains: [www.example.com, shop.example.com]}]").dependsOn(proxy, second)
}

func TestAnUnknownListIsWhatItsReferencesSay(t *testing.T) {
	const list = "ssl_certificates"
	t.Run("append", func(t *testing.T) { withSecond(t).unknown(proxy, list, cert+".id", cert, second+".id", second).want() })
	t.Run("swap", func(t *testing.T) { withSecond(t).unknown(proxy, list, second+".id", second).want(outage + second) })
	t.Run("append to a variable", func(t *testing.T) {
		withSecond(t).variable("old", []any{global + "sslCertificates/shop-cert"}).unknown(proxy, list, "var.old", second+".id").want()
	})
	t.Run("append in a local", func(t *testing.T) { withSecond(t).relevant(cert, second).unknown(proxy, list, "local.all").want() })
	t.Run("swap in a local", func(t *testing.T) {
		withSecond(t).relevant(second).unknown(proxy, list, "local.all").want(outage + second)
	})
	t.Run("a condition may pick either", func(t *testing.T) {
		withSecond(t).variable("new", true).unknown(proxy, list, "var.new", second+".id", cert+".id").want(unproven + proxy)
	})
	for name, test := range map[string]struct {
		references []string
		want       []string
	}{
		"in both branches":       {references: []string{"var.new", cert + ".id", second + ".id", cert + ".id"}},
		"before the condition":   {references: []string{cert + ".id", "var.new", second + ".id"}},
		"in two of three":        {[]string{"var.new", cert + ".id", "var.new", cert + ".id", second + ".id"}, []string{unproven + proxy}},
		"an index may pick them": {[]string{cert + ".id", second + ".id", "var.new"}, []string{unproven + proxy}},
	} {
		t.Run(name, func(t *testing.T) {
			withSecond(t).variable("new", true).unknown(proxy, list, test.references...).want(test.want...)
		})
	}
	t.Run("a literal may stay", func(t *testing.T) {
		withSecond(t).was(proxy, list+": ["+global+"sslCertificates/elsewhere]").unknown(proxy, list, second+".id").want(unproven + proxy)
	})
	t.Run("another provider's value", func(t *testing.T) {
		quiet(t).do("create", "other_thing.x", "").unknown("other_thing.x", "link").unknown(proxy, list, cert+".id", "other_thing.x.link").want(unproven + proxy)
	})
}

func TestKeysPickAmongInstances(t *testing.T) {
	const site = "google_compute_managed_ssl_certificate.each"
	each := func(t *testing.T) plan {
		return quiet(t).dependsOn(proxy, site).
			exists(site+`["old"]`, "name: old, expire_time: '2099-01-01T00:00:00Z', managed: [{domains: [www.example.com]}]").
			do("create", site+`["new"]`, "name: new, managed: [{domains: [www.example.com]}]")
	}
	each(t).unknown(proxy, "ssl_certificates", site).want()
	each(t).unknown(proxy, "ssl_certificates", site+`["new"].id`, site+`["new"]`, site).want(outage + site + `["new"]`)
	each(t).unknown(proxy, "ssl_certificates", site, "local.active").want(unproven + proxy)
	all := each(t).unknown(proxy, "ssl_certificates", "local.domains", site)
	all.find(blocks, site)["for_each_expression"] = all.parse("references: [local.domains]")
	all.want()
	each(t).variable("more", []any{"new"}).unknown(proxy, "ssl_certificates", cert+".id", "var.more", site).want()
	each(t).variable("active", "new").unknown(proxy, "ssl_certificates", site, "var.active").want(outage + site + `["new"]`)
}

func TestReferencesLeadThroughModules(t *testing.T) {
	for reference, want := range map[string][]string{"module.certs.both": nil, "module.certs.own": {outage + "module.certs." + second}} {
		p := quiet(t).dependsOn(proxy, "module.certs."+second).unknown(proxy, "ssl_certificates", reference, "module.certs")
		p.add(changes, p.parse(`address: module.certs.`+second+`, module_address: module.certs, mode: managed, type: google_compute_managed_ssl_certificate, name: second,
			change: {actions: [create], after: {name: second, managed: [{domains: [www.example.com]}]}}`))
		body.As[body.Object](p.file, "configuration.root_module")["module_calls"] = p.parse(`certs: {
			expressions: {given: {references: [` + cert + `.id, ` + cert + `]}},
			module: {outputs: {own: {expression: {references: [` + second + `.id]}}, both: {expression: {references: [var.given, ` + second + `.id]}}}}}`)
		p.want(want...)
	}
}

func TestUnknownValuesThatNothingExplainsAreUnproven(t *testing.T) {
	random := func(t *testing.T) plan { return quiet(t).do("create", "random_id.x", "").unknown("random_id.x", "hex") }
	random(t).unknown(urlMap, "default_service", "random_id.x.hex").want(unproven + urlMap)
	random(t).unknown(record, "rrdatas", "random_id.x.hex").want(unproven + record)
	random(t).unknown(service, "protocol", "random_id.x.hex").want(unproven + service)
	random(t).unknown(service, "description", "random_id.x.hex").want()
}

func TestTimeoutsThatGoogleComputesRaiseNoDoubt(t *testing.T) {
	routed := func(priority string) plan {
		const rest = "service: web, match_rules: [{prefix_match: /a}], route_action: [{url_rewrite: [{path_prefix_rewrite: /}]}]"
		p := quiet(t).do("update", urlMap, "host_rule: [{hosts: ['*'], path_matcher: m}], "+
			"path_matcher: [{name: m, default_service: web, route_rules: [{priority: 2, "+rest+"}, {priority: "+priority+", "+rest+"}]}]")
		p.change(urlMap)["after_unknown"] = p.parse("path_matcher: [{route_rules: [{route_action: [{max_stream_duration: true, timeout: true}]}, {}]}]")
		return p
	}
	routed("3").want()
	routed("1").want("refused shop " + urlMap)
}

func TestADataSourceThatIsReadLateIsKnownByItsName(t *testing.T) {
	const data = "data.google_compute_global_address.lb"
	quiet(t).do("read", data, "name: shop-ip").unknown(data, "address").unknown(record, "rrdatas", data+".address", data).want()
	quiet(t).do("read", data, "name: other").unknown(data, "address").unknown(record, "rrdatas", data+".address", data).want(unproven + record)
}

func TestANameWithARandomSuffixGetsAStandIn(t *testing.T) {
	report := quiet(t).do("create delete", cert, "managed: [{domains: [www.example.com, shop.example.com]}]").
		unknown(cert, "name", "random_id.x.hex").unknown(proxy, "ssl_certificates", cert+".id").want(outage + cert)
	if f := report.Findings[0]; !strings.Contains(f.Message, "site-known-after-apply") || f.Seconds != 5400 || !strings.Contains(f.HCL, `domains = ["shop.example.com"]`) {
		t.Errorf("got %+v", f)
	}
}

func TestCertificatesThatAreNotKnown(t *testing.T) {
	quiet(t).do("update", proxy, "ssl_certificates: [elsewhere]").want(unproven + proxy)
	quiet(t).do("update", proxy, "ssl_certificates: [shop-cert, elsewhere]").want()
	quiet(t).was(proxy, "ssl_certificates: [elsewhere]").do("update", proxy, "ssl_certificates: [another]").want(unproven + proxy)
	const upload = "google_compute_ssl_certificate.new"
	quiet(t).do("create", upload, "name: new").unknown(upload, "certificate", "acme_certificate.x.pem").
		unknown(proxy, "ssl_certificates", upload+".id").want(unproven + upload)
}

func TestABlockOfASetTakesNothingFromItsNeighbour(t *testing.T) {
	const old = "{group: zones/europe-west1-b/instanceGroups/web, balancing_mode: RATE, max_rate: 10}"
	p := quiet(t).was(service, "backend: ["+old+"]").
		do("update", service, "backend: [{group: zones/europe-west1-b/instanceGroups/more, balancing_mode: RATE, max_rate_per_instance: 5}, "+old+"]")
	p.change(service)["after_unknown"] = p.parse("backend: [{max_rate: true}, {}]")
	p.want()
}
