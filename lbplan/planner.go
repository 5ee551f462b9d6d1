package lbplan

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// A planner holds one run of planning. Its parts each add steps to the schedule, from
// the back of the load balancer to its front, and then DNS and the deletions.
type planner struct {
	*intent
	world
	schedule

	lb          balancer
	backends    backendPlan
	front       frontPlan
	certs       certificatePlan
	zones       []*zonePlan
	zonesByName map[string][]*zonePlan

	paths    map[refs.Ref]string     // where the spec speaks of a resource
	defined  map[refs.Ref][]refs.Ref // kind and name to the logical resources that the spec defines, in any place
	chosen   map[refs.Ref]refs.Ref   // logical name to the resource that will bear it
	replaced map[refs.Ref]refs.Ref   // old resource to the one that takes its place
	unwanted map[refs.Ref]bool
	notes    []Note
	publish  []OwnerRecord
}

// New plans the steps that take the live state to what the spec says. It gives the same
// plan for the same input, and that plan has passed [Verify]. A spec that cannot be
// applied gives a [*SpecError] with every problem that was found.
func New(spec *Spec, live *State) (*Plan, error) {
	return run(spec, live,
		(*planner).checkType,
		(*planner).planTraffic,
		(*planner).planRemovals,
	)
}

func (p *planner) planTraffic() {
	p.planZones()
	if p.isZonesOnly() {
		return
	}
	p.planMigration()
	p.planBackends()
	p.planRouting()
	p.planFront()
	p.finishWeakening()
}

func (p *planner) planRemovals() {
	p.collectGarbage()
	p.planRecords()
	for _, zone := range p.unlistedZones() {
		p.removeZone(zone)
	}
	p.diagnoseDomains()
	p.warnOfGKE()
	p.fitQuotas()
}

func newPlanner(spec *Spec, live *State) (*planner, error) {
	in := readIntent(spec)
	if err := in.err(); err != nil {
		return nil, err
	}
	p := plannerFor(in, live.withInferred())
	if other := p.live.onlyOtherProject(p.Project); other != "" {
		p.problem("project", "the state is that of the project %s", other)
		return nil, p.err()
	}
	if err := p.requireReachableBalancer(); err != nil {
		return nil, err
	}
	return p, nil
}

func plannerFor(in *intent, live *State) *planner {
	if live == nil {
		live = &State{}
	}
	p := &planner{
		intent: in, world: newWorld(live, in.Name), schedule: newSchedule(),
		paths: map[refs.Ref]string{}, defined: map[refs.Ref][]refs.Ref{}, chosen: map[refs.Ref]refs.Ref{},
		replaced: map[refs.Ref]refs.Ref{}, unwanted: map[refs.Ref]bool{}, zonesByName: map[string][]*zonePlan{},
		certs: certificatePlan{authorizedBy: map[*certificate][]refs.Ref{}},
	}
	p.discover()
	return p
}

// run goes through the phases. Each reports all its problems, and builds on a sound one before it.
func run(spec *Spec, live *State, phases ...func(*planner)) (*Plan, error) {
	p, err := newPlanner(spec, live)
	if err != nil {
		return nil, err
	}
	reads := p.reads()
	for _, phase := range phases {
		if len(p.problems) == 0 {
			phase(p)
		}
	}
	if err := cmp.Or(p.avoidUnreachable(), p.err()); err != nil {
		return nil, err
	}
	plan := &Plan{
		Project: p.Project, Name: p.Name, ObservedAt: p.live.ObservedAt,
		Notes: lists.Distinct(p.notes), Publish: p.publish, Reads: reads, Relies: p.reliance(),
	}
	if plan.Steps, err = p.sorted(); err != nil {
		return nil, err
	}
	if err := Verify(plan, cmp.Or(live, p.live)); err != nil {
		return nil, fmt.Errorf("no safe plan was found: %w", err)
	}
	if err := plan.Bind(spec); err != nil {
		return nil, err
	}
	return plan, plan.Seal()
}

// reliance returns the digests of the Compute resources that requests reach, before or
// after, and that no step writes.
func (p *planner) reliance() map[refs.Ref]string {
	digests := map[refs.Ref]string{}
	if len(p.steps) == 0 {
		return digests
	}
	before := p.lb.members
	p.lb.members = map[refs.Ref]bool{}
	for _, root := range append(p.front.rules, p.front.urlMap) {
		p.reach(root)
	}
	maps.Copy(p.lb.members, before)
	for r := range p.lb.members {
		if live := p.live.resources[r]; live != nil && !p.live.inferred[r] && p.last[r] == nil && r.Kind.Service() == refs.Compute && kinds.Of(r.Kind).Message != nil {
			digests[r] = kinds.Digest(r.Kind, live)
		}
	}
	return digests
}

func (p *planner) note(format string, args ...any) {
	p.notes = append(p.notes, Note{Message: fmt.Sprintf(format, args...)})
}

func (p *planner) warn(format string, args ...any) {
	p.notes = append(p.notes, Note{Warning: true, Message: fmt.Sprintf(format, args...)})
}
