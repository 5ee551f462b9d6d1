package converge

import (
	"maps"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

func (d *Draft) noteInputOnly(r refs.Ref, stated body.Object) {
	for _, field := range kinds.Of(r.Kind).InputOnly {
		if stated[field] != nil {
			d.Note("%s of %s counts only when the resource is created.", field, r.Short())
		}
	}
}

// WarnNoEffect is for a value that a spec may state, but that will not do what it seems to.
// One that only restates what is live, as an import or an export does, should get no warning.
func (d *Draft) WarnNoEffect(field string, r refs.Ref, why string) {
	d.Warn("%s of %s has no effect: %s.", field, r.Short(), why)
}

// IsNewValue reports whether a decision gives a field a value that is neither live nor the default.
func (d *Draft) IsNewValue(decision Decision, path string) bool {
	k := kinds.Of(decision.Ref.Kind)
	wanted := body.Get(k.Normal(decision.Want), path)
	return wanted != nil && !body.Equal(wanted, body.Get(k.Normal(d.World.Config(decision.Ref)), path))
}

// warnOfIdleValues looks at what a decision of any kind would write.
func (d *Draft) warnOfIdleValues(decision Decision, stated body.Object) {
	r := decision.Ref
	statesNew := func(field string) bool { return stated[field] != nil && d.IsNewValue(decision, field) }
	if !view.Service(decision.Want).HasCDN() && statesNew(view.ServiceCDNPolicyField) {
		d.WarnNoEffect(view.ServiceCDNPolicyField, r, "Cloud CDN is off")
	}
	if statesNew(view.ProxyAuthorizationField) {
		d.WarnNoEffect(view.ProxyAuthorizationField, r, "Google documents that it restricts nothing on a load balancer")
	}
	secrets := kinds.Of(r.Kind).Secrets
	for _, path := range slices.Sorted(maps.Keys(secrets)) {
		hasDigest := secrets[path] != ""
		if !hasDigest && body.Get(stated, path) != nil && body.Get(d.withoutKnownSecrets(r, decision.Want), path) == nil {
			d.Note("%s of %s cannot be read back, so a change to it alone has no effect. It is sent when another field of %s changes.",
				path, r.Short(), holderOf(path))
		}
	}
}
