package gcpsim

import (
	"net/http"
	"net/netip"
	"strconv"
	"strings"

	"github.com/safelb/safelb/refs"
)

const (
	classicScheme  = "EXTERNAL"
	externalScheme = "EXTERNAL_MANAGED"
	internalScheme = "INTERNAL_MANAGED"
)

func schemeOf(body object) string { return body.text("loadBalancingScheme") }

func isWebProxy(ref refs.Ref) bool {
	return ref.Kind == refs.TargetHTTPProxies || ref.Kind == refs.TargetHTTPSProxies
}

// portOf returns a rule's one port, or 0 if it has none or a range.
func portOf(rule object) int {
	low, high, isRange := strings.Cut(rule.text("portRange"), "-")
	port, err := strconv.ParseUint(low, 10, 16)
	if err != nil || isRange && high != low {
		return 0
	}
	return int(port)
}

func ruleDefaults(body object) {
	body.fill(object{"IPProtocol": "TCP", "networkTier": "PREMIUM", "loadBalancingScheme": classicScheme, "description": ""})
	if port := portOf(body); port != 0 {
		body["portRange"] = strconv.Itoa(port) + "-" + strconv.Itoa(port)
	}
	if !body.flag("allowGlobalAccess") {
		body.drop("allowGlobalAccess")
	}
}

func (w *write) checkRule() {
	target := w.links.one("target")
	if w.old != nil {
		if address := w.oldLinks.one("IPAddress"); !address.IsZero() {
			w.links.add("IPAddress", address)
		}
		w.check(target.Kind == w.oldLinks.one("target").Kind, "target", "The new target must be of the same type as the old one.")
		w.checkMigration(ruleStages)
	} else {
		w.checkNewRule()
	}
	if isWebProxy(target) {
		classic := schemeOf(w.body) == classicScheme
		w.check(!classic || target.IsGlobal(), "target", "A regional proxy needs a managed load balancing scheme.")
		if !classic {
			w.requireSamePlace("target")
		}
	}
}

func (w *write) checkNewRule() {
	scheme, standard := schemeOf(w.body), w.body.text("networkTier") == "STANDARD"
	w.requireField("target")
	w.check(scheme == classicScheme || scheme == externalScheme || scheme == internalScheme, "loadBalancingScheme", "The scheme cannot have a target proxy.")
	w.check(portOf(w.body) != 0, "portRange", "Exactly one port, from 1 to 65535, must be specified.")
	w.check(!w.body.has("ports") && !w.body.flag("allPorts"), "ports", "A rule with a target proxy takes portRange only.")
	w.check(w.body.text("IPProtocol") == "TCP", "IPProtocol", "A rule with a target proxy must use TCP.")
	w.check(w.body.count("ipVersion", "IPAddress") < 2, "ipVersion", "Both IP Version and IP Address cannot be specified.")
	w.check(!standard || !w.ref.IsGlobal() && scheme != internalScheme, "networkTier", "Only regional external rules can be in the STANDARD tier.")
	w.check(standard || w.ref.IsGlobal() || scheme != classicScheme, "networkTier", "A regional rule with a global proxy must be in the STANDARD tier.")
	w.check(!w.body.flag("allowGlobalAccess") || scheme == internalScheme, "allowGlobalAccess", "Only internal rules have global access.")
	w.check(!w.body.has(ruleStages.state), ruleStages.state, "A migration cannot start at creation.")
	address := w.resolveRuleAddress()
	w.checkRuleNetwork(address)
	if w.err != nil {
		return
	}
	if w.body.text("IPAddress") == "" {
		w.body["IPAddress"] = w.allocate(scheme == internalScheme).String()
	} else if address == nil {
		w.check(scheme == internalScheme, "IPAddress", "Specified IP address is not allocated to the project or does not belong to the specified scope.")
		w.checkInSubnet("IPAddress", ipOf(w.body))
	}
	w.checkSharing(address)
}

// resolveRuleAddress turns IPAddress into a literal, and returns its reservation if any.
func (w *write) resolveRuleAddress() (address *resource) {
	text := w.body.text("IPAddress")
	if text == "" {
		return nil
	}
	if ip := ipOf(w.body); ip.IsValid() {
		w.body["IPAddress"] = ip.String()
		for _, found := range w.server.holding(ip, refs.Addresses) {
			address = found
		}
	} else {
		ref, err := refs.Resolve(text, refs.Ref{Project: w.ref.Project, Region: w.ref.Region, Kind: refs.Addresses})
		if err != nil || ref.Kind != refs.Addresses {
			w.check(false, "IPAddress", "The URL is malformed.")
			return nil
		}
		ref.Project = w.server.projectID(ref.Project)
		if address = w.server.get(ref); address == nil {
			w.fail(notFound(ref))
		}
	}
	if address != nil {
		w.useAddress(address)
	}
	return address
}

func (w *write) useAddress(address *resource) {
	internal := schemeOf(w.body) == internalScheme
	w.checkTarget("IPAddress", address.ref)
	w.check(internal == (address.body.text("addressType") == "INTERNAL"), "IPAddress", "The address type does not fit the load balancing scheme.")
	w.check(samePlace(address.ref, w.ref) || internal && w.ref.IsGlobal(), "IPAddress", "The address must be in same scope as the forwarding rule.")
	w.check(address.body.text("networkTier") == w.body.text("networkTier"), "networkTier", "The network tier must be that of the address.")
	w.body["IPAddress"] = address.body.text("address")
	w.links.add("IPAddress", address.ref)
}

func (w *write) deriveLink(key string, ref refs.Ref) {
	if w.links.one(key).IsZero() && !ref.IsZero() {
		w.body[key] = ref.Link()
		w.links.add(key, ref)
	}
}

func (w *write) checkRuleNetwork(address *resource) {
	region, purpose := w.ref.Region, "REGIONAL_MANAGED_PROXY"
	switch scheme := schemeOf(w.body); {
	case scheme == internalScheme:
		if address != nil {
			w.deriveLink("subnetwork", address.links.one("subnetwork"))
			w.check(address.links.one("subnetwork") == w.links.one("subnetwork"), "subnetwork", "The address is in another subnetwork.")
		}
		w.requireField("subnetwork")
		subnet := w.find(w.links.one("subnetwork"))
		w.check(!isProxyOnly(subnet.body), "subnetwork", "A proxy-only subnetwork cannot hold forwarding rules.")
		w.deriveLink("network", subnet.links.one("network"))
		w.check(subnet.body == nil || subnet.links.one("network") == w.links.one("network"), "network", "The subnetwork is in another network.")
		if w.ref.IsGlobal() {
			region, purpose = subnet.ref.Region, "GLOBAL_MANAGED_PROXY"
		} else {
			w.requireSamePlace("subnetwork")
		}
	case scheme == externalScheme && !w.ref.IsGlobal():
		w.deriveLink("network", refs.Ref{Project: w.ref.Project, Kind: refs.Networks, Name: "default"})
	default:
		w.check(w.body.count("network", "subnetwork") == 0, "network", "A global external rule has no network.")
		return
	}
	network := w.links.one("network")
	unknown := network.Project != w.ref.Project && w.server.get(network) == nil
	w.check(unknown || w.server.hasProxySubnet(network, region, purpose), "target",
		"An active proxy-only subnetwork is required in the same region and VPC as the forwarding rule.")
}

// checkSharing applies the rules for several forwarding rules on one IP address.
func (w *write) checkSharing(address *resource) {
	ip := ipOf(w.body)
	for _, other := range w.server.holding(ip, refs.ForwardingRules) {
		switch shareable := address != nil && portOf(other.body) != portOf(w.body); {
		case schemeOf(w.body) != internalScheme:
			w.check(shareable, "IPAddress", "Specified IP address is in-use and would result in a conflict.")
		case other.links.one("network") != w.links.one("network"):
			continue
		case !shareable || address.body.text("purpose") != "SHARED_LOADBALANCER_VIP":
			w.fail(ipInUse(ip))
		}
		// Classic and global external rules may stand side by side, whatever the documents say.
		bothAtEdge := isAtEdge(w.ref, w.body) && isAtEdge(other.ref, other.body)
		w.check(bothAtEdge || schemeOf(other.body) == schemeOf(w.body), "loadBalancingScheme", "Rules that share an IP address must have one scheme.")
	}
}

func isAtEdge(rule refs.Ref, body object) bool {
	return rule.IsGlobal() && schemeOf(body) != internalScheme
}

func ipInUse(ip netip.Addr) *apiError {
	return failure(http.StatusConflict, "ipInUseByAnotherResource", "IP_IN_USE_BY_ANOTHER_RESOURCE - IP '%s' is already being used by another resource.", ip)
}
