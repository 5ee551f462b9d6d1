package gcpsim_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"google.golang.org/api/dns/v1"

	"github.com/safelb/safelb/lbplan/gcpsim"
)

func Example() {
	snapshot, err := os.ReadFile("testdata/site.json")
	if err != nil {
		log.Fatal(err)
	}
	sim, err := gcpsim.New(gcpsim.WithSnapshot(snapshot))
	if err != nil {
		log.Fatal(err)
	}

	response, err := sim.HTTPClient().Get("https://www.site.test/")
	if err != nil {
		log.Fatal(err)
	}
	response.Body.Close()
	fmt.Println(response.Status, response.Header.Get(gcpsim.BackendHeader))

	// Move a name here before there is a certificate for it.
	client, err := dns.NewService(context.Background(), sim.ClientOptions()...)
	if err != nil {
		log.Fatal(err)
	}
	here := &dns.ResourceRecordSet{Rrdatas: []string{"203.0.113.1"}}
	if _, err := client.ResourceRecordSets.Patch("p", "site", "blog.site.test.", "A", here).Do(); err != nil {
		log.Fatal(err)
	}
	sim.Advance(time.Hour)
	for _, outage := range sim.Outages() {
		fmt.Println(outage.Host+":", outage.Reason)
	}
	// Output:
	// 200 OK projects/p/global/backendServices/web
	// blog.site.test: targetHttpsProxies/front has no certificate for the name that is issued and has reached every front end
}

func ExampleServer_Inject() {
	sim, err := gcpsim.New()
	if err != nil {
		log.Fatal(err)
	}
	client, err := dns.NewService(context.Background(), sim.ClientOptions()...)
	if err != nil {
		log.Fatal(err)
	}
	sim.Inject(gcpsim.Fault{Kind: gcpsim.ServerError, Nth: 2})
	for range 3 {
		_, err := client.ManagedZones.List("acme").Do()
		fmt.Println(err)
	}
	// Output:
	// <nil>
	// googleapi: Error 503: The service is currently unavailable., backendError
	// <nil>
}
