package promise

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/safelb/safelb/internal/body"
)

func numbered(format string, n int) string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(all, ",")
}

func TestVerdicts(t *testing.T) {
	outage := func(subject string) func(*fixture) { return func(f *fixture) { f.Outages[subject] = true } }
	weakening := func(subject string) func(*fixture) { return func(f *fixture) { f.Weakenings[subject] = true } }
	patch := func(short, text string) func(*fixture) { return func(f *fixture) { f.write(Merge, short, text) } }
	for _, c := range []struct {
		name    string
		plan    func(f *fixture) // starts from site
		want    Guarantee
		subject string
		hazard  func(f *fixture) // makes it pass
	}{
		{"an unissued certificate in place of the old", func(f *fixture) {
			f.write(Merge, proxy, `{'sslCertificates': ['new']}`, f.write(Create, "sslCertificates/new", newCertificate))
		}, Served, www, outage(www)},
		{"an expired certificate in place of the old", func(f *fixture) {
			f.has("sslCertificates/new", `{'subjectAlternativeNames': ['www.example.com'], 'expireTime': '2029-01-01T00:00:00Z'}`)
			f.write(Merge, proxy, `{'sslCertificates': ['new']}`)
		}, Served, www, func(f *fixture) { f.Drops[www] = true }},
		{"an empty map", func(f *fixture) {
			f.write(Merge, proxy, `{'certificateMap': 'certs'}`, f.write(Create, "certificateMaps/certs", `{}`))
		}, Served, www, outage("proxy")},
		{"a rule is recreated", func(f *fixture) {
			f.write(Create, "forwardingRules/https", httpsRule("ip"), f.remove("forwardingRules/https"))
		}, Served, www, outage("https")},
		{"a rule goes from its address", func(f *fixture) { f.remove("forwardingRules/https") }, Served, www, outage("ip")},
		{"a record is replaced in two changes", func(f *fixture) {
			f.hasRecords(record(www, "A", oldIP), record("lb.example.com", "A", oldIP))
			f.write(Merge, proxy, `{'quicOverride': 'ENABLE'}`)
			f.edit(nil, sets(record(www, "CNAME", "lb.example.com.")), f.edit(sets(record(www, "A", oldIP)), nil))
		}, Served, www, outage(www)},
		{"the target of an alias goes", func(f *fixture) {
			f.hasRecords(record(www, "CNAME", "lb.example.com."), record("lb.example.com", "A", oldIP))
			f.write(Merge, "backendServices/web", `{'timeoutSec': 9}`)
			f.edit(sets(record("lb.example.com", "A", oldIP)), nil)
		}, Served, www, func(f *fixture) { f.DeletedZones["example"] = true }},
		{"a challenge with no name yet hides a wildcard", func(f *fixture) {
			f.hasRecords(record("*.example.com", "A", oldIP))
			f.write(Merge, proxy, `{'quicOverride': 'ENABLE'}`)
			made := f.write(Create, "dnsAuthorizations/a", `{'domain': 'www.example.com'}`)
			f.edit(nil, sets(record(www, "A", oldIP)), f.edit(nil, sets(record("<dnsAuthorizations/a>", "CNAME", "<dnsAuthorizations/a>")), made))
		}, Served, www, nil},
		{"a wait for a certificate holds back its attachment", func(f *fixture) {
			issued := f.await(AwaitIssued, "sslCertificates/new", f.write(Create, "sslCertificates/new", newCertificate))
			f.write(Merge, proxy, `{'sslCertificates': ['old', 'new']}`, issued)
		}, Served, "sslCertificates/new", nil},
		{"a name that was broken already", func(f *fixture) {
			f.hasRecords(record("other.example.com", "A", theirIP))
			f.remove("forwardingRules/https")
		}, holds, "", nil},
		{"plain HTTP is turned off", func(f *fixture) { f.remove("forwardingRules/http") }, holds, "", nil},
		{"a second frontend with no known names goes", func(f *fixture) {
			delete(f.Resources, ref("forwardingRules/https"))
			f.has("forwardingRules/second", "%s", httpRule(newIP))
			f.remove("forwardingRules/second")
		}, holds, "", nil},
		{"records of a load balancer that the plan leaves alone", func(f *fixture) {
			f.hasRecords(record(www, "A", oldIP)).repoint(www, oldIP, theirIP)
		}, holds, "", nil},

		{"a detour", func(f *fixture) {
			detour := f.write(Replace, "urlMaps/main", `{'defaultUrlRedirect': {'hostRedirect': 'example.org'}}`)
			f.write(Replace, "urlMaps/main", `{'defaultService': 'web'}`, detour)
		}, Routed, www, outage("main")},
		{"plain HTTP shares the new map before it redirects", func(f *fixture) {
			f.has("targetHttpProxies/plain", `{'urlMap': 'main'}`)
			f.write(Replace, "urlMaps/main", `{'defaultUrlRedirect': {'hostRedirect': 'example.org'}}`)
			f.write(Merge, "targetHttpProxies/plain", `{'urlMap': 'redirect'}`)
		}, holds, "", nil},
		{"a cold bucket", func(f *fixture) {
			f.write(Replace, "urlMaps/main", `{'defaultService': 'global/backendBuckets/b'}`, f.write(Create, "backendBuckets/b", `{}`))
		}, Routed, www, outage("b")},
		{"a cold service for one host under a wildcard", func(f *fixture) {
			f.has("sslCertificates/old", `{'subjectAlternativeNames': ['*.example.com']}`)
			f.has("backendServices/api", `{}`)
			f.write(Replace, "urlMaps/main", strings.ReplaceAll(warming("api"), "warm.invalid", "api.example.com"))
		}, Routed, "api.example.com", outage("*.example.com")},
		{"a cold service behind plain HTTP alone", func(f *fixture) {
			delete(f.Resources, ref("forwardingRules/https"))
			f.has("targetHttpProxies/plain", `{'urlMap': 'main'}`)
			f.has("backendServices/api", `{}`)
			f.write(Replace, "urlMaps/main", `{'defaultService': 'api'}`)
		}, Routed, anyHost, outage("plain")},
		{"groups swapped at once", patch("backendServices/web", serviceOf("green")), Routed, www, outage("web")},
		{"no capacity", patch("backendServices/web", `{'backends': [{'group': 'zones/z/instanceGroups/blue', 'capacityScaler': 0}]}`), Routed, www, outage("web")},
		{"a service that had no groups", func(f *fixture) {
			f.has("backendServices/web", `{'healthChecks': ['check']}`)
			f.write(Merge, "backendServices/web", serviceOf("green"))
		}, holds, "", nil},

		{"a lower TLS version", patch("sslPolicies/tls", `{'minTlsVersion': 'TLS_1_1'}`), Protected, www, weakening("tls")},
		{"a stricter profile", patch("sslPolicies/tls", `{'profile': 'RESTRICTED'}`), holds, "", nil},
		{"no SSL policy", patch(proxy, `{'sslPolicy': null}`), Protected, www, weakening("proxy")},
		{"no mutual TLS", func(f *fixture) {
			f.Resources[ref(proxy)]["serverTlsPolicy"] = "clients"
			f.write(Merge, proxy, `{'serverTlsPolicy': null}`)
		}, Protected, www, weakening("proxy")},
		{"no redirect", patch("targetHttpProxies/plain", `{'urlMap': 'main'}`), Protected, www, weakening("plain")},
		{"IAP goes and comes back", func(f *fixture) {
			f.Resources[ref("backendServices/web")]["iap"] = body.Object{"enabled": true}
			f.write(Merge, "backendServices/web", `{'iap': {'enabled': true}}`, f.write(Merge, "backendServices/web", `{'iap': {'enabled': false}}`))
		}, Protected, www, weakening("web")},
		{"an insert does not set Cloud Armor", func(f *fixture) {
			f.Resources[ref("backendServices/web")]["securityPolicy"] = "armor"
			referred := f.write(Replace, "urlMaps/main", warming("next"), f.write(Create, "backendServices/next", `{'securityPolicy': 'armor'}`))
			f.write(Replace, "urlMaps/main", `{'defaultService': 'next'}`, f.wait(5, referred))
		}, Protected, www, weakening("main")},

		{"a reference to nothing", patch(proxy, `{'sslPolicy': 'absent'}`), Consistent, "sslPolicies/absent", nil},
		{"a reference to what was not read", patch("backendServices/web", `{'securityPolicy': 'armor', 'network': 'n'}`), holds, "", nil},
		{"a change to nothing", patch("urlMaps/absent", `{}`), Consistent, "urlMaps/absent", nil},
		{"deleting what is in use", func(f *fixture) { f.remove("healthChecks/check") }, Consistent, "healthChecks/check", nil},
		{"two writes in either order", func(f *fixture) {
			f.write(Merge, proxy, `{}`)
			f.write(Merge, proxy, `{}`)
		}, Consistent, proxy, nil},
		{"no certificates", patch(proxy, `{'sslCertificates': null}`), Consistent, proxy, nil},
		{"16 certificates", patch(proxy, `{'sslCertificates': ['old',`+numbered("'projects/other/global/sslCertificates/c%d'", 15)+`]}`), Consistent, proxy, nil},
		{"15 certificates", patch(proxy, `{'sslCertificates': ['old',`+numbered("'projects/other/global/sslCertificates/c%d'", 14)+`]}`), holds, "", nil},
		{"101 certificates", patch(proxy, `{'sslCertificates': [`+numbered("'projects/other/locations/global/certificates/c%d'", 101)+`]}`), Consistent, proxy, nil},
		{"mixed certificates", patch(proxy, `{'sslCertificates': ['old', 'projects/other/locations/global/certificates/c']}`), Consistent, proxy, nil},
		{"51 backends", patch("backendServices/web", serviceOf(strings.Split(numbered("g%d", 51), ",")...)), Consistent, "backendServices/web", nil},
		{"5 certificates in an entry", func(f *fixture) {
			*f = *mappedSite(www)
			f.write(Merge, "certificateMapEntries/e0", `{'certificates': ['c0', 'c0', 'c0', 'c0', 'c0']}`)
		}, Consistent, "certificateMapEntries/e0", nil},
		{"two entries for a host", func(f *fixture) {
			*f = *mappedSite(www)
			f.write(Create, "certificateMapEntries/second", `{'hostname': 'www.example.com', 'certificates': ['c0']}`)
		}, Consistent, "certificateMapEntries/second", nil},
		{"two rules on a port", func(f *fixture) {
			f.remove("forwardingRules/https", f.write(Create, "forwardingRules/second", httpsRule("ip")))
		}, Consistent, "forwardingRules/second", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := site()
			c.plan(f)
			got, err := verdict(t, &f.Input)
			if v, _ := errors.AsType[*Violation](err); got != c.want || v != nil && v.Name != c.subject {
				t.Fatalf("got %v, want guarantee %d for %q", err, c.want, c.subject)
			}
			f.Outages["unrelated"], f.Drops["unrelated"], f.Weakenings["unrelated"] = true, true, true
			if got, err := verdict(t, &f.Input); got != c.want {
				t.Errorf("with hazards about something else: %v", err)
			}
			if c.hazard == nil {
				return
			}
			c.hazard(f)
			if got, err := verdict(t, &f.Input); got != holds {
				t.Errorf("with its hazard: %v", err)
			}
		})
	}
}

func TestCounterexampleHoldsOnlyWhatItNeeds(t *testing.T) {
	f := rotation()
	f.write(Create, "healthChecks/unrelated", `{}`)
	v, _ := errors.AsType[*Violation](Check(f.with(3, func(s *Step) { s.Duration = 0 })))
	if v == nil || !slices.Equal(v.Done, []int{0, 1, 2, 3, 4}) {
		t.Errorf("got %v, want the steps up to the detachment", v)
	}
}

func TestRunningOutOfWorkIsNotAPass(t *testing.T) {
	for budget := 0; ; budget++ {
		w := newWorld(&serviceSwitch().Input)
		w.order.budget = budget
		err := w.check()
		if err == nil && budget > 0 {
			return
		}
		if !errors.Is(err, ErrUndecided) {
			t.Fatalf("with a budget of %d: got %v", budget, err)
		}
	}
}
