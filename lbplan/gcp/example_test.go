package gcp_test

import (
	"context"
	"errors"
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

func ExampleAllow() {
	ctx := context.Background()
	sim, _ := gcpsim.New(gcpsim.Instant())
	cloud, _ := gcp.NewSimClient(ctx, sim)
	spec := &lbplan.Spec{Project: "acme", Name: "mail", Zones: []dnszone.Zone{{Name: "example", DNSName: "example.com"}}}
	plan, _ := lbplan.New(spec, nil)
	_, _ = cloud.Apply(ctx, plan)

	live, _ := cloud.Observe(ctx, spec)
	plan, _ = lbplan.Destroy(spec, live)
	_, err := cloud.Apply(ctx, plan)
	if refusal, ok := errors.AsType[*gcp.HazardError](err); ok {
		fmt.Println("refused:", refusal.Hazards[0].Kind)
	}
	_, _ = cloud.Apply(ctx, plan, gcp.Allow(lbplan.DeletesZone, "example"), gcp.OnEvent(func(e gcp.Event) {
		fmt.Println(e.Kind, e.Action, e.Subject)
	}))
	// Output:
	// refused: deletes-zone
	// started delete zone example
	// done delete zone example
}
