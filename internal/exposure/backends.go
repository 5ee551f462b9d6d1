package exposure

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// want asks for a backend or a group of another project to be read, and then for what that refers to.
func (c *comparison) want(r refs.Ref) {
	if r.IsZero() || r.Project == c.Before.Project {
		return
	}
	c.Wanted.Resources = append(c.Wanted.Resources, r)
	c.Wanted.Resources = append(c.Wanted.Resources, c.after.Service(r).Groups()...)
}

func (c *comparison) servingBefore() map[refs.Ref]bool {
	if c.wasServing == nil {
		c.wasServing = c.before.serving()
	}
	return c.wasServing
}

// whyDown says why a backend has nowhere to send a request, as far as the state shows, or returns "".
func (s *side) whyDown(r refs.Ref) string {
	if slices.Contains(s.Live.Absent, r) {
		return "does not exist."
	}
	if !s.CanServe(r, s.Service(r)) {
		return "has no group with endpoints and capacity. Give it one first."
	}
	return ""
}

// compareBackends compares each backend with itself, and each group's protection over all the backends that use it.
func (c *comparison) compareBackends() {
	if !c.wrote(refs.BackendServices, refs.BackendBuckets, refs.HealthChecks, refs.NetworkEndpointGroups, refs.URLMaps, refs.TargetHTTPSProxies, refs.TargetHTTPProxies, refs.ForwardingRules) {
		return
	}
	was, now := c.servingBefore(), c.after.serving()
	for _, r := range slices.Concat(c.Before.OfKind(refs.BackendServices), c.Before.OfKind(refs.BackendBuckets)) {
		if c.After.Exists(r) {
			c.compareBackend(r, was[r] && now[r])
			// One that the routes leave is written first, while it still has its requests.
			if was[r] {
				c.doubtBackend(r)
			}
		}
	}
	c.compareEndpoints(was, now)
	for _, check := range lists.Filter(c.Written, func(r refs.Ref) bool { return r.Kind == refs.HealthChecks && c.probeChanges(r) }) {
		if places := c.Before.UnseenUsersOf(c.LB, check); places != "" && !c.Before.IsOurs(check) {
			c.flag(hazard.New(hazard.Unproven, check.Name,
				"A service in %s, which Google could not reach, may use %s, and the change cannot be tried on it.", places, check.Short()), check)
		}
	}
}

func (c *comparison) compareBackend(r refs.Ref, isServing bool) {
	for _, p := range c.before.protectionsOf(r) {
		// One that is idle keeps its guards too, since routing to it again would not show that they had gone.
		movesToRoutes := p.loss == hstsLoss && slices.ContainsFunc(c.After.UsersOf(r, refs.URLMaps), func(m refs.Ref) bool { return c.after.URLMap(m).MentionsHSTS() })
		if c.written[r] && !c.after.keeps(r, p) && (isServing || p.loss.guardsAccess()) && !movesToRoutes {
			c.flagBackend(r, lost(r.Name, p.loss, "%s would lose its %s%s.", r.Short(), p, forAnother(c.after.policyFor(r, p.loss))), r)
		}
	}
	if isServing && c.after.whyDown(r) != "" && c.before.whyDown(r) == "" {
		c.flagBackend(r, hazard.New(hazard.Outage, r.Name, "%s takes traffic, and would have no group with endpoints and capacity. Route elsewhere first.", r.Short()),
			append([]refs.Ref{r}, c.after.Service(r).Groups()...)...)
	}
}

// doubtBackend is for a backend that has requests as the plan changes it. It flags what nothing can try first.
func (c *comparison) doubtBackend(r refs.Ref) {
	was, now := c.before.Service(r), c.after.Service(r)
	flag := func(h hazard.Hazard) { c.flagBackend(r, h, r) }
	c.doubtTargets(r, flag)
	if !c.wasDown(r) {
		c.doubtProbe(r, []refs.Ref{r}, flag)
	}
	isProbed := c.before.TypeOfGroups(was).IsProbed() && c.after.TypeOfGroups(now).IsProbed()
	probeChanges := c.written[r] && was.ProbedDifferently(now) || slices.ContainsFunc(now.HealthChecks(), c.probeChanges)
	if isProbed && probeChanges && !slices.Contains(c.Proofs.Tried, r) {
		c.flag(hazard.New(hazard.Unproven, r.Name, "%s takes traffic outside this load balancer's routes, so the change to its health check, port or protocol "+
			"cannot be tried first. Give it a check of its own, or name its URL map in the spec.", r.Short()), append(now.HealthChecks(), r)...)
	}
	// Where no port and protocol are probed, no trial can show that the origin speaks the new one.
	if !isProbed && c.after.hasOrigin(r) && was.Protocol() != now.Protocol() && slices.Equal(was.Groups(), now.Groups()) && !slices.ContainsFunc(now.Groups(), c.isWritten) {
		c.flag(hazard.New(hazard.Unproven, r.Name, "%s would speak %s to its origin, which has no health check that could try that first. Check that the origin answers it, on the same port.",
			r.Short(), now.Protocol()), r)
	}
}

// doubtTargets is for a backend that takes over requests. Google does not check what a serverless group
// names, and only a Cloud Run service can be read, so any other target is proved only by having had requests.
func (c *comparison) doubtTargets(backend refs.Ref, flag func(hazard.Hazard)) {
	hadRequests := func(group refs.Ref) bool {
		return slices.ContainsFunc(c.Before.UsersOf(group, refs.BackendServices), func(user refs.Ref) bool { return c.servingBefore()[user] })
	}
	for _, group := range c.after.Service(backend).Groups() {
		if c.after.Group(group).ServerlessTargetCount() > 0 && c.after.CloudRunServiceOf(group).IsZero() && !hadRequests(group) {
			flag(hazard.New(hazard.Unproven, backend.Name, "%s would send requests to the function, App Engine service or URL mask of %s, which nothing can check. "+
				"Check its spelling, and that it is deployed in %s.", backend.Short(), group.Short(), group.Region))
		}
	}
}

// doubtProbe is for a backend that takes over requests from others, which are none for requests that no backend here had.
// A healthy group is taken to answer them, even if its check has a port of its own. But one that passes in plain text, on
// the port that gets TLS, or the reverse, most likely does not. That other requests go there shows nothing, as they may be failing.
func (c *comparison) doubtProbe(backend refs.Ref, from []refs.Ref, flag func(hazard.Hazard)) {
	now := c.after.Service(backend)
	speaksAlike := func(service refs.Ref) bool {
		was := c.before.Service(service)
		return was.UsesTLS() == now.UsesTLS() && was.PortName() == now.PortName()
	}
	if !c.After.IsProbed(now) || slices.Contains(c.Proofs.Tried, backend) && !c.wasDown(backend) && !speaksAlike(backend) {
		return // a trial speaks as the requests will
	}
	check := cmp.Or(now.HealthChecks()...)
	for _, group := range c.After.UndrainedGroups(now) {
		wentOtherwise := func(old refs.Ref) bool {
			return !speaksAlike(old) || !slices.Contains(c.before.Service(old).Groups(), group)
		}
		isNewWay := len(from) == 0 || slices.ContainsFunc(from, wentOtherwise)
		if isNewWay && view.HealthCheck(c.After.Config(check)).Contradicts(now, c.after.Group(group)) {
			flag(hazard.New(hazard.Unproven, backend.Name, "%s would speak %s to %s, and %s probes the same port in another protocol, so it can pass while every request fails. "+
				"Give the service a check in its own protocol, or check that the port answers both.", backend.Short(), now.Protocol(), group.Short(), check.Short()))
		}
	}
}

// wasDown reports whether a service has no healthy endpoint, and so gets its new settings with no trial.
func (c *comparison) wasDown(service refs.Ref) bool { return schedule.IsDown(c.Before, c.LB, service) }

func (c *comparison) isWritten(r refs.Ref) bool { return c.written[r] }

func (c *comparison) probeChanges(check refs.Ref) bool {
	return c.written[check] && c.Before.Exists(check) && c.After.Exists(check) && view.HealthCheck(c.Before.Config(check)).MayFailUnder(c.After.Config(check))
}
