package promise

import (
	"cmp"
	"slices"
	"strconv"
)

// traffic checks where the requests for one host go, and how they are protected.
type traffic struct {
	*verifier
	state *partialState
	lookup
	host                            string
	before, after                   *route // before is nil for a name that is taken over
	outageAllowed, weakeningAllowed bool   // a hazard names the host
}

// routingKey is equal for hosts that are routed alike at all times.
type routingKey struct {
	*listener
	before, after *route
	tables        string
}

// alwaysRoutes reports whether the second and third guarantees hold on l, wherever DNS points.
func (v *verifier) alwaysRoutes(l *listener, before, after *route, host string) bool {
	key := routingKey{l, before, after, v.classOf(host, l, before, after)}
	holds, known := v.holds[key]
	if !known {
		t := traffic{verifier: v, state: v.stateAt(anyTime), host: host, before: before, after: after}
		holds = v.eachRoute(t.state, l, t.check) == nil
		v.holds[key] = holds
	}
	return holds
}

// classOf lists the table that each version of each URL map in question has for a host.
func (v *verifier) classOf(host string, l *listener, before, after *route) string {
	urlMaps := v.urlMapsOf(l)
	add := func(h *history) {
		if h != nil && !slices.Contains(urlMaps, h) {
			urlMaps = append(urlMaps, h)
		}
	}
	if add(after.urlMap); before != nil {
		add(before.urlMap)
	}
	if len(urlMaps) == 1 && v.isUntouched {
		return ""
	}
	var class []byte
	for _, h := range urlMaps {
		for version := range h.versions {
			if t := v.tableIn(mapVersion{h, version}, host); t != nil {
				class = strconv.AppendInt(class, int64(t.id), 10)
			}
			class = append(class, ' ')
		}
	}
	return string(class)
}

// urlMapsOf returns the URL maps that are behind a listener at any time.
func (w *world) urlMapsOf(l *listener) []*history {
	var urlMaps []*history
	for _, rule := range l.rules.candidates {
		for version := range rule.versions {
			for i, proxy := 0, w.proxyOf(rule, version); proxy != nil && i < len(proxy.versions); i++ {
				if h := w.target(proxy, i, "urlMap"); h != nil && !slices.Contains(urlMaps, h) {
					urlMaps = append(urlMaps, h)
				}
			}
		}
	}
	return urlMaps
}

func (t *traffic) check(r route) error {
	if err := t.checkTLS(r); err != nil {
		return err
	}
	keepsURLMap := t.before != nil && t.before.urlMap == r.urlMap && t.after.urlMap == r.urlMap
	if t.isUntouched && keepsURLMap {
		return nil
	}
	old := cmp.Or(t.before, t.routeOf(t.start, r.listener)) // a name that is taken over may meet the old map too
	before, now, after := t.tableOf(old, t.host), t.tableOf(&r, t.host), t.tableOf(t.after, t.host)
	switch {
	case now == nil && (r.mapVersion > 0 || r.urlMap == nil && r.proxyVersion > 0):
		return t.misrouted(r, nil, "%s may have no URL map that says where requests go", r.proxy.ref.Short())
	case now == nil || after == nil:
		return nil
	}
	flows, err := t.flowsOf(before, now, after)
	if err != nil {
		return err
	}
	for _, f := range flows {
		if err := t.checkFlow(r, f); err != nil {
			return err
		}
	}
	for _, backend := range now.backends {
		wasServing := before != nil && slices.Contains(before.backends, backend)
		if !wasServing && t.takesOnlyFailing(backend, flows) {
			continue
		}
		if err := t.checkReady(r, backend, wasServing); err != nil {
			return err
		}
	}
	return nil
}

func (t *traffic) checkFlow(r route, f flow) error {
	if !f.now.equal(f.before) && !f.now.equal(f.after) && !t.routesLikeAnEnd(r) {
		if err := t.misrouted(r, nil, "%s may send %s where neither the old nor the new URL map does", r.urlMap.ref.Short(), f.requests); err != nil {
			return err
		}
	}
	if t.before == nil {
		return nil
	}
	if !r.isSecure() && f.before.isTLS() && f.now.redirect == "" {
		if err := t.weakened(r, f.now.backends, "%s may be served without the redirect to HTTPS", f.requests); err != nil {
			return err
		}
	}
	if err := t.checkGains(r, f); err != nil {
		return err
	}
	return t.checkControls(r, f)
}

// routesLikeAnEnd reports whether r has the old or the new routes of a URL map that some listener uses
// at the start or at the end. Plain HTTP may share the new routes, say, before it turns to redirecting.
func (t *traffic) routesLikeAnEnd(r route) bool {
	now := t.tableOf(&r, t.host)
	isLike := func(version int) bool { return now.isLike(t.tableIn(mapVersion{r.urlMap, version}, t.host)) }
	isUsed := func(at *partialState) bool {
		for _, listeners := range t.listeners {
			for _, l := range listeners {
				if end := t.routeOf(at, l); end != nil && end.urlMap == r.urlMap {
					return true
				}
			}
		}
		return false
	}
	switch {
	case isUsed(t.start):
		return isLike(0) || isLike(r.urlMap.lastMade())
	case isUsed(t.end): // what an idle map held is no one's old routes, and only a listener that had none may show it
		return isLike(r.urlMap.lastMade()) || isLike(0) && t.routeOf(t.start, r.listener) == nil
	}
	return false
}

// isNamed reports whether a hazard's subject is on one of the host's routes, or among others.
func (t *traffic) isNamed(subjects map[string]bool, r route, others []*history) bool {
	return r.isIn(subjects) || t.after.isIn(subjects) || t.before != nil && t.before.isIn(subjects) ||
		slices.ContainsFunc(others, func(h *history) bool { return h != nil && subjects[h.ref.Name] })
}

func (t *traffic) misrouted(r route, involved []*history, format string, args ...any) error {
	if t.outageAllowed || t.isNamed(t.Outages, r, involved) {
		return nil
	}
	return t.violation(Routed, t.state.done, format, args...)
}

func (t *traffic) weakened(r route, involved []*history, format string, args ...any) error {
	if t.weakeningAllowed || t.isNamed(t.Weakenings, r, involved) {
		return nil
	}
	return t.violation(Protected, t.state.done, format, args...)
}
