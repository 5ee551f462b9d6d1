package quotas

import (
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/world"
)

// A setLimit is one of Cloud DNS's quotas on the records in a set.
type setLimit struct {
	metric     string
	recordType string // "" for every type
	published  int
}

var setLimits = []setLimit{{"resourceRecordsPerRrset", "", 100}, {"nameserversPerDelegation", "NS", 8}}

func (l setLimit) count(s dnszone.RecordSet) int {
	if l.recordType != "" && l.recordType != s.Type {
		return 0
	}
	return len(s.Data)
}

// in returns the limit for a zone, and what to do about a set that is past it.
func (l setLimit) in(d *converge.Draft, z *world.ChangedZone) (limit int, wayOut string) {
	if q, wasRead := d.World.Quota(z.Ref.Project, l.metric, ""); wasRead {
		return q.Limit, "Use fewer, or have the quota raised"
	}
	limit = l.published
	for _, s := range z.Sets {
		limit = max(limit, l.count(s)) // a larger live set shows that the quota is higher
	}
	return limit, "This project's own quota was not read, which takes dns.projects.get in " + z.Ref.Project + ". Use fewer, or create the set by other means"
}

// refuseLargeSets refuses what would fail together with all else in its request.
func refuseLargeSets(d *converge.Draft, z *world.ChangedZone) {
	for _, l := range setLimits {
		limit, wayOut := l.in(d, z)
		for _, change := range z.Changes {
			for _, s := range change.Add {
				if n := l.count(s); n > limit {
					d.Problem(report.Field(z.Path, "records"), "%s %s would have %d records, and Cloud DNS's quota %s is %d. %s", s.Name, s.Type, n, l.metric, limit, wayOut)
				}
			}
		}
	}
}

const defaultRecordSets = 10_000

func warnOfRecordSets(d *converge.Draft, z *world.ChangedZone) {
	sets := len(z.Sets)
	for _, change := range z.Changes {
		sets += len(change.Add) - len(change.Delete)
	}
	switch q, wasRead := d.World.Quota(z.Ref.Project, "rrsetsPerManagedZone", ""); {
	case sets <= len(z.Sets):
	case wasRead && sets > q.Limit:
		d.As(report.NoQuota).Warn("The quota %s would run out: it allows %d, and the zone %s would have %d record sets. Have it raised first.", q.Metric, q.Limit, z.Name, sets)
	case !wasRead && sets > defaultRecordSets:
		d.As(report.NoQuota).Warn("The zone %s would have %d record sets, and Cloud DNS's default quota is %d. Have it raised first, unless it has been.", z.Name, sets, defaultRecordSets)
	}
}
