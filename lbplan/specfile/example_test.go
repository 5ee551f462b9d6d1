package specfile_test

import (
	"fmt"
	"log"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/specfile"
)

func ExampleRead() {
	file, err := specfile.Read("testdata/shop.yaml")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(file.Spec.Name, file.Spec.Domains)
	// Output: shop [example.com *.example.com]
}

func ExampleParse() {
	_, err := specfile.Parse("shop.yaml", []byte(`project: acme
name: shop
zones:
  - name: example
    dns_name: example.com
    prune: always
`))
	fmt.Println(err)
	// Output:
	// shop.yaml:5: zones[0].dns_name: unknown key; did you mean dnsName?
	// shop.yaml:6: zones[0].prune: must be true or false
}

func ExampleMarshal() {
	data, err := specfile.Marshal(&lbplan.Spec{
		Project: "acme",
		Name:    "shop",
		Domains: []string{"example.com", "*.example.com"},
		Zones:   []dnszone.Zone{{Name: "example", DNSName: "example.com"}},
		Clear:   []string{"sslPolicy"},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(string(data))
	// Output:
	// project: acme
	// name: shop
	// domains: [example.com, "*.example.com"]
	// sslPolicy: null
	// zones: [{name: example, dnsName: example.com}]
}

func ExampleReadURLMap() {
	file, err := specfile.ReadURLMap("testdata/urlmap.yaml")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(file.Map.GetHostRules()[0].GetHosts(), "on line", file.Line("hostRules[0].hosts"))
	// Output: [*.example.com] on line 5
}
