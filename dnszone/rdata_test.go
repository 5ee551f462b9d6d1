package dnszone

import (
	"slices"
	"strings"
	"testing"
)

// An empty want means that the data is refused.
var dataCases = []struct{ typ, data, want string }{
	{"A", " 192.0.2.1 ", "192.0.2.1"},
	{"A", "2001:db8::1", ""},
	{"A", "<address>", ""},
	{"AAAA", "2001:0DB8:0::1", "2001:db8::1"},
	{"AAAA", "fe80::1%eth0", ""},
	{"CNAME", "LB.Example.NET", "lb.example.net."},
	{"CNAME", "www", "www.example.com."},
	{"CNAME", "@", "example.com."},
	{"CNAME", "bücher.example", "xn--bcher-kva.example."},
	{"CNAME", "192.0.2.1", ""},
	{"CNAME", "https://example.net", ""},
	{"MX", "010\tMail.example.net", "10 mail.example.net."},
	{"MX", "10 @", "10 example.com."},
	{"MX", "0 .", "0 ."},
	{"MX", "mail.example.net.", ""},
	{"MX", "10", ""},
	{"MX", "", ""},
	{"MX", "10 a. extra", ""},
	{"MX", "10 a.\n$INCLUDE records.zone", ""},
	{"SRV", "0 5 5060 SIP", "0 5 5060 sip.example.com."},
	{"CAA", "0 ISSUE pki.goog", `0 issue "pki.goog"`},
	{"CAA", `0 issue ";"`, `0 issue ";"`},
	{"CAA", `0 issue ca.example; account=1`, ""},
	{"DS", "1 8 2 ab cd", "1 8 2 ABCD"},
	{"DS", "1 8 2 xyz", ""},
	{"DS", "1 8 2", ""},
	{"SSHFP", "1 1 abcd", "1 1 ABCD"},
	{"TLSA", "3 1 1 ABCD", "3 1 1 abcd"},
	{"HTTPS", "1 . port=443 alpn=h2,h3", `1 . alpn="h2,h3" port="443"`},
	{"SVCB", "0 Svc.example.net", "0 svc.example.net."},
	{"NAPTR", `100 10 "u" "sip+E2U" "!^.*$!sip:a@example.com!" .`, `100 10 "u" "sip+E2U" "!^.*$!sip:a@example.com!" .`},
	{"SOA", "NS.example.net admin.example.net. 1 1h 3600 259200 300", "ns.example.net. admin.example.net. 1 3600 3600 259200 300"},
	{"DNSKEY", "257 3 13 YWJj ZGVm", "257 3 13 YWJjZGVm"},
	{"IPSECKEY", "10 3 2 GW.example.net YWJj", "10 3 2 gw.example.net. YWJj"},
	{"TXT", `v=spf1 -all; "x" \`, `"v=spf1 -all; \"x\" \\"`},
	{"TXT", `"a b"  "\099"`, `"a b" "c"`},
	{"TXT", "é", `"\195\169"`},
	{"TXT", "", `""`},
	{"TXT", strings.Repeat("x", 256), `"` + strings.Repeat("x", 255) + `" "x"`},
	{"TXT", `"` + strings.Repeat("x", 256) + `"`, `"` + strings.Repeat("x", 255) + `" "x"`},
	{"TXT", strings.Repeat("x", 1000), ""},
	{"TXT", `"open`, ""},
	{"TXT", `"\999"`, ""},
}

func TestParseData(t *testing.T) {
	for _, c := range dataCases {
		got, err := parseData(c.typ, c.data, "example.com")
		if (err != nil) != (c.want == "") || err == nil && got != c.want {
			t.Errorf("%s %q = %q, %v; want %q", c.typ, c.data, got, err, c.want)
		}
	}
}

func TestTextMeaning(t *testing.T) {
	long := strings.Repeat("x", 200)
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{`word`, `"word"`, true},
		{`two words`, `"two words"`, false},
		{`"a" "b"`, `"ab"`, false},
		{`"Case"`, `"case"`, false},
		{`"` + long + `" "` + long + `y"`, `"` + long + `x" "` + long[1:] + `y"`, true},
	} {
		if got := meaning(typeTXT, c.a) == meaning(typeTXT, c.b); got != c.same {
			t.Errorf("%s and %s: same = %t", c.a, c.b, got)
		}
	}
}

// What is sent must read back as itself, or a plan would never be empty.
func FuzzParseData(f *testing.F) {
	for _, c := range dataCases {
		f.Add(uint8(slices.Index(recordTypes, c.typ)), c.data)
	}
	f.Fuzz(func(t *testing.T, n uint8, data string) {
		typ := recordTypes[int(n)%len(recordTypes)]
		meaning(typ, data)
		sent, err := parseData(typ, data, "example.com")
		if err != nil {
			return
		}
		if again, err := parseData(typ, sent, ""); again != sent || err != nil {
			t.Errorf("%s %q is sent as %q, which reads as %q, %v", typ, data, sent, again, err)
		}
	})
}
