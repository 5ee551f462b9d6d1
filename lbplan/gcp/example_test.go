package gcp_test

import (
	"context"
	"fmt"
	"log"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

func Example() {
	ctx := context.Background()
	sim, err := gcpsim.New(gcpsim.Instant())
	if err != nil {
		log.Fatal(err)
	}
	cloud, err := gcp.NewSimClient(ctx, sim) // for Google Cloud: gcp.NewClient(ctx)
	if err != nil {
		log.Fatal(err)
	}

	spec := &lbplan.Spec{Project: "acme", Name: "mail", Zones: []dnszone.Zone{{
		Name: "example", DNSName: "example.com",
		Records: []dnszone.Record{{Name: "@", Type: "MX", Data: []string{"10 mail.example.com."}}},
	}}}
	live, err := cloud.Observe(ctx, spec)
	if err != nil {
		log.Fatal(err)
	}
	plan, err := lbplan.New(spec, live)
	if err != nil {
		log.Fatal(err)
	}
	result, err := cloud.Apply(ctx, plan)
	fmt.Println(len(result.Done), result.Complete(), err)
	// Output: 2 true <nil>
}
