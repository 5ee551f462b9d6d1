// Package quotas fits a plan into the project's quotas.
//
// In go all the steps of the other phases. Making before breaking needs room for the old and
// the new at once. Where a quota has none, this phase adds edges, so that some creations wait for
// the deletion of what is unused. It warns of each quota that would still run out,
// and refuses a record set that is larger than Cloud DNS takes. [Admit] says which new names there is room for.
package quotas

import (
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// defaults are Certificate Manager's, for a project: globally and in each region. It has no call that reads them,
// so the metrics are names of our own, under which a caller can state a raised limit.
var defaults = map[refs.Kind]struct {
	metric           string
	global, regional int
}{
	refs.Certificates: {"CERTIFICATES", 1000, 100}, refs.DNSAuthorizations: {"DNS_AUTHORIZATIONS", 1000, 300},
	refs.CertificateMaps: {"CERTIFICATE_MAPS", 100, 100}, refs.CertificateMapEntries: {"CERTIFICATE_MAP_ENTRIES", 5000, 5000},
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
	scheme lbtype.Scheme
}

// metricsByScheme holds a global and a regional metric. A project reports only the first, and a region only the second.
var metricsByScheme = map[kindAndScheme][]string{
	{refs.BackendServices, lbtype.ClassicScheme}:  {"GLOBAL_EXTERNAL_PROXY_LB_BACKEND_SERVICES"},
	{refs.BackendServices, lbtype.ExternalScheme}: {"GLOBAL_EXTERNAL_MANAGED_BACKEND_SERVICES", "REGIONAL_EXTERNAL_MANAGED_BACKEND_SERVICES"},
	{refs.BackendServices, lbtype.InternalScheme}: {"GLOBAL_INTERNAL_MANAGED_BACKEND_SERVICES", "REGIONAL_INTERNAL_MANAGED_BACKEND_SERVICES"},
	{refs.ForwardingRules, lbtype.ExternalScheme}: {"GLOBAL_EXTERNAL_MANAGED_FORWARDING_RULES", "EXTERNAL_MANAGED_FORWARDING_RULES"},
}

// A key is what resources that count against one quota have in common.
type key struct {
	kind                    refs.Kind
	project, region, metric string
}

// keyOf returns the quota that a resource counts against, if its limit is known.
func keyOf(w *world.World, r refs.Ref, content body.Object) (k key, isKnown bool) {
	k = key{kind: r.Kind, project: r.Project, region: r.Region}
	if published, hasDefault := defaults[r.Kind]; hasDefault {
		if k.metric = published.metric; r.Kind == refs.Certificates && !view.Certificate(content).IsManaged() {
			k.metric = "SELF_MANAGED_CERTIFICATES"
		}
		return k, true
	}
	scheme := view.Service(content).Scheme()
	metrics := append(slices.Clone(metricsByScheme[kindAndScheme{r.Kind, scheme}]), metricsByKind[r.Kind])
	switch {
	case r.Zone != "", r.Kind == refs.ForwardingRules && scheme == lbtype.InternalScheme:
		return k, false // no plan creates the first, and the second counts against its network
	case r.Kind == refs.Addresses && view.Address(content).IsInternal():
		metrics = []string{"INTERNAL_ADDRESSES"}
	}
	for _, k.metric = range metrics {
		if _, isKnown = w.Quota(k.project, k.metric, k.region); isKnown {
			break
		}
	}
	return k, isKnown
}

// quotaFor returns the limit and the usage before any step.
func quotaFor(w *world.World, k key) (q world.Quota, wasRead bool) {
	if q, wasRead = w.Quota(k.project, k.metric, k.region); !wasRead {
		if q.Metric, q.Limit = k.metric, defaults[k.kind].global; k.region != "" {
			q.Limit = defaults[k.kind].regional
		}
	}
	if k.kind.Service() != refs.Compute {
		q.Usage = len(lists.Filter(w.OfKind(k.kind), func(r refs.Ref) bool {
			other, _ := keyOf(w, r, w.Live.Resources[r])
			return other == k
		}))
	}
	return q, wasRead
}

// wasRaised reports whether the project is past a default limit, so that its own is not known.
func wasRaised(q world.Quota, wasRead bool) bool { return !wasRead && q.Usage > q.Limit }

// Fit lets deletions make room for creations where a quota calls for that, and warns of
// each quota that would still run out. It must come after every step and edge is made.
func Fit(d *converge.Draft, zones []*world.ChangedZone) {
	var keys []key
	live := d.World.Live
	creations, deletions := map[key][]*schedule.Step{}, map[key][]*schedule.Step{}
	for _, s := range d.Steps.All() {
		switch {
		case s.Does(schedule.Insert):
			if k, isKnown := keyOf(d.World, s.Write.Resource, s.Write.Body); isKnown {
				keys, creations[k] = append(keys, k), append(creations[k], s)
			}
		case s.Does(schedule.Delete) && d.World.IsLive(s.Write.Resource):
			k, _ := keyOf(d.World, s.Write.Resource, live.Resources[s.Write.Resource])
			deletions[k] = append(deletions[k], s)
		}
	}
	for _, k := range lists.Distinct(keys) {
		fit(d, k, creations[k], deletions[k])
	}
	for _, z := range zones {
		warnOfRecordSets(d, z)
		refuseLargeSets(d, z)
	}
}

func fit(d *converge.Draft, k key, creations, deletions []*schedule.Step) {
	q, wasRead := quotaFor(d.World, k)
	if wasRaised(q, wasRead) {
		return
	}
	noun, scope := kinds.Of(k.kind).Noun, "globally"
	if k.region != "" {
		scope = "in " + k.region
	}
	peak, delayed := deleteFirst(q, creations, deletions)
	if delayed > 0 {
		d.Note("To stay within the quota of %d of the kind %q, %d of the new ones are created only after others are deleted.", q.Limit, noun, delayed)
	}
	switch {
	case peak <= q.Limit:
	case wasRead:
		d.As(report.NoQuota).Warn("The quota %s would run out: it allows %d %s, %d are in use, and the plan needs %d at its peak. The run would stop there, with traffic unharmed. "+
			"Delete what is unused, or ask for more at https://console.cloud.google.com/iam-admin/quotas?project=%s first.", q.Metric, q.Limit, scope, q.Usage, peak, k.project)
	default:
		d.As(report.NoQuota).Warn("The project would have %d of the kind %q, and Certificate Manager's default quota is %d. Have it raised first, unless it has been.", peak, noun, q.Limit)
	}
}
