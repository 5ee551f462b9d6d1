package dnszone_test

import (
	"fmt"
	"testing"

	"github.com/safelb/safelb/dnszone"
)

func TestResolve(t *testing.T) {
	x := dnszone.NewIndex("Example.com.", zoneWith(
		"* 60 A 192.0.2.1", "a A 192.0.2.2", "a 600 AAAA 2001:db8::1", `_t.empty TXT "x"`, "www 900 CNAME a.example.com.",
		"out 30 CNAME cdn.example.net.", "loop 30 CNAME loop.example.com.", "sub 700 NS ns.example.net.", "x.sub A 192.0.2.3", "geo A "+geo,
		`fail A {"primaryBackup":{"primaryTargets":{"internalLoadBalancers":[{"ipAddress":"10.0.0.1"}]}}}`, "@ ALIAS cdn.example.net.",
	))
	for name, want := range map[string]string{
		"A.example.com.":      "{[192.0.2.2 2001:db8::1]  false 600 false}",
		"www.example.com":     "{[192.0.2.2 2001:db8::1]  false 900 false}",
		"any.old.example.com": "{[192.0.2.1]  true 60 false}",
		"*.example.com":       "{[192.0.2.1]  false 60 false}",
		"empty.example.com":   "{[]  false 120 false}",
		"x.a.example.com":     "{[]  false 120 false}",
		"loop.example.com":    "{[]  false 120 false}",
		"out.example.com":     "{[] cdn.example.net false 30 false}",
		"example.com":         "{[] cdn.example.net false 300 false}",
		"x.sub.example.com":   "{[] x.sub.example.com false 700 false}",
		"notexample.com":      "{[] notexample.com false 0 false}",
		"geo.example.com":     "{[192.0.2.9]  false 300 true}",
		"fail.example.com":    "{[10.0.0.1]  false 300 true}",
	} {
		a := x.Resolve(name)
		if got := fmt.Sprintf("{%v %s %t %d %t}", a.Addresses, a.Outside, a.Wildcard, a.TTL, a.Routed); got != want || a.Partial || a.AlsoOutside != nil {
			t.Errorf("Resolve(%s) = %s, want %s", name, got, want)
		}
	}
	if !x.Delegated("y.sub.example.com.") || x.Delegated(origin) || x.Delegated("sub.example.org") {
		t.Error("only sub and the names beneath it are delegated")
	}
	if len(x.At("a.example.com.")) != 2 || x.At("any.example.com") != nil {
		t.Error("At must return a name's own sets, and no wildcard's")
	}
}

func TestAllowsCA(t *testing.T) {
	x := dnszone.NewIndex(origin, zoneWith(
		`@ CAA 0 issue "other.example"`, `a CAA 0 issue "PKI.goog; x=1",0 issuewild ";"`, `b CAA 0 iodef "mailto:a@example.com"`,
		"alias CNAME a.example.com.", `strict CAA 128 future "x",0 issue "pki.goog"`, "sub NS ns.example.net.",
	))
	for name, want := range map[string]bool{
		"@": false, "www": false, "a": true, "x.y.a": true, "*.a": false, "b": true, "*.b": true, "alias": true, "strict": false, "x.sub": true,
	} {
		if got := x.AllowsCA(domain(name), "letsencrypt.org", "pki.goog"); got != want {
			t.Errorf("AllowsCA(%s) = %t", name, got)
		}
	}
}
