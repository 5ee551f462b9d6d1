package lbplan

import (
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

const defaultRecordSets = 10_000

// defaultQuotas are Certificate Manager's, for a project: globally and in each region.
var defaultQuotas = []struct {
	kind             refs.Kind
	global, regional int
}{
	{refs.Certificates, 1000, 100}, {refs.DNSAuthorizations, 1000, 300}, {refs.CertificateMapEntries, 5000, 5000},
}

// warnOfQuotas counts the peak, at which new resources exist beside those they replace.
func (p *planner) warnOfQuotas() {
	created := map[refs.Kind]int{}
	for _, s := range p.steps {
		if s.Write != nil && s.Write.Method == Insert {
			created[s.Write.Resource.Kind]++
		}
	}
	for _, z := range p.zones {
		sets := len(z.sets)
		for _, change := range z.changes {
			sets += len(change.Add) - len(change.Delete)
		}
		if sets > defaultRecordSets && sets > len(z.sets) {
			p.warn("The zone %s would have %d record sets, and Cloud DNS's default quota is %d. Have it raised first, unless it has been.", z.ref.Name, sets, defaultRecordSets)
		}
	}
	for _, quota := range defaultQuotas {
		limit := quota.global
		if p.lb.region != "" {
			limit = quota.regional
		}
		if created[quota.kind] == 0 {
			continue
		}
		peak := created[quota.kind] + len(lists.Filter(p.byKind[quota.kind], func(r refs.Ref) bool { return r.Region == p.lb.region }))
		if peak > limit {
			p.warn("The project would have %d of the kind %q, and Certificate Manager's default quota is %d. Have it raised first, unless it has been.", peak, kinds.Of(quota.kind).Noun, limit)
		}
	}
}

// quotaReads asks for the quotas that a plan may draw on. Only the published defaults are known so far.
func (p *planner) quotaReads() []Read { return nil }
