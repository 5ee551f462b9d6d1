package frontends

import (
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// A statedPolicy is what the spec says of one proxy's SSL policy.
type statedPolicy struct {
	path      string
	managed   *intent.Resource
	used      string
	isCleared bool
}

// planSSLPolicy returns the main HTTPS proxy's policy, or the zero Ref for none.
func (p *planner) planSSLPolicy() refs.Ref {
	stated := statedPolicy{"sslPolicy", p.Spec.SSLPolicy, p.Spec.SSLPolicyRef, p.Spec.ClearsSSLPolicy}
	return p.planPolicy(stated, p.World.Proxy(p.LB.HTTPS).SSLPolicy(), p.Spec.Name+"-tls")
}

func (p *planner) planPolicy(stated statedPolicy, current refs.Ref, defaultName string) refs.Ref {
	switch {
	case stated.isCleared:
		return refs.Ref{}
	case stated.used != "":
		return p.useSSLPolicy(stated.path, stated.used)
	}
	desired := p.ForRole(stated.managed, p.LB.Scoped(refs.SSLPolicies, ""), current, stated.path, defaultName)
	desired.Defaults, desired.Fits = view.NewSSLPolicy(), p.policyFits
	isForeign := p.World.Exists(current) && !p.World.IsOurs(current)
	if stated.managed.GivenName() == "" && isForeign && !p.CanBecome(current, desired) {
		desired.Logical.Name = defaultName
	}
	d := p.Decide(desired)
	p.checkSSLPolicy(stated.path, d.Want)
	p.Realize(d)
	p.Retain(d.Ref)
	return d.Ref
}

func (p *planner) checkSSLPolicy(path string, want view.SSLPolicy) {
	check := p.At(path)
	check.RefuseIf(want.MinVersion() == "TLS_1_3" && want.Profile() != "RESTRICTED", "minTlsVersion", "TLS_1_3 needs profile: RESTRICTED")
	check.RefuseIf(want.Profile() == "FIPS_202205" && want.MinVersion() != "TLS_1_2", "profile", "FIPS_202205 needs minTlsVersion: TLS_1_2")
	check.RefuseIf((len(want.CustomCiphers()) > 0) != (want.Profile() == "CUSTOM"), "customFeatures", "they go together with profile: CUSTOM")
}

func (p *planner) useSSLPolicy(path, spelling string) refs.Ref {
	policy, err := p.LookUp(spelling, refs.SSLPolicies)
	if err != nil {
		p.Problem(path, "%v", err)
	} else if policy.Collection() != p.LB.Scoped(refs.SSLPolicies, "") {
		p.Problem(path, "%s must be in the proxy's project and scope, which is %s", policy, p.LB.Scope())
	}
	p.Use(policy)
	p.Retain(policy)
	return policy
}

// policyFits never edits a policy that another proxy uses, or another spec made. The spec then gets one of its own.
func (p *planner) policyFits(live refs.Ref, want body.Object) bool {
	owner := p.World.OwnerOf(live)
	isOursAlone := len(lists.OnlyIn(p.World.UsersOf(live), p.LB.Proxies)) == 0 && (owner == "" || owner == p.Spec.Name)
	edits := lists.OnlyIn(kinds.Of(live.Kind).Changed(p.World.Config(live), want), []string{view.DescriptionField})
	return isOursAlone || len(edits) == 0
}
