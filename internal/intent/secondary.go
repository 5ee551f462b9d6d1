package intent

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/naming"
)

// HasOwnProxy reports whether the frontend has an HTTPS proxy other than the main one.
func (f *Frontend) HasOwnProxy() bool { return f.HTTPSProxy != nil || f.StatesSSLPolicy() }

// StatesSSLPolicy reports whether the spec sets or clears the policy of the frontend's own proxy.
func (f *Frontend) StatesSSLPolicy() bool {
	return f.SSLPolicy != nil || f.SSLPolicyRef != "" || f.ClearsSSLPolicy
}

// ProxyStem returns the stem of the default names of a frontend's own proxy and policy.
func (in *Intent) ProxyStem(f *Frontend) string {
	stem := cmp.Or(strings.TrimSuffix(f.HTTPS.GivenName(), "-https"), f.Address.GivenName())
	if stem == "" && f.AddressRef != "" {
		stem = path.Base(f.AddressRef)
	}
	if stem == "" || slices.Contains(in.Names(), stem) || len(stem) > naming.MaxOwner {
		return naming.Derive(naming.Shorten(cmp.Or(stem, "first"), naming.MaxOwner-naming.HashLength-1), cmp.Or(stem, in.Name), "")
	}
	return stem
}

// ProxyName returns the name of a frontend's own proxy, unless a live one keeps another. It is "" if it has none.
func (in *Intent) ProxyName(f *Frontend) string {
	if !f.HasOwnProxy() {
		return ""
	}
	return cmp.Or(f.HTTPSProxy.GivenName(), in.ProxyStem(f)+naming.HTTPSProxySuffix)
}

// IsFrontendProxy reports whether a name is that of some frontend's own proxy.
func (in *Intent) IsFrontendProxy(name string) bool {
	return name != "" && slices.ContainsFunc(in.Frontends, func(f *Frontend) bool { return in.ProxyName(f) == name })
}

// shareRepeatedProxies takes a proxy that is only named again for the same one.
func (in reader) shareRepeatedProxies() {
	for i, f := range in.Frontends {
		name := f.HTTPSProxy.GivenName()
		first := slices.IndexFunc(in.Frontends[:i], func(earlier *Frontend) bool { return earlier.HTTPSProxy.GivenName() == name })
		if name != "" && first >= 0 && len(f.HTTPSProxy.Stated) == 0 && !f.StatesSSLPolicy() {
			f.HTTPSProxy, f.SharesProxyOf = nil, in.Frontends[first]
		}
	}
}

func (in reader) checkSecondaries() {
	usesMain := len(in.Frontends) == 0
	for i, f := range in.Frontends {
		hasHTTPS := i == 0 || f.HTTPS != nil || f.HTTP.GivenName() == ""
		if !f.HasOwnProxy() && f.SharesProxyOf == nil {
			usesMain = usesMain || hasHTTPS
			continue
		}
		check := in.At(f.Path)
		check.RefuseIf(f.SSLPolicy != nil && f.SSLPolicyRef != "", "sslPolicy", "give a policy or a reference, not both")
		check.RefuseIf(in.HTTPS == None, "", "the spec says https: none, which leaves no place for httpsProxy or sslPolicy")
		check.RefuseIf(!hasHTTPS, "", "it names only an HTTP rule, which leaves no place for httpsProxy or sslPolicy: give it https too")
		check.RefuseIf(in.ProxyName(f) == cmp.Or(in.HTTPSProxy.GivenName(), in.Name+naming.HTTPSProxySuffix),
			"httpsProxy.name", "it is the main proxy's name: give another, or leave httpsProxy out")
	}
	if !usesMain && slices.ContainsFunc(in.Frontends, (*Frontend).HasOwnProxy) {
		in.Problem("frontends", "one of them must use the main HTTPS proxy: move its httpsProxy and sslPolicy to the top level of the spec")
	}
}
