package dnszone_test

import (
	"fmt"
	"log"

	"github.com/safelb/safelb/dnszone"
)

// A new record would hide the wildcard from its name, so the address comes with it.
func ExamplePlan() {
	live := []dnszone.RecordSet{{Name: "*.example.com.", Type: "A", TTL: 300, Data: []string{"192.0.2.1"}}}
	zone := dnszone.Zone{Name: "example", DNSName: "example.com", Records: []dnszone.Record{
		{Name: "shop", Type: "TXT", Data: []string{"v=spf1 -all"}},
	}}
	changes, err := dnszone.Plan(zone, live, true, dnszone.Site{})
	if err != nil {
		log.Fatal(err)
	}
	for _, set := range changes[0].Add {
		fmt.Println(set)
	}
	// Output:
	// shop.example.com. 300 A 192.0.2.1
	// shop.example.com. 300 TXT "v=spf1 -all"
}

func ExampleSettings() {
	change, err := dnszone.Settings("acme", dnszone.Zone{Name: "example", DNSName: "example.com"}, nil, nil, 0)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(change.Body["dnsName"], change.Body["dnssecConfig"])
	// Output: example.com. map[state:off]
}

func ExampleIndex_Resolve() {
	zone := dnszone.NewIndex("example.com", []dnszone.RecordSet{
		{Name: "*.example.com.", Type: "CNAME", TTL: 3600, Data: []string{"example.com."}},
		{Name: "example.com.", Type: "A", TTL: 60, Data: []string{"192.0.2.1"}},
	})
	answer := zone.Resolve("www.example.com")
	fmt.Println(answer.Addresses, answer.Wildcard, answer.TTL)
	// Output: [192.0.2.1] true 3600
}
