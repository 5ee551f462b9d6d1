package gcpsim

import (
	"fmt"

	"github.com/safelb/safelb/refs"
)

// The rules for what a service or a proxy shares with others: health checks, instance groups and policies.

func (w *write) checkHealthCheckUse() {
	for _, check := range w.links.byKey["healthChecks"] {
		internal := schemeOf(w.body) == internalScheme || schemeOf(w.body) == "INTERNAL"
		if check.Kind == refs.HealthChecks {
			w.require(samePlace(check, w.ref) || internal && check.IsGlobal(), "healthChecks", check.Link(), inOtherScope)
			continue
		}
		fits := w.ref.IsGlobal() && !internal && w.links.one("group").Kind != refs.NetworkEndpointGroups
		w.require(fits, "healthChecks", check.Link(), "A legacy health check needs a global external backend service with instance groups.")
	}
}

// modeOf returns the balancing mode that a service has for a group, or "".
func modeOf(service object, uses links, group refs.Ref) string {
	backends := service.objects("backends")
	for i, ref := range uses.byKey["group"] {
		if ref == group && i < len(backends) {
			return backends[i].text("balancingMode")
		}
	}
	return ""
}

var exclusiveModes = setOf("UTILIZATION", "CUSTOM_METRICS")

func (w *write) checkSharedGroup(field string, group refs.Ref) {
	mode := modeOf(w.body, w.links, group)
	if group.Kind != refs.InstanceGroups || mode == modeOf(w.old, w.oldLinks, group) {
		return
	}
	for _, user := range w.server.usersOf(group) {
		other := modeOf(user.body, user.links, group)
		fits := user.ref == w.ref || other == "" || other == mode || !exclusiveModes[mode] && !exclusiveModes[other]
		w.require(fits, field+".balancingMode", mode, fmt.Sprintf("The instance group has the incompatible balancing mode %s in '%s'.", other, user.ref))
	}
}

// policyLinks are the references into APIs that are not simulated, so only their form is checked.
var policyLinks = linkKeys{
	"serverTlsPolicy": {refs.ServerTLSPolicies}, "authorizationPolicy": {refs.AuthorizationPolicies},
	"clientTlsPolicy": {refs.ClientTLSPolicies}, "authenticationConfig": {refs.BackendAuthenticationConfigs},
	"serviceLbPolicy": {refs.ServiceLBPolicies}, "serviceBindings": {refs.ServiceBindings},
}

func (w *write) checkPolicyLinks() {
	had := map[string]bool{}
	policyLinks.rewrite(w.old.copy(), "", func(_, _, text string) string {
		had[text] = true
		return text
	})
	policyLinks.rewrite(w.body, "", func(key, field, text string) string {
		if text != "" && !had[text] {
			ref, err := refs.Parse(text)
			w.require(err == nil && policyLinks.allows(key, ref.Kind), field, text, "The URL is malformed.")
			w.require(samePlace(ref, w.ref), field, text, inOtherScope)
		}
		return text
	})
}
