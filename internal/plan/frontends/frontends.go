// Package frontends plans the ways into the load balancer: its addresses, forwarding rules,
// proxies and SSL policy. A frontend is one address with the rules on it.
//
// In go the spec's frontends and proxies, and the URL map that the routing phase has chosen.
// The work has three stages, since a new HTTPS proxy cannot exist without a certificate, and a
// rule cannot go until certificates serve in its place. Each stage takes the [Front] that the
// one before it returned:
//
//  1. [PlanHTTPSProxy] decides the HTTPS proxy.
//  2. [PlanRules] decides the HTTP proxy, the addresses and the final rules.
//  3. [Retire] changes what plain HTTP does, and deletes the rules that are no longer wanted.
//
// It provides the milestones RulesWritten and Answering. It requires Warm, Working and Protected of the
// backends phase, Routed of the routing phase, Serves of the certificates phase, and Unvisited and RecordsExpired of the records phase.
package frontends

import (
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// Routes is what the routing phase has decided.
type Routes struct {
	URLMap refs.Ref
	Moved  *routes.Difference // nil if the routes stay
	Plain  PlainRoutes
}

// Front is the front of the load balancer as it will be, as far as that is decided.
type Front struct {
	// HTTPS and HTTP are the final proxies. One is zero if its protocol is not served.
	HTTPS, HTTP refs.Ref
	// NewProxy is set if the HTTPS proxy is yet to be created, which is left to the certificates phase.
	NewProxy *converge.Decision
	Rules    []refs.Ref

	// Retired are the addresses that the load balancer gives up.
	Retired []netip.Addr
	// PlainHTTPEnds says that plain HTTP stops serving, without waiting for names that have yet to come here.
	PlainHTTPEnds bool

	routes        Routes
	creating      bool             // there is no load balancer yet
	http          intent.Listener  // "" keeps what HTTP does now
	reconfigured  bool             // the HTTPS proxy changes in more than its certificates
	prerequisites []*schedule.Step // what the first rules follow: changes that were planned for no traffic
	ruleWrites    []*schedule.Step // those that create rules, or point them at a proxy
}

// A planner holds one stage of this phase.
type planner struct {
	*converge.Draft
	Front
}

// HasWork reports whether the spec finds or describes a load balancer.
func HasWork(d *converge.Draft) bool { return len(d.LB.Proxies) > 0 || isCreating(d) }

func isCreating(d *converge.Draft) bool {
	return len(d.LB.Rules) == 0 && d.Spec.DescribesLoadBalancer()
}

// None stands in for this phase where there is no load balancer.
func None(d *converge.Draft) Front {
	p := planner{Draft: d}
	p.provide()
	return p.Front
}

// PlanHTTPSProxy decides which protocols are served, and plans the HTTPS proxy, but for its certificates.
func PlanHTTPSProxy(d *converge.Draft, routed Routes) Front {
	p := planner{d, Front{routes: routed, creating: isCreating(d)}}
	p.checkSchemes()
	servesHTTPS := p.chooseListeners()
	if !p.LB.TakesTraffic() {
		p.prerequisites = lists.Filter(p.Steps.All(), func(s *schedule.Step) bool { return s.Write != nil && s.Write.Resource.Kind != refs.ManagedZones })
	}
	if servesHTTPS {
		p.planHTTPSProxy()
	}
	return p.Front
}

// PlanRules plans the HTTP proxy, the addresses and the final rules. The HTTPS proxy must exist by now.
func PlanRules(d *converge.Draft, front Front) Front {
	p := planner{d, front}
	if p.http != intent.None {
		p.planHTTPProxy()
	}
	if !p.creating && (p.Spec.Frontends == nil || p.hasUnreachableAddress()) {
		p.keepFrontends()
	} else {
		p.planFrontends()
	}
	if p.HTTPS.IsZero() {
		p.DiscardUndecided(refs.SSLPolicies)
	}
	p.provide()
	// A run ends once names are served. With HTTPS, the certificates phase sees to that.
	if p.HTTPS.IsZero() && (!slices.ContainsFunc(p.LB.Rules, p.World.Exists) || schedule.UntilAnswering(p.World, p.LB) > 0) {
		p.Steps.StepsFor(schedule.Answering{})
	}
	return p.Front
}

func (p *planner) provide() {
	schedule.Provide(p.Steps, func(schedule.RulesWritten) []*schedule.Step { return p.ruleWrites })
	answering := sync.OnceValue(p.answering)
	schedule.Provide(p.Steps, func(schedule.Answering) []*schedule.Step { return []*schedule.Step{answering()} })
}

// answering returns a wait until every final rule answers everywhere, or nil if
// the record, or else their own timestamps, prove that they do.
func (p *planner) answering() *schedule.Step {
	delay := schedule.FrontendDelay
	if !p.HTTPS.IsZero() {
		delay = schedule.CertificateDelay // it also needs the proxy's certificates, which may have just changed
	}
	live, left := p.World.Live, time.Duration(0)
	for _, rule := range p.Rules {
		created := view.Resource(live.Resources[rule]).Created()
		switch age := live.Changed(rule); {
		case age.Known:
			left = max(left, age.Left(delay))
		case live.Created(rule).Known:
			left = max(left, live.Created(rule).Left(delay))
		case !created.IsZero() && live.ObservedAt.Sub(created) < delay:
			left = delay
		}
	}
	if len(p.ruleWrites) == 0 && left == 0 {
		return nil
	}
	names := lists.Map(p.Rules, func(rule refs.Ref) string { return rule.Name })
	return p.Steps.Pause(schedule.Label{
		ID: "answer " + strings.Join(names, " "), Action: "let new frontends spread", Subject: p.Spec.Name,
		Reason: "A new forwarding rule takes minutes to answer everywhere.",
	}, delay, p.ruleWrites...).Left(left)
}

// chooseListeners decides what HTTP does, and returns whether HTTPS is served.
func (p *planner) chooseListeners() (servesHTTPS bool) {
	spec, lb := p.Spec, p.LB
	statesHTTPSRule := slices.ContainsFunc(spec.Frontends, func(f *intent.Frontend) bool { return f.HTTPS != nil || f.HasOwnProxy() })
	statesHTTPRule := slices.ContainsFunc(spec.Frontends, func(f *intent.Frontend) bool { return f.HTTP != nil })
	impliesHTTPS := spec.HTTP == intent.Redirect || spec.HTTPURLMap != nil || spec.NeedsHTTPSProxy() || statesHTTPSRule
	servesHTTPS = spec.HTTPS == intent.Serve || spec.HTTPS == "" && (p.creating || !lb.HTTPS.IsZero() || impliesHTTPS)
	switch {
	case spec.HTTPURLMap != nil: // whose routes say what HTTP does
	case spec.HTTP != "" || !lb.HTTP.IsZero():
		p.http = spec.HTTP
	case !p.creating && spec.HTTPProxy == nil && !statesHTTPRule:
		p.http = intent.None
	case servesHTTPS:
		p.http = intent.Redirect
	default:
		p.http = intent.Serve
	}
	plain := p.World.Proxy(lb.HTTP).URLMap()
	goesOnRedirecting := p.http == "" && plain != lb.URLMap && p.World.URLMap(plain).RedirectsToHTTPS()
	if !servesHTTPS && (p.http == intent.None || goesOnRedirecting) {
		p.Problem("http", "without HTTPS, nothing would serve requests: say http: serve")
	}
	// A change to a certificate map is the same for all its proxies. Any other is for one.
	changesList := spec.ManagesCertificates() && p.World.Proxy(lb.HTTPS).CertificateMap().IsZero()
	if len(lb.Peers) > 0 && (spec.StatesFront() || changesList) {
		at, wayOut := "httpsProxy", "name the one that it is about"
		if spec.HTTPS == intent.None { // which leaves no place for httpsProxy
			at, wayOut = "httpProxy", "name the HTTP proxy of the load balancer that it is about, or first add one with httpsProxy named"
		}
		p.Problem(at, "the spec leads to the proxies %s and %s: %s", lb.HTTPS.Name, lb.Peers[0].Name, wayOut)
	}
	return servesHTTPS
}

// checkSchemes refuses what an HTTP rule of another scheme cannot do.
func (p *planner) checkSchemes() {
	at := p.World.NeedsOneScheme(p.LB, p.Spec)
	if at == "" {
		return
	}
	for _, rule := range p.World.RulesOf(p.LB.HTTP) {
		if scheme := p.World.Rule(rule).Scheme(); scheme != lbtype.SchemeOf(p.LB.Type) && !p.World.LeadsToBackends(p.LB, rule) {
			p.Problem(at, "%s has the scheme %s, unlike the rest of the load balancer: say type: %s, which migrates all that is classic",
				rule.Short(), scheme, routes.GlobalExternal)
		}
	}
}
