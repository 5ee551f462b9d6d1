package forecast

import (
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/terraform/tffile"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// An apply is one playing of a plan's calls.
type apply struct {
	*estate
	*order
	editor *world.Editor

	written  []refs.Ref
	current  map[refs.Ref]*resource // whose new version each written one is, or nil once it is deleted
	remade   map[refs.Ref]bool
	claims   map[claim][]holding
	refusals []Finding
	// raced are the resources that are made while another instance deletes their namesake, in either order.
	raced map[*resource]*resource
	// mayGoLast are the resources whose deletion is refused, unless they have create_before_destroy.
	mayGoLast map[*resource]bool
}

// play makes every call that Terraform would.
func play(e *estate, goesLast map[*resource]bool) *apply {
	a := &apply{
		estate: e, order: newOrder(e, goesLast), editor: world.New(e.live, e.project, noOwner),
		current: map[refs.Ref]*resource{}, remade: map[refs.Ref]bool{}, claims: map[claim][]holding{},
		raced: map[*resource]*resource{}, mayGoLast: map[*resource]bool{},
	}
	for _, r := range e.all {
		if r.Old.Exists() && (e.old.byRef[r.Old.Ref] == r || !r.IsData) {
			a.hold(holding{r, r.Old, true})
		}
	}
	for _, c := range a.calls {
		a.run(c)
	}
	return a
}

// run makes a call after those that it follows, and reports whether it is done.
func (a *apply) run(c *call) bool {
	if c.outcome != pending {
		return c.outcome == done || c.outcome == started
	}
	c.outcome = started
	isReady := true
	for _, earlier := range c.after {
		isReady = a.run(earlier) && isReady
	}
	switch {
	case !isReady:
		c.outcome = skipped
	case c.resource == nil || c.deletes && c.IsAbandoned():
		c.outcome = done
	case c.deletes && a.mayDelete(c):
		c.outcome = done
		a.set(c.Old.Ref, nil)
	case !c.deletes && a.mayWrite(c):
		c.outcome = done
		a.write(c.resource)
	default:
		c.outcome = refused
	}
	return c.outcome == done
}

func (a *apply) write(r *resource) {
	if r.Action.Creates() {
		a.hold(holding{r, r.New, false})
		a.remade[r.New.Ref] = a.isDeleted(r.New.Ref)
	} else if r.Old.Ref != r.New.Ref { // a record set can change its name or type in place
		a.set(r.Old.Ref, nil)
		a.hold(holding{r, r.New, false})
	}
	a.set(r.New.Ref, r)
}

// set gives a reference the new version of a resource, or deletes it with nil.
func (a *apply) set(ref refs.Ref, r *resource) {
	if _, isWritten := a.current[ref]; !isWritten {
		a.written = append(a.written, ref)
	}
	var content body.Object
	if a.current[ref] = r; r != nil {
		content = r.New.Content
	}
	if r != nil && !isCertificate(ref) { // a certificate's chain is among its output
		content = kinds.Of(ref.Kind).Writable(content)
	}
	if isInWorld(ref.Kind) {
		a.editor.Write(ref, content)
	}
	// A World knows only the certificates that it was made with, so one of its own reads a new one.
	if r != nil && isCertificate(ref) {
		alone := &world.Live{ObservedAt: a.live.ObservedAt, Resources: map[refs.Ref]body.Object{ref: content}}
		certificate := world.New(alone, a.project, noOwner).Certificate(ref)
		if !certificate.Managed && len(certificate.Names) == 0 {
			certificate.Names = a.before.Certificate(r.Old.Ref).Names // its chain is unknown, which is a doubt of its own
		}
		a.editor.SetCertificate(certificate)
	}
}

func isCertificate(r refs.Ref) bool {
	return r.Kind == refs.SSLCertificates || r.Kind == refs.Certificates
}

func (a *apply) isDeleted(ref refs.Ref) bool {
	r, isWritten := a.current[ref]
	return isWritten && r == nil
}

// release returns the call by which a user lets go of what it used, or nil if it keeps it.
func (a *apply) release(user *resource, used refs.Ref) *call {
	if user.Action == tffile.Update && !slices.Contains(a.old.targets(user.New), used) {
		return a.writes[user]
	}
	if user.IsAbandoned() {
		return nil
	}
	return a.deletions[user]
}

// usersKeepIt is false for what Google deletes whoever uses it.
func usersKeepIt(r *resource) bool {
	return r.Kind != refs.CloudRunServices && (r.Kind != refs.ManagedZones || !r.IsForced())
}

// comesWithParent reports whether a resource is deleted with what it lives under.
func comesWithParent(r *resource) bool {
	set := view.RecordSet(r.Old.Content).Typed()
	return r.Kind == refs.NetworkEndpoints || r.Kind == refs.RecordSets && set.Type == "SOA"
}
