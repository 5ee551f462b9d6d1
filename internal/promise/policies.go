package promise

import (
	"encoding/json"
	"slices"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
)

// A client may get any answer of a routing policy, whatever its weight, location or health.

func valuesOf(set dnszone.RecordSet) []string {
	var policy body.Object
	if len(set.RoutingPolicy) == 0 || json.Unmarshal(set.RoutingPolicy, &policy) != nil || policy == nil {
		return set.Data
	}
	return valuesIn(body.Object{"routingPolicy": policy})
}

// valuesIn is like valuesOf, for the API's JSON.
func valuesIn(set body.Object) []string {
	policy := body.As[body.Object](set, "routingPolicy")
	if policy == nil {
		return body.Elements[string](set, "rrdatas")
	}
	var values []string
	checked := []body.Object{body.As[body.Object](policy, "primaryBackup.primaryTargets")}
	for _, items := range []string{"wrr.items", "geo.items", "primaryBackup.backupGeoTargets.items"} {
		for _, item := range body.Elements[body.Object](policy, items) {
			values, checked = append(values, body.Elements[string](item, "rrdatas")...), append(checked, body.As[body.Object](item, "healthCheckedTargets"))
		}
	}
	for _, targets := range checked {
		values = append(values, body.Elements[string](targets, "externalEndpoints")...)
		for _, balancer := range body.Elements[body.Object](targets, "internalLoadBalancers") {
			values = append(values, body.String(balancer, "ipAddress"))
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}
