package lbplan

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/placeholder"
	"github.com/safelb/safelb/internal/promise"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// ErrUndecided means that [Verify] could neither prove a plan safe nor find a counterexample.
var ErrUndecided = promise.ErrUndecided

// Guarantee is one of the four parts of the promise.
type Guarantee int

// The guarantees. The first three are for each name that is served before and after a plan.
const (
	// NameServed: it resolves to an address whose proxy presents a valid certificate for it.
	NameServed = Guarantee(promise.Served)
	// RequestRouted: each request goes where the old or the new URL map sends it, to a backend that is ready.
	RequestRouted = Guarantee(promise.Routed)
	// ProtectionKept: its protection is no weaker than the weaker of before and after.
	ProtectionKept = Guarantee(promise.Protected)
	// ResourcesConsistent: nothing refers to a missing resource, and no fixed limit is passed.
	ResourcesConsistent = Guarantee(promise.Consistent)
)

// Violation is a counterexample to the promise.
type Violation struct {
	Guarantee Guarantee
	Name      string   // the domain, or the resource as kind/name
	Done      []StepID // with just these steps done, in this order, the guarantee can fail
	Detail    string   // a sentence for an operator, which names the host or resource and what would fail

	lastWrite string // of Done, as the plan's text names it
}

// Verify checks that the promise holds in every state that the plan can reach from live:
// in any order that its graph allows, stopped at any point. A failure that one of the
// plan's hazards declares does not count. It shares no logic with the planner, and
// takes about linear time. Where the state's [History] shows that something is still
// spreading, the plan must wait out the rest.
//
// The error is a [*Violation], or wraps [ErrUndecided], or [ErrAltered] if the steps do not form a graph.
func Verify(plan *Plan, live *State) error {
	if plan == nil {
		return errNoPlan
	}
	if plan.Empty() {
		return nil
	}
	live = cmp.Or(live, &State{})
	if err := checkStillDown(plan, live); err != nil {
		return err
	}
	in, err := promiseInput(plan, live)
	if err != nil {
		return err
	}
	err = promise.Check(in)
	found, ok := errors.AsType[*promise.Violation](err)
	if !ok {
		return err
	}
	v := &Violation{Guarantee: Guarantee(found.Guarantee), Name: found.Name, Detail: found.Detail, lastWrite: plan.lastWriteOf(found.Done)}
	for _, step := range found.Done {
		v.Done = append(v.Done, plan.Steps[step].ID)
	}
	return v
}

func promiseInput(plan *Plan, live *State) (*promise.Input, error) {
	subjects := map[HazardKind]map[string]bool{Outage: {}, DropsDomain: {}, WeakensSecurity: {}, DeletesZone: {}}
	observed := live.internal()
	in := &promise.Input{
		Project: plan.Project,
		Steps:   make([]promise.Step, len(plan.Steps)),
		Outages: subjects[Outage], Drops: subjects[DropsDomain], Weakenings: subjects[WeakensSecurity], DeletedZones: subjects[DeletesZone],
		Now: live.ObservedAt, Past: pastOf(plan, live.History.concerning((*schedule.Share)(plan.Share).OwnersOr(plan.Name))), Down: live.Down, Resources: live.resources, Collections: live.collections,
		WasRead: coveredByReads(plan.Reads, observed), Resolve: observed.Resolve,
		Placeholder: func(value string) (refs.Ref, bool) {
			r, _, ok := placeholder.ParseField(value)
			return r, ok
		},
	}
	if share := plan.Share; share != nil {
		in.Share = promise.Share{URLMap: share.URLMap, Owners: share.Owners, OnlyHosts: share.OnlyHosts}
	}
	follows, err := graphOf(plan.Steps)
	if err != nil {
		return nil, err
	}
	for i := range plan.Steps {
		step, into := &plan.Steps[i], &in.Steps[i]
		into.After, into.Among = follows[i][:len(step.After)], follows[i][len(step.After):]
		if !describeStep(step, into) {
			return nil, fmt.Errorf("%w: step %q is no known write or wait", ErrAltered, step.ID)
		}
		for _, hazard := range step.Hazards {
			if named := subjects[hazard.Kind]; named != nil {
				named[hazard.Subject] = true
			}
			if hazard.Kind == Unproven { // it may stand for either loss
				in.Outages[hazard.Subject], in.Weakenings[hazard.Subject] = true, true
			}
		}
	}
	return in, nil
}

// pastOf leaves out the writes to other load balancers, which must not hold this one up.
func pastOf(plan *Plan, history History) promise.Past {
	past := promise.Past{ReadAt: history.ReadAt, Writes: map[refs.Ref]time.Time{}, Gone: map[refs.Ref][]promise.GoneSet{}}
	include := func(r refs.Ref) {
		if at, isListed := history.Writes[r]; isListed {
			past.Writes[r] = at
		}
	}
	for r := range plan.Relies {
		include(r)
	}
	for i := range plan.Steps {
		if w := plan.Steps[i].Write; w != nil {
			include(w.Resource)
		}
	}
	for zone, changes := range history.Zones {
		for _, change := range changes {
			for _, set := range change.Deleted {
				past.Gone[zone] = append(past.Gone[zone], promise.GoneSet{RecordSet: set, At: change.At})
			}
		}
	}
	return past
}

var (
	waitOps = map[Condition]promise.Op{
		Elapsed: promise.Elapse, Issued: promise.AwaitIssued, Active: promise.AwaitActive,
		Healthy: promise.AwaitHealthy, Moved: promise.AwaitMoved, Enough: promise.AwaitEnough,
		Ready: promise.AwaitReady,
	}
	writeOps = map[Method]promise.Op{
		Insert: promise.Create, Update: promise.Replace, Patch: promise.Merge, Delete: promise.Remove,
		AttachEndpoints: promise.Attach, DetachEndpoints: promise.Detach,
	}
	// setterFields gives the field that each setter writes, and the key that holds it in the request.
	setterFields = map[Method]struct{ field, key string }{
		SetURLMap: {"urlMap", "urlMap"}, SetTarget: {"target", "target"}, SetLabels: {"labels", "labels"},
		SetSecurityPolicy: {"securityPolicy", "securityPolicy"}, SetEdgeSecurityPolicy: {"edgeSecurityPolicy", "securityPolicy"},
	}
)

// describeStep fills in what a step does, and reports whether that is known.
func describeStep(step *Step, into *promise.Step) (known bool) {
	switch {
	case step.Records != nil:
		into.Op, into.Resource, into.Delete, into.Add = promise.EditRecords, step.Records.Zone, step.Records.Delete, step.Records.Add
		return true
	case step.Wait != nil:
		w := step.Wait
		into.Resource, into.Duration, into.Groups, into.Names, into.Addresses, into.Count = w.Resource, w.Duration, w.Groups, w.Names, w.Addresses, w.Count
		into.Op, known = waitOps[w.Until]
		return known
	}
	into.Resource, into.Body = step.Write.Resource, step.Write.Body
	if edit := step.Write.Edit; edit != nil {
		into.Op, into.Edit = promise.EditList, promise.ListEdit(*edit)
		return true
	}
	if setter, ok := setterFields[step.Write.Method]; ok {
		into.Op, into.Body = promise.Merge, body.Object{setter.field: step.Write.Body[setter.key]}
		return true
	}
	into.Op, known = writeOps[step.Write.Method]
	return known
}

// coveredByReads returns a test for whether a collection was listed. An optional
// list may have been refused, so it counts only if it gave something.
func coveredByReads(reads []Read, live *world.Live) func(refs.Ref) bool {
	listed := make(map[refs.Ref]bool, len(reads))
	for _, read := range reads {
		listed[read.Collection] = listed[read.Collection] || !read.Optional
	}
	return func(collection refs.Ref) bool {
		if live.IsUnreachable(collection) {
			return false
		}
		everywhere, everyParent := collection, collection
		everywhere.Region, everywhere.Zone, everyParent.Parent = Any, "", Any
		for _, read := range [...]refs.Ref{collection, everywhere, everyParent} {
			if required, asked := listed[read]; required || asked && len(live.Collections[collection]) > 0 {
				return true
			}
		}
		return false
	}
}
