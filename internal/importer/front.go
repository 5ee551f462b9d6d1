package importer

import (
	"cmp"
	"slices"

	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/protobuf/proto"

	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

func (im *importer) importProxies() {
	spec, lb := im.spec, im.LB
	if lb.HTTPS.IsZero() {
		spec.HTTPS = intent.None
	} else {
		spec.HTTPSProxy = message(im, lb.HTTPS, &computepb.TargetHttpsProxy{})
		spec.SSLPolicy, spec.SSLPolicyRef = im.sslPolicy(lb.HTTPS, "sslPolicy")
	}
	if !lb.HTTP.IsZero() {
		spec.HTTPProxy = message(im, lb.HTTP, &computepb.TargetHttpProxy{})
	}
}

// sslPolicy returns a proxy's policy, or a reference if others use it too. If it has none, the spec clears the path.
func (im *importer) sslPolicy(proxy refs.Ref, path string) (*computepb.SslPolicy, string) {
	r := im.World.Proxy(proxy).SSLPolicy()
	switch {
	case r.IsZero():
		im.spec.Clear = append(im.spec.Clear, path)
		return nil, ""
	case im.listed[r] || !im.describes(r) || len(lists.OnlyIn(im.World.UsersOf(r), im.LB.Proxies)) > 0:
		return nil, im.spelling(r.Link())
	}
	im.listed[r] = true
	// A new policy gets stricter settings than the server's defaults, so these are always stated.
	policy, live := message(im, r, &computepb.SslPolicy{}), view.SSLPolicy(im.World.Config(r))
	policy.Profile, policy.MinTlsVersion = new(live.Profile()), new(live.MinVersion())
	return policy, ""
}

func (im *importer) importFrontends() {
	w, spec := im.World, im.spec
	frontends := im.currentFrontends()
	// The first frontend gets every protocol by default, so it should be one that has them.
	lacks := func(f *world.Frontend) int {
		return lists.Count(len(w.RulesTo(refs.TargetHTTPSProxies, f.Rules)) == 0) + lists.Count(len(w.RulesTo(refs.TargetHTTPProxies, f.Rules)) == 0)
	}
	slices.SortStableFunc(frontends, func(a, b *world.Frontend) int { return cmp.Compare(lacks(a), lacks(b)) })
	hasHTTPEverywhere := true
	for _, f := range frontends {
		https, http := im.byPort(w.RulesTo(refs.TargetHTTPSProxies, f.Rules), 443), im.byPort(w.RulesTo(refs.TargetHTTPProxies, f.Rules), 80)
		hasHTTPEverywhere = hasHTTPEverywhere && len(http) > 0
		for i := range max(len(https), len(http)) {
			frontend := intent.FrontendSpec{HTTPS: im.rule(https, i, 443, f), HTTP: im.rule(http, i, 80, f)}
			if i == 0 && im.describes(f.Address) {
				frontend.Address, im.listed[f.Address] = im.address(f.Address), true
			} else if !f.Address.IsZero() {
				frontend.AddressRef = im.spelling(f.Address.Link())
			}
			if i < len(https) {
				im.importOwnProxy(&frontend, w.Rule(https[i]).Target())
			}
			spec.Frontends = append(spec.Frontends, frontend)
		}
	}
	im.importPlainHTTP(hasHTTPEverywhere)
}

// currentFrontends leaves out what a replacement has left behind: a rule that has one, and another
// tool's frontend that still leads to a proxy that has one.
func (im *importer) currentFrontends() []*world.Frontend {
	w := im.World
	isCurrent := func(r refs.Ref) bool { return r == cmp.Or(w.Versions(w.Logical(r))...) }
	all := w.Frontends(lists.Filter(im.LB.Rules, isCurrent))
	current := lists.Filter(all, func(f *world.Frontend) bool {
		hasOldProxy := slices.ContainsFunc(f.Rules, func(rule refs.Ref) bool { return !isCurrent(w.Rule(rule).Target()) })
		return !hasOldProxy || slices.ContainsFunc(f.Rules, w.IsOurs)
	})
	if len(current) == 0 { // no rule has moved yet
		return all
	}
	return current
}

// byPort puts the rule on the usual port first.
func (im *importer) byPort(rules []refs.Ref, usual int) []refs.Ref {
	isUnusual := func(r refs.Ref) int { return lists.Count(im.World.Rule(r).Port() != usual) }
	return slices.SortedFunc(slices.Values(rules), func(a, b refs.Ref) int { return cmp.Or(cmp.Compare(isUnusual(a), isUnusual(b)), refs.Compare(a, b)) })
}

// importOwnProxy gives a secondary proxy to the frontend that is about to be added.
func (im *importer) importOwnProxy(frontend *intent.FrontendSpec, proxy refs.Ref) {
	switch w := im.World; {
	case w.Logical(proxy) == w.Logical(im.LB.HTTPS) || !im.describes(proxy):
	case im.listed[proxy]:
		frontend.HTTPSProxy = &computepb.TargetHttpsProxy{Name: new(w.Logical(proxy).Name)}
	default:
		frontend.HTTPSProxy, im.listed[proxy] = message(im, proxy, &computepb.TargetHttpsProxy{}), true
		if w.Proxy(proxy).SSLPolicy() != w.Proxy(im.LB.HTTPS).SSLPolicy() {
			frontend.SSLPolicy, frontend.SSLPolicyRef = im.sslPolicy(proxy, report.Element("frontends", len(im.spec.Frontends))+".sslPolicy")
		}
	}
}

func (im *importer) importPlainHTTP(isEverywhere bool) {
	spec, plain := im.spec, im.World.Proxy(im.LB.HTTP).URLMap()
	switch {
	case plain.IsZero():
		spec.HTTP = intent.None
	case plain == im.LB.URLMap:
		if isEverywhere {
			spec.HTTP = intent.Serve
		}
	case im.describes(plain):
		urlMap := message(im, plain, &computepb.UrlMap{})
		usual := im.URLMapMessage(view.NewHTTPSRedirect().WithoutServerDefaults())
		usual.Name = &plain.Name
		if isEverywhere && im.World.IsDefaultRedirect(plain) && proto.Equal(urlMap, usual) {
			spec.HTTP = intent.Redirect
		} else {
			spec.HTTPURLMap = urlMap
		}
	}
}

// address leaves out an external IP address, which no other project could have.
func (im *importer) address(r refs.Ref) *computepb.Address {
	live, spared := im.World.Address(r), []string{}
	if live.IsInternal() {
		spared = append(spared, view.AddressIPField)
	}
	address := message(im, r, &computepb.Address{}, spared...)
	if im.LB.Type == routes.Classic && r.Region != "" {
		address.Region = &r.Region
	}
	return address
}

// rule returns the i-th rule, if there is one, without what it takes from its address.
func (im *importer) rule(rules []refs.Ref, i, usualPort int, f *world.Frontend) *computepb.ForwardingRule {
	if i >= len(rules) {
		return nil
	}
	var spared []string
	if im.LB.Type == routes.RegionalExternal {
		spared = append(spared, "network")
	} else if lbtype.IsInternal(im.LB.Type) && f.Address.IsZero() {
		spared = append(spared, "subnetwork")
	}
	rule := message(im, rules[i], &computepb.ForwardingRule{}, spared...)
	if im.World.Rule(rules[i]).Port() == usualPort {
		rule.PortRange = nil
	}
	return rule
}
