package promise

import (
	"fmt"
	"testing"
)

func domain(i int) string { return fmt.Sprintf("d%d.example.com", i) }

func largeSite(domains int) *fixture {
	names := make([]string, domains)
	for i := range names {
		names[i] = domain(i)
	}
	f := mappedSite(names...)
	for _, name := range names {
		f.hasRecords(record(name, "A", oldIP))
	}
	return f
}

// provision adds the steps that give a domain its certificate and entry, and returns the last.
func (f *fixture) provision(i int, after ...int) int {
	certificate, entry := fmt.Sprint("certificates/c", i), fmt.Sprint("certificateMapEntries/e", i)
	authorization := fmt.Sprint("dnsAuthorizations/a", i)
	authorized := f.write(Create, authorization, fmt.Sprintf(`{'domain': '%s'}`, domain(i)))
	published := f.edit(nil, sets(record("_acme-challenge."+domain(i), "CNAME", "<"+authorization+">")), authorized)
	made := f.write(Create, certificate, fmt.Sprintf(`{'managed': {'domains': ['%s'], 'dnsAuthorizations': ['a%d']}}`, domain(i), i), published)
	entered := f.write(Create, entry, fmt.Sprintf(`{'hostname': '%s', 'certificates': ['c%d']}`, domain(i), i), append(after, made)...)
	return f.wait(30, f.await(AwaitIssued, certificate, made), f.await(AwaitActive, entry, entered))
}

// firstApply makes a frontend for many domains, which another provider may be serving.
func firstApply(domains int, takeOver bool) *fixture {
	f := emptyProject().hasRecords()
	certificates := f.write(Create, "certificateMaps/certs", `{}`)
	urlMap := f.write(Create, "urlMaps/main", `{'defaultService': 'web'}`, f.write(Create, "backendServices/web", `{}`))
	proxy := f.write(Create, "targetHttpsProxies/proxy", `{'urlMap': 'main', 'certificateMap': 'certs'}`, urlMap, certificates)
	listening := f.wait(30, f.write(Create, "forwardingRules/https", httpsRule("ip"), proxy, f.write(Create, "addresses/ip", `{}`)))
	for i := range domains {
		theirs := sets(record(domain(i), "A", theirIP))
		if !takeOver {
			theirs = nil
		}
		f.hasRecords(theirs...).edit(theirs, sets(record(domain(i), "A", "<addresses/ip>")), listening, f.provision(i, certificates))
	}
	return f
}

var largePlans = map[string]func(n int) *fixture{
	"first apply": func(n int) *fixture { return firstApply(n, false) },
	"take over":   func(n int) *fixture { return firstApply(n, true) },
	"move address": func(n int) *fixture {
		f := largeSite(n)
		spread := f.wait(5, f.write(Create, "forwardingRules/next-https", httpsRule(newIP)), f.write(Create, "forwardingRules/next-http", httpRule(newIP)))
		var swaps []int
		for i := range n {
			swaps = append(swaps, f.repoint(domain(i), oldIP, newIP, spread))
		}
		f.remove("forwardingRules/https", f.wait(10, swaps...))
		return f
	},
	"add one domain": func(n int) *fixture {
		f := largeSite(n)
		f.edit(nil, sets(record(domain(n), "A", oldIP)), f.provision(n))
		return f
	},
	"change one service": func(n int) *fixture {
		f := largeSite(n)
		f.write(Merge, "backendServices/web", `{'timeoutSec': 9}`)
		return f
	},
	"records under a new node": func(n int) *fixture {
		f := mappedSite("*.example.com").hasRecords(record("*.example.com", "A", oldIP))
		f.write(Merge, "backendServices/web", `{'timeoutSec': 9}`)
		node := f.edit(nil, sets(record("t.example.com", "A", oldIP), record("*.t.example.com", "A", oldIP)))
		for i := range n {
			f.edit(nil, sets(record(fmt.Sprintf("d%d.t.example.com", i), "A", oldIP)), node)
		}
		return f
	},
	"one long chain": func(n int) *fixture {
		f := emptyProject().hasRecords()
		last := f.write(Create, "addresses/ip", `{}`)
		for i := range n {
			last = f.edit(nil, sets(record(domain(i), "A", "<addresses/ip>")), last)
		}
		return f
	},
}

func TestWorkGrowsAboutLinearly(t *testing.T) {
	for name, plan := range largePlans {
		t.Run(name, func(t *testing.T) {
			work := func(n int) int {
				w := newWorld(&plan(n).Input)
				budget := w.order.budget
				if err := w.check(); err != nil {
					t.Fatal(err)
				}
				return budget - w.order.budget
			}
			if small, large := work(100), work(1000); large > 20*small {
				t.Errorf("the work is %d for 100 and %d for 1,000", small, large)
			}
		})
	}
}

func BenchmarkCheck(b *testing.B) {
	for name, plan := range largePlans {
		for _, n := range []int{1000, 10_000} {
			b.Run(fmt.Sprintf("%s/%d", name, n), func(b *testing.B) {
				f := plan(n)
				b.ReportAllocs()
				for b.Loop() {
					if err := Check(&f.Input); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
