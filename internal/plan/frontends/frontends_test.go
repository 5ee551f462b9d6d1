package frontends_test

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/safelb/safelb/internal/plan/frontends"
	"github.com/safelb/safelb/internal/plan/plantest"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

func plan(t *testing.T, spec string) (plantest.Graph, frontends.Front) {
	t.Helper()
	d := plantest.Draft(t, spec, plantest.Site)
	plantest.Stub[schedule.Routed](d)
	plantest.Stub[schedule.Serves](d)
	plantest.Stub[schedule.Unvisited](d)
	source, names := d.World.SourceOf(d.LB.HTTPS), []string{"www.example.com"}
	coverage := world.Coverage{Before: source, After: source, Names: names, ServedNow: func() []string { return names }}

	front := frontends.PlanHTTPSProxy(d, frontends.Routes{URLMap: d.LB.URLMap})
	front = frontends.Retire(d, frontends.PlanRules(d, front), frontends.Names{Coverage: coverage})
	plantest.Await(d, schedule.Answering{})
	return plantest.Finish(t, d), front
}

func TestOmittedFrontendsStay(t *testing.T) {
	g, front := plan(t, "")
	g.WantNone("^(create|change|delete|answer)")
	if !slices.Equal(front.Rules, []refs.Ref{plantest.Ref("global/forwardingRules/shop-https")}) || !front.HTTP.IsZero() {
		t.Errorf("got %+v", front)
	}
}

func TestRedirectIsBuiltFromTheBack(t *testing.T) {
	g, front := plan(t, "http: redirect")
	g.WantOrder("create .*urlMaps/shop-redirect", "create .*targetHttpProxies/", "create .*forwardingRules/shop-http$", "^answer", "await Answering")
	if rule := view.Rule(g.Step("create .*forwardingRules/").Write.Body); rule.Port() != 80 || rule.Target() != front.HTTP {
		t.Errorf("the rule is %v", rule)
	}
}

func TestOldAddressStaysUntilTheNewOneAnswersAndDNSHasMoved(t *testing.T) {
	g, front := plan(t, "frontends: [{address: {name: next}, https: {name: next-https}}]")
	g.WantOrder("create .*addresses/next", "create .*next-https", "^answer", "delete .*shop-https")
	g.WantOrder("stub Unvisited {203.0.113.1}", "delete .*shop-https")
	if !slices.Equal(front.Retired, []netip.Addr{netip.MustParseAddr("203.0.113.1")}) {
		t.Errorf("retired %v", front.Retired)
	}
}

func TestNewHTTPSProxyIsLeftToTheCertificates(t *testing.T) {
	d := plantest.Draft(t, "domains: [www.example.com]\nurlMap: {name: shop}", "global/urlMaps/shop: {}")
	front := frontends.PlanHTTPSProxy(d, frontends.Routes{URLMap: d.LB.URLMap})
	if front.NewProxy == nil || front.HTTPS.Name != "shop-https-proxy" || d.World.Exists(front.HTTPS) {
		t.Errorf("got %+v, and the steps %q", front, d.Steps.All())
	}
}
