package world_test

import (
	"slices"
	"testing"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/plan/plantest"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

var (
	web    = plantest.Ref("global/backendServices/web")
	urlMap = plantest.Ref("global/urlMaps/shop")
)

func TestWriteIsLaidOverTheLiveState(t *testing.T) {
	w, api := world.New(plantest.Live(t, plantest.Site), "acme", "shop"), web.Named("api")
	gained, released := w.Write(urlMap, body.Object{"defaultService": api.Link()})
	for name, c := range map[string]struct {
		got  []refs.Ref
		want refs.Ref
	}{
		"gained": {gained, api}, "released": {released, web}, "users": {w.UsersOf(api), urlMap},
		"planned": {w.URLMap(urlMap).ServingBackends(), api}, "before": {w.Before.URLMap(urlMap).ServingBackends(), web},
	} {
		if !slices.Equal(c.got, []refs.Ref{c.want}) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
	if w.Write(web, nil); w.IsUsed(web) || w.Exists(web) || !w.IsLive(web) {
		t.Error("a deleted resource should be live, unused and gone")
	}
}

func TestReplacementGoesByItsLogicalName(t *testing.T) {
	w := world.New(plantest.Live(t, plantest.Site, `
global/backendServices/web-1: {description: "[safelb:shop/web]"}
global/backendServices/web-2: {description: "[safelb:blog/web]"}`), "acme", "shop")
	ours, theirs := web.Named("web-1"), web.Named("web-2")
	if got := w.Versions(web); !slices.Equal(got, []refs.Ref{ours, web}) || w.Logical(ours) != web || w.Logical(theirs) != theirs || w.IsOurs(theirs) {
		t.Errorf("the versions are %v, with the logical names %v and %v", got, w.Logical(ours), w.Logical(theirs))
	}
}

func TestDiscoverFollowsReferencesFromAnyAnchor(t *testing.T) {
	const unmarked = `
global/urlMaps/shop: {description: ""}
global/targetHttpsProxies/shop-https-proxy: {description: ""}
global/forwardingRules/shop-https: {description: ""}`
	for _, c := range []struct {
		spec, changes string
		found         bool
	}{
		{"", "", true},
		{"urlMap: {name: shop}", unmarked, true},
		{"httpsProxy: {name: shop-https-proxy}", unmarked, true},
		{"frontends: [{https: {name: shop-https}}]", unmarked, true},
		{"", unmarked, false},
	} {
		lb := plantest.Draft(t, c.spec, plantest.Site, c.changes).LB
		if found := lb.URLMap == urlMap && len(lb.Rules) == 1 && lb.Serving[web]; found != c.found || lb.Type != routes.GlobalExternal {
			t.Errorf("%q finds %+v", c.spec, lb)
		}
	}
}

func TestOnlyAnIssuedCertificateServes(t *testing.T) {
	for status, want := range map[string]bool{"ACTIVE": true, "PROVISIONING": false} {
		d := plantest.Draft(t, "", plantest.Site, "global/sslCertificates/www: {managed: {status: "+status+"}}")
		if source := d.World.SourceOf(d.LB.HTTPS); source.Serves("www.example.com") != want || source.Serves("api.example.com") {
			t.Errorf("%s serves %q", status, source.ServedNames())
		}
	}
}
