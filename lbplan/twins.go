package lbplan

import (
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// findTwins finds the other frontends' proxies that have the HTTPS proxy's certificates, and so
// go on having the same. They are written first, so an interrupted run may have left one ahead:
// it needs only those that stay throughout, and may have the final map or list already.
func (p *planner) findTwins(finalMap refs.Ref, staying, final []*certificate) {
	known := slices.Concat(p.listOf(p.front.https), final)
	p.certs.twins = lists.Filter(p.lb.others, func(other refs.Ref) bool {
		certMap, list := p.linked(other, "certificateMap"), p.listOf(other)
		return other.Kind == refs.TargetHTTPSProxies && p.hasRules(other) && (certMap == p.certs.before.certMap || certMap == finalMap) &&
			len(lists.OnlyIn(staying, list))+len(lists.OnlyIn(list, known)) == 0
	})
}

// writeProxies makes a write to each twin, and then to the HTTPS proxy. write returns nil for a twin that is ahead.
func (p *planner) writeProxies(write func(proxy refs.Ref) *step, after ...*step) *step {
	after = slices.Concat(after, p.front.arrivals)
	twins := lists.Map(p.certs.twins, func(twin refs.Ref) *step { return write(twin).follow(after...) })
	return write(p.front.https).follow(after...).follow(twins...)
}

// setOnProxies sets one field of the HTTPS proxy and its twins, or creates the proxy with it.
func (p *planner) setOnProxies(field string, value func(proxy refs.Ref) any, reason string, after ...*step) *step {
	if d := p.front.newProxy; d != nil && !p.exists(d.ref) {
		d.want = body.Apply(d.want, body.Object{field: value(d.ref)})
		p.checkKeepAlive(*d)
		return p.realize(*d, after...)
	}
	return p.writeProxies(func(proxy refs.Ref) *step {
		if proxy != p.front.https && body.Equal(p.view(proxy)[field], value(proxy)) {
			return nil
		}
		return p.patch(proxy, body.Object{field: value(proxy)}, reason)
	}, after...)
}

// writeProxy is like setOnProxies, with one value for all.
func (p *planner) writeProxy(field string, value any, reason string, after ...*step) *step {
	return p.setOnProxies(field, func(refs.Ref) any { return value }, reason, after...)
}
