package lbplan_test

import (
	"errors"
	"fmt"

	"github.com/safelb/safelb/lbplan"
)

// Planning needs no cloud: the zero State is an empty project.
func ExampleNew() {
	spec := &lbplan.Spec{Project: "acme", Name: "shop", Domains: []string{"shop.example.com"}, HTTP: lbplan.None}
	spec.AddCloudRun("web", "storefront", "europe-west1")
	spec.RouteAllTo("web")

	plan, err := lbplan.New(spec, &lbplan.State{})
	if err != nil {
		panic(err)
	}
	for _, step := range plan.Steps {
		fmt.Println(step.Action, step.Subject)
	}
	// Output:
	// create network endpoint group web-europe-west1
	// create backend service web
	// create URL map shop
	// create SSL policy shop-tls
	// create certificate map shop-certs
	// create certificate shop.example.com
	// create certificate map entry shop.example.com
	// create certificate map entry PRIMARY
	// create HTTPS proxy shop-https-proxy
	// create address shop-ip
	// create forwarding rule shop-https
	// wait for a certificate shop.example.com
	// wait for a map entry shop.example.com
	// let a certificate spread shop.example.com
}

func ExampleSpecError() {
	spec := &lbplan.Spec{Project: "acme", Name: "shop", Domains: []string{"shop.example.com"}}
	spec.AddBucket("files", "acme-files")
	spec.AddInstanceGroups("web", "/healthz", "zones/europe-west1-b/instanceGroups/web")
	spec.RouteAllTo("wbe")

	_, err := lbplan.New(spec, &lbplan.State{})
	if specErr, ok := errors.AsType[*lbplan.SpecError](err); ok {
		for _, problem := range specErr.Problems {
			fmt.Println(problem.Path)
		}
	}
	// Output:
	// backendServices[0].backends[0].group
	// urlMap.defaultService
}
