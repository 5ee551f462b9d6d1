package backends

import (
	"maps"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// decideServices returns the services that the spec lists, and those that must follow
// a replaced group or try a changed health check.
func (p *planner) decideServices() []converge.Decision {
	var services []converge.Desired
	covered := map[refs.Ref]bool{}
	for _, stated := range p.Spec.Listed[refs.BackendServices] {
		defaults := view.Service{}
		defaults.SetScheme(p.serviceScheme())
		desired := p.desired(stated, defaults)
		services, covered[desired.Logical] = append(services, desired), true
	}
	for _, r := range p.World.OfKind(refs.BackendServices) {
		if logical := p.World.Logical(r); !covered[logical] && !covered[r] && p.mustFollowAlong(r) {
			services, covered[logical] = append(services, converge.Desired{Logical: logical, Stated: body.Object{}}), true
		}
	}
	return lists.Map(services, p.decideService)
}

// mustFollowAlong reports whether a service that the spec does not list stays, and uses something that changes under it.
func (p *planner) mustFollowAlong(r refs.Ref) bool {
	isKeptUnlisted := p.World.IsOurs(r) && p.Spec.Listed[r.Kind] == nil && p.Physical(p.World.Logical(r)) == r && !p.World.IsTrialCopy(r)
	changes := func(target refs.Ref) bool { return p.IsReplaced(target) || p.newProbes[target] != nil }
	return (p.LB.Members[r] || isKeptUnlisted) && slices.ContainsFunc(p.World.TargetsOf(r), changes)
}

func (p *planner) decideService(desired converge.Desired) converge.Decision {
	stated := view.Service(desired.Stated)
	desired.Fits, desired.Identity = p.serviceFits, string(p.World.TypeOfGroups(stated))
	d := p.Decide(desired)
	want := view.Service(d.Want)
	if inheritsWrongScheme := stated.StatedScheme() == "" && !lbtype.RoutesTo(p.LB.Type, want.Scheme()); inheritsWrongScheme && !p.World.Exists(d.Ref) {
		want.SetScheme(p.serviceScheme())
	}
	p.resetCDN(d)
	p.dropIdleSettings(d)
	p.dropExcluded(d, stated)
	p.checkService(d)
	if isUnlisted := desired.Path == ""; isUnlisted && d.From.IsZero() {
		p.Undefine(desired.Logical) // following along does not make it wanted
	}
	return d
}

// serviceFits reports whether a live service can become the wanted one in place.
func (p *planner) serviceFits(live refs.Ref, want body.Object) bool {
	if !p.World.CarriesTraffic(p.LB, live) {
		// One that was made for another type has no traffic to migrate.
		return lbtype.RoutesTo(p.LB.Type, view.Service(want).Scheme()) || !p.World.IsOurs(live) || p.Spec.Type == ""
	}
	// Groups of two types cannot stand side by side, so one cannot warm up beside the other.
	before, after := p.World.TypeOfGroups(p.World.Service(live)), p.World.TypeOfGroups(want)
	return before == after || before == "" || !after.IsProbed()
}

// serviceScheme suits every rule, also when a migration has stopped half way.
func (p *planner) serviceScheme() lbtype.Scheme {
	if p.LB.Type == routes.Classic && slices.Contains(p.World.SchemesOf(p.World.DecidingRules(p.LB, p.Spec)), lbtype.ExternalScheme) {
		return lbtype.ExternalScheme
	}
	return lbtype.SchemeOf(p.LB.Type)
}

// dropExcluded clears the inherited settings that the rest of a service rules out.
func (p *planner) dropExcluded(d converge.Decision, stated view.Service) {
	if !p.Differs(d) {
		return
	}
	want := view.Service(d.Want)
	switch groups := p.World.TypeOfGroups(want); {
	case groups == view.ServerlessGroups:
		want.SetServerless(stated)
	case groups == view.PSCGroups || groups == view.InternetGroups && p.LB.Region == "":
		want.SetNoHealthCheck(stated)
	}
	want.SetConsistentWith(stated)
}

// dropIdleSettings keeps a service from being written for settings that Google ignores.
func (p *planner) dropIdleSettings(d converge.Decision) {
	want, live := view.Service(d.Want), p.World.Service(d.Ref)
	liveBackends := map[string]view.Backend{}
	for _, backend := range live.Backends() {
		liveBackends[backend.GroupSpelling()] = backend
	}
	for _, backend := range want.Backends() {
		was := liveBackends[backend.GroupSpelling()]
		if backend.Mode() == view.RateMode && backend.ChangesMaxUtilization(was) {
			p.WarnNoEffect("maxUtilization", d.Ref, "the balancingMode RATE ignores it")
		}
		if group := backend.Group(); !p.World.IsScalable(group) && backend.ChangesCapacity(was) {
			if backend.Capacity() != 1 {
				p.WarnNoEffect("capacityScaler", d.Ref, string(p.World.TypeOfGroup(group))+" cannot be scaled or drained. To stop the traffic, remove the group")
			}
			backend.SetCapacityAs(was)
		}
	}
	if want.LogsRequests() {
		return
	}
	for _, path := range view.LogSettings {
		if holder, field, _ := strings.Cut(path, "."); body.Get(want, path) != nil && p.IsNewValue(d, path) {
			p.WarnNoEffect(field+" in "+holder, d.Ref, "logging is off without enable: true")
		}
	}
	want.SetLoggingOff(live)
}

func (p *planner) warnOfSignedKeys() {
	commands := map[refs.Kind]string{refs.BackendServices: "backend-services", refs.BackendBuckets: "backend-buckets"}
	for _, stated := range slices.Concat(p.Spec.Listed[refs.BackendServices], p.Spec.Listed[refs.BackendBuckets]) {
		r := p.Physical(p.LB.Scoped(stated.Kind, stated.Name))
		live := view.Service(p.World.Live.Resources[r]).SignedURLKeys()
		if len(stated.SignedURLKeys) > 0 && !maps.Equal(lists.Set(stated.SignedURLKeys), lists.Set(live)) {
			p.WarnNoEffect("cdnPolicy.signedUrlKeyNames", r,
				"the API only reports it. Use gcloud compute "+commands[stated.Kind]+" add-signed-url-key and delete-signed-url-key")
		}
	}
}
