package schedule

import (
	"slices"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// No API field says that a name is served, so that is told from the age of what serves it. These
// figures go by Google's own timestamps, with no margin, since they must agree with a run that has
// just sat out the same delay. A wait that guards a write counts from [world.Live.Changed] instead.

// UntilServed returns how much longer some front ends may not serve a name that the source has a
// working certificate for. It is zero unless the record shows that the name is new here.
func UntilServed(w *world.World, lb *world.LoadBalancer, source world.CertificateSource, name string) time.Duration {
	working := lists.Filter(source.Offers(name), (*certset.Certificate).Works)
	if len(working) == 0 {
		return 0
	}
	left := slices.Min(lists.Map(working, func(c *certset.Certificate) time.Duration { return untilFirstServed(w, c, name) }))
	if source.Map.IsZero() {
		return max(left, untilAnyIsOld(w, w.RulesTo(refs.TargetHTTPSProxies, lb.Rules), UploadedDelay))
	}
	// Until its own entry has spread, a name is served from the one that this hides.
	key, hidden := source.Key(name), source.ByHost[world.Primary]
	if wildcard := certset.Wildcard(name); wildcard != key && source.ByHost[wildcard] != nil {
		hidden = source.ByHost[wildcard]
	}
	hadServed := func(c *certset.Certificate) bool { return c.Works() && c.Covers(name) }
	if !slices.ContainsFunc(hidden, hadServed) {
		left = max(left, w.Live.Stamped(source.Entries[key]).Shown(UploadedDelay))
	}
	return max(left, untilAnyIsOld(w, w.RulesTo(refs.TargetHTTPSProxies, lb.Rules), CertificateDelay))
}

// UntilAnswering is like UntilServed, for a load balancer that has no HTTPS.
func UntilAnswering(w *world.World, lb *world.LoadBalancer) time.Duration {
	return untilAnyIsOld(w, lb.Rules, FrontendDelay)
}

// IsNew reports whether a load balancer has no rule, or only ones that may not answer everywhere yet.
func IsNew(w *world.World, lb *world.LoadBalancer) bool {
	return len(lb.Rules) == 0 || untilAnyIsOld(w, lb.Rules, CertificateDelay) > 0
}

// IsDown reports whether a service was seen with no healthy endpoint, and not merely because it, or
// the load balancer, is so new that the first probes may be yet to pass.
func IsDown(w *world.World, lb *world.LoadBalancer, service refs.Ref) bool {
	isStarting := w.Live.Stamped(service).Shown(ConfigDelay) > 0 || untilAnyIsOld(w, lb.Rules, ConfigDelay) > 0
	return !isStarting && slices.Contains(w.Live.Down, service)
}

func untilFirstServed(w *world.World, c *certset.Certificate, name string) time.Duration {
	if c.Managed {
		return w.FirstIssued(c.Ref).Shown(CertificateDelay)
	}
	left := w.Live.Stamped(c.Ref).Shown(UploadedDelay)
	// An upload takes its predecessor's place in one write, and that serves until it has spread.
	isPredecessor := func(r refs.Ref) bool {
		other := w.Certificate(r)
		return other.Works() && other.Covers(name) && w.Live.Stamped(r).Shown(UploadedDelay) < left
	}
	if left > 0 && slices.ContainsFunc(w.OfKind(c.Ref.Kind), isPredecessor) {
		return 0
	}
	return left
}

func untilAnyIsOld(w *world.World, rules []refs.Ref, age time.Duration) time.Duration {
	if len(rules) == 0 {
		return 0
	}
	return slices.Min(lists.Map(rules, func(rule refs.Ref) time.Duration { return w.Live.Stamped(rule).Shown(age) }))
}
