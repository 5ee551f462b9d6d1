package routes_test

import (
	"fmt"
	"log"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/routes"
)

func shop() *computepb.UrlMap {
	m, err := routes.Edit(nil).
		Default(routes.To("web")).
		Host("shop.example.com", routes.To("web")).
		Route("shop.example.com", routes.Prefix("/api/"), routes.To("api").RewritePrefix("/")).
		Build()
	if err != nil {
		log.Fatal(err)
	}
	return m
}

func ExampleRouter_Match() {
	router, err := routes.Compile(shop(), routes.GlobalExternal)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(router.Match(routes.Request{Scheme: "https", Host: "shop.example.com", Path: "/api/cart?id=7"}))
	// Output:
	// api as https://shop.example.com/cart?id=7, by pathMatchers[0].routeRules[0] (priority 10) in "shop-example-com"
}

func ExampleCheck() {
	m := shop()
	m.Tests = []*computepb.UrlMapTest{{Host: new("shop.example.com"), Path: new("/api"), Service: new("api")}}
	for _, finding := range routes.Check(m, routes.GlobalExternal) {
		fmt.Println(finding.Severity, finding.Code, finding.Path)
		fmt.Println(finding.Message)
	}
	// Output:
	// error test-failed tests[0]
	// test failed: GET http://shop.example.com/api should go to api, but gets web as http://shop.example.com/api, by pathMatchers[0].defaultService in "shop-example-com"
}

func ExampleDiff() {
	before := shop()
	after, err := routes.Edit(before).Canary("api", "api-next", 25).Build()
	if err != nil {
		log.Fatal(err)
	}
	difference, err := routes.Diff(before, after, routes.GlobalExternal)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(difference)
	// Output:
	// host shop.example.com: path starts with "/api/"
	//   example: GET https://shop.example.com/api/
	//   before:  api, by pathMatchers[0].routeRules[0] (priority 10) in "shop-example-com"
	//   after:   api 75%, api-next 25%, by pathMatchers[0].routeRules[0] (priority 10) in "shop-example-com"
}

func ExampleEdit() {
	m, _ := routes.Edit(&computepb.UrlMap{}).
		Default(routes.To("web")).
		Host("shop.example.com", routes.To("web")).
		Route("shop.example.com", routes.Prefix("/api/"), routes.To("api")).
		Canary("api", "api-next", 5).
		Build()
	router, _ := routes.Compile(m, routes.GlobalExternal)
	fmt.Println(router.Match(routes.Request{Host: "shop.example.com", Path: "/api/cart"}).Targets)
	// Output: [{api 95} {api-next 5}]
}
