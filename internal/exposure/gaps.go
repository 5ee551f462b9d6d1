package exposure

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// Gap is a way in which an unguarded change leaves a name unserved.
type Gap int

// The gaps.
const (
	NoRule         Gap = iota + 1 // nothing answers where its clients go
	NewRule                       // its rule has yet to reach every front end
	Unissued                      // its certificate has yet to be issued
	Unloaded                      // its certificate, or its entry, has yet to reach every front end
	NewMap                        // its certificate map has yet to reach every front end
	DeletedEarly                  // front ends still use something that is deleted
	ColdBackend                   // its backend is not probed yet
	UnprobedGroups                // none of its backend's groups is
	NoEndpoints                   // its backend has nothing behind it
	NoRecord                      // DNS has no answer for it
	Unknown                       // something on its way is not known
	Untried                       // its backend may fail a new health check, or not speak a new protocol
)

// A fault is one reason for a gap.
type fault struct {
	gap    Gap
	lasts  time.Duration // 0 for good
	why    string
	causes []refs.Ref
	// isDoubt says that it rests on something which is not known.
	isDoubt bool
}

func newFault(gap Gap, lasts time.Duration, causes []refs.Ref, format string, args ...any) *fault {
	return &fault{gap: gap, lasts: lasts, causes: causes, why: fmt.Sprintf(format, args...)}
}

// worst returns the fault that is surest, and of those the longest. It is nil if all are.
func worst(faults ...*fault) (worst *fault) {
	rank := func(f *fault) time.Duration {
		const forGood = 1000 * time.Hour
		return cmp.Or(f.lasts, forGood) - time.Duration(lists.Count(f.isDoubt))*forGood
	}
	for _, f := range faults {
		if f != nil && (worst == nil || rank(f) > rank(worst)) {
			worst = f
		}
	}
	return worst
}

func (u *unguarded) addGap(h hazard.Hazard, gap Gap, lasts time.Duration, causes ...refs.Ref) {
	if key := keyOf(h); !u.found[key] {
		u.gaps[key] = Harm{Gap: gap, Lasts: lasts}
		u.add(Finding{Hazard: h, Causes: causes, Names: []string{h.Subject}, ByDNS: len(causes) == 0})
	}
}

// flagFault adds a fault, unless it is nil. Plain HTTP and other ports are told apart from HTTPS.
func (u *unguarded) flagFault(v visit, f *fault) {
	if f == nil {
		return
	}
	h := hazard.New(hazard.Outage, v.name, "%s", f.why)
	if v.isUnseen {
		h.Message += " No record that was read leads here, so the name may not be in use."
	}
	if v.isUnseen || f.isDoubt {
		h.Kind = hazard.Unproven
	}
	if v.from != nil && f.gap == NoRule && f.lasts == 0 && slices.ContainsFunc(u.after.byIP[v.from.ip], func(e *entrance) bool { return e.port != v.from.port }) {
		h.Loss = fmt.Sprintf("port-%d", v.from.port)
	}
	u.addGap(h, f.gap, f.lasts, f.causes...)
}

// compareVisits flags the worst fault of each name on each port.
func (u *unguarded) compareVisits() {
	faults := lists.Map(u.visits, u.faultOf)
	for start, end := 0, 0; start < len(faults); start = end {
		for end < len(faults) && u.visits[end].name == u.visits[start].name {
			end++
		}
		for f := worst(faults[start:end]...); f != nil; f = worst(faults[start:end]...) {
			i := start + slices.Index(faults[start:end], f)
			u.flagFault(u.visits[i], f)
			faults[i] = nil
		}
	}
}

// faultOf returns the worst that befalls a visit's clients, or nil. A name that is dropped is flagged elsewhere.
func (u *unguarded) faultOf(v visit) *fault {
	if v.was.zone != nil && !v.was.isDark() && (v.now.isDark() || !u.After.Exists(v.was.zone.Ref)) {
		return nil
	}
	var faults []*fault
	for _, next := range u.arrivalsOf(v) {
		faults = append(faults, u.faultAt(v, next))
	}
	if i := slices.IndexFunc(v.now.path, func(name string) bool { return u.unlisted[name] }); i >= 0 && !v.was.isDark() {
		faults = append(faults, newFault(NoRecord, schedule.ConfigDelay, nil,
			"The record of %s is deleted before its successor is made, and resolvers keep the answer that it has none.", v.now.path[i]))
	}
	switch faults = append(faults, u.doubtOnWay(v)); {
	case v.from == nil:
	case u.stays(v.from):
		next := u.after.at(v.from.ip, v.from.port)
		faults = append(faults, u.faultAt(v, next), u.deletedOnWay(v))
	default:
		faults = append(faults, u.lostRule(v))
	}
	return worst(faults...)
}

// lostRule is for a visit whose address and port stop answering.
func (u *unguarded) lostRule(v visit) *fault {
	e := v.from
	causes := []refs.Ref{e.rule, u.Before.PlannedAddressOf(e.rule)}
	if v.leaves() {
		return newFault(NoRule, max(ttlOf(v), time.Second), causes, "%s leaves %s at once, while resolvers still give that address.", e.rule.Short(), e.ip)
	}
	secure := u.after.at(e.ip, httpsPort)
	if !e.https && secure != nil && u.before.URLMap(e.urlMap).RedirectsToHTTPS() {
		u.flag(lostRedirectRule(e), e.rule)
	}
	// The name is given up if nothing has its routes or its certificate any more.
	if len(u.after.byIP[e.ip]) == 0 && !u.After.Exists(e.proxy) && !u.After.Exists(e.urlMap) && isName(v.name) && !v.isUnseen {
		u.flag(hazard.Dropped(v.name), e.rule)
		return nil
	}
	return newFault(NoRule, 0, causes, "Clients go to port %d of %s, where %s would no longer answer.", e.port, e.ip, e.rule.Short())
}

// faultAt returns what is not ready for a visit's clients at the entrance that they use after the change.
func (u *unguarded) faultAt(v visit, next *entrance) *fault {
	var faults []*fault
	if u.isNew(next.rule) {
		faults = append(faults, newFault(NewRule, schedule.FrontendDelay, []refs.Ref{next.rule}, "Its clients are sent to the new %s before that answers everywhere.", next.rule.Short()))
	}
	if next.https {
		var had world.CertificateSource
		if old := u.before.at(next.ip, next.port); old != nil && old.https {
			had = u.before.source(old)
		}
		faults = append(faults, u.certificateFault(v.name, had, u.after.source(next), next.proxy))
	}
	for _, backend := range u.after.backendsFor(next, v.name) {
		if _, known := u.faults[backend]; !known {
			u.faults[backend] = u.backendFault(backend)
		}
		if f := u.faults[backend]; f != nil {
			own := *f
			own.causes = append(slices.Clone(f.causes), next.urlMap, next.proxy)
			faults = append(faults, &own)
		}
	}
	return worst(faults...)
}

// certificateFault says why a source, at a place that had another, cannot serve a name at once.
func (u *unguarded) certificateFault(name string, had, source world.CertificateSource, proxy refs.Ref) *fault {
	best, entry := world.Best(source.Offers(name)), source.Entries[source.Key(name)]
	if f := u.unreadFault(name, had, source, proxy); f != nil || !source.MayServe(name) {
		return f // with none, it is dropped
	}
	causes := []refs.Ref{best.Ref, entry, proxy}
	oldEntry := had.Entries[had.Key(name)]
	switch {
	case !best.Works():
		if source.Map.IsZero() && slices.ContainsFunc(source.All, func(c *certset.Certificate) bool { return len(c.Names) == 0 }) {
			return nil // if any served it, that was one which is not known, and stays
		}
		return newFault(Unissued, schedule.IssuanceEstimate+schedule.CertificateDelay, causes, "It is left with %s, which is not issued yet.", best.Ref.Short())
	case !source.Map.IsZero() && had.Map.IsZero() && had.Serves(name) && !slices.ContainsFunc(u.After.ListOf(proxy), func(c *certset.Certificate) bool { return c.Works() && c.Covers(name) }):
		return newFault(NewMap, schedule.CertificateDelay, []refs.Ref{proxy}, "%s gives up its list of certificates before %s has reached every front end.", proxy.Short(), source.Map.Short())
	case !had.Serves(name) && len(had.All) > 0 && !u.isNew(proxy):
		return newFault(Unloaded, schedule.UploadedDelay, causes, "Its clients are sent to %s before %s has reached every front end.", proxy.Short(), best.Ref.Short())
	case u.isDeleted(oldEntry) && u.isNew(entry):
		return newFault(Unloaded, schedule.UploadedDelay, []refs.Ref{entry, oldEntry}, "Its entry %s is deleted, and the new one takes time to reach every front end.", oldEntry.Name)
	}
	// Of a name's certificates, one that spells it is presented before a wildcard.
	presented := lists.Filter(had.Offers(name), (*certset.Certificate).Works)
	if exact := lists.Filter(presented, func(c *certset.Certificate) bool { return slices.Contains(c.Names, name) }); len(exact) > 0 {
		presented = exact
	}
	for _, c := range presented {
		if u.isDeleted(c.Ref) {
			return deletedEarly(c.Ref, schedule.UploadedDelay)
		}
	}
	return nil
}

// compareLoneMaps is for certificate maps whose proxy is somewhere that was not read.
func (u *unguarded) compareLoneMaps() {
	for _, certMap := range u.loneMaps() {
		had, source := u.Before.MapSource(certMap), u.After.MapSource(certMap)
		for _, name := range had.ServedNames() {
			u.flagFault(visit{name: name}, u.certificateFault(name, had, source, certMap))
		}
	}
}

func deletedEarly(r refs.Ref, lasts time.Duration) *fault {
	return newFault(DeletedEarly, lasts, []refs.Ref{r}, "%s is deleted as soon as it is let go, while front ends still use it.", r.Short())
}

// partsOf returns all that a visit's requests need behind its rule, but for a certificate.
func (u *unguarded) partsOf(v visit) []refs.Ref {
	parts := slices.Concat(u.before.wayOf(v.from, v.name)[1:], []refs.Ref{u.before.Proxy(v.from.proxy).CertificateMap()})
	for _, backend := range u.before.backendsFor(v.from, v.name) {
		service := u.before.Service(backend)
		parts = slices.Concat(parts, service.HealthChecks(), service.Groups(), []refs.Ref{service.ArmorPolicy(), service.EdgePolicy()})
	}
	return parts
}

func newDoubt(causes []refs.Ref, format string, args ...any) *fault {
	f := newFault(Unknown, time.Second, causes, format, args...)
	f.isDoubt = true
	return f
}

// doubtOnWay finds something that a visit's requests need, and that changes to what is not known.
func (u *unguarded) doubtOnWay(v visit) *fault {
	if v.from == nil || len(u.doubted)+len(u.doubtedNames) == 0 {
		return nil
	}
	const notKnown = "The %s of %s is not known until it is written, so nothing shows that the name stays served."
	for _, name := range v.was.path {
		if part := u.doubtedNames[name]; part != "" {
			return newDoubt(nil, notKnown, part, name)
		}
	}
	parts := append(u.partsOf(v), u.ways(v)...)
	if source := u.before.source(v.from); v.from.https {
		parts = append(parts, source.Entries[source.Key(v.name)])
		parts = append(parts, lists.Map(source.Offers(v.name), func(c *certset.Certificate) refs.Ref { return c.Ref })...)
	}
	for _, r := range parts {
		if part := u.doubted[r]; part != "" {
			return newDoubt([]refs.Ref{r}, notKnown, part, r.Short())
		}
	}
	return nil
}

// unreadFault is for a name that no known certificate serves, where some that come or go are not known.
func (u *unguarded) unreadFault(name string, had, source world.CertificateSource, proxy refs.Ref) *fault {
	unread := func(s world.CertificateSource) []refs.Ref {
		all := s.All
		if !s.Map.IsZero() {
			all = s.ByHost[s.Key(name)]
		}
		found := lists.Map(lists.Filter(all, func(c *certset.Certificate) bool { return len(c.Names) == 0 }), func(c *certset.Certificate) refs.Ref { return c.Ref })
		if !s.Map.IsZero() && len(s.Entries) == 0 && !u.Before.Exists(s.Map) && !u.After.Exists(s.Map) {
			found = append(found, s.Map)
		}
		return found
	}
	was, now := unread(had), unread(source)
	switch gone := lists.OnlyIn(was, now); {
	case source.Serves(name):
	case had.Serves(name) && len(now) > 0:
		u.found[hazard.Hazard{Kind: hazard.DropsDomain, Subject: name}] = true // as that is not sure
		return newDoubt([]refs.Ref{now[0], proxy}, "It loses its certificate, and nothing shows that %s has the name.", now[0].Short())
	case len(gone) > 0 && !source.MayServe(name):
		return newDoubt([]refs.Ref{proxy, source.Entries[source.Key(name)]}, "%s is let go, and nothing shows which names it has.", gone[0].Short())
	}
	return nil
}

// deletedOnWay finds something that a visit's requests passed through, and that is deleted.
func (u *unguarded) deletedOnWay(v visit) *fault {
	parts := u.partsOf(v)
	if i := slices.IndexFunc(parts, u.isDeleted); i >= 0 {
		return deletedEarly(parts[i], schedule.ConfigDelay)
	}
	return nil
}

// backendFault says why a backend, as it will be, cannot take requests at once.
func (u *unguarded) backendFault(r refs.Ref) *fault {
	if r.Kind != refs.BackendServices {
		return nil
	}
	was, now := u.before.Service(r), u.after.Service(r)
	groups := u.After.UndrainedGroups(now)
	for _, group := range groups {
		if service := u.After.CloudRunServiceOf(group); u.isDeleted(service) && u.warm[r] {
			lasts := time.Duration(lists.Count(u.remade[service])) * schedule.ConfigDelay
			return newFault(NoEndpoints, lasts, []refs.Ref{service}, "The Cloud Run service %s is deleted while %s sends it requests.", service.Name, r.Short())
		}
	}
	switch {
	case !u.warm[r]:
		f := newFault(ColdBackend, schedule.ConfigDelay, []refs.Ref{r}, "Requests go to %s as soon as a URL map first refers to it, and Google has yet to warm it up.", r.Short())
		if f.isDoubt = now == nil; f.isDoubt {
			f.why = "Requests go to " + r.Short() + ", of which nothing is known. It fails them at first, unless another load balancer uses it already."
		}
		return f
	case len(groups) == 0:
	case u.After.IsProbed(now) && !slices.ContainsFunc(groups, func(group refs.Ref) bool { return slices.Contains(was.Groups(), group) && !u.remade[group] }):
		return newFault(UnprobedGroups, schedule.ConfigDelay, []refs.Ref{r}, "%s gives up all its groups before a new one has passed its health checks.", r.Short())
	case !slices.ContainsFunc(groups, func(group refs.Ref) bool { return !u.emptied[group] }) && u.After.CanServe(r, now):
		return newFault(NoEndpoints, schedule.ConfigDelay, []refs.Ref{groups[0]}, "%s loses its endpoints before it gets new ones.", groups[0].Short())
	}
	return nil
}
