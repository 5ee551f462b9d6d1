package exposure

import (
	"path"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// compareFront compares what guards requests before they reach the URL map.
func (c *comparison) compareFront(h handOver) {
	from, to := h.from, h.to
	extensions := func(rule refs.Ref) []string { return view.Rule(c.Before.Live.Resources[rule]).Extensions() }
	if missing := lists.OnlyIn(extensions(from.rule), extensions(to.rule)); len(missing) > 0 {
		c.flag(lost(from.rule.Name, extensionLoss, "%s has the service extension %s, and %s, which takes its requests, has not. "+
			"Keep both frontends in the spec until the extension is bound to the new rule.", from.rule.Short(), human.Some(lists.Map(missing, path.Base)), to.rule.Name), to.rule, from.rule)
	}
	if !from.https {
		return
	}
	was, now := c.before.Proxy(from.proxy), c.after.Proxy(to.proxy)
	for _, p := range [][2]protection{
		{{mutualTLSLoss, was.ServerTLSPolicy()}, {mutualTLSLoss, now.ServerTLSPolicy()}},
		{{authorizationLoss, was.AuthorizationPolicy()}, {authorizationLoss, now.AuthorizationPolicy()}},
	} {
		if !p[0].policy.IsZero() && !c.isSamePolicy(p[0].policy, p[1].policy) {
			c.flag(lost(to.proxy.Name, p[0].loss, "%s would lose its %s%s.", to.proxy.Short(), p[0], forAnother(p[1].policy)), to.proxy, to.rule)
		}
	}
	old, next := was.SSLPolicy(), now.SSLPolicy()
	switch how := loosening(c.Before.Raw(old), c.After.Raw(next)); {
	case old.IsZero():
	case next.IsZero():
		c.flagEntrance(from, lost(to.proxy.Name, sslPolicyLoss, "%s would lose its SSL policy.", to.proxy.Short()), to.proxy, to.rule)
	case how != "" && old == next:
		c.flagEntrance(from, lost(next.Name, sslPolicyLoss, "%s would allow %s.", next.Short(), how), next)
	case how != "":
		c.flagEntrance(from, lost(to.proxy.Name, sslPolicyLoss, "The new SSL policy of %s would allow %s.", to.proxy.Short(), how), to.proxy, to.rule)
	}
}

// isSamePolicy allows for a project that is spelled by a number which could not be read.
func (c *comparison) isSamePolicy(live, next refs.Ref) bool {
	if live.HasProjectNumber() && c.Before.Live.ProjectNumber == "" {
		live.Project = next.Project
	}
	return live == next
}

var profileStrength = map[string]int{"COMPATIBLE": 0, "MODERN": 1, "CUSTOM": 2, "RESTRICTED": 2, "FIPS_202205": 3}

// loosening says what one SSL policy allows that another, as the API returned it, did not. It returns "" if nothing.
func loosening(before, after view.SSLPolicy) string {
	added := lists.OnlyIn(after.CustomCiphers(), slices.Concat(before.EnabledCiphers(), before.CustomCiphers()))
	switch isCustom := after.Profile() == "CUSTOM"; {
	case after.MinVersion() < before.MinVersion():
		return after.MinVersion() + ", where the least was " + before.MinVersion()
	case isCustom && before.Profile() != "COMPATIBLE" && len(added) > 0:
		return "the ciphers " + strings.Join(added, ", ")
	case !isCustom && profileStrength[after.Profile()] < profileStrength[before.Profile()]:
		return "the ciphers of " + after.Profile() + ", where it had " + before.Profile()
	}
	return ""
}
