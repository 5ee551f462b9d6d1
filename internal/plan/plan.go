// Package plan runs the phases of planning, which are the packages beneath it, and passes
// what each has decided to those that need it.
//
// A spec and the live state go in. Out comes a [Result]: the steps in order, with what their
// reader should know. The phases work from the back of the load balancer to its front, so that
// each finds in place what it refers to:
//
//	zones → migration → backends → routing → frontends and certificates → deletions → records → quotas
//
// That is the order of planning, not of the steps. Milestones let a step wait for one that a later phase makes.
// No phase raises a hazard: package exposure does, by comparing the world before the steps with the world after.
package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/diagnosis"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/plan/backends"
	"github.com/safelb/safelb/internal/plan/certificates"
	"github.com/safelb/safelb/internal/plan/frontends"
	"github.com/safelb/safelb/internal/plan/gke"
	"github.com/safelb/safelb/internal/plan/migration"
	"github.com/safelb/safelb/internal/plan/preflight"
	"github.com/safelb/safelb/internal/plan/quotas"
	"github.com/safelb/safelb/internal/plan/records"
	"github.com/safelb/safelb/internal/plan/routing"
	"github.com/safelb/safelb/internal/reads"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// Result is a plan, before it is verified and sealed.
type Result struct {
	Steps   []*schedule.Step
	Notes   []report.Note
	Publish []diagnosis.OwnerRecord
	// Reads are what must be read again to verify the plan. PlanningReads matter only while
	// it is made: quotas, and the health of services, which could make it shorter.
	Reads, PlanningReads []reads.Read
	// Relies holds the digests of the parts of the load balancer that the plan builds on and does not change.
	Relies map[refs.Ref]string
	Share  *schedule.Share
}

// decisions are what the phases have decided, for those that come after.
type decisions struct {
	zones        world.Zones
	tried        []refs.Ref
	routes       routing.Result
	front        frontends.Front
	certificates certificates.Result
	records      []*world.ChangedZone
}

// New plans the steps that take the live state to what the spec says.
func New(spec *intent.Spec, live *world.Live) (*Result, error) {
	d, err := Start(spec, live)
	if err != nil {
		return nil, err
	}
	result := newResult(d)
	var decided decisions
	// Each part reports all its problems, and builds only on a sound one before it.
	if !d.Refused() {
		preflight.Check(d)
	}
	if !d.Refused() {
		decided = planTraffic(d)
	}
	if !d.Refused() {
		decided.records = planRemovalsAndRecords(d, decided, d.Spec.Domains)
		for _, zone := range d.World.UnlistedZones(d.Spec) {
			records.DeleteZone(d, zone, decided.zones)
		}
		result.Publish = diagnosis.OfPlan(d.World, d.LB, d.Report, diagnosis.Planned{
			Coverage: decided.certificates.Coverage, Zones: decided.zones, Changed: decided.records, Rules: decided.front.Rules, RetiresAddress: len(decided.front.Retired) > 0,
		})
		routing.CheckRedirects(d, decided.routes.Redirects)
		gke.Warn(d)
		quotas.Fit(d, decided.records)
	}
	return finish(d, decided, result)
}

// Destroy plans the removal of all that has the spec's mark, and of the records derived from it.
func Destroy(spec *intent.Spec, live *world.Live) (*Result, error) {
	d, err := Start(spec, live)
	if err != nil {
		return nil, err
	}
	result := newResult(d)
	var decided decisions
	if d.Refused() {
		return finish(d, decided, result)
	}
	if d.Spec.Zones != nil {
		for _, zone := range d.World.Ours(refs.ManagedZones) {
			records.DeleteZone(d, zone, world.Zones{})
		}
	}
	// The zones that stay keep their listed records, which bear no mark.
	decided.zones = d.World.Zones(d.LB, lists.Map(d.Spec.Zones, func(z dnszone.Zone) dnszone.Zone {
		z.Records, z.Prune = nil, false
		return z
	}))
	for r := range live.Resources {
		if r.Kind != refs.ManagedZones && d.World.IsOurs(r) {
			d.Discard(r)
		}
	}
	routing.Destroy(d)
	decided.front = frontends.Destroy(d, decided.zones)
	decided.certificates = certificates.Destroy(d, decided.front.HTTPS)
	decided.records = planRemovalsAndRecords(d, decided, []string{})
	return finish(d, decided, result)
}

// Start reads a spec, and finds its load balancer. Problems with finding it are in the Draft, not in the error.
func Start(spec *intent.Spec, live *world.Live) (*converge.Draft, error) {
	problems := &report.Report{}
	in := intent.Read(spec, problems)
	if problems.Refused() {
		return nil, problems.Err()
	}
	d := converge.NewDraft(in, live.WithInferred(), problems)
	if other := live.OnlyOtherProject(in.Project, in.Zones); other != "" {
		d.Problem("project", "the state is that of the project %s", other)
		return nil, d.Err()
	}
	return d, d.World.RequireReachable(d.LB, in)
}

// newResult must come before any write, since the reads follow from what is live.
func newResult(d *converge.Draft) *Result {
	return &Result{Reads: reads.ToVerify(d.World, d.LB, d.Spec), PlanningReads: reads.OfQuotas(d.World, d.LB, d.Spec)}
}

func planTraffic(d *converge.Draft) (decided decisions) {
	decided.zones = records.PlanZones(d)
	migration.Plan(d)
	back := backends.Plan(d)
	decided.routes = routing.Plan(d, routing.Input{Zones: decided.zones, Trials: back.Trials})
	decided.tried = back.Tried
	if frontends.HasWork(d) {
		planFront(d, &decided)
	} else {
		planWithoutFront(d, &decided)
	}
	var rerouted refs.Ref
	if decided.routes.Moved != nil {
		rerouted = decided.routes.URLMap
	}
	backends.Weaken(d, back.Weakened, rerouted, decided.front.HTTPS, decided.front.HTTP)
	return decided
}

// planFront takes turns between two phases. A new HTTPS proxy needs its certificates before
// it can have rules. One that exists gets its rules first, since Google may validate through them.
func planFront(d *converge.Draft, decided *decisions) {
	urlMap := decided.routes.URLMap
	if d.Refused() && !d.World.Exists(urlMap) {
		return
	}
	if len(d.LB.Rules) == 0 {
		routing.CheckBackends(d, urlMap, d.World.URLMap(urlMap))
	}
	front := frontends.PlanHTTPSProxy(d, frontends.Routes{URLMap: urlMap, Moved: decided.routes.Moved, Plain: frontends.PlainRoutes(decided.routes.Plain)})
	in := certificates.Input{Proxy: front.HTTPS, NewProxy: front.NewProxy, Zones: decided.zones}
	var certs certificates.Result
	if front.NewProxy != nil {
		if certs = certificates.Plan(d, in); !d.World.Exists(front.HTTPS) {
			return
		}
	}
	front = frontends.PlanRules(d, front)
	switch in.Rules = front.Rules; {
	case front.NewProxy != nil:
	case front.HTTPS.IsZero():
		certs = certificates.Drop(d)
	case d.Spec.ManagesCertificates():
		certs = certificates.Plan(d, in)
	default:
		certs = certificates.Keep(d, in)
	}
	certs.AwaitService(front.Rules)
	decided.certificates = certs
	decided.front = frontends.Retire(d, front, frontends.Names{Coverage: certs.Coverage, Zones: decided.zones, Mirrors: certs.Mirrors})
}

// planWithoutFront handles a spec that neither finds nor describes a load balancer.
func planWithoutFront(d *converge.Draft, decided *decisions) {
	spec, in := d.Spec, certificates.Input{Zones: decided.zones}
	decided.front = frontends.None(d)
	if hasOnlyMap := spec.Certificates.Map != "" && !spec.StatesFront(); hasOnlyMap {
		decided.certificates = certificates.Plan(d, in)
		decided.certificates.AwaitService(nil)
		return
	}
	decided.certificates = certificates.Keep(d, in)
	if len(spec.Domains) > 0 || spec.StatesCertificates() || spec.StatesFront() && !spec.RemovesFrontends() {
		d.As(report.NoLoadBalancer).Problem("", "no load balancer was found: none has the mark of %q or a name that the spec gives. "+
			"Name its httpsProxy, urlMap or a forwarding rule; or, to create one, give a urlMap with domains, certificates or frontends", spec.Name)
	}
}

// planRemovalsAndRecords deletes what the phases have discarded, and then points domains at what stays.
func planRemovalsAndRecords(d *converge.Draft, decided decisions, domains []string) []*world.ChangedZone {
	front, certs := decided.front, decided.certificates
	d.DeleteDiscarded(certs.After)
	return records.Plan(d, records.Input{
		Zones: decided.zones, Domains: domains, Coverage: certs.Coverage, LetGo: certs.LetGo, RoutedEarly: decided.routes.Redirects.RoutedEarly,
		URLMap: decided.routes.URLMap, HTTPS: front.HTTPS, HTTP: front.HTTP, Rules: front.Rules, Retired: front.Retired, PlainHTTPEnds: front.PlainHTTPEnds,
	})
}

func finish(d *converge.Draft, decided decisions, result *Result) (_ *Result, err error) {
	if err := cmp.Or(avoidUnreachable(d, decided.routes.Warming), d.Err()); err != nil {
		return nil, err
	}
	wanted := judge(d, decided)
	d.RewriteMarks()
	d.ClearStaleLabels()
	result.Reads = lists.Distinct(append(result.Reads, reads.ForEvidence(d.World, d.LB, d.Spec, wanted.DNS, wanted.Resources)...))
	for _, service := range slices.Concat(decided.tried, decided.routes.Down) {
		if slices.Contains(d.World.Live.Down, service) {
			result.Reads = append(result.Reads, reads.OfHealth(service))
		} else {
			result.PlanningReads = append(result.PlanningReads, reads.OfHealth(service))
		}
	}
	result.PlanningReads = append(result.PlanningReads, lists.Map(decided.routes.MayBeDown, reads.OfHealth)...)
	result.Notes, result.Relies = d.Notes(), reliance(d, append(decided.front.Rules, decided.routes.URLMap))
	result.Steps, err = d.Steps.Sorted()
	narrowToShare(d, result)
	return result, err
}

// reliance returns the digests of the Compute resources that requests reach, before or
// from the final roots, and that no step writes.
func reliance(d *converge.Draft, roots []refs.Ref) map[refs.Ref]string {
	digests := map[refs.Ref]string{}
	reached := d.World.Reachable(roots...)
	maps.Copy(reached, d.LB.Members)
	for r := range reached {
		wasRead := d.World.IsLive(r) && !d.World.Live.IsInferred(r)
		isComparable := r.Kind.Service() == refs.Compute && kinds.Of(r.Kind).Message != nil
		if wasRead && isComparable && d.LastWrite(r) == nil {
			digests[r] = kinds.Digest(r.Kind, d.World.Live.Resources[r])
		}
	}
	return digests
}
