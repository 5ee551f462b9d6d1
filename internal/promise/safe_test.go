package promise

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/safelb/safelb/refs"
)

const (
	newCertificate = `{'managed': {'domains': ['www.example.com']}}`
	proxy          = "targetHttpsProxies/proxy"
	blog           = "blog.example.com"
)

// tightPlans are safe, and have no edge and no minute to spare.
var tightPlans = map[string]func() *fixture{
	"rotate a managed certificate": rotation,
	"move an address":              addressMove,
	"switch to a new service":      serviceSwitch,
	"rotate two in any order":      twoRotations,
	"attach to a full list once either has left": func() *fixture {
		f := fullList()
		f.editList(proxy, attach("next"), f.enough(1, f.editList(proxy, detach("idle0")), f.editList(proxy, detach("idle1"))), f.write(Create, "sslCertificates/next", `{}`))
		return f
	},
	"attach two once both have left": func() *fixture {
		f := fullList()
		f.has("sslCertificates/x", `{}`)
		f.has("sslCertificates/y", `{}`)
		leaving := []int{f.editList(proxy, detach("idle0")), f.editList(proxy, detach("idle1"))}
		f.editList(proxy, attach("x"), f.enough(1, leaving...))
		f.editList(proxy, attach("y"), f.enough(2, leaving...))
		return f
	},
	"attach by an edit, then drop the old": func() *fixture {
		f := site()
		f.has("sslCertificates/new", `{'subjectAlternativeNames': ['www.example.com']}`)
		f.has("targetHttpsProxies/proxy", `{'urlMap': 'main', 'sslCertificates': ['old', 'idle']}`)
		f.has("sslCertificates/idle", `{}`)
		f.editList(proxy, detach("old"), f.wait(15, f.editList(proxy, attach("new"))))
		return f
	},
	"give the PRIMARY entry either certificate": func() *fixture {
		f := mappedSite(www)
		f.has("certificates/idle", `{'sanDnsnames': ['idle.example.com']}`)
		f.has("certificateMapEntries/primary", `{'matcher': 'PRIMARY', 'certificates': ['idle']}`)
		f.Drops["idle.example.com"] = true
		edit := ListEdit{Detach: []refs.Ref{ref("certificates/idle")}, Heirs: []refs.Ref{ref("certificates/a"), ref("certificates/b")}}
		moved := f.editList("certificateMapEntries/primary", edit, f.write(Create, "certificates/a", `{}`), f.write(Create, "certificates/b", `{}`))
		f.remove("certificates/idle", f.wait(5, moved))
		return f
	},
	"swap an uploaded certificate": func() *fixture {
		f := site()
		made := f.write(Create, "sslCertificates/new", `{'subjectAlternativeNames': ['*.example.com']}`)
		swapped := f.write(Merge, "targetHttpsProxies/proxy", `{'sslCertificates': ['new']}`, made)
		f.remove("sslCertificates/old", f.wait(15, swapped))
		return f
	},
	"add an uploaded certificate, then drop the old": func() *fixture {
		f := site()
		f.has("sslCertificates/new", `{'subjectAlternativeNames': ['www.example.com']}`)
		added := f.write(Merge, "targetHttpsProxies/proxy", `{'sslCertificates': ['old', 'new']}`)
		f.write(Merge, "targetHttpsProxies/proxy", `{'sslCertificates': ['new']}`, f.wait(15, added))
		return f
	},
	"list to map": func() *fixture {
		f := site()
		f.has("certificates/c", `{'sanDnsnames': ['www.example.com']}`)
		entry := f.write(Create, "certificateMapEntries/e", `{'hostname': 'www.example.com', 'certificates': ['c']}`, f.write(Create, "certificateMaps/certs", `{}`))
		attached := f.write(Merge, "targetHttpsProxies/proxy", `{'certificateMap': 'certs'}`, f.await(AwaitActive, "certificateMapEntries/e", entry))
		f.write(Merge, "targetHttpsProxies/proxy", `{'sslCertificates': null}`, f.wait(30, attached))
		return f
	},
	"exact entry under a wildcard": func() *fixture {
		f := mappedSite("*.example.com")
		f.has("certificates/new", `{'managed': {'domains': ['%s'], 'dnsAuthorizations': ['a']}}`, www)
		f.write(Create, "certificateMapEntries/e", `{'hostname': 'www.example.com', 'certificates': ['new']}`, f.wait(30, f.await(AwaitIssued, "certificates/new")))
		return f
	},
	"wildcard in place of an exact entry": func() *fixture {
		f := mappedSite(www)
		f.has("certificates/any", `{'sanDnsnames': ['*.example.com']}`)
		added := f.write(Create, "certificateMapEntries/any", `{'hostname': '*.example.com', 'certificates': ['any']}`)
		f.remove("certificates/c0", f.wait(5, f.remove("certificateMapEntries/e0", f.wait(15, added))))
		return f
	},
	"take over a name":                  func() *fixture { return takeOver(blog, "A", theirIP) },
	"take over an alias":                func() *fixture { return takeOver(blog, "CNAME", "blogs.example.net.") },
	"take over a name under a wildcard": func() *fixture { return takeOver("*.example.com", "A", theirIP) },
	"a new node keeps the wildcard's answer": func() *fixture {
		f := mappedSite("*.example.com", blog).hasRecords(record("*.example.com", "A", oldIP))
		f.await(AwaitActive, "certificateMapEntries/e1")
		f.edit(nil, sets(record("_acme-challenge."+blog, "CNAME", "x.goog.")), f.edit(nil, sets(record(blog, "A", oldIP))))
		return f
	},
	"move an address that others publish": func() *fixture {
		f := site()
		delete(f.Resources, ref("forwardingRules/http"))
		spread := f.wait(5, f.write(Create, "forwardingRules/next", httpsRule(newIP)))
		moved := f.step(Step{Op: AwaitMoved, Names: []string{www}, Addresses: []netip.Addr{netip.MustParseAddr(oldIP)}}, []int{spread})
		f.remove("forwardingRules/https", f.wait(1, moved))
		return f
	},
	"replace a proxy": func() *fixture {
		f := site()
		made := f.write(Create, "targetHttpsProxies/next", `{'urlMap': 'main', 'sslCertificates': ['old']}`)
		protected := f.write(Merge, "targetHttpsProxies/next", `{'sslPolicy': 'tls'}`, made)
		f.remove("targetHttpsProxies/proxy", f.wait(10, f.write(Merge, "forwardingRules/https", `{'target': 'next'}`, f.wait(5, protected))))
		return f
	},
	"swap groups": func() *fixture {
		f := site()
		added := f.write(Merge, "backendServices/web", serviceOf("blue", "green"))
		f.write(Merge, "backendServices/web", serviceOf("green"), f.healthy("web", "green", added))
		return f
	},
	"swap internet groups": func() *fixture {
		f := site()
		f.has("backendServices/web", `{'backends': [{'group': 'run'}]}`)
		f.has("networkEndpointGroups/run", `{'networkEndpointType': 'SERVERLESS'}`)
		made := f.write(Create, "networkEndpointGroups/far", `{'networkEndpointType': 'INTERNET_FQDN_PORT'}`)
		filled := f.write(Attach, "networkEndpointGroups/far", `{'networkEndpoints': [{'fqdn': 'example.net'}]}`, made)
		f.remove("networkEndpointGroups/run", f.wait(5, f.write(Merge, "backendServices/web", `{'backends': [{'group': 'far'}]}`, filled)))
		return f
	},
	"route to another project": func() *fixture {
		const theirs = "projects/other/global/backendServices/api"
		f := site()
		referred := f.write(Replace, "urlMaps/main", `{'defaultRouteAction': {'weightedBackendServices':
			[{'backendService': 'web', 'weight': 100}, {'backendService': '`+theirs+`', 'weight': 0}]}}`)
		f.write(Replace, "urlMaps/main", `{'defaultService': '`+theirs+`'}`, f.wait(5, referred))
		return f
	},
	"move a path to a service that gains IAP": func() *fixture {
		const paths = `{'defaultService': 'web', 'hostRules': [{'hosts': ['*'], 'pathMatcher': 'm'}],
			'pathMatchers': [{'name': 'm', 'defaultService': 'web', 'pathRules': [{'paths': ['/admin/*'], 'service': '`
		f := site()
		f.has("backendServices/admin", `{'iap': {'enabled': true}}`)
		f.has("urlMaps/main", paths+`admin'}]}]}`)
		f.write(Replace, "urlMaps/main", paths+`web'}]}]}`, f.wait(5, f.write(Merge, "backendServices/web", `{'iap': {'enabled': true}}`)))
		return f
	},
	"add HTTPS, then redirect to it": func() *fixture {
		f := site()
		delete(f.Resources, ref("forwardingRules/https"))
		f.has("targetHttpProxies/plain", `{'urlMap': 'main'}`)
		f.write(Merge, "targetHttpProxies/plain", `{'urlMap': 'redirect'}`, f.wait(5, f.write(Create, "forwardingRules/https", httpsRule("ip"))))
		return f
	},
	"make a zone, fill it, empty it and delete it": func() *fixture {
		f, text := emptyProject(), sets(record(www, "TXT", "hello"))
		filled := f.edit(nil, text, f.write(Create, "managedZones/example", `{'dnsName': 'example.com.'}`))
		f.remove("managedZones/example", f.edit(text, nil, filled))
		return f
	},
	"destroy": func() *fixture {
		f := site()
		f.Drops[www] = true
		secure := f.remove("forwardingRules/https")
		f.remove("addresses/ip", secure, f.remove("forwardingRules/http"))
		proxy := f.remove("targetHttpsProxies/proxy", secure)
		f.remove("sslCertificates/old", proxy)
		f.remove("healthChecks/check", f.remove("backendServices/web", f.remove("urlMaps/main", proxy)))
		return f
	},
}

func rotation() *fixture {
	f := site()
	attached := f.write(Merge, "targetHttpsProxies/proxy", `{'sslCertificates': ['old', 'new']}`, f.write(Create, "sslCertificates/new", newCertificate))
	serving := f.wait(30, f.await(AwaitIssued, "sslCertificates/new", attached))
	f.remove("sslCertificates/old", f.wait(5, f.write(Merge, "targetHttpsProxies/proxy", `{'sslCertificates': ['new']}`, serving)))
	return f
}

// twoRotations replaces the certificates of www and of blog, whose successors are attached already.
func twoRotations() *fixture {
	f := site()
	f.has(proxy, `{'urlMap': 'main', 'sslCertificates': ['old', 'old-blog', 'new', 'new-blog']}`)
	f.has("sslCertificates/old-blog", `{'managed': {'domains': ['%s'], 'status': 'ACTIVE'}}`, blog)
	f.has("sslCertificates/new", newCertificate)
	f.has("sslCertificates/new-blog", `{'managed': {'domains': ['%s']}}`, blog)
	for _, suffix := range []string{"", "-blog"} {
		serving := f.wait(30, f.await(AwaitIssued, "sslCertificates/new"+suffix))
		f.remove("sslCertificates/old"+suffix, f.wait(5, f.editList(proxy, detach("old"+suffix), serving)))
	}
	return f
}

func fullList() *fixture {
	f := site()
	f.has(proxy, `{'urlMap': 'main', 'sslCertificates': ['old', %s]}`, numbered("'idle%d'", maxComputeCertificates-1))
	for i := range maxComputeCertificates - 1 {
		f.has(fmt.Sprint("sslCertificates/idle", i), `{}`)
	}
	return f
}

func addressMove() *fixture {
	f := site().hasRecords(record(www, "A", oldIP))
	address := f.write(Create, "addresses/next", `{}`)
	spread := f.wait(5,
		f.write(Create, "forwardingRules/next-https", httpsRule("next"), address),
		f.write(Create, "forwardingRules/next-http", httpRule("next"), address))
	expired := f.wait(10, f.repoint(www, oldIP, "<addresses/next>", spread))
	f.remove("addresses/ip", f.remove("forwardingRules/https", expired), f.remove("forwardingRules/http", expired))
	return f
}

func serviceSwitch() *fixture {
	f := site()
	f.Resources[ref("backendServices/web")]["securityPolicy"] = "armor"
	made := f.write(Create, "backendServices/next", serviceOf("green"))
	protected := f.write(Merge, "backendServices/next", `{'securityPolicy': 'armor'}`, made)
	referred := f.write(Replace, "urlMaps/main", warming("next"), made)
	ready := []int{f.wait(5, protected, referred), f.healthy("next", "green", referred)}
	f.remove("backendServices/web", f.wait(5, f.write(Replace, "urlMaps/main", `{'defaultService': 'next'}`, ready...)))
	return f
}

// takeOver points blog at the load balancer, in a zone with one record set.
func takeOver(owner, kind, value string) *fixture {
	theirs := record(owner, kind, value)
	f := mappedSite(www).hasRecords(theirs)
	f.has("certificates/blog", `{'managed': {'domains': ['%s'], 'dnsAuthorizations': ['a']}}`, blog)
	ready := []int{
		f.wait(30, f.await(AwaitIssued, "certificates/blog")),
		f.wait(5, f.write(Create, "certificateMapEntries/blog", `{'hostname': 'blog.example.com', 'certificates': ['blog']}`)),
	}
	replaced := sets(theirs)
	if owner != blog {
		replaced = nil
	}
	f.edit(replaced, sets(record(blog, "A", oldIP)), ready...)
	return f
}

func TestTightPlansHoldAndNeedEveryEdgeAndMinute(t *testing.T) { wantTight(t, tightPlans) }

func wantTight(t *testing.T, plans map[string]func() *fixture) {
	for _, name := range slices.Sorted(maps.Keys(plans)) {
		t.Run(name, func(t *testing.T) {
			f := plans[name]()
			if got, err := verdict(t, &f.Input); got != holds {
				t.Fatal(err)
			}
			for i, step := range f.Steps {
				for j, early := range step.After {
					loose := f.with(i, func(s *Step) { s.After = slices.Delete(slices.Clone(s.After), j, j+1) })
					if got, _ := verdict(t, loose); got == holds {
						t.Errorf("it passes without the edge from step %d to step %d", early, i)
					}
				}
				if step.Duration == 0 {
					continue
				}
				if got, _ := verdict(t, f.with(i, func(s *Step) { s.Duration -= time.Minute })); got == holds {
					t.Errorf("it passes with a minute less in step %d", i)
				}
			}
		})
	}
}
