package cloudapi

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// No call of Certificate Manager reads its quotas. But once it refuses a creation, the limit
// is what the project holds, and a client can tell that to the plans that follow.

// retryFullAfter is how long a refusal stands before one creation tests whether the quota was raised.
const retryFullAfter = 15 * time.Minute

var metrics = map[refs.Kind]string{
	refs.Certificates: lbplan.CertificatesQuota, refs.DNSAuthorizations: lbplan.AuthorizationsQuota, refs.CertificateMapEntries: lbplan.EntriesQuota,
}

// limits remembers the pools that were found full.
type limits struct {
	mu    sync.Mutex
	pools map[pool]*limit
}

type limit struct {
	refusedAt time.Time
	most      int  // the highest count seen since, as writes under way may add to the first
	isTested  bool // a plan was given room for one more
}

func (l *limits) noteFull(p pool, now time.Time) {
	if metrics[p.kind] == "" || p.isUploaded {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pools == nil {
		l.pools = map[pool]*limit{}
	}
	l.pools[p] = &limit{refusedAt: now}
}

// StateLimits puts in a state's quotas the limits that Certificate Manager's refusals have shown
// in a project. It can be called again once more has been read.
func (c *Client) StateLimits(project string, live *lbplan.State) {
	var quotas []lbplan.Quota
	c.limits.mu.Lock()
	defer c.limits.mu.Unlock()
	for p, known := range c.limits.pools {
		if p.project != project {
			continue
		}
		count := p.countIn(live)
		if known.isTested && count > known.most && known.most > 0 { // 0 may mean that the list was not read
			delete(c.limits.pools, p)
			continue
		}
		known.most = max(known.most, count)
		known.isTested = c.clock.Now().Sub(known.refusedAt) >= retryFullAfter
		quotas = append(quotas, lbplan.Quota{Metric: metrics[p.kind], Region: p.region, Limit: known.most + lists.Count(known.isTested), Usage: count})
	}
	slices.SortFunc(quotas, func(a, b lbplan.Quota) int {
		return cmp.Or(cmp.Compare(a.Metric, b.Metric), cmp.Compare(a.Region, b.Region))
	})
	isLearned := func(q lbplan.Quota) bool { return slices.Contains(slices.Collect(maps.Values(metrics)), q.Metric) }
	live.Quotas = append(slices.DeleteFunc(live.Quotas, isLearned), quotas...)
}

func (p pool) countIn(live *lbplan.State) int {
	return len(lists.Filter(live.List(p.kind), func(r refs.Ref) bool {
		return r.Project == p.project && r.Region == p.region && (p.kind != refs.Certificates || view.Certificate(live.Get(r)).IsManaged())
	}))
}
