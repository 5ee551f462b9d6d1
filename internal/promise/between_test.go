package promise

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

const (
	apex    = "example.com"
	oldIPv6 = "2001:db8::1"

	unbound = `{'dnsName': 'example.com.', 'visibility': 'private'}`
	bound   = `{'dnsName': 'example.com.', 'visibility': 'private', 'privateVisibilityConfig': {'networks': [{'networkUrl': 'vpc'}]}}`
)

func (f *fixture) hasZone(name, settings string, sets ...dnszone.RecordSet) {
	f.has("managedZones/"+name, "%s", settings)
	collection := ref("managedZones/" + name).Children(refs.RecordSets)
	for _, set := range sets {
		f.Collections[collection] = append(f.Collections[collection], object("%s", body.Text(set)))
	}
}

func (f *fixture) add(zone string, set dnszone.RecordSet, after ...int) int {
	return f.step(Step{Op: EditRecords, Resource: ref("managedZones/" + zone), Add: sets(set)}, after)
}

func (f *fixture) certifies(names ...string) *fixture {
	f.has("sslCertificates/old", `{'subjectAlternativeNames': ['%s']}`, strings.Join(names, "','"))
	return f
}

// hasSecondBalancer adds a load balancer on newIP that has a certificate for one name.
func (f *fixture) hasSecondBalancer(name string) *fixture {
	f.has("forwardingRules/second", `{'IPAddress': '%s', 'portRange': '443', 'target': 'second'}`, newIP)
	f.has("targetHttpsProxies/second", `{'urlMap': 'second', 'sslCertificates': ['second']}`)
	f.has("sslCertificates/second", `{'subjectAlternativeNames': ['%s']}`, name)
	f.has("urlMaps/second", `{'defaultService': 'global/backendBuckets/b'}`)
	return f
}

func redirecting(to string) string {
	return fmt.Sprintf(`{'defaultService': 'web', 'hostRules': [{'hosts': ['%s'], 'pathMatcher': 'm'}],
		'pathMatchers': [{'name': 'm', 'defaultUrlRedirect': {'hostRedirect': '%s'}}]}`, www, to)
}

func split(web, canary int) string {
	return fmt.Sprintf(`{'defaultRouteAction': {'weightedBackendServices':
		[{'backendService': 'web', 'weight': %d}, {'backendService': 'canary', 'weight': %d}]}}`, web, canary)
}

// These are checked with the other tightPlans: each holds, and fails without any one edge or minute.
func init() {
	maps.Copy(tightPlans, map[string]func() *fixture{
		"fill a private zone, then bind it": func() *fixture {
			f := site().hasRecords(record(www, "A", oldIP))
			f.write(Replace, "managedZones/inner", bound, f.add("inner", record(www, "A", "10.0.0.5"), f.write(Create, "managedZones/inner", unbound)))
			return f
		},
		"fill a zone, then delegate to it": func() *fixture {
			f := site().hasRecords(record(www, "A", oldIP))
			f.hasZone("child", `{'dnsName': 'www.example.com.', 'nameServers': ['ns1.example.net.']}`)
			f.add("example", record(www, "NS", "ns1.example.net."), f.add("child", record(www, "A", oldIP)))
			return f
		},
		"make a target in another zone, then an alias of it": func() *fixture {
			f := site().hasRecords(record(www, "A", oldIP))
			f.hasZone("other", `{'dnsName': 'example.org.'}`)
			f.edit(sets(record(www, "A", oldIP)), sets(record(www, "CNAME", "lb.example.org.")), f.add("other", record("lb.example.org", "A", oldIP)))
			return f
		},
		"move the target of an ALIAS": func() *fixture {
			const lb = "lb.example.com"
			f := site().certifies(apex).hasRecords(record(apex, "ALIAS", lb+"."), record(lb, "A", oldIP))
			delete(f.Resources, ref("forwardingRules/http"))
			spread := f.wait(5, f.write(Create, "forwardingRules/next", httpsRule(newIP)))
			f.remove("forwardingRules/https", f.wait(10, f.repoint(lb, oldIP, newIP, spread)))
			return f
		},
		"hand a name to another load balancer": func() *fixture {
			f := site().hasSecondBalancer(www).hasRecords(record(www, "A", oldIP))
			f.remove("forwardingRules/https", f.wait(10, f.repoint(www, oldIP, newIP)))
			return f
		},
		"serve a new name, then redirect to it": func() *fixture {
			f := mappedSite(www)
			f.has("certificates/blog", `{'managed': {'domains': ['%s'], 'dnsAuthorizations': ['a']}}`, blog)
			entered := f.write(Create, "certificateMapEntries/blog", `{'hostname': 'blog.example.com', 'certificates': ['blog']}`)
			f.write(Replace, "urlMaps/main", redirecting(blog), f.wait(30, f.await(AwaitIssued, "certificates/blog")), f.wait(5, entered))
			return f
		},
		"publish a name, then redirect to it": func() *fixture {
			f := site().certifies(www, blog).hasRecords(record(www, "A", oldIP))
			f.write(Replace, "urlMaps/main", redirecting(blog), f.add("example", record(blog, "A", oldIP)))
			return f
		},
		"stop redirecting, then close port 443": func() *fixture {
			f := site()
			f.Weakenings[www] = true
			f.remove("forwardingRules/https", f.wait(5, f.write(Merge, "targetHttpProxies/plain", `{'urlMap': 'main'}`)))
			return f
		},
		"stop redirecting, then close port 8443": func() *fixture {
			f := site()
			f.has("forwardingRules/alt", `{'IPAddress': '%s', 'portRange': '8443', 'target': 'proxy'}`, oldIP)
			f.has("urlMaps/redirect", `{'defaultUrlRedirect': {'httpsRedirect': true, 'hostRedirect': 'www.example.com:8443'}}`)
			f.remove("forwardingRules/alt", f.wait(5, f.write(Replace, "urlMaps/redirect", `{'defaultUrlRedirect': {'httpsRedirect': true}}`)))
			return f
		},
		"listen on IPv6, then publish it": func() *fixture {
			f := site().hasRecords(record(www, "A", oldIP))
			f.add("example", record(www, "AAAA", oldIPv6), f.wait(5, f.write(Create, "forwardingRules/v6", httpsRule(oldIPv6))))
			return f
		},
		"see a canary healthy, then promote it": func() *fixture {
			f := canarySite()
			f.write(Replace, "urlMaps/main", split(50, 50), f.healthy("canary", "green"))
			return f
		},
		"see a Cloud Run group ready, then swap it in": func() *fixture {
			f := cloudRunSite()
			f.write(Merge, "backendServices/web", `{'backends': [{'group': 'next'}]}`, f.await(AwaitReady, "networkEndpointGroups/next"))
			return f
		},
		"give a service the same Cloud Armor policy, then its requests": func() *fixture {
			f := canarySite()
			f.has("urlMaps/main", "%s", warming("canary"))
			f.Resources[ref("backendServices/web")]["securityPolicy"] = "strict"
			f.Resources[ref("backendServices/canary")]["securityPolicy"] = "lax"
			f.write(Replace, "urlMaps/main", `{'defaultService': 'canary'}`, f.wait(5, f.write(Merge, "backendServices/canary", `{'securityPolicy': 'strict'}`)))
			return f
		},
	})
}

// withPartialIPv6 sends some of www's clients to blog, which has IPv6, and the others to a name that has not.
func (f *fixture) withPartialIPv6() *fixture {
	f.has("forwardingRules/v6", "%s", httpsRule(oldIPv6))
	pool := record(www, "CNAME")
	pool.RoutingPolicy = []byte(`{"wrr": {"items": [{"rrdatas": ["blog.example.com."]}, {"rrdatas": ["example.com."]}]}}`)
	return f.hasRecords(pool, record(blog, "A", oldIP), record(blog, "AAAA", oldIPv6), record(apex, "A", oldIP))
}

func canarySite() *fixture {
	f := site()
	f.has("backendServices/canary", "%s", serviceOf("green"))
	f.has("urlMaps/main", "%s", split(99, 1))
	return f
}

func cloudRunSite() *fixture {
	f := site()
	f.has("backendServices/web", `{'backends': [{'group': 'run'}]}`)
	f.has("networkEndpointGroups/run", `{'networkEndpointType': 'SERVERLESS'}`)
	f.has("networkEndpointGroups/next", `{'networkEndpointType': 'SERVERLESS'}`)
	return f
}

func TestWhatAnOperatorIsTold(t *testing.T) {
	pointed := record(www, "A", oldIP)
	for _, c := range []struct {
		name string
		plan func(f *fixture) // starts from site
		want string           // the start of the detail, or "" if the plan is safe
	}{
		{"only a record goes", func(f *fixture) { f.hasRecords(pointed).edit(sets(pointed), nil) }, "www.example.com could go down: it is served now"},
		{"only a record is replaced, in two changes", func(f *fixture) {
			f.hasRecords(pointed).edit(nil, sets(record(www, "A", theirIP)), f.edit(sets(pointed), nil))
		}, "www.example.com could go down: it may not resolve."},
		{"a record moves to a load balancer with no certificate for it", func(f *fixture) {
			f.hasSecondBalancer(blog).hasRecords(pointed).repoint(www, oldIP, newIP)
		}, "www.example.com could go down"},
		{"a record moves to a load balancer that serves it", func(f *fixture) {
			f.hasSecondBalancer(www).hasRecords(pointed).repoint(www, oldIP, newIP)
		}, ""},
		{"a record that nothing serves goes", func(f *fixture) {
			f.hasRecords(pointed, record(blog, "A", oldIP)).edit(sets(record(blog, "A", oldIP)), nil)
		}, ""},
		{"the target of an ALIAS goes", func(f *fixture) {
			f.certifies(apex).hasRecords(record(apex, "ALIAS", www+"."), pointed).edit(sets(pointed), nil)
		}, "example.com could go down"},
		{"the target of an alias in another zone goes", func(f *fixture) {
			f.hasZone("other", `{'dnsName': 'example.org.'}`, record("example.org", "ALIAS", www+"."))
			f.certifies("example.org").hasRecords(pointed).edit(sets(pointed), nil)
		}, "example.org could go down"},
		{"a private zone is bound before it is filled", func(f *fixture) {
			f.hasRecords(pointed).add("inner", pointed, f.write(Create, "managedZones/inner", bound))
		}, "www.example.com could go down for clients in vpc: it may not resolve, as the private zone inner"},
		{"a private zone hides a name of outside DNS", func(f *fixture) { f.write(Create, "managedZones/inner", bound) }, "www.example.com could go down for clients in vpc"},
		{"a private zone that no network sees", func(f *fixture) { f.hasRecords(pointed).write(Create, "managedZones/inner", unbound) }, ""},
		{"a first private zone for an internal name", func(f *fixture) {
			delete(f.Resources, ref("forwardingRules/http"))
			f.Resources[ref("forwardingRules/https")]["loadBalancingScheme"] = "INTERNAL_MANAGED"
			f.add("inner", pointed, f.write(Create, "managedZones/inner", bound))
		}, ""},
		{"a private zone is unbound, and the public one takes over", func(f *fixture) {
			f.hasZone("inner", bound, pointed)
			f.hasRecords(pointed).write(Replace, "managedZones/inner", unbound)
		}, ""},
		{"IPv4 has a gap that IPv6 has not", func(f *fixture) {
			f.has("forwardingRules/v6", "%s", httpsRule(oldIPv6))
			f.hasRecords(pointed, record(www, "AAAA", oldIPv6)).edit(nil, sets(pointed), f.edit(sets(pointed), nil))
		}, "www.example.com could go down: it may have no A record."},
		{"IPv6 has a gap, where only some of a policy's answers have it", func(f *fixture) {
			f.withPartialIPv6().edit(nil, sets(record(blog, "AAAA", oldIPv6)), f.edit(sets(record(blog, "AAAA", oldIPv6)), nil))
		}, "www.example.com could go down: it may have no AAAA record."},
		{"only some of a policy's answers have IPv6, before and after", func(f *fixture) {
			f.withPartialIPv6().edit(sets(record(blog, "A", oldIP)), sets(dnszone.RecordSet{Name: blog, Type: "A", TTL: 60, Data: []string{oldIP}}))
		}, ""},
		{"a cold backend for one port", func(f *fixture) {
			f.has("forwardingRules/alt", `{'IPAddress': '%s', 'portRange': '8443', 'target': 'proxy'}`, oldIP)
			f.has("backendServices/api", `{}`)
			f.write(Replace, "urlMaps/main", strings.ReplaceAll(warming("api"), "warm.invalid", www+":8443"))
		}, "Requests for www.example.com could fail: backendServices/api may get them less than 5 minutes after"},
		{"a redirect to someone else's name", func(f *fixture) {
			f.hasRecords(pointed).add("example", record("t.example.com", "TXT", "x"))
			f.write(Replace, "urlMaps/main", redirecting("example.org"))
		}, ""},
		{"a redirect that leads nowhere before and after", func(f *fixture) {
			f.has("urlMaps/main", "%s", redirecting(www+":8443"))
			f.write(Merge, proxy, `{'quicOverride': 'ENABLE'}`)
		}, ""},
		{"a redirect before its target's record", func(f *fixture) {
			f.certifies(www, blog).hasRecords(pointed).add("example", record(blog, "A", oldIP))
			f.write(Replace, "urlMaps/main", redirecting(blog))
		}, "www.example.com could go down: it may redirect to blog.example.com on port 443, which may not resolve."},
		{"the authorization policy goes", func(f *fixture) {
			f.Resources[ref(proxy)]["authorizationPolicy"] = "staff"
			f.write(Merge, proxy, `{'authorizationPolicy': null}`)
		}, "Requests for www.example.com could lose a protection: targetHttpsProxies/proxy may serve them without its authorization policy."},
		{"a failed certificate that is in date is swapped for an unissued one", func(f *fixture) {
			f.has("sslCertificates/old", `{'managed': {'domains': ['%s'], 'state': 'FAILED'}, 'expireTime': '2030-02-01T00:00:00Z'}`, www)
			f.write(Merge, proxy, `{'sslCertificates': ['new']}`, f.write(Create, "sslCertificates/new", newCertificate))
		}, "www.example.com could go down"},
		{"a failed certificate that has expired is swapped", func(f *fixture) {
			f.has("sslCertificates/old", `{'managed': {'domains': ['%s'], 'state': 'FAILED'}, 'expireTime': '2029-02-01T00:00:00Z'}`, www)
			f.write(Merge, proxy, `{'sslCertificates': ['new']}`, f.write(Create, "sslCertificates/new", newCertificate))
		}, ""},
		{"a plan with no wait promotes a canary", func(f *fixture) {
			*f = *canarySite()
			f.write(Replace, "urlMaps/main", split(50, 50))
		}, ""},
		{"a plan with no wait swaps a Cloud Run group", func(f *fixture) {
			*f = *cloudRunSite()
			f.write(Merge, "backendServices/web", `{'backends': [{'group': 'next'}]}`)
		}, ""},
		{"a canary gains a group as it is promoted", func(f *fixture) {
			*f = *canarySite()
			f.healthy("canary", "red", f.write(Merge, "backendServices/canary", serviceOf("green", "red")))
			f.write(Replace, "urlMaps/main", split(50, 50))
		}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := site()
			c.plan(f)
			_, err := verdict(t, &f.Input)
			v, found := errors.AsType[*Violation](err)
			if found != (c.want != "") || found && !strings.HasPrefix(v.Detail, c.want) {
				t.Fatalf("got %v, want %q", err, c.want)
			}
			if !found {
				return
			}
			f.Outages[v.Name], f.Weakenings[v.Name] = true, true
			if err := Check(&f.Input); err != nil {
				t.Errorf("with its hazard: %v", err)
			}
		})
	}
}
