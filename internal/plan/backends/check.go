package backends

import (
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// Check reports what Google would refuse of one backend, group or health check that another tool writes.
func Check(d *converge.Draft, r refs.Ref, content body.Object) {
	p, decision := &planner{Draft: d}, converge.Decision{Ref: r, Want: content}
	switch r.Kind {
	case refs.HealthChecks:
		p.checkHealthCheck(decision)
	case refs.BackendBuckets:
		p.checkCDN(decision)
	case refs.BackendServices:
		p.checkService(decision)
	case refs.NetworkEndpointGroups:
		if view.Group(content).Type() != view.ZonalGroups {
			p.checkEndpointGroup(decision, nil)
		}
	}
}

// ModesClash reports whether Google refuses two services for the balancing modes of an instance group that both have.
func ModesClash(a, b view.Service, group refs.Ref) bool {
	return modesClash(modesIn(a)[group], modesIn(b)[group])
}
