// Package converge takes one resource at a time from what is live to what is wanted.
//
// A phase hands [Draft.Decide] a [Desired] resource. Out comes a [Decision]: change the live
// one in place or, where the API cannot, make a replacement. [Draft.Realize] turns that into
// writes, each by the method that its fields have. What is no longer wanted is discarded, and
// [Draft.DeleteDiscarded] deletes it once nothing refers to it.
//
// All of this is written once for every kind, over the table in package kinds. The edges come
// from references: a write follows the creation of what it starts to refer to, and a deletion
// follows whatever lets go.
package converge

import (
	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// Draft is a plan while it is being made. Every phase gets the same one, reads its World,
// and adds its own steps. It holds nothing that belongs to any one phase.
type Draft struct {
	*report.Report
	Spec  *intent.Intent
	World *world.World
	LB    *world.LoadBalancer
	Steps *schedule.Schedule

	editor  *world.Editor
	history map[refs.Ref]*history
	gate    []*schedule.Step // what every write from now on follows

	paths     map[refs.Ref]string     // where the spec speaks of a resource
	defined   map[refs.Ref][]refs.Ref // kind and name to the logical resources that the spec defines, in any place
	physical  map[refs.Ref]refs.Ref   // logical name to the resource that will have it
	replaced  map[refs.Ref]refs.Ref   // old resource to the one that takes its place
	lent      map[refs.Ref][]refs.Ref // other specs' replacements, by logical name; made when first needed
	discarded map[refs.Ref]bool

	successions []succession  // the live resources of which the spec may omit fields
	resets      []world.Reset // of what is no such field
}

// NewDraft starts a plan with no steps, for the load balancer that the spec is about.
func NewDraft(spec *intent.Intent, live *world.Live, problems *report.Report) *Draft {
	editor := world.New(live, spec.Project, spec.Name, spec.Formerly...)
	return &Draft{
		Report: problems, Spec: spec, World: editor.World, LB: world.Discover(editor.World, spec, problems), Steps: schedule.New(spec.Project),
		editor: editor, history: map[refs.Ref]*history{},
		paths: map[refs.Ref]string{}, defined: map[refs.Ref][]refs.Ref{}, physical: map[refs.Ref]refs.Ref{},
		replaced: map[refs.Ref]refs.Ref{}, discarded: map[refs.Ref]bool{},
	}
}

// Migrated says that the load balancer has another type once some steps are done.
// The rest of the plan is made for that type, so every later write follows them.
func (d *Draft) Migrated(to routes.Type, after []*schedule.Step) {
	migrated := *d.LB
	migrated.Type = to
	d.LB, d.gate = &migrated, after
}

// SetEndpoints says which endpoints an internet group will have.
func (d *Draft) SetEndpoints(group refs.Ref, endpoints []view.Endpoint) {
	d.editor.SetEndpoints(group, endpoints)
}

// SetCertificate makes c the value that stands for its resource in the World.
func (d *Draft) SetCertificate(c *certset.Certificate) { d.editor.SetCertificate(c) }

// URLMapMessage returns a URL map as package routes takes it, and reports one that cannot be read.
func (d *Draft) URLMapMessage(urlMap view.URLMap) *computepb.UrlMap {
	message, err := urlMap.Message()
	if err != nil {
		d.Problem("urlMap", "the live URL map cannot be read: %v", err)
	}
	return message
}
