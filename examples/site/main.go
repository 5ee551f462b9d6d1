// Site puts two domains on a Cloud Run service, behind a new load balancer.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
)

func main() {
	ctx := context.Background()
	cloud, err := gcp.NewClient(ctx)
	if err == nil {
		err = deploy(ctx, cloud)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func deploy(ctx context.Context, cloud *gcp.Client) error {
	spec := &lbplan.Spec{Project: "acme", Name: "shop", Omitted: lbplan.Reset, Domains: []string{"example.com", "www.example.com"}}
	spec.AddCloudRun("web", "storefront", "europe-west1")
	spec.RouteAllTo("web")

	plan, err := cloud.Plan(ctx, spec)
	if err != nil {
		return err
	}
	fmt.Print(plan)
	_, err = cloud.Apply(ctx, plan)
	return err
}
