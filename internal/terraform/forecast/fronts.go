package forecast

import (
	"net/netip"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// assumeFronts is for a state that holds only the back of a load balancer, whose rules may well be in
// another. It stands in for what is missing in front of the foremost resources that stay.
func (e *estate) assumeFronts() {
	layers := [][]refs.Kind{{refs.ForwardingRules}, {refs.TargetHTTPSProxies, refs.TargetHTTPProxies}, {refs.URLMaps}, {refs.BackendServices}}
	for i, layer := range layers {
		foremost := lists.Filter(e.all, func(r *resource) bool { return slices.Contains(layer, r.Kind) })
		for n, r := range foremost {
			if i > 0 && r.Old.Exists() && r.Old.Ref == r.New.Ref {
				e.assumeFront(r.Old.Ref, netip.AddrFrom4([4]byte{0, 255, byte(n >> 8), byte(n)}))
			}
		}
		if len(foremost) > 0 {
			e.isFrontAssumed = i > 0
			return
		}
	}
}

// assumeFront names each stand-in after the resource, so that findings do too.
func (e *estate) assumeFront(behind refs.Ref, ip netip.Addr) {
	add := func(kind refs.Kind, content body.Object) {
		behind.Kind = kind
		e.live.Resources[behind] = content
	}
	if behind.Kind == refs.BackendServices {
		add(refs.URLMaps, body.Object{"defaultService": behind.Link()})
	}
	if behind.Kind == refs.URLMaps {
		add(refs.TargetHTTPProxies, body.Object{view.ProxyURLMapField: behind.Link()})
	}
	rule := view.NewRule(80, lbtype.ExternalScheme)
	if behind.Kind == refs.TargetHTTPSProxies {
		rule.SetPort(443)
	} else if urlMap := view.Proxy(e.live.Resources[behind]).URLMap(); e.planned.byRef[urlMap] != nil && view.URLMap(e.planned.byRef[urlMap].New.Content).HasHTTPSRedirect() {
		return // its HTTPS is at an address that is not known
	}
	rule.SetTarget(behind)
	rule.SetAddressSpelling(ip.String())
	add(refs.ForwardingRules, rule)
}
