package converge

import (
	"maps"
	"slices"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// Discard says that the spec no longer wants a resource. It is deleted in the end
// if it is the spec's own, and nothing that stays refers to it.
func (d *Draft) Discard(r refs.Ref) { d.discarded[r] = true }

// Retain takes back a Discard.
func (d *Draft) Retain(r refs.Ref) { delete(d.discarded, r) }

// IsDiscarded reports whether the spec no longer wants a resource.
func (d *Draft) IsDiscarded(r refs.Ref) bool { return d.discarded[r] }

// Use says that the spec uses a resource by reference, which keeps it from [Draft.DiscardUndecided].
func (d *Draft) Use(r refs.Ref) { d.physical[r] = r }

// Undefine takes back a decision's claim to a logical name, for a resource that only follows along.
func (d *Draft) Undefine(logical refs.Ref) { delete(d.physical, logical) }

// DiscardUndecided discards the spec's resources of a kind that nothing has decided on, or uses.
func (d *Draft) DiscardUndecided(kind refs.Kind) {
	for _, r := range d.World.Ours(kind) {
		if d.physical[d.World.Logical(r)] != r && d.physical[r] != r {
			d.Discard(r)
		}
	}
}

// A sweeper deletes what is discarded.
type sweeper struct {
	*Draft
	final   world.CertificateSource
	visited map[refs.Ref]bool
	swept   map[*schedule.Step]bool // its own deletions, each of which came after its drain

	mapUsers  map[refs.Ref][]refs.Ref
	drains    map[refs.Ref][]*schedule.Step
	unsettled []refs.Ref // the entries that have just been written, and the proxy; read when first needed
}

// DeleteDiscarded deletes what is the spec's own, discarded, and referred to by nothing that stays.
// final holds the certificates that serve in the end. Forwarding rules are left to the frontends phase.
//
// The deletion of a certificate, a DNS authorization or an address requires the milestone RecordsExpired.
func (d *Draft) DeleteDiscarded(final world.CertificateSource) {
	for _, r := range slices.Concat(d.World.OfKind(refs.BackendServices), d.World.OfKind(refs.HealthChecks)) {
		if d.World.IsTrialCopy(r) {
			d.Discard(r)
		}
	}
	maps.DeleteFunc(d.discarded, func(r refs.Ref, _ bool) bool { return r.Kind == refs.ForwardingRules })
	s := sweeper{
		Draft: d, final: final, visited: map[refs.Ref]bool{}, swept: map[*schedule.Step]bool{},
		mapUsers: map[refs.Ref][]refs.Ref{}, drains: map[refs.Ref][]*schedule.Step{},
	}
	for _, r := range slices.SortedFunc(maps.Keys(d.discarded), refs.Compare) {
		s.sweep(r)
	}
	d.noteLeftBehind()
}

func (d *Draft) noteLeftBehind() {
	var left []refs.Ref
	for r, h := range d.history {
		if len(h.released) == 0 || kinds.Of(r.Kind).Message == nil {
			continue
		}
		if wasRead := d.World.Exists(r) && !d.World.Live.IsInferred(r); wasRead && !d.World.IsOurs(r) && !d.World.IsUsed(r) {
			left = append(left, r)
		}
	}
	slices.SortFunc(left, refs.Compare)
	for _, r := range left {
		d.Note("%s is left behind, unused: something else made it, so safelb does not delete it.", r.Short())
	}
}

// sweep deletes r after all that refers to it, and reports whether it is gone.
func (s *sweeper) sweep(r refs.Ref) (gone bool) {
	if s.visited[r] || !s.discarded[r] || !s.World.IsOurs(r) {
		return s.IsDeleted(r)
	}
	s.visited[r] = true
	if places := s.World.UnseenUsersOf(s.LB, r); places != "" {
		s.Note("%s is no longer wanted, but stays for now, since something in %s may refer to it.", r.Short(), places)
		return false
	}
	// An entry is in use for as long as its map is.
	inUse, users := r, s.World.UsersOf(r)
	if r.Kind == refs.CertificateMapEntries {
		inUse = r.Container()
		users = s.proxiesOf(inUse)
	}
	if staying := lists.Filter(users, func(user refs.Ref) bool { return !s.sweep(user) }); len(staying) > 0 {
		if !s.World.IsOurs(staying[0]) || intent.IsListedKind(r.Kind) {
			s.Note("%s is no longer wanted, but stays, since %s refers to it.", r.Short(), staying[0])
		}
		return false
	}
	after := s.drained(inUse)
	deletion := s.Delete(r, IsUnwanted).Follow(after...)
	if s.swept[deletion] = true; inUse == r {
		deletion.Follow(s.Releases(r)...)
	}
	if slices.Contains([]refs.Kind{refs.Certificates, refs.SSLCertificates, refs.DNSAuthorizations, refs.Addresses}, r.Kind) {
		// Until then, it tells the next run that those records were ours. And an address could go to a stranger.
		deletion.Require(schedule.RecordsExpired{Resource: r})
	}
	return true
}

// proxiesOf skips the entries of a map, of which there can be thousands.
func (s *sweeper) proxiesOf(certMap refs.Ref) []refs.Ref {
	if _, known := s.mapUsers[certMap]; !known {
		s.mapUsers[certMap] = lists.Filter(s.World.UsersOf(certMap), func(r refs.Ref) bool { return r.Parent == "" })
	}
	return s.mapUsers[certMap]
}

// drained returns what must be done before no front end uses r any more.
func (s *sweeper) drained(r refs.Ref) []*schedule.Step {
	if _, known := s.drains[r]; !known {
		s.drains[r] = s.drain(r)
	}
	return s.drains[r]
}

func (s *sweeper) drain(r refs.Ref) []*schedule.Step {
	delay, releases := s.drainDelay(r), s.Releases(r)
	label := schedule.Label{
		ID: s.Steps.ID("drain", r), Action: "let traffic drain from " + kinds.Of(r.Kind).Noun, Subject: r.Name,
		Reason: "Some of Google's front ends may still be using it.",
	}
	// The deletion of a rule ends its traffic at once, and a swept one came after its own drain.
	leavesTraffic := func(release *schedule.Step) bool {
		endsTraffic := s.swept[release] || release.Write.Resource.Kind == refs.ForwardingRules
		wasIdle := release.Write.Resource == s.LB.URLMap && s.LB.TakesTraffic() && !s.LB.Serving[r] // at weight 0, or warming up
		return !wasIdle && (!endsTraffic || !release.Does(schedule.Delete))
	}
	switch {
	case delay == 0:
		return nil
	case slices.ContainsFunc(releases, leavesTraffic):
		return []*schedule.Step{s.Steps.Pause(label, delay, releases...)}
	case len(releases) > 0:
		return append(slices.Clip(releases), s.Steps.Remainder(label, s.leftOfEarlierUse(r, delay)))
	case s.World.MayHaveLeftAnEntry(r):
		return []*schedule.Step{s.AwaitNoted(r, "unused", label, delay), s.drainedSinceNote(r, label)}
	}
	return []*schedule.Step{s.Steps.Pause(label, delay).Since(s.World.LetGo(s.LB, r))} // by an interrupted run, perhaps
}

// drainedSinceNote returns a wait for the writes that may have let a certificate go after an earlier run noted it as unused, or nil.
// Someone may have used it again meanwhile, and left the note on it.
func (s *sweeper) drainedSinceNote(r refs.Ref, label schedule.Label) *schedule.Step {
	live := s.World.Live
	if view.Resource(live.Resources[r]).WaitingFor() == "" {
		return nil
	}
	if s.unsettled == nil {
		isUnsettled := func(entry refs.Ref) bool { return live.Unsettled(schedule.ConfigDelay, entry) > 0 }
		s.unsettled = append(lists.Filter(s.World.OfKind(refs.CertificateMapEntries), isUnsettled), s.LB.HTTPS)
	}
	holders := lists.Filter(s.unsettled, func(holder refs.Ref) bool {
		host := view.Entry(live.Resources[holder]).Host()
		return host == world.Primary || s.World.Certificate(r).Covers(host)
	})
	label.ID = s.Steps.ID("drain again", r)
	return s.Steps.Remainder(label, live.Unsettled(schedule.ConfigDelay, holders...))
}

// leftOfEarlierUse returns what remains of a drain, for a resource whose release by the plan calls for none.
// Another part of the load balancer may have sent it requests until its last write.
func (s *sweeper) leftOfEarlierUse(r refs.Ref, delay time.Duration) (left time.Duration) {
	w := s.World
	if !w.IsLive(r) {
		return 0
	}
	for _, kind := range world.HolderKinds(r.Kind) {
		for _, holder := range lists.Filter(w.OfKind(kind), func(holder refs.Ref) bool { return s.LB.Members[holder] }) {
			switch {
			case holder == s.LB.URLMap && !s.LB.Serving[r] && slices.Contains(w.Before.URLMap(holder).RoutedBackends(), r):
				left = max(left, w.Live.Changed(holder).Left(delay))
			case !slices.Contains(w.Targets(holder, w.Live.Resources[holder]), r):
				left = max(left, w.Live.Unsettled(delay, holder))
			}
		}
	}
	return left
}

// servesNobody reports whether a certificate has failed, or is not issued and will serve no name that stays.
func (s *sweeper) servesNobody(c *certset.Certificate) bool {
	stays := func(name string) bool { return len(s.final.Offers(name)) > 0 }
	isNeverUsed := len(s.Releases(c.Ref)) == 0 || !slices.ContainsFunc(c.Names, stays)
	return c.Managed && s.World.IsLive(c.Ref) && (c.State == certset.Failed || c.State == certset.Pending && isNeverUsed)
}

// drainDelay returns how long front ends may use r after it is let go.
func (s *sweeper) drainDelay(r refs.Ref) time.Duration {
	isUploaded := func(c *certset.Certificate) bool { return !c.Managed }
	if (r.Kind == refs.Certificates || r.Kind == refs.SSLCertificates) && s.servesNobody(s.World.Certificate(r)) {
		return 0
	}
	if s.World.IsTrialCopy(r) { // it has had no requests, so only the write that lets it go has to spread
		return schedule.ConfigDelay
	}
	switch r.Kind {
	case refs.Addresses, refs.DNSAuthorizations:
		return 0
	case refs.CertificateMaps, refs.SSLPolicies, refs.URLMaps:
		// A write to a proxy can be held up behind certificates that are still spreading.
		return schedule.CertificateDelay
	case refs.Certificates:
		return schedule.UploadedDelay
	case refs.SSLCertificates:
		// Google's 10 minutes are for a successor that was attached long before.
		if isUploaded(s.World.Certificate(r)) || slices.ContainsFunc(s.final.All, isUploaded) {
			return schedule.UploadedDelay
		}
	}
	return schedule.DrainDelay
}
