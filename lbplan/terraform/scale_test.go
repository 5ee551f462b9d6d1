package terraform_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan/terraform"
)

// repeated returns a plan with n copies of the instances that fit, each under names of its own.
// Like OpenTofu, it gives each of them in the state, in the changes and in the planned values.
func repeated(p plan, n int, fits func(address string) bool, rename func(i int) *strings.Replacer) string {
	for _, list := range []string{changes, state, blocks, "planned_values.root_module.resources"} {
		body.Visit(p.file, list, func(holder body.Object, field string) {
			var all []any
			for _, o := range body.Elements[body.Object](holder, field) {
				if text := body.Text(o); !fits(body.String(o, "address")) {
					all = append(all, o)
				} else {
					copies := make([]string, n)
					for i := range copies {
						copies[i] = rename(i).Replace(text)
					}
					all = append(all, lists.Map(lists.Distinct(copies), func(text string) any { return json.RawMessage(text) })...)
				}
			}
			holder[field] = all
		})
	}
	delete(p.file, "resource_drift")
	return body.Text(p.file)
}

func benchmark(b *testing.B, file string, changes, findings int) {
	b.SetBytes(int64(len(file)))
	for b.Loop() {
		if report, err := terraform.Check(strings.NewReader(file)); err != nil || report.Changes != changes || len(report.Findings) != findings {
			b.Fatalf("got %d changes and %d findings, %v", report.Changes, len(report.Findings), err)
		}
	}
}

// One load balancer is created with 1,000 domains, each with five instances under for_each.
func BenchmarkCheck5000InOneLoadBalancer(b *testing.B) {
	p := load(b, "first-creation")
	file := repeated(p, 999, func(address string) bool { return strings.HasSuffix(address, `["www"]`) }, func(i int) *strings.Replacer {
		return strings.NewReplacer("www", fmt.Sprint("d", i))
	})
	benchmark(b, file, 5011, 0)
}

// Each of 500 load balancers, with ten resources in blocks of their own, is routed to a new service.
func BenchmarkCheck5000InManyLoadBalancers(b *testing.B) {
	p := load(b, "url-map-to-new-backend")
	file := repeated(p, 500, func(string) bool { return true }, func(i int) *strings.Replacer {
		pairs := []string{"198.18.0.2", fmt.Sprintf("198.18.%d.%d", i/200, 1+i%200), "example", fmt.Sprint("example", i), "shop", fmt.Sprint("shop", i)}
		for _, label := range []string{"web_v2", "web", "main", "lb", "www", "site", "https", "http"} {
			pairs = append(pairs, "."+label+`"`, fmt.Sprint(".", label, i, `"`), "."+label+".", fmt.Sprint(".", label, i, "."),
				`"name":"`+label+`"`, fmt.Sprint(`"name":"`, label, i, `"`), "s/"+label+`"`, fmt.Sprint("s/", label, i, `"`))
		}
		return strings.NewReplacer(append(pairs, "web-v2", fmt.Sprint("web-v2-", i))...)
	})
	benchmark(b, file, 1000, 500)
}

// The same load balancer has those domains already, and each of their certificates is replaced.
func BenchmarkCheck5000WithEveryCertificateReplaced(b *testing.B) {
	const (
		authorization = `google_certificate_manager_dns_authorization.site["www"]`
		certificate   = `google_certificate_manager_certificate.site["www"]`
		entry         = `google_certificate_manager_certificate_map_entry.site["www"]`
	)
	block := func(address string) string { return strings.TrimSuffix(address, `["www"]`) }
	p := quiet(b).was(proxy, "ssl_certificates: [], certificate_map: certs").
		exists("google_certificate_manager_certificate_map.main", "name: certs").
		exists(authorization, "name: www, domain: www.example.com, dns_resource_record: [{name: _acme-challenge.www.example.com.}]").
		exists(certificate, "name: www, managed: [{domains: [www.example.com], dns_authorizations: [www], state: ACTIVE}]", block(authorization)).
		exists(entry, "name: www, map: certs, hostname: www.example.com, certificates: [www]", block(authorization), block(certificate)).
		exists(`google_dns_record_set.challenge["www"]`, "managed_zone: example, name: _acme-challenge.www.example.com., type: CNAME, rrdatas: [x.example.net.]").
		do("create delete", certificate, "name: www-2, managed: [{domains: [www.example.com], dns_authorizations: [www]}]").
		unknown(entry, "certificates", "local.certificates", "each.key")
	file := repeated(p, 1000, func(address string) bool { return strings.Contains(address, "www") }, func(i int) *strings.Replacer {
		return strings.NewReplacer("www", fmt.Sprint("d", i))
	})
	benchmark(b, file, 2000, 1000)
}
