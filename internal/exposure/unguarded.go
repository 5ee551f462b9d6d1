package exposure

import (
	"cmp"
	"slices"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// Unguarded is a change whose writes follow each other with no wait, as those of other tools do.
// Whatever it makes is then put to use before it is ready, and whatever it deletes goes while front
// ends still use it. So the two ends show the states in between, given what was gone meanwhile.
type Unguarded struct {
	Before, After *world.World
	Written       []refs.Ref
	Records       []*world.ChangedZone

	// Remade are the resources that are deleted, and then made again under the same name.
	Remade map[refs.Ref]bool
	// Emptied are the groups that have no endpoint for a while, and Unlisted the names that have no record.
	Emptied  map[refs.Ref]bool
	Unlisted map[string]bool
	// Doubted gives the resources of which some part is not known until it is written, with that part's name.
	Doubted map[refs.Ref]string
	// DoubtedNames does the same for the records of a name.
	DoubtedNames map[string]string
}

// Harm is a finding of an unguarded change. Its subject is a name wherever one is known to suffer.
type Harm struct {
	Finding
	// Resource is the subject that the hazard has in a plan of safelb's, if that is no name.
	Resource string
	// Gap says why a name is not served. It is 0 for any other harm.
	Gap Gap
	// Lasts is about how long a gap does, or 0 if it does not end by itself.
	Lasts time.Duration
}

// A visit is a name's way through one entrance before the change.
type visit struct {
	name     string
	from     *entrance // nil for a name that is served outside the project
	was, now answer
	// isUnseen says that the name's zone is known, and has no record for it. One may have been made elsewhere.
	isUnseen bool
}

type unguarded struct {
	*comparison
	remade, emptied map[refs.Ref]bool
	unlisted        map[string]bool
	doubted         map[refs.Ref]string
	doubtedNames    map[string]string

	visits []visit
	warm   map[refs.Ref]bool // the backends that Google probes already
	gaps   map[hazard.Hazard]Harm
	faults map[refs.Ref]*fault // by backend
}

// CompareUnguarded returns all that an unguarded change takes away, or may, for a while or for good.
func CompareUnguarded(change Unguarded) []Harm {
	u := &unguarded{
		comparison: newComparison(guardedForm(change)), remade: change.Remade, emptied: change.Emptied, unlisted: change.Unlisted,
		doubted: change.Doubted, doubtedNames: change.DoubtedNames,
		warm: map[refs.Ref]bool{}, gaps: map[hazard.Hazard]Harm{}, faults: map[refs.Ref]*fault{},
	}
	u.presumesClients = true
	u.final = u.after.entrances
	u.Rules = lists.Map(u.final, func(e *entrance) refs.Ref { return e.rule })
	for _, urlMap := range u.before.urlMaps() {
		for _, backend := range u.before.URLMap(urlMap).RoutedBackends() {
			u.warm[backend] = !u.remade[backend]
		}
	}
	for _, e := range u.before.entrances {
		if u.stays(e) {
			u.handOver(e, u.after.at(e.ip, e.port))
		}
	}
	u.findVisits()
	u.compareVisits()
	u.compareLoneMaps()
	u.compareProbes()
	u.compareBehindEntrances()
	u.compareRemade()
	return u.harms()
}

// guardedForm leaves out of the usual comparison what only a plan of safelb's has: a load balancer
// that it is about, and trials, for which compareProbes stands in.
func guardedForm(change Unguarded) Change {
	guarded := Change{
		Before: change.Before, After: change.After, Written: change.Written, Records: change.Records,
		Chains: map[refs.Ref]string{}, LB: &world.LoadBalancer{}, Proofs: Proofs{Tried: change.Before.OfKind(refs.BackendServices)},
	}
	for _, r := range change.Written {
		if chain := view.Certificate(change.After.Raw(r)).Chain(); chain != "" && (change.Remade[r] || chain != view.Certificate(change.Before.Raw(r)).Chain()) {
			guarded.Chains[r] = chain
		}
	}
	return guarded
}

func (u *unguarded) isNew(r refs.Ref) bool { return u.remade[r] || u.written[r] && !u.Before.Exists(r) }
func (u *unguarded) isDeleted(r refs.Ref) bool {
	return u.remade[r] || u.written[r] && !u.After.Exists(r)
}

// findVisits goes by DNS where that is known, and else by the names that certificates and routes spell.
func (u *unguarded) findVisits() {
	names, spelledAt := u.before.dns.hosts(), map[string][]*entrance{}
	for _, e := range u.before.entrances {
		spelled := u.namesAt(e)
		names = append(names, spelled...)
		for _, host := range lists.Filter(u.before.URLMap(e.urlMap).WithoutWarmUp().Hosts(), isName) {
			if u.mayHaveServed(e, host) {
				spelled = append(spelled, host)
			}
		}
		for _, name := range spelled {
			spelledAt[name] = append(spelledAt[name], e)
		}
	}
	for _, e := range u.after.entrances {
		if u.written[e.urlMap] || u.written[e.proxy] {
			names = append(names, lists.Filter(u.after.URLMap(e.urlMap).Hosts(), isName)...)
		}
	}
	for name := range spelledAt {
		names = append(names, name)
	}
	slices.Sort(names)
	viewpoints, isVisited := u.before.dns.viewpoints(), map[*entrance]bool{}
	for _, name := range slices.Compact(names) {
		for _, v := range u.visitsOf(name, viewpoints, spelledAt[name]) {
			u.visits, isVisited[v.from] = append(u.visits, v), true
		}
	}
	// Where no name is known, the rule's own stands for all.
	for _, e := range u.before.entrances {
		isKnown := func(other *entrance) bool { return isVisited[other] || len(u.namesAt(other)) > 0 }
		if !slices.ContainsFunc(u.before.byIP[e.ip], isKnown) && (!e.https || u.before.hasUnreadCertificates(e)) {
			u.visits = append(u.visits, visit{name: e.rule.Name, from: e})
		}
	}
}

func (u *unguarded) visitsOf(name string, viewpoints []string, spelledAt []*entrance) (visits []visit) {
	hasAddress := false
	for _, viewpoint := range viewpoints {
		v := visit{name: name, was: u.before.dns.resolve(viewpoint, name), now: u.after.dns.resolve(viewpoint, name)}
		hasAddress = hasAddress || len(v.was.addresses) > 0
		isOurs := false
		for _, ip := range v.was.addresses {
			for _, v.from = range u.before.byIP[ip] {
				if isOurs = true; u.before.serves(v.from, world.ProbeName(name)) {
					visits = append(visits, v)
				}
			}
		}
		if !isOurs && v.was.zone != nil && !v.was.isDark() && !v.was.sameAs(v.now) {
			visits = append(visits, v)
		}
	}
	v := visit{name: name, was: u.before.dns.resolve(internet, name), now: u.after.dns.resolve(internet, name)}
	if v.isUnseen = v.was.isDark(); hasAddress || v.isUnseen && certset.IsWildcard(name) {
		return visits
	}
	for _, v.from = range lists.Distinct(spelledAt) {
		visits = append(visits, v)
	}
	return visits
}

// arrivalsOf returns the entrances that a visit's clients come to use, other than those on their old address.
func (u *unguarded) arrivalsOf(v visit) (arrivals []*entrance) {
	for _, ip := range lists.OnlyIn(v.now.addresses, v.was.addresses) {
		next := cmp.Or(u.after.at(ip, httpsPort), u.after.at(ip, httpPort))
		if v.from != nil {
			next = u.after.at(ip, v.from.port)
		}
		if next != nil && (v.from == nil || next.isLike(v.from)) {
			arrivals = append(arrivals, next)
		}
	}
	return arrivals
}

// leaves reports whether DNS stops sending a visit's clients to its address.
func (v visit) leaves() bool {
	return len(v.was.addresses) > 0 && !slices.Contains(v.now.addresses, v.from.ip)
}

// compareProbes flags the serving services whose groups would be probed or spoken to in another way.
func (u *unguarded) compareProbes() {
	for _, r := range u.Before.OfKind(refs.BackendServices) {
		was, now := u.before.Service(r), u.after.Service(r)
		if !u.servingBefore()[r] || !u.Before.IsProbed(was) || !u.After.IsProbed(now) {
			continue
		}
		old, next := cmp.Or(was.HealthChecks()...), cmp.Or(now.HealthChecks()...)
		isRead := u.Before.Exists(old) && u.After.Exists(next) && !world.IsLegacyCheck(old) && !world.IsLegacyCheck(next)
		mayFail := old != next || u.written[next]
		if mayFail && isRead {
			renamed := view.HealthCheck(body.Clone(u.After.Config(next)))
			view.Resource(renamed).SetName(old.Name)
			mayFail = view.HealthCheck(u.Before.Config(old)).MayFailUnder(renamed)
		}
		if mayFail || was.Protocol() != now.Protocol() || was.PortName() != now.PortName() {
			u.addGap(hazard.New(hazard.Unproven, r.Name, "The health check, port or protocol of %s changes under traffic, and nothing shows that its groups answer the new one.", r.Short()),
				Untried, 0, next, r)
		}
	}
}

// compareRemade finds what is lost although a resource of the same name comes back.
func (u *unguarded) compareRemade() {
	for _, r := range lists.Filter(u.Written, func(r refs.Ref) bool { return u.remade[r] }) {
		switch {
		case r.Kind == refs.Addresses && u.before.Address(r).IP() != u.after.Address(r).IP():
			u.compareReleased(r)
		case r.Kind == refs.ManagedZones:
			u.compareDeletedZone(r)
		}
	}
}

// harms turns each finding about a resource into one for each name whose requests pass through it.
func (u *unguarded) harms() (harms []Harm) {
	var passing map[string][]visit // by the names of the resources on their ways
	for _, f := range lists.Filter(u.Findings, func(f Finding) bool { return !hostname.IsMadeUp(f.Subject) }) {
		harm := u.gaps[keyOf(f.Hazard)]
		harm.Finding = f
		var names []string
		if f.Kind == hazard.Outage || f.Kind == hazard.WeakensSecurity || f.Kind == hazard.Unproven {
			if passing == nil {
				passing = u.visitsByResource()
			}
			names = lists.Map(lists.Filter(passing[f.Subject], func(v visit) bool { return u.suffers(v, f) }), func(v visit) string { return v.name })
		}
		if len(names) == 0 {
			harms = append(harms, harm)
		}
		for _, name := range lists.Distinct(names) {
			harm.Resource, harm.Subject = f.Subject, name
			harms = append(harms, harm)
		}
	}
	return harms
}

// wayOf returns the resources that a name's requests pass from an entrance on, as far as the backends.
func (s *side) wayOf(e *entrance, name string) []refs.Ref {
	return append([]refs.Ref{e.rule, e.proxy, e.urlMap, s.Proxy(e.proxy).SSLPolicy()}, s.backendsFor(e, name)...)
}

// ways returns what a visit passes through before the change and after it.
func (u *unguarded) ways(v visit) []refs.Ref {
	way := u.before.wayOf(v.from, v.name)
	for _, next := range append(u.arrivalsOf(v), u.after.at(v.from.ip, v.from.port)) {
		if next != nil {
			way = append(way, u.after.wayOf(next, v.name)...)
		}
	}
	return way
}

func (u *unguarded) visitsByResource() map[string][]visit {
	subjects, passing := lists.Set(lists.Map(u.Findings, func(f Finding) string { return f.Subject })), map[string][]visit{}
	for _, v := range u.visits {
		if v.from == nil || v.isUnseen || u.isDropped(v.name) {
			continue
		}
		for _, name := range lists.Distinct(lists.Map(u.ways(v), func(r refs.Ref) string { return r.Name })) {
			if subjects[name] {
				passing[name] = append(passing[name], v)
			}
		}
	}
	return passing
}

// suffers reports whether a finding is about a visit, and not about a namesake or about other requests.
func (u *unguarded) suffers(v visit, f Finding) bool {
	way := u.ways(v)
	if !slices.ContainsFunc(f.Causes, func(cause refs.Ref) bool { return slices.Contains(way, cause) }) {
		return false
	}
	if code := loss(f.Loss); code.guardsAccess() {
		return slices.ContainsFunc(u.before.backendsFor(v.from, v.name), func(backend refs.Ref) bool {
			return slices.ContainsFunc(u.before.protectionsOf(backend), func(p protection) bool { return p.loss == code })
		})
	}
	return true
}

// ttlOf returns how long resolvers may hold a name's old answer.
func ttlOf(v visit) time.Duration {
	return time.Duration(v.was.zone.index.Resolve(world.ProbeName(v.name)).TTL) * time.Second
}
