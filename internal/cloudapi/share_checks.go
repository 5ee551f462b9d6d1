package cloudapi

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// Most edits by the other owners of a URL map leave a plan as good as it was. These checks find those that do not.

// checkClaims returns ErrStale if another owner has taken a host that a write's share spells.
func checkClaims(share *schedule.Share, planned, live body.Object) error {
	part := share.Part()
	others := part.Others(live)
	switch taken := lists.OnlyIn(part.Of(planned).ClaimedBy(others), part.Of(live).ClaimedBy(others)); {
	case len(taken) == 0:
		return nil
	case taken[0].Owner == "":
		return stalef("the owner of %s took the host %s after the plan was made", share.URLMap.Short(), taken[0].Host)
	default:
		return stalef("the spec %q took the host %s of %s after the plan was made", taken[0].Owner, taken[0].Host, share.URLMap.Short())
	}
}

// checkWarmth returns ErrStale if a write would send requests to a backend service that only other
// owners' routes kept warm when it was planned, and they have let go of it.
func checkWarmth(share *schedule.Share, planned, live body.Object) error {
	part := share.Part()
	gained := lists.OnlyIn(part.Of(planned).ServingBackends(), part.Of(live).RoutedBackends())
	left := lists.OnlyIn(part.Others(planned).WithoutWarmUp().RoutedBackends(), part.Others(live).WithoutWarmUp().RoutedBackends())
	if i := slices.IndexFunc(gained, func(r refs.Ref) bool { return r.Kind == refs.BackendServices && slices.Contains(left, r) }); i >= 0 {
		return stalef("the other routes of %s stopped using %s after the plan was made, so it needs a warm-up", share.URLMap.Short(), gained[i].Short())
	}
	return nil
}

// checkShare returns ErrStale if the other owners have done something that a write to the map must not pass over.
func (w *write) checkShare() error {
	if err := cmp.Or(checkClaims(w.share, w.Body, w.whole), checkWarmth(w.share, w.planned, w.whole)); err != nil {
		return err
	}
	return w.checkGained()
}

// checkGained returns ErrStale if the write starts to send requests to a backend that someone has changed since the plan
// was made, or whose health check they have. Its owner may have taken it for idle, and the run's waits were about it as it was.
func (w *write) checkGained() error {
	part := w.share.Part()
	gained := lists.OnlyIn(part.Of(w.planned).ServingBackends(), part.Of(w.whole).ServingBackends())
	backends, err := w.getRelied(gained)
	if err != nil {
		return err
	}
	var checks []refs.Ref
	for _, backend := range backends {
		checks = append(checks, view.Service(backend).HealthChecks()...)
	}
	_, err = w.getRelied(lists.Distinct(checks))
	return err
}

// getRelied reads those of some resources that the plan builds on, and returns ErrStale if one has changed.
func (w *write) getRelied(resources []refs.Ref) ([]body.Object, error) {
	relied := lists.Filter(resources, func(r refs.Ref) bool { return w.relies[r] != "" })
	found, err := sideBySide(w.Running, relied, w.client.Get)
	for i := 0; i < len(relied) && err == nil; i++ {
		err = checkExpected(&lbplan.Write{Resource: relied[i], Method: lbplan.Update}, w.relies[relied[i]], found[i])
	}
	return found, err
}

// checkStillIdle is the other side of checkGained. It returns ErrStale if the write changes a backend, or a part of one,
// that another owner has started to send requests to since the plan was made. The plan does nothing to keep those served.
func (w *write) checkStillIdle() error {
	share := w.planShare
	if share == nil || !schedule.ChangesBackend(w.Resource, schedule.Method(w.Method)) || slices.Contains(share.InUse, w.Resource) {
		return nil
	}
	nowInUse, err := w.newUses.ask(struct{}{})
	if err != nil {
		return err
	}
	for _, backend := range nowInUse {
		isAffected, err := w.affects(backend)
		if err != nil {
			return err
		}
		if isAffected {
			return stalef("the other routes of %s started using %s after the plan was made", share.URLMap.Short(), backend.Short())
		}
	}
	return nil
}

// affects reports whether the write is to a backend, or to its health check or one of its groups.
func (w *write) affects(backend refs.Ref) (bool, error) {
	isPart := w.Resource.Kind == refs.HealthChecks || w.Resource.Kind == refs.NetworkEndpointGroups
	if !isPart || backend.Kind != refs.BackendServices || backend.Project != w.Resource.Project {
		return backend == w.Resource, nil
	}
	found, err := w.client.Get(w.Running, backend)
	service := view.Service(found)
	return slices.Contains(slices.Concat(service.HealthChecks(), service.Groups()), w.Resource), err
}
