package lbplan

import (
	"cmp"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// planSSLPolicy returns the link to the proxy's policy, or nil for none.
func (p *planner) planSSLPolicy() any {
	switch {
	case p.clearPolicy:
		return nil
	case p.SSLPolicyRef != "":
		policy, err := p.lookUp(p.SSLPolicyRef, refs.SSLPolicies)
		if err != nil {
			p.problem("sslPolicy", "%v", err)
		} else if policy.Collection() != p.scoped(refs.SSLPolicies, "") {
			p.problem("sslPolicy", "%s must be in the proxy's project and scope, which is %s", policy, cmp.Or(p.lb.region, "global"))
		}
		p.chosen[policy] = policy
		return policy.Link()
	}
	current := p.linked(p.lb.https, "sslPolicy")
	w := p.roleWish(p.sslPolicy, p.scoped(refs.SSLPolicies, ""), current, "sslPolicy", p.Name+"-tls")
	w.defaults = body.Object{"profile": "MODERN", "minTlsVersion": "TLS_1_2"}
	// A policy that another proxy uses is never edited: the spec gets one of its own.
	w.fits = func(live refs.Ref, want body.Object) bool {
		owner := markOf(p.raw(live)).owner
		return len(lists.OnlyIn(p.usersOf(live), p.lb.proxies)) == 0 && (owner == "" || owner == p.Name) || len(lists.OnlyIn(kinds.Of(live.Kind).Changed(p.view(live), want), []string{"description"})) == 0
	}
	if p.sslPolicy.given() == "" && p.exists(current) && !p.isOurs(current) && !p.canBear(current, w) {
		w.logical.Name = p.Name + "-tls"
	}
	d := p.decide(w)
	profile, version, custom := d.want["profile"], d.want["minTlsVersion"], len(body.As[[]any](d.want, "customFeatures")) > 0
	p.enforce("sslPolicy",
		refusal{version == "TLS_1_3" && profile != "RESTRICTED", "minTlsVersion", "TLS_1_3 needs profile: RESTRICTED"},
		refusal{profile == "FIPS_202205" && version != "TLS_1_2", "profile", "FIPS_202205 needs minTlsVersion: TLS_1_2"},
		refusal{custom != (profile == "CUSTOM"), "customFeatures", "they go together with profile: CUSTOM"},
	)
	p.realize(d)
	return d.ref.Link()
}
