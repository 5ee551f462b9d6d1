// Package importer writes down a live load balancer as a spec.
//
// In go the live state and one of the load balancer's forwarding rules. Out comes a short spec,
// without server defaults or other tools' boilerplate, whose plan is empty. It resets what it
// omits, so later plans show any drift, and it builds the same load balancer in an empty project.
package importer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// An importer fills in one spec.
type importer struct {
	*converge.Draft
	spec   *intent.Spec
	listed map[refs.Ref]bool // what the spec defines, and so can refer to by name
}

// Import returns the spec of the load balancer behind a forwarding rule, given as a name or a reference.
func Import(project, rule string, live *world.Live) (*intent.Spec, error) {
	// Until the load balancer is found it has no owner, and no spec can have this name.
	w := world.New(live, project, "-").World
	r, err := findRule(w, rule)
	if err != nil {
		return nil, report.Problems{{Message: err.Error()}}
	}
	anchors := anchorsFor(w, r)
	im := importer{Draft: converge.NewDraft(anchors, live, &report.Report{}), spec: &intent.Spec{Settings: anchors.Settings}, listed: map[refs.Ref]bool{}}
	if unseen := lists.Filter(slices.Collect(maps.Keys(im.LB.Members)), live.IsUnreachable); len(unseen) > 0 {
		return nil, world.Unreachable(unseen, "where part of the load balancer is; try again once it answers")
	}
	if err := im.World.RequireReachable(im.LB, anchors); err != nil {
		return nil, err
	}
	im.spec.Type, im.spec.Omitted = im.LB.Type, intent.Reset
	im.importBackends()
	im.importProxies()
	im.importFrontends()
	im.importCertificates()
	return im.spec, im.Err()
}

func findRule(w *world.World, spelling string) (refs.Ref, error) {
	found := w.Named(refs.ForwardingRules, spelling)
	if strings.Contains(spelling, "/") {
		r := w.Live.Resolve(refs.Ref{Project: w.Project}, refs.ForwardingRules, spelling)
		found = lists.Filter([]refs.Ref{r}, func(r refs.Ref) bool { return r.Kind == refs.ForwardingRules && r.Project == w.Project })
	}
	switch found = lists.Filter(found, w.Exists); {
	case len(found) == 0:
		return refs.Ref{}, fmt.Errorf("the project %s has no forwarding rule %q", w.Project, spelling)
	case len(found) > 1:
		return refs.Ref{}, fmt.Errorf("%q could be %s or %s: give its path", spelling, found[0], found[1])
	}
	if proxy := w.Rule(found[0]).Target(); !view.IsProxy(proxy) || !w.Exists(proxy) {
		return refs.Ref{}, fmt.Errorf("%s is not part of an Application Load Balancer", found[0])
	}
	if urlMapOf(w, found[0]).IsZero() {
		return refs.Ref{}, fmt.Errorf("the proxy of %s has no URL map", found[0])
	}
	return found[0], nil
}

// describes reports whether the spec may hold a resource's fields. A name in a spec
// means the load balancer's own project and scope, so any other member is given by its path.
func (im *importer) describes(r refs.Ref) bool {
	owner := im.World.OwnerOf(r)
	hasOwnRegion := r.Kind == refs.Addresses || r.Kind == refs.NetworkEndpointGroups
	isNameable := r == im.LB.Scoped(r.Kind, r.Name) || hasOwnRegion && r.Project == im.spec.Project
	return im.World.Exists(r) && isNameable && (owner == "" || owner == im.spec.Name)
}

// message returns a resource as the spec states it, without server defaults and what safelb
// works out itself, but for the spared fields.
func message[M proto.Message](im *importer, r refs.Ref, into M, spared ...string) M {
	k := kinds.Of(r.Kind)
	var o body.Object
	if r.Kind == refs.URLMaps {
		o = im.World.URLMap(r).Base().WithoutServerDefaults()
	} else {
		o = k.Essence(im.World.Config(r), spared...)
	}
	k.RewriteReferences(o, func(_ kinds.Reference, link string) string { return im.spelling(link) })
	resource := view.Resource(o)
	resource.SetName(im.World.Logical(r).Name)
	text, _ := naming.CutMark(resource.Description())
	if resource.SetDescription(text); text == "" || kinds.IsToolDescription(text) {
		delete(o, view.DescriptionField)
	}
	if err := body.ToMessage(o, into); err != nil {
		im.Problem("", "%s cannot be read: %v", r, err)
	}
	im.spec.Adopt.All = im.spec.Adopt.All || !im.World.IsOurs(r)
	return into
}

// spelling returns the shortest spelling that means what a link does, and nothing else.
func (im *importer) spelling(link string) string {
	r := view.ParseLink(link)
	if r.IsZero() {
		return link
	}
	name := im.World.Logical(r).Name
	for other := range im.listed {
		fitsSameField := other.Kind == r.Kind || isBackend(other) && isBackend(r)
		if other != r && fitsSameField && im.World.Logical(other).Name == name {
			return im.path(r)
		}
	}
	if im.listed[r] {
		return name
	}
	return im.path(r)
}

// path leaves out the spec's own project where it can, so that the spec works in another.
func (im *importer) path(r refs.Ref) string {
	if r.Kind.Service() != refs.Compute {
		return r.String()
	}
	return strings.TrimPrefix(r.String(), "projects/"+im.spec.Project+"/")
}

func isBackend(r refs.Ref) bool {
	return r.Kind == refs.BackendServices || r.Kind == refs.BackendBuckets
}
