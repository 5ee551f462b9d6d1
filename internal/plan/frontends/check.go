package frontends

import (
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// Check reports what Google would refuse of one rule, proxy or SSL policy that another tool writes.
func Check(d *converge.Draft, r refs.Ref, content body.Object) {
	p := &planner{Draft: d}
	switch {
	case r.Kind == refs.SSLPolicies:
		p.checkSSLPolicy("", content)
	case d.LB.Type == "":
	case view.IsProxy(r):
		p.checkKeepAlive(converge.Decision{Ref: r, Want: content})
	case r.Kind == refs.ForwardingRules:
		p.checkAddress("", d.World.AddressOf(r, content))
	}
}
