package routes_test

import (
	"slices"
	"testing"

	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/safelb/safelb/routes"
)

func FuzzURLMap(f *testing.F) {
	for i, seed := range []string{
		hostsMap,
		withTest(`path: /old/x, expectedRedirectResponseCode: 301`),
		withRoutes(pigeonholes(2)...),
		withMatch(`regexMatch: "/a.*", headerMatches: [{headerName: ":authority", suffixMatch: m}, {headerName: n, rangeMatch: {rangeEnd: 5}}], queryParameterMatches: [{name: q, regexMatch: a+}]`),
		rewriting(`pathTemplateMatch: "/{a}/{b=**}"`, `pathTemplateRewrite: "/{b}/{a}"`),
		`{defaultRouteAction: {timeout: {seconds: 1}, weightedBackendServices: [{backendService: a, weight: 1, headerAction: {requestHeadersToRemove: [a]}}, {backendService: b, weight: 2}]}}`,
	} {
		data, err := protojson.Marshal(parse(f, seed))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data, uint8(i), "www.example.com", "/a/b?q=a")
	}
	other := parse(f, hostsMap)
	f.Fuzz(func(t *testing.T, data []byte, typeIndex uint8, host, path string) {
		m, typ := &computepb.UrlMap{}, routes.Types()[int(typeIndex)%len(routes.Types())]
		if protojson.Unmarshal(data, m) != nil {
			return
		}
		findings, normal := routes.Check(m, typ), routes.Normalize(m)
		if !proto.Equal(normal, routes.Normalize(normal)) {
			t.Errorf("normalizing twice changes %v", normal)
		}
		router, err := routes.Compile(m, typ)
		if err != nil {
			if !slices.ContainsFunc(findings, func(f routes.Finding) bool { return f.Severity == routes.Error }) {
				t.Errorf("Check finds no error, but Compile: %v", err)
			}
			return
		}
		if r := router.Match(routes.Request{Host: host, Path: path}); (r.RedirectCode == 0) == (len(r.Targets) == 0) {
			t.Errorf("%v is not either a redirect or a forward", r)
		}
		if d := diff(t, m, normal, typ); len(d.Changes) > 0 {
			t.Errorf("the normal form differs:\n%v", d)
		}
		for _, c := range diff(t, m, other, typ).Changes {
			if got := router.Match(c.Example); got.String() != c.Before.String() {
				t.Errorf("the example gives %v in\n%v", got, c)
			}
		}
	})
}
