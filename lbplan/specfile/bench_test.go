package specfile

import (
	"fmt"
	"strings"
	"testing"
)

func repeated(head, format string, n int) []byte {
	var b strings.Builder
	b.WriteString(head)
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return []byte(b.String())
}

func manyRecords(n int) []byte {
	return repeated("project: acme\nname: shop\nzones:\n- name: example\n  dnsName: example.com\n  records:\n",
		"  - {name: h%d, type: A, ttl: 300, rrdatas: [192.0.2.1]} # a host\n", n)
}

func BenchmarkParse(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		domains := repeated("project: acme\nname: shop\ncertificates: {map: shop}\ndomains:\n", "- t%d.example.com\n", n)
		for name, data := range map[string][]byte{"domains": domains, "records": manyRecords(n)} {
			b.Run(fmt.Sprintf("%s=%d", name, n), func(b *testing.B) {
				b.SetBytes(int64(len(data)))
				for b.Loop() {
					if _, err := Parse("spec.yaml", data); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkParseURLMap(b *testing.B) {
	data := repeated("pathMatchers:\n- name: site\n  routeRules:\n",
		"  - priority: %d\n    matchRules:\n    - prefixMatch: /p%[1]d/\n    service: global/backendServices/web\n", 10_000)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		if _, err := parseURLMap("map.yaml", data); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkMarshal(b *testing.B) {
	file, err := Parse("spec.yaml", manyRecords(10_000))
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if _, err := Marshal(file.Spec); err != nil {
			b.Fatal(err)
		}
	}
}
