package promise

import (
	"cmp"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

// exclusiveModes are the balancing modes that an instance group cannot have beside another.
var exclusiveModes = map[string]bool{"UTILIZATION": true, "CUSTOM_METRICS": true}

// checkBalancingModes checks that no write gives an instance group a mode while another service may hold it in one that clashes.
func (w *world) checkBalancingModes() error {
	for _, h := range w.touched {
		for version := 1; h.ref.Kind == refs.BackendServices && version < len(h.versions); version++ {
			for _, group := range w.linked(h, version, "backends.group") {
				if group.ref.Kind != refs.InstanceGroups || w.modeOf(h, version, group) == w.modeOf(h, version-1, group) {
					continue
				}
				if err := w.checkNewMode(h, version, group); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (w *world) checkNewMode(service *history, version int, group *history) (err error) {
	s, mode := w.stateAt(anyTime), w.modeOf(service, version, group)
	for _, other := range w.referrersOf(group) {
		for i := 0; other != service && i < len(other.versions) && err == nil; i++ {
			theirs := w.modeOf(other, i, group)
			differs := theirs != "" && theirs != mode
			eitherIsExclusive := exclusiveModes[mode] || exclusiveModes[theirs]
			if !differs || !eitherIsExclusive {
				continue
			}
			s.view(service.timeline, version, instant, func() {
				s.view(other.timeline, i, instant, func() {
					err = inconsistent(service, s.done, "could have %s in the balancing mode %s while %s has it in %s, which Google refuses",
						group.ref.Short(), mode, other.ref.Short(), theirs)
				})
			})
		}
	}
	return err
}

// modeOf returns "" if that version of the service does not have the group.
func (w *world) modeOf(service *history, version int, group *history) string {
	for _, backend := range body.Elements[body.Object](service.versions[version].object, "backends") {
		if w.Resolve(service.ref, refs.InstanceGroups, body.String(backend, "group")) == group.ref {
			return cmp.Or(body.String(backend, "balancingMode"), "UTILIZATION")
		}
	}
	return ""
}
