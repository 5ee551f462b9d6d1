package lbplan

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// Quotas, as the Kind of a [Read], asks for Compute's quotas of a project or of one of its regions.
const Quotas refs.Kind = "quotas"

// Quota is a limit on how many resources of some sort a project can have.
type Quota struct {
	Metric string `json:"metric"`           // as its API spells it: SSL_CERTIFICATES, or Cloud DNS's managedZones
	Region string `json:"region,omitempty"` // empty if it is global
	Limit  int    `json:"limit"`
	Usage  int    `json:"usage,omitempty"` // Cloud DNS gives none
}

const defaultRecordSets = 10_000

// defaultQuotas are Certificate Manager's, for a project: globally and in each region. It has no call that reads them.
var defaultQuotas = map[refs.Kind]struct{ global, regional int }{
	refs.Certificates: {1000, 100}, refs.DNSAuthorizations: {1000, 300},
	refs.CertificateMaps: {100, 100}, refs.CertificateMapEntries: {5000, 5000},
}

// metricsByKind names the quota of each kind, unless metricsByScheme has one that Google reports.
var metricsByKind = map[refs.Kind]string{
	refs.Addresses: "STATIC_ADDRESSES", refs.BackendBuckets: "BACKEND_BUCKETS", refs.BackendServices: "BACKEND_SERVICES",
	refs.ForwardingRules: "FORWARDING_RULES", refs.HealthChecks: "HEALTH_CHECKS", refs.NetworkEndpointGroups: "NETWORK_ENDPOINT_GROUPS",
	refs.SSLCertificates: "SSL_CERTIFICATES", refs.SSLPolicies: "SSL_POLICIES", refs.TargetHTTPProxies: "TARGET_HTTP_PROXIES",
	refs.TargetHTTPSProxies: "TARGET_HTTPS_PROXIES", refs.URLMaps: "URL_MAPS", refs.ManagedZones: "managedZones",
}

type kindAndScheme struct {
	kind   refs.Kind
	scheme string
}

// metricsByScheme holds a global and a regional metric. A project reports only the first, and a region only the second.
var metricsByScheme = map[kindAndScheme][]string{
	{refs.BackendServices, "EXTERNAL"}:         {"GLOBAL_EXTERNAL_PROXY_LB_BACKEND_SERVICES"},
	{refs.BackendServices, "EXTERNAL_MANAGED"}: {"GLOBAL_EXTERNAL_MANAGED_BACKEND_SERVICES", "REGIONAL_EXTERNAL_MANAGED_BACKEND_SERVICES"},
	{refs.BackendServices, "INTERNAL_MANAGED"}: {"GLOBAL_INTERNAL_MANAGED_BACKEND_SERVICES", "REGIONAL_INTERNAL_MANAGED_BACKEND_SERVICES"},
	{refs.ForwardingRules, "EXTERNAL_MANAGED"}: {"GLOBAL_EXTERNAL_MANAGED_FORWARDING_RULES", "EXTERNAL_MANAGED_FORWARDING_RULES"},
}

// quotaReads asks for the quotas that a plan may draw on.
func (p *planner) quotaReads() (reads []Read) {
	if p.Name == "" {
		return nil // an import creates nothing
	}
	if len(p.Zones) > 0 {
		reads = append(reads, Read{Collection: refs.Ref{Project: p.Project}, Optional: true})
	}
	if p.isZonesOnly() || p.statesOnlyZones() {
		return reads
	}
	regions := []string{p.lb.region, cmp.Or(p.Region, p.lb.region)}
	// A spec can have groups in every region, so those wait until the lists show which are new.
	if areListsIn := p.live.collections != nil; areListsIn {
		for _, group := range p.listed[refs.NetworkEndpointGroups] {
			r := refs.Ref{Project: p.Project, Region: group.region, Kind: group.kind, Name: group.name}
			if group.region != "" && len(p.incarnations(r)) == 0 && !p.live.isUnreachable(r) {
				regions = append(regions, group.region)
			}
		}
	}
	for _, region := range lists.Distinct(regions) {
		reads = append(reads, Read{Collection: refs.Ref{Project: p.Project, Region: region, Kind: Quotas}, Optional: true})
	}
	return reads
}

// A quotaKey is what resources that count against one quota have in common.
type quotaKey struct {
	kind           refs.Kind
	region, metric string
}

// quotaKeyOf returns the quota that a resource counts against, if its limit is known.
func (p *planner) quotaKeyOf(r refs.Ref, content body.Object) (key quotaKey, isKnown bool) {
	key = quotaKey{kind: r.Kind, region: r.Region}
	if _, hasDefault := defaultQuotas[r.Kind]; hasDefault {
		if r.Kind == refs.Certificates && content["managed"] == nil {
			key.metric = "self-managed"
		}
		return key, true
	}
	metrics := append(slices.Clone(metricsByScheme[kindAndScheme{r.Kind, schemeIn(content)}]), metricsByKind[r.Kind])
	switch {
	case r.Zone != "", r.Kind == refs.ForwardingRules && schemeIn(content) == "INTERNAL_MANAGED":
		return key, false // no plan creates the first, and the second counts against its network
	case r.Kind == refs.Addresses && content["addressType"] == "INTERNAL":
		metrics = []string{"INTERNAL_ADDRESSES"}
	}
	for _, key.metric = range metrics {
		if _, isKnown = p.live.quota(key.metric, key.region); isKnown {
			break
		}
	}
	return key, isKnown
}

func (s *State) quota(metric, region string) (_ Quota, wasRead bool) {
	i := slices.IndexFunc(s.Quotas, func(q Quota) bool { return q.Metric == metric && q.Region == region })
	if i < 0 {
		return Quota{}, false
	}
	return s.Quotas[i], true
}

// quotaFor returns the limit and the usage before any step.
func (p *planner) quotaFor(key quotaKey) (q Quota, wasRead bool) {
	if q, wasRead = p.live.quota(key.metric, key.region); !wasRead {
		if q.Limit = defaultQuotas[key.kind].global; key.region != "" {
			q.Limit = defaultQuotas[key.kind].regional
		}
	}
	if key.kind.Service() != refs.Compute {
		q.Usage = len(lists.Filter(p.byKind[key.kind], func(r refs.Ref) bool {
			other, _ := p.quotaKeyOf(r, p.live.resources[r])
			return other == key
		}))
	}
	return q, wasRead
}

// fitQuotas lets deletions make room for creations where a quota calls for that,
// and warns of each quota that would still run out.
func (p *planner) fitQuotas() {
	var keys []quotaKey
	creations, deletions := map[quotaKey][]*step{}, map[quotaKey][]*step{}
	for _, s := range p.steps {
		switch w := s.Write; {
		case w == nil:
		case w.Method == Insert:
			if key, isKnown := p.quotaKeyOf(w.Resource, w.Body); isKnown {
				keys, creations[key] = append(keys, key), append(creations[key], s)
			}
		case w.Method == Delete && p.live.resources[w.Resource] != nil:
			key, _ := p.quotaKeyOf(w.Resource, p.live.resources[w.Resource])
			deletions[key] = append(deletions[key], s)
		}
	}
	for _, key := range lists.Distinct(keys) {
		q, wasRead := p.quotaFor(key)
		if wasRaised := !wasRead && q.Usage > q.Limit; wasRaised {
			continue
		}
		noun := kinds.Of(key.kind).Noun
		peak, delayed := deleteFirst(q, creations[key], deletions[key])
		if delayed > 0 {
			p.note("To stay within the quota of %d of the kind %q, %d of the new ones are created only after others are deleted.", q.Limit, noun, delayed)
		}
		switch {
		case peak <= q.Limit:
		case wasRead:
			p.warn("The quota %s would run out: it allows %d %s, %d are in use, and the plan needs %d at its peak. The run would stop there, with traffic unharmed. "+
				"Delete what is unused, or ask for more at https://console.cloud.google.com/iam-admin/quotas?project=%s first.", q.Metric, q.Limit, describeScope(key.region), q.Usage, peak, p.Project)
		default:
			p.warn("The project would have %d of the kind %q, and Certificate Manager's default quota is %d. Have it raised first, unless it has been.", peak, noun, q.Limit)
		}
	}
	p.warnOfRecordSets()
}

func describeScope(region string) string {
	if region == "" {
		return "globally"
	}
	return "in " + region
}

// deleteFirst makes each creation that a quota has no room for follow a deletion, as far as there
// are deletions that can come first. It returns the highest usage, and how many creations it delayed.
func deleteFirst(q Quota, creations, deletions []*step) (peak, delayed int) {
	if q.Usage+len(creations) <= q.Limit {
		return q.Usage + len(creations), 0
	}
	// A creation that follows a deletion already takes that one's place.
	spare := lists.Set(deletions)
	creations = lists.Filter(creations, func(s *step) bool {
		i := slices.IndexFunc(s.after, func(earlier *step) bool { return spare[earlier] })
		if i >= 0 {
			delete(spare, s.after[i])
		}
		return i < 0
	})
	// Successors go first, since each lets its predecessor be deleted.
	successors := stepsBefore(deletions)
	creations = firstThose(creations, func(s *step) bool { return successors[s] })
	// What is unused already goes sooner than what must first be taken over from.
	needsCreation := followsAnyOf(creations)
	deletions = firstThose(lists.Filter(deletions, func(s *step) bool { return spare[s] }), func(s *step) bool { return !needsCreation(s) })

	waiting := creations[min(max(q.Limit-q.Usage, 0), len(creations)):]
	overdrawn := max(q.Usage-q.Limit, 0) // so many deletions only bring the usage down to the limit
	var repaying []*step
	for len(waiting) > 0 {
		isHeldUp := followsAnyOf(waiting)
		usable := lists.Filter(deletions, func(s *step) bool { return spare[s] && !isHeldUp(s) })
		if len(usable) == 0 {
			return q.Limit + len(waiting) + overdrawn - len(repaying), delayed
		}
		for _, deletion := range usable {
			if delete(spare, deletion); len(repaying) < overdrawn {
				repaying = append(repaying, deletion)
			} else if len(waiting) > 0 {
				waiting[0].follow(deletion).follow(repaying...)
				waiting, delayed = waiting[1:], delayed+1
			}
		}
	}
	return q.Limit, delayed
}

// firstThose returns the steps that pass a test, and then the others.
func firstThose(steps []*step, test func(*step) bool) []*step {
	return slices.Concat(lists.Filter(steps, test), slices.DeleteFunc(slices.Clone(steps), test))
}

// stepsBefore returns all that the steps follow, even indirectly.
func stepsBefore(steps []*step) map[*step]bool {
	before := map[*step]bool{}
	for queue := slices.Clone(steps); len(queue) > 0; queue = queue[1:] {
		for _, earlier := range slices.Concat(queue[0].after, queue[0].among) {
			if !before[earlier] {
				before[earlier], queue = true, append(queue, earlier)
			}
		}
	}
	return before
}

// followsAnyOf returns a test for whether a step is, or comes after, one of the given ones.
func followsAnyOf(steps []*step) func(*step) bool {
	known := lists.Set(steps)
	var follows func(*step) bool
	follows = func(s *step) bool {
		if _, isKnown := known[s]; !isKnown {
			known[s] = false // ends a cycle, which sorting the steps reports
			known[s] = slices.ContainsFunc(s.after, follows) || slices.ContainsFunc(s.among, follows)
		}
		return known[s]
	}
	return follows
}

func (p *planner) warnOfRecordSets() {
	q, wasRead := p.live.quota("rrsetsPerManagedZone", "")
	for _, z := range p.zones {
		sets := len(z.sets)
		for _, change := range z.changes {
			sets += len(change.Add) - len(change.Delete)
		}
		switch {
		case sets <= len(z.sets):
		case wasRead && sets > q.Limit:
			p.warn("The quota %s would run out: it allows %d, and the zone %s would have %d record sets. Have it raised first.", q.Metric, q.Limit, z.ref.Name, sets)
		case !wasRead && sets > defaultRecordSets:
			p.warn("The zone %s would have %d record sets, and Cloud DNS's default quota is %d. Have it raised first, unless it has been.", z.ref.Name, sets, defaultRecordSets)
		}
	}
}
