package dnszone

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// RoutingPolicy picks a record set's answer for each query. It and its parts have the
// fields of the Cloud DNS API. Set one of WRR, Geo and PrimaryBackup.
type RoutingPolicy struct {
	WRR           *WRRPolicy           `json:"wrr,omitempty"`
	Geo           *GeoPolicy           `json:"geo,omitempty"`
	PrimaryBackup *PrimaryBackupPolicy `json:"primaryBackup,omitempty"`
	// HealthCheck is the path or link of the global health check that probes external endpoints.
	HealthCheck string `json:"healthCheck,omitempty"`
}

// WRRPolicy is a weighted round robin: each item gets a share of the queries in proportion to its weight.
type WRRPolicy struct {
	Items []WRRItem `json:"items,omitempty"`
}

// WRRItem is one answer of a [WRRPolicy].
type WRRItem struct {
	Weight               float64               `json:"weight"`
	Data                 []string              `json:"rrdatas,omitempty"`
	HealthCheckedTargets *HealthCheckedTargets `json:"healthCheckedTargets,omitempty"`
}

// GeoPolicy answers with the item nearest to the client.
type GeoPolicy struct {
	Items []GeoItem `json:"items,omitempty"`
	// EnableFencing keeps clients with their item even if all its targets are unhealthy.
	EnableFencing bool `json:"enableFencing,omitempty"`
}

// GeoItem is one answer of a [GeoPolicy].
type GeoItem struct {
	Location             string                `json:"location"` // a region, such as europe-west1
	Data                 []string              `json:"rrdatas,omitempty"`
	HealthCheckedTargets *HealthCheckedTargets `json:"healthCheckedTargets,omitempty"`
}

// PrimaryBackupPolicy answers with the primary targets while any of them is healthy.
type PrimaryBackupPolicy struct {
	PrimaryTargets   *HealthCheckedTargets `json:"primaryTargets,omitempty"`
	BackupGeoTargets *GeoPolicy            `json:"backupGeoTargets,omitempty"`
	// TrickleTraffic is the share of queries, from 0 to 1, that gets the backup all the same.
	TrickleTraffic float64 `json:"trickleTraffic,omitempty"`
}

// HealthCheckedTargets are addresses that are given only while they are healthy. Set one of the lists.
type HealthCheckedTargets struct {
	InternalLoadBalancers []LoadBalancerTarget `json:"internalLoadBalancers,omitempty"`
	ExternalEndpoints     []string             `json:"externalEndpoints,omitempty"`
}

// LoadBalancerTarget is the frontend of an internal load balancer.
type LoadBalancerTarget struct {
	LoadBalancerType string `json:"loadBalancerType,omitempty"` // regionalL4ilb, regionalL7ilb or globalL7ilb
	IPAddress        string `json:"ipAddress"`
	Port             string `json:"port"`
	IPProtocol       string `json:"ipProtocol"` // tcp or udp
	NetworkURL       string `json:"networkUrl"` // a path or a link
	Project          string `json:"project"`
	Region           string `json:"region,omitempty"`
}

// An item is one answer of any kind of policy. Its fields point into the policy.
type item struct {
	path    string // relative to the policy
	label   string // when it is chosen, for people
	data    *[]string
	targets *HealthCheckedTargets // may be nil
}

func (p *RoutingPolicy) items() (items []item) {
	if p == nil {
		return nil
	}
	if p.WRR != nil {
		for i := range p.WRR.Items {
			it := &p.WRR.Items[i]
			items = append(items, item{fmt.Sprintf(".wrr.items[%d]", i), fmt.Sprint("weight ", it.Weight), &it.Data, it.HealthCheckedTargets})
		}
	}
	items = append(items, p.Geo.items(".geo", "")...)
	if failover := p.PrimaryBackup; failover != nil {
		items = append(items, item{primaryPath, "primary", new([]string), failover.PrimaryTargets})
		items = append(items, failover.BackupGeoTargets.items(backupPath, "backup in ")...)
	}
	return items
}

const (
	primaryPath = ".primaryBackup.primaryTargets"
	backupPath  = ".primaryBackup.backupGeoTargets"
)

func (g *GeoPolicy) items(path, prefix string) (items []item) {
	if g == nil {
		return nil
	}
	for i := range g.Items {
		it := &g.Items[i]
		items = append(items, item{fmt.Sprintf("%s.items[%d]", path, i), prefix + it.Location, &it.Data, it.HealthCheckedTargets})
	}
	return items
}

// geo returns the part that goes by location, or nil.
func (p *RoutingPolicy) geo() *GeoPolicy {
	if p.PrimaryBackup != nil {
		return p.PrimaryBackup.BackupGeoTargets
	}
	return p.Geo
}

func (t *HealthCheckedTargets) addresses() []string {
	if t == nil {
		return nil
	}
	return slices.Concat(t.ExternalEndpoints, lists.Map(t.InternalLoadBalancers, func(lb LoadBalancerTarget) string { return lb.IPAddress }))
}

// Values returns every record that the policy holds, whatever its weight or health. A nil policy has none.
func (p *RoutingPolicy) Values() (values []string) {
	for _, it := range p.items() {
		values = append(append(values, *it.data...), it.targets.addresses()...)
	}
	return lists.Distinct(values)
}

// String returns the whole policy on one line, or "" for a nil one.
func (p *RoutingPolicy) String() string {
	if p == nil {
		return ""
	}
	parts := lists.Map(p.items(), item.String)
	if geo := p.geo(); geo != nil && geo.EnableFencing {
		parts = append(parts, "fenced")
	}
	if p.PrimaryBackup != nil && p.PrimaryBackup.TrickleTraffic != 0 {
		parts = append(parts, fmt.Sprint("trickle ", p.PrimaryBackup.TrickleTraffic))
	}
	if p.HealthCheck != "" {
		parts = append(parts, "checked by "+pathOfLink(p.HealthCheck))
	}
	return strings.Join(parts, "; ")
}

func (it item) String() string {
	values := slices.Clone(*it.data)
	if it.targets != nil {
		for _, address := range it.targets.ExternalEndpoints {
			values = append(values, address+" if healthy")
		}
		values = append(values, lists.Map(it.targets.InternalLoadBalancers, LoadBalancerTarget.describe)...)
	}
	return it.label + ": " + strings.Join(values, ", ")
}

func (lb LoadBalancerTarget) describe() string {
	details := []string{lb.LoadBalancerType, lb.IPProtocol + "/" + lb.Port, lb.Project, lb.Region, pathOfLink(lb.NetworkURL)}
	details = slices.DeleteFunc(details, func(detail string) bool { return detail == "" || detail == noLoadBalancerType })
	return lb.IPAddress + " if healthy (" + strings.Join(details, " ") + ")"
}

func pathOfLink(link string) string {
	if ref, err := refs.Parse(link); err == nil {
		return ref.String()
	}
	return link
}

// Policy returns the set's routing policy, or nil. It is in normal form, so two
// that mean the same have the same String, in whatever order and spelling they came.
func (s RecordSet) Policy() *RoutingPolicy {
	var p *RoutingPolicy
	if !s.routed() || json.Unmarshal(s.RoutingPolicy, &p) != nil || p == nil {
		return nil
	}
	for _, it := range p.items() {
		*it.data = meanings(RecordSet{Type: s.Type, Data: *it.data})
		if t := it.targets; t != nil {
			t.ExternalEndpoints = meanings(RecordSet{Type: s.Type, Data: t.ExternalEndpoints})
			slices.SortFunc(t.InternalLoadBalancers, func(a, b LoadBalancerTarget) int { return cmp.Compare(a.describe(), b.describe()) })
		}
	}
	if p.WRR != nil {
		answer := func(it WRRItem) string { return item{data: &it.Data, targets: it.HealthCheckedTargets}.String() }
		slices.SortFunc(p.WRR.Items, func(a, b WRRItem) int {
			return cmp.Or(cmp.Compare(answer(a), answer(b)), cmp.Compare(a.Weight, b.Weight))
		})
	}
	if geo := p.geo(); geo != nil {
		slices.SortFunc(geo.Items, func(a, b GeoItem) int { return cmp.Compare(a.Location, b.Location) })
	}
	return p
}

// samePolicy leaves aside the fields that are newer than this package, unless a policy has no others.
func samePolicy(a, b RecordSet) bool {
	if bytes.Equal(a.RoutingPolicy, b.RoutingPolicy) {
		return true
	}
	known := a.Policy().String()
	return known == b.Policy().String() && (known != "" || sameJSON(a.RoutingPolicy, b.RoutingPolicy))
}

// hasUnknownFields reports whether the set's policy says more than a [RoutingPolicy] can.
func (s RecordSet) hasUnknownFields() bool {
	var policy any
	_ = json.Unmarshal(s.RoutingPolicy, &policy) // text that is no JSON has no fields
	dropOutputFields(policy)
	text, _ := json.Marshal(policy) // it came from JSON
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(new(RoutingPolicy)) != nil
}

func dropOutputFields(v any) {
	switch v := v.(type) {
	case map[string]any:
		delete(v, "kind")
		delete(v, "signatureRrdatas")
		dropOutputFields(slices.Collect(maps.Values(v)))
	case []any:
		for _, element := range v {
			dropOutputFields(element)
		}
	}
}
