package gcpsim

import (
	"fmt"
	"net/netip"

	"github.com/safelb/safelb/refs"
)

var endpointTypes = setOf("GCE_VM_IP", "GCE_VM_IP_PORT", "GCE_VM_IP_PORTMAP", "NON_GCP_PRIVATE_IP_PORT",
	"INTERNET_FQDN_PORT", "INTERNET_IP_PORT", "SERVERLESS", "PRIVATE_SERVICE_CONNECT")

func (w *write) checkEndpointGroup() {
	const field = "networkEndpointType"
	if w.old != nil {
		return
	}
	w.check(endpointTypes[w.body.text(field)], field, "Unknown endpoint type.")
	targets := w.body.count("cloudRun", "appEngine", "cloudFunction")
	kind := typeOfGroup(w.ref, w.body)
	w.check(targets == 0 || kind == serverlessNEG, field, "Only a SERVERLESS group has a serverless target.")
	switch kind {
	case serverlessNEG:
		w.check(w.ref.Region != "", field, "The group must be regional.")
		w.check(targets == 1, field, "Exactly one of cloudRun, appEngine and cloudFunction must be specified.")
		w.check(!w.body.has("cloudRun") || w.body.object("cloudRun").count("service", "urlMask") > 0, "cloudRun", "A service or a URL mask must be specified.")
	case serviceNEG:
		w.check(w.ref.Region != "", field, "The group must be regional.")
		w.requireField("pscTargetService")
	case internetNEG:
		w.check(w.ref.Zone == "", field, "The group must be global or regional.")
	default:
		w.check(w.ref.Zone != "", field, "The group must be zonal.")
	}
}

// endpointName identifies an endpoint within its group.
func endpointName(endpoint object) string {
	return fmt.Sprintf("%s%s%s:%v", endpoint.text("instance"), endpoint.text("fqdn"), endpoint.text("ipAddress"), endpoint.number("port"))
}

func (w *write) changeEndpoints(endpoints []object) {
	s, list, attach := w.server, w.ref.Children(refs.NetworkEndpoints), w.verb == "attachNetworkEndpoints"
	kind := typeOfGroup(w.ref, w.body)
	w.require(len(endpoints) > 0, "networkEndpoints", "", "At least one endpoint must be specified.")
	w.check(kind == internetNEG || kind == zonalNEG, "networkEndpointType", "The group has no endpoints.")
	changed := map[string]object{}
	for i, endpoint := range endpoints {
		field := indexed("networkEndpoints", i)
		endpoint = endpoint.copy()
		if w.body.has("defaultPort") {
			endpoint.fill(object{"port": w.body["defaultPort"]})
		}
		w.checkEndpoint(field, endpoint)
		name := endpointName(endpoint)
		w.require(changed[name] == nil && (s.get(list.Named(name)) == nil) == attach, field, name, "The endpoint is attached already, or is not attached.")
		changed[name] = endpoint
	}
	size := s.size(list) - len(changed)
	if attach {
		size = s.size(list) + len(changed)
	}
	w.require(kind != internetNEG || size <= 1 || !w.ref.IsGlobal() && size <= 256, "networkEndpoints", size,
		"An internet network endpoint group holds 1 endpoint if global, and 256 if regional.")
	w.body["size"] = size
	w.effect = func() {
		for name, endpoint := range changed {
			if attach {
				s.put(list.Named(name), object{"networkEndpoint": endpoint}, links{})
			} else {
				s.remove(list.Named(name))
			}
		}
	}
}

func (w *write) checkEndpoint(field string, endpoint object) {
	switch w.body.text("networkEndpointType") {
	case "INTERNET_FQDN_PORT":
		w.require(isDomain(domainKey(endpoint.text("fqdn"))) && !endpoint.has("ipAddress"), field+".fqdn", endpoint["fqdn"], "The endpoint needs a domain name and no IP address.")
	case "INTERNET_IP_PORT":
		_, err := netip.ParseAddr(endpoint.text("ipAddress"))
		w.require(err == nil && !endpoint.has("fqdn"), field+".ipAddress", endpoint["ipAddress"], "The endpoint needs an IP address and no domain name.")
	}
	w.require(endpoint.number("port") >= 0 && endpoint.number("port") <= 65535, field+".port", endpoint["port"], "Must be between 1 and 65535.")
}
