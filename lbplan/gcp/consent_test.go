package gcp_test

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/refs"
)

var webRule = gcp.Ref("global/forwardingRules/web")

func risky(s lbplan.Step, hazards ...lbplan.Hazard) lbplan.Step {
	s.Hazards = hazards
	return s
}

func TestAllowingOneLossAllowsNoOther(t *testing.T) {
	iap := lbplan.Hazard{Kind: lbplan.WeakensSecurity, Subject: "admin", Loss: "iap"}
	armor := lbplan.Hazard{Kind: lbplan.WeakensSecurity, Subject: "admin", Loss: "cloud-armor"}
	plan := planOf(risky(step("a", insertCheck("a")), iap, armor))
	inWorld(t, func(w *world) {
		_, err := w.cloud.Apply(w.Context(), plan, gcp.Allow(lbplan.WeakensSecurity, "admin:iap"))
		if refusal, ok := errors.AsType[*gcp.HazardError](err); !ok || !slices.Equal(refusal.Hazards, []lbplan.Hazard{armor}) ||
			!strings.Contains(err.Error(), "weakens-security=admin:cloud-armor") {
			w.Errorf("got %v", err)
		}
		w.mustComplete(plan, gcp.Allow(lbplan.WeakensSecurity, "admin"))
	})
}

func TestUnprovenDeletionIsHeldBack(t *testing.T) {
	unproven := lbplan.Hazard{Kind: lbplan.Unproven, Subject: "web", Message: "No name is known."}
	outage := lbplan.Hazard{Kind: lbplan.Outage, Subject: "web"}
	later := lbplan.Hazard{Kind: lbplan.ReleasesAddress, Subject: "ip"}
	inWorld(t, func(w *world) {
		retire := risky(step("retire", w.change(webRule, lbplan.Delete, nil)), unproven, outage)
		follow := risky(step("follow", insertCheck("b"), "retire"), later)
		safe := step("safe", insertCheck("a"))
		for name, test := range map[string]struct {
			plan *lbplan.Plan
			want []lbplan.Hazard
		}{
			"only waits are left":      {planOf(step("pause", pause(time.Minute)), retire, follow), []lbplan.Hazard{unproven, outage, later}},
			"the rest has a hazard":    {planOf(risky(safe, later), retire), []lbplan.Hazard{later}},
			"not a rule's deletion":    {planOf(safe, risky(step("other", insertCheck("c")), unproven)), []lbplan.Hazard{unproven}},
			"not an unproven deletion": {planOf(safe, risky(retire, outage)), []lbplan.Hazard{outage}},
		} {
			_, err := w.cloud.Apply(w.Context(), test.plan)
			if refusal, ok := errors.AsType[*gcp.HazardError](err); !ok || !slices.Equal(refusal.Hazards, test.want) || len(w.sim.Log()) > 0 {
				w.Errorf("%s: got %v after %d requests", name, err, len(w.sim.Log()))
			}
		}

		enough := func(count int) *lbplan.Wait {
			return &lbplan.Wait{Until: lbplan.Enough, Count: count, Among: []lbplan.StepID{"safe", "retire"}}
		}
		plan := planOf(safe, retire, follow, step("either", enough(1)), risky(step("both", enough(2)), later))
		result := w.mustWait(plan, "No name is known. To let it go, add --allow unproven=web; what is held then also needs --allow outage=web --allow releases-address=ip")
		if !result.Waiting[0].Held || !slices.Equal(result.Done, []lbplan.StepID{"safe", "either"}) || len(w.writes("")) != 1 {
			w.Errorf("got %+v after %v", result, w.writes(""))
		}
		w.mustComplete(planOf(retire, follow), gcp.Allow(lbplan.Unproven, "web"), gcp.AllowAll(lbplan.Outage), gcp.AllowAll(lbplan.ReleasesAddress))
		if w.live(webRule) != nil {
			w.Error("the rule stayed")
		}
	}, site)
}

func TestMovedNeedsTheNewAddress(t *testing.T) {
	const www, old, final, proxy = "www.a.test", "192.0.2.1", "203.0.113.10", "198.51.100.80"
	for name, test := range map[string]struct {
		name, gives, allow, why string
		rule                    refs.Ref
	}{
		"arrived":                {name: www, gives: final},
		"both":                   {name: www, gives: final + " " + old, why: "still points at " + old},
		"a proxy":                {name: www, gives: proxy, why: "www.a.test gives someone else's address (198.51.100.80)"},
		"no address":             {name: www, why: "--allow unproven=www.a.test"},
		"another name's consent": {name: www, allow: "a.test", why: "gives no address"},
		"consent":                {name: www, gives: proxy, allow: www},
		"consent and no move":    {name: www, gives: old, allow: www, why: "still points at"},
		"a probe":                {name: "safelb-probe.a.test", gives: proxy},
		"a probe and no move":    {name: "safelb-probe.a.test", gives: old, why: "still points at"},
		"no rule yet":            {name: www, gives: final, rule: webRule.Named("missing"), why: "once it exists"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.cloud = must(gcp.Config{Resolver: resolverFunc(func(string) (found []netip.Addr, _ error) {
					for address := range strings.FieldsSeq(test.gives) {
						found = append(found, netip.MustParseAddr(address))
					}
					if found == nil {
						return nil, &net.DNSError{IsNotFound: true}
					}
					return found, nil
				})}.NewClient(w.Context(), w.sim.ClientOptions()...))
				if test.rule.IsZero() {
					test.rule = webRule
				}
				plan := planOf(step("moved", &lbplan.Wait{
					Until: lbplan.Moved, Names: []string{test.name}, Addresses: []netip.Addr{netip.MustParseAddr(old)}, Rules: []refs.Ref{test.rule},
				}))
				options := []gcp.ApplyOption{gcp.NoWait(), gcp.Allow(lbplan.Unproven, test.allow)}
				if test.why != "" {
					w.mustWait(plan, test.why, options...)
				} else if result := must(w.cloud.Apply(w.Context(), plan, options...)); !result.Complete() || (len(result.Unconfirmed) > 0) != (test.allow != "") {
					w.Errorf("got %+v", result)
				}
			}, site)
		})
	}
}

func TestUnsafePlanIsRefusedInPlainWords(t *testing.T) {
	inWorld(t, func(w *world) {
		plan := planOf(step("map", w.change(gcp.Ref("global/urlMaps/web"), lbplan.Patch, body.Object{"defaultService": service.Named("missing").Link()})))
		plan.Reads = []lbplan.Read{{Collection: gcp.Ref("global/urlMaps/web").Collection()}, {Collection: service.Collection()}}
		_, err := w.cloud.Apply(w.Context(), must(plan, plan.Seal()))
		if _, ok := errors.AsType[*lbplan.Violation](err); !ok || !errors.Is(err, gcp.ErrUnsafe) || errors.Is(err, gcp.ErrStale) {
			w.Fatalf("got %v", err)
		}
		if text := err.Error(); strings.Contains(text, "guarantee") || !strings.Contains(text, `after the step "do: map"`) || !strings.Contains(text, "plan again") {
			w.Error(text)
		}
	}, site)
}
