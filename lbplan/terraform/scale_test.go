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
