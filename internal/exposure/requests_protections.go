package exposure

import (
	"cmp"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// compareProtections flags a class of which a larger share would go without some protection.
func (c *comparison) compareProtections(r rerouting, class class, flag func(hazard.Hazard)) {
	// A bucket's policy guards its own objects, which requests that leave it no longer get.
	before := lists.Filter(world.BackendsOf(class.before.Targets), isService)
	after := world.BackendsOf(class.after.Targets)
	var had []protection
	for _, backend := range before {
		if c.Before.Exists(backend) {
			had = append(had, c.before.protectionsOf(backend)...)
		} else if !slices.Contains(after, backend) {
			flag(hazard.New(hazard.Unproven, backend.Name, "Requests would leave %s, which could not be read to see what protects them. "+
				"Check that their new backend has the same, or grant roles/compute.viewer on the project %s.", backend, backend.Project))
		}
	}
	for _, p := range lists.Distinct(had) {
		keeping := lists.Filter(after, func(backend refs.Ref) bool { return c.After.Exists(backend) && c.after.keeps(backend, p) })
		shareHad := world.ShareOf(class.before.Targets, lists.Filter(before, func(backend refs.Ref) bool { return c.before.keeps(backend, p) })...)
		if class.isExact && world.ShareOf(class.after.Targets, keeping...) >= shareHad || p.loss == hstsLoss && c.keepsHSTS(r, class) {
			continue
		}
		for _, backend := range lists.OnlyIn(after, keeping) {
			c.flagUnprotected(class, backend, p, flag)
		}
	}
	if hasHSTS(class.before) && !c.keepsHSTS(r, class) && r.from.https {
		flag(lost(r.to.urlMap.Name, hstsLoss, "Answers such as that to %s would lose their HSTS header.", class.example))
	}
	if len(before) > 0 && !forcesCaching(class.before) && forcesCaching(class.after) && slices.ContainsFunc(after, isService) {
		flag(lost(r.to.urlMap.Name, cachingLoss, "Answers such as that to %s would be cached for everyone, private ones too, by FORCE_CACHE_ALL.", class.example))
	}
	c.compareAccess(before, after, flag)
}

func isService(r refs.Ref) bool { return r.Kind == refs.BackendServices }

func (c *comparison) flagUnprotected(class class, backend refs.Ref, p protection, flag func(hazard.Hazard)) {
	switch {
	case c.After.Exists(backend) && class.example.Host != "" && !class.isExact:
		flag(lost(backend.Name, p.loss, "Requests with the header Host: %s have %s now, and would go to %s, which has not, since only classic ignores the port. "+
			"Add that host to its host rule.", class.example.Host, p, backend.Short()))
	case c.After.Exists(backend):
		flag(lost(backend.Name, p.loss, "Requests that have %s now would go to %s, which has not.", p, backend.Short()))
	case p.loss.guardsAccess():
		h := hazard.New(hazard.Unproven, backend.Name, "Requests that have %s now would go to %s, which could not be read. "+
			"Check that it protects them too, or grant roles/compute.viewer on the project %s.", p, backend, backend.Project)
		h.Loss = string(p.loss)
		flag(h)
	}
}

// compareAccess flags requests that come to another service behind IAP, where nobody may have been granted access.
func (c *comparison) compareAccess(before, after []refs.Ref, flag func(hazard.Hazard)) {
	old := cmp.Or(lists.Filter(before, func(backend refs.Ref) bool { return c.before.Service(backend).HasIAP() })...)
	for _, backend := range after {
		if !old.IsZero() && c.after.Service(backend).HasIAP() && !c.servingBefore()[backend] {
			h := hazard.New(hazard.Unproven, backend.Name, "IAP's access bindings and audience belong to %s, and do not pass to %s, which would take its requests. "+
				"Unless access is granted on the whole project, first create the new service under a name of its own, and grant it there.", old.Short(), backend.Name)
			h.Loss = string(iapAccessLoss)
			flag(h)
		}
	}
}

func hasHSTS(result routes.Result) bool {
	return slices.ContainsFunc(result.Policies, func(p routes.Policy) bool {
		return p.Name == "response header "+view.HSTSHeader && !strings.HasPrefix(p.Value, "removed") && view.IsHSTSOn(p.Value)
	})
}

// keepsHSTS reports whether the class's host goes on sending the header, which holds for the whole host.
func (c *comparison) keepsHSTS(r rerouting, class class) bool {
	setsIt := func(backend refs.Ref) bool { return c.after.Service(backend).SetsHSTS() }
	sendsIt := func(result routes.Result) bool {
		return hasHSTS(result) || slices.ContainsFunc(world.BackendsOf(result.Targets), setsIt)
	}
	if sendsIt(class.after) {
		return true
	}
	router := c.after.router(r.to.routing)
	if router == nil || !class.isExact {
		return false
	}
	return sendsIt(router.Match(routes.Request{Scheme: "https", Host: class.example.Host, Path: "/"}))
}

func forcesCaching(result routes.Result) bool {
	return slices.ContainsFunc(result.Policies, func(p routes.Policy) bool { return p.Name == "cachePolicy" && strings.Contains(p.Value, view.CacheAll) })
}
