package world

import (
	"cmp"
	"slices"
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// Any, as a collection's Region, stands for the global scope with every region and
// zone, and as its Parent for every certificate map.
const Any = "-"

// Live is what was read from the cloud, as the API's JSON. Nothing changes it.
type Live struct {
	ObservedAt    time.Time
	ProjectNumber string // of the spec's project, if known

	Resources   map[refs.Ref]body.Object
	Collections map[refs.Ref][]body.Object // with the items that have no name, such as record sets
	Unreachable []refs.Ref                 // the zonal and regional collections that Google could not list
	Absent      []refs.Ref                 // the resources that were asked for by name, and do not exist
	Denied      []refs.Ref                 // the optional reads that were refused
	Down        []refs.Ref                 // the backend services that were seen to have no healthy endpoint
	Quotas      []Quota
	History     History

	inferred map[refs.Ref]bool // of the resources, those known only from references
}

// Quota is a limit that was read. It comes from an lbplan.Quota, which documents the fields.
type Quota struct {
	Metric, Region string
	Limit, Usage   int
	Project        string
}

// Quota returns one of a project's quotas, global if region is "".
func (w *World) Quota(project, metric, region string) (_ Quota, wasRead bool) {
	i := slices.IndexFunc(w.Live.Quotas, func(q Quota) bool {
		return q.Metric == metric && q.Region == region && cmp.Or(q.Project, w.Project) == project
	})
	if i < 0 {
		return Quota{}, false
	}
	return w.Live.Quotas[i], true
}

// Resolve reads a reference that the resource at from holds. It returns the zero
// Ref for text that is not one.
func (l *Live) Resolve(from refs.Ref, kind refs.Kind, spelling string) refs.Ref {
	r, err := refs.Resolve(spelling, refs.Ref{Project: from.Project, Region: from.Region, Kind: kind})
	if err != nil {
		return refs.Ref{}
	}
	return l.WithProjectID(r, from.Project)
}

// WithProjectID spells r's project by its ID, if it is spelled by that project's number.
func (l *Live) WithProjectID(r refs.Ref, project string) refs.Ref {
	// Certificate Manager refuses references across projects, so a number there is ours.
	if l.ProjectNumber == "" && r.Kind.Service() == refs.CertificateManager && r.HasProjectNumber() {
		r.Project = project
	}
	if l.ProjectNumber != "" && r.Project == l.ProjectNumber {
		r.Project = project
	}
	return r
}

// borrowedKinds are those that an empty project may use from another: a Shared VPC, and backends.
var borrowedKinds = []refs.Kind{
	refs.Networks, refs.Subnetworks, refs.BackendServices, refs.BackendBuckets,
	refs.NetworkEndpointGroups, refs.InstanceGroups, refs.CloudRunServices,
}

// OnlyOtherProject names a project that was read, if nothing was read of the given one.
// The projects that hold its zones do not count.
func (l *Live) OnlyOtherProject(project string, zones []dnszone.Zone) (other string) {
	for collection := range l.Collections {
		if collection.Project == project {
			return ""
		}
		isOfZone := func(z dnszone.Zone) bool {
			return z.Project == collection.Project && collection.Kind.Service() == refs.DNS
		}
		if !slices.Contains(borrowedKinds, collection.Kind) && !slices.ContainsFunc(zones, isOfZone) {
			other = max(other, collection.Project)
		}
	}
	return other
}

// RecordSets returns a zone's record sets, or nil if there is no such zone.
func (l *Live) RecordSets(zone refs.Ref) []dnszone.RecordSet {
	items := l.Collections[zone.Children(refs.RecordSets)]
	if items == nil && l.Resources[zone] == nil {
		return nil
	}
	return lists.Map(items, func(o body.Object) dnszone.RecordSet { return view.RecordSet(o).Typed() })
}

// Endpoints returns copies of an internet group's endpoints.
func (l *Live) Endpoints(group refs.Ref) (endpoints []view.Endpoint) {
	for _, item := range l.Collections[group.Children(refs.NetworkEndpoints)] {
		endpoints = append(endpoints, view.ListedEndpoint(item))
	}
	return endpoints
}
