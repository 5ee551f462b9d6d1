package gcpsim

import (
	"slices"

	"github.com/safelb/safelb/refs"
)

const maxItemsInPolicy = 100

var routedTypes = setOf(words("A AAAA CNAME MX SRV TXT")...)

// policyCheck checks a record set's routing policy, and gives it the fields that the server adds.
type policyCheck struct {
	*zoneEdit
	recordType string
	signed     bool
}

func (c policyCheck) require(ok bool, field string, value any) {
	if !ok {
		c.fail(dnsInvalid(field, value))
	}
}

func (c policyCheck) check(field string, policy object) {
	c.require(routedTypes[c.recordType], field, "the type "+c.recordType+" takes no routing policy")
	c.require(policy.count("wrr", "geo", "primaryBackup") == 1, field, "exactly one of wrr, geo and primaryBackup is needed")
	policy["kind"] = "dns#rRSetRoutingPolicy"
	if wrr := policy.object("wrr"); wrr != nil {
		for i, item := range c.items(field+".wrr", wrr, "WrrPolicy") {
			item.fill(object{"weight": 0})
			c.require(item.number("weight") >= 0 && item.number("weight") <= 1000, indexed(field+".wrr.items", i)+".weight", item["weight"])
		}
	}
	if geo := policy.object("geo"); geo != nil {
		c.checkGeo(field+".geo", geo)
	}
	if failover := policy.object("primaryBackup"); failover != nil {
		field += ".primaryBackup"
		failover["kind"] = "dns#rRSetRoutingPolicyPrimaryBackupPolicy"
		c.require(failover.number("trickleTraffic") >= 0 && failover.number("trickleTraffic") <= 1, field+".trickleTraffic", failover["trickleTraffic"])
		c.require(c.checkTargets(field+".primaryTargets", failover.object("primaryTargets")) > 0, field+".primaryTargets", "")
		c.checkGeo(field+".backupGeoTargets", failover.object("backupGeoTargets"))
	}
}

func (c policyCheck) checkGeo(field string, geo object) {
	seen := map[string]bool{}
	for i, item := range c.items(field, geo, "GeoPolicy") {
		location := item.text("location")
		c.require(labelPattern.MatchString(location) && !seen[location], indexed(field+".items", i)+".location", location)
		seen[location] = true
	}
}

// items returns the items of a weighted or a geolocation policy, once it has checked their answers.
func (c policyCheck) items(field string, policy object, kind string) []object {
	items := policy.objects("items")
	if len(items) > maxItemsInPolicy {
		c.fail(quotaExceeded(refs.DNS, "ITEMS_PER_ROUTING_POLICY", maxItemsInPolicy, ""))
	}
	if len(items) == 0 || slices.ContainsFunc(items, func(item object) bool { return item == nil }) {
		c.fail(dnsRequired(field + ".items"))
		return nil
	}
	policy["kind"] = "dns#rRSetRoutingPolicy" + kind
	for i, item := range items {
		at := indexed(field+".items", i)
		c.respellData(at, c.recordType, item)
		plain, checked := len(item.list("rrdatas")), c.checkTargets(at+".healthCheckedTargets", item.object("healthCheckedTargets"))
		c.require(plain+checked > 0 && (c.recordType != "CNAME" || plain == 1), at+".rrdata", item["rrdatas"])
		c.require(!c.signed || checked == 0 || plain+checked == 1, at, "with DNSSEC, a health-checked item has one address")
		item.fill(object{"rrdatas": []any{}, "signatureRrdatas": []any{}})
		item["kind"] = "dns#rRSetRoutingPolicy" + kind + kind + "Item"
	}
	return items
}

// checkTargets returns how many health-checked targets there are.
func (c policyCheck) checkTargets(field string, targets object) int {
	internal, external := targets.objects("internalLoadBalancers"), targets.texts("externalEndpoints")
	c.require(len(internal) == 0 || c.zone.private && c.recordType == "A", field, "internal load balancers need an A record in a private zone")
	c.require(len(external) == 0 || !c.zone.private && (c.recordType == "A" || c.recordType == "AAAA"), field, "external endpoints need an address record in a public zone")
	for i, address := range external {
		c.require(storedData(c.recordType, address) != "", indexed(field+".externalEndpoints", i), address)
	}
	for i, balancer := range internal {
		isWhole := balancer.count("port", "ipProtocol", "networkUrl", "project") == 4 && storedData("A", balancer.text("ipAddress")) != ""
		if c.require(isWhole, indexed(field+".internalLoadBalancers", i), balancer["ipAddress"]); isWhole {
			balancer["kind"] = "dns#rRSetRoutingPolicyLoadBalancerTarget"
		}
	}
	return len(internal) + len(external)
}
