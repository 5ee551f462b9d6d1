package provider

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// complete adds what the provider or Google would, and the checks need.
func (c *conversion) complete(content body.Object) {
	switch c.Kind {
	case refs.RecordSets:
		c.completeRecord(content)
		return
	case refs.NetworkEndpoints:
		c.ref.Name = c.Address
		return
	case refs.Addresses:
		if c.isNew && !view.Address(content).HasIP() {
			content[view.AddressIPField] = c.standInIP(view.Address(content).AsksForIPv6())
		}
	case refs.ForwardingRules:
		c.completeRule(content)
	case refs.SSLCertificates, refs.Certificates:
		c.completeCertificate(content)
	case refs.DNSAuthorizations:
		if c.isNew && content["dnsResourceRecord"] == nil {
			content["dnsResourceRecord"] = body.Object{
				"name": "_acme-challenge." + view.Authorization(content).Domain() + ".", "type": "CNAME", "data": c.ref.Name + ".authorize.invalid.",
			}
		}
	case refs.BackendServices, refs.BackendBuckets:
		c.completeBackend(content)
	case refs.HealthChecks:
		delete(content, "type") // it follows from the block, and the plan may keep the old one
		view.HealthCheck(content).SetTypeFromProbe()
	case refs.NetworkEndpointGroups:
		view.Group(content).SetTypeFromTarget()
	}
	view.Resource(content).SetName(c.ref.Name)
	view.Resource(content).NormalizeIPs()
}

// standInIP returns an address for one that is yet to be reserved, from a range that nothing answers in.
func (c *conversion) standInIP(isV6 bool) string {
	c.standIns++
	n := [3]byte{byte(c.standIns >> 16), byte(c.standIns >> 8), byte(c.standIns)}
	if isV6 {
		return netip.AddrFrom16([16]byte{0: 1, 13: n[0], 14: n[1], 15: n[2]}).String()
	}
	return netip.AddrFrom4([4]byte{0, n[0], n[1], n[2]}).String()
}

// ip returns the IP address of an address or a forwarding rule, or "".
func (v Version) ip() string {
	for _, ip := range []netip.Addr{view.Address(v.Content).IP(), view.Rule(v.Content).IP()} {
		if ip.IsValid() {
			return ip.String()
		}
	}
	return ""
}

// completeRule gives a rule its IP address, as the API answers, in place of the reference that it may be given.
func (c *conversion) completeRule(rule view.Rule) {
	if rule.IP().IsValid() {
		return
	}
	spelling := rule.AddressSpelling()
	reserved := c.resolve(spelling, []refs.Kind{refs.Addresses})
	for _, address := range c.byKind[refs.Addresses] {
		if version := address.version(c.isNew); version.Ref == reserved && version.ip() != "" {
			rule.SetAddressSpelling(version.ip())
			return
		}
	}
	// A reserved address outside the state is taken to be the one that the rule had.
	if c.isNew && spelling != "" && c.Old.ip() != "" {
		rule.SetAddressSpelling(c.Old.ip())
	} else {
		rule.SetAddressSpelling(c.standInIP(rule["ipVersion"] == "IPV6"))
	}
}

func (r *Resource) version(isNew bool) Version {
	if isNew {
		return r.New
	}
	return r.Old
}

// completeCertificate takes an uploaded certificate's names and expiry from its chain.
func (c *conversion) completeCertificate(content view.Certificate) {
	chain, err := certset.ParseChain(content.Chain())
	if content.IsManaged() || err != nil {
		return
	}
	field := "subjectAlternativeNames"
	if c.Kind == refs.Certificates {
		field = "sanDnsnames"
	}
	content[field], content["expireTime"] = body.List(chain.Names), chain.NotAfter.Format(time.RFC3339)
}

func (c *conversion) completeBackend(content body.Object) {
	// Before version 6 of the provider, the block alone turned IAP on.
	if iap, isStated := content["iap"].(body.Object); isStated && iap["enabled"] == nil {
		iap["enabled"] = true
	}
	c.restoreZeros(content)
	// A plan keeps what Google computed for the old cache mode, and the provider does not send it.
	// A state has 0 for what the mode excludes.
	policy, old := body.As[body.Object](content, "cdnPolicy"), body.As[body.Object](c.Old.Content, "cdnPolicy")
	for _, exclusion := range kinds.Of(c.Kind).Exclusive {
		if exclusion.When == "cdnPolicy.cacheMode" && slices.Contains(exclusion.Is, any(body.String(content, exclusion.When))) {
			for _, field := range exclusion.Fields {
				if body.Equal(policy[field], old[field]) || policy[field] == 0.0 {
					delete(policy, field)
				}
			}
		}
	}
}

// restoreZeros is for a backend that exists. The provider gives 0 for a number that is not set, but Google
// fills these in wherever they apply. So a 0 is what someone chose, and leaving it out would mean the default.
// A new version keeps only those that the old one has.
func (c *conversion) restoreZeros(content body.Object) {
	stated := c.Before
	if c.isNew {
		stated = c.After
	}
	restore := func(block, enabledBy string, attributes ...string) {
		for _, values := range body.Elements[body.Object](stated, block) {
			into, isRead := content[camelCase(block)].(body.Object)
			old := body.As[body.Object](c.Old.Content, camelCase(block))
			for _, attribute := range attributes {
				wasChosen := !c.isNew || old[camelCase(attribute)] == 0.0
				if isRead && into[enabledBy] != nil && values[attribute] == 0.0 && wasChosen {
					into[camelCase(attribute)] = 0.0
				}
			}
		}
	}
	restore("cdn_policy", "cacheMode", "client_ttl", "default_ttl", "max_ttl")
	restore("log_config", "enable", "sample_rate")
}

func (c *conversion) completeRecord(content body.Object) {
	name := body.String(content, "name")
	if name == "" {
		name = c.ref.Name + ".invalid"
	}
	content["name"] = strings.ToLower(strings.TrimSuffix(name, ".")) + "."
	c.ref = RecordRef(c.ref.Container(), name, body.String(content, "type"))
	for _, field := range policyFields {
		body.Visit(content, field.from, func(holder body.Object, key string) {
			if value := holder[key]; value != nil {
				delete(holder, key)
				set(holder, field.to, value)
			}
		})
	}
}

// policyFields move the parts of a routing policy, within the object that holds each, to where the API has them.
var policyFields = []struct{ from, to string }{
	{"routingPolicy.wrr", "wrr.items"},
	{"routingPolicy.geo", "geo.items"},
	{"routingPolicy.enableGeoFencing", "geo.enableFencing"},
	{"routingPolicy.primaryBackup.primary", "primaryTargets"},
	{"routingPolicy.primaryBackup.backupGeo", "backupGeoTargets.items"},
	{"routingPolicy.primaryBackup.enableGeoFencingForBackups", "backupGeoTargets.enableFencing"},
	{"routingPolicy.primaryBackup.trickleRatio", "trickleTraffic"},
}

// Targets returns what a version refers to by name, or lives under.
func Targets(v Version) (targets []refs.Ref) {
	kinds.Of(v.Ref.Kind).EachReference(v.Content, func(_ kinds.Reference, link string) {
		if target := view.ParseLink(link); !target.IsZero() {
			targets = append(targets, target)
		}
	})
	if v.Ref.Parent != "" {
		targets = append(targets, v.Ref.Container())
	}
	return targets
}
