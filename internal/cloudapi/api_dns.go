package cloudapi

import (
	"cmp"

	dns "google.golang.org/api/dns/v1"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// dnsPageSize is the most that Cloud DNS takes. It refuses a larger one, and may send less.
const dnsPageSize = 1000

func callDNS(x *exchange) error {
	s, err := dns.NewService(x.ctx, x.options()...)
	if err != nil {
		return err
	}
	r := x.request
	project := r.target.Project
	switch {
	case r.method == getProject:
		_, err = s.Projects.Get(project).Do()
	case r.target.Kind == refs.ManagedZones:
		err = callZone(s, r)
	case r.target.Kind == refs.DNSKeys && r.method == list:
		_, err = onPage(s.DnsKeys.List(project, r.target.Parent), r).Do()
	case r.target.Kind == refs.RecordSets && r.method == list:
		call := onPage(s.ResourceRecordSets.List(project, r.target.Parent), r)
		if r.owner != "" {
			call.Name(r.owner)
		}
		_, err = call.Do()
	default:
		err = r.unsupported()
	}
	return err
}

func callZone(s *dns.Service, r *request) (err error) {
	project, zone := r.target.Project, r.target.Name
	switch r.method {
	case get:
		_, err = s.ManagedZones.Get(project, zone).Do()
	case list:
		_, err = onPage(s.ManagedZones.List(project), r).Do()
	case lbplan.Insert:
		_, err = s.ManagedZones.Create(project, &dns.ManagedZone{}).Do()
	case lbplan.Update:
		_, err = s.ManagedZones.Update(project, zone, &dns.ManagedZone{}).Do()
	case lbplan.Patch:
		_, err = s.ManagedZones.Patch(project, zone, &dns.ManagedZone{}).Do()
	case lbplan.Delete:
		err = s.ManagedZones.Delete(project, zone).Do()
	case getOperation:
		_, err = s.ManagedZoneOperations.Get(project, zone, r.id).Do()
	case createChange:
		_, err = s.Changes.Create(project, zone, &dns.Change{}).Do()
	case listNewest:
		_, err = onPage(s.Changes.List(project, zone), r).SortBy("changeSequence").SortOrder("descending").Do()
	case getChange:
		_, err = s.Changes.Get(project, zone, r.id).Do()
	default:
		err = r.unsupported()
	}
	return err
}

func onPage[C interface {
	MaxResults(int64) C
	PageToken(string) C
}](call C, r *request) C {
	if r.pageToken != "" {
		call.PageToken(r.pageToken)
	}
	return call.MaxResults(int64(cmp.Or(r.pageSize, dnsPageSize)))
}
