package promise

import (
	"cmp"
	"slices"
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/refs"
)

// Past is Google's record of what happened before the plan. Whatever it does not show
// to be recent counts as settled, so the zero Past asks for no wait.
type Past struct {
	ReadAt time.Time
	// Writes says when each Compute resource of the plan's own load balancer was last written.
	Writes map[refs.Ref]time.Time
	Gone   map[refs.Ref][]GoneSet // by zone
}

// GoneSet is a record set that was deleted or replaced.
type GoneSet struct {
	dnszone.RecordSet
	At time.Time
}

// left returns how much of a delay that began at one of Google's timestamps was still to run at the plan's start.
func (p *Past) left(delay time.Duration, began time.Time) time.Duration {
	if p.ReadAt.IsZero() || began.IsZero() {
		return 0
	}
	return max(delay-max(p.ReadAt.Sub(began), 0), 0)
}

// stamp returns the time in the first of some fields that the observed resource has, or the zero time.
func (h *history) stamp(fields ...string) time.Time {
	for _, field := range fields {
		if text := body.String(h.versions[0].object, field); text != "" {
			at, _ := time.Parse(time.RFC3339, text)
			return at
		}
	}
	return time.Time{}
}

func (h *history) createdAt() time.Time { return h.stamp("creationTimestamp", "createTime") }

func (w *world) writtenAt(h *history) time.Time {
	if h.ref.Kind.Service() == refs.CertificateManager {
		return h.stamp("updateTime")
	}
	return w.Past.Writes[h.ref]
}

// hasWaited reports whether the plan is sure to have run for some time. The start and
// the end are what the plan is measured against, so both count as settled.
func (s *partialState) hasWaited(left time.Duration) bool {
	return s.moment != anyTime || left <= 0 || s.holds(fact{planStart, left})
}

// ifSoonerThan calls then in the state in which the plan may have run for less than some time, if there is one.
func (s *partialState) ifSoonerThan(left time.Duration, then func() error) (err error) {
	if !s.hasWaited(left) {
		s.assume(nil, []fact{{planStart, left}}, func() { err = then() })
	}
	return err
}

// checkRecentReleases checks the deletion of what nothing refers to. The record does not
// say what a write changed, so any recent one may be the write that let it go.
func (w *world) checkRecentReleases() error {
	s, rewritten := w.stateAt(anyTime), w.recentlyRewritten()
	if len(rewritten) == 0 {
		return nil
	}
	for _, target := range w.touched {
		if !target.exists(0) || target.exists(target.last()) || !w.canServe(target) {
			continue
		}
		for _, holder := range w.mayHaveReleased(target, rewritten) {
			var err error
			s.assume([]int{target.timeline[target.last()].step}, nil, func() {
				err = s.ifSoonerThan(w.Past.left(configDelay, w.writtenAt(holder)), func() error {
					return w.ifInUse(s, holder, func() error {
						return inconsistent(target, s.done, "could be deleted while requests still reach it through %s, which has just been changed", holder.ref.Short())
					})
				})
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// recentlyRewritten returns the resources whose last change is still spreading: entries
// under their host names, and all others under "". One that is new had no earlier version.
func (w *world) recentlyRewritten() map[string][]*history {
	if w.Past.ReadAt.IsZero() {
		return nil
	}
	found := map[string][]*history{}
	for _, kind := range [...]refs.Kind{
		refs.ForwardingRules, refs.TargetHTTPProxies, refs.TargetHTTPSProxies, refs.CertificateMapEntries, refs.URLMaps, refs.BackendServices,
	} {
		for _, h := range w.all(kind) {
			if h.exists(0) && w.Past.left(configDelay, w.writtenAt(h)) > 0 && w.Past.left(configDelay, h.createdAt()) == 0 {
				name := hostname.Fold(body.String(h.versions[0].object, "hostname"))
				if name != "" || kind != refs.CertificateMapEntries {
					found[name] = append(found[name], h)
				}
			}
		}
	}
	return found
}

func (w *world) mayHaveReleased(target *history, rewritten map[string][]*history) []*history {
	candidates := slices.Clone(rewritten[""])
	if target.ref.Kind == refs.Certificates {
		for _, name := range w.certificate(target, 0).names {
			candidates = append(candidates, rewritten[name]...)
		}
	}
	return slices.DeleteFunc(candidates, func(holder *history) bool {
		isUsedByAnother := func(user *history) bool { return user != holder && w.uses(user, 0, target) }
		return !w.canHaveReferredTo(holder, target) || holder.ref.Region != target.ref.Region && !holder.ref.IsGlobal() ||
			target.createdAt().After(w.writtenAt(holder)) || slices.ContainsFunc(w.referrersOf(target), isUsedByAnother)
	})
}

// canHaveReferredTo reports whether an earlier version of holder can have referred to target.
// Only a passthrough rule has a backend service, and no write turns one into a rule with a proxy.
func (w *world) canHaveReferredTo(holder, target *history) bool {
	if holder.ref.Kind == refs.ForwardingRules && target.ref.Kind == refs.BackendServices {
		return w.proxyOf(holder, 0) == nil
	}
	return canReferTo(holder.ref.Kind, target.ref)
}

// warmUpLeft returns how much longer a backend that the observed URL maps refer to may be cold.
// One that is on a real route is warm, even at weight 0. The others are only on a warm-up route.
func (w *world) warmUpLeft(backend *history) time.Duration {
	var lefts []time.Duration
	for _, urlMap := range w.referrersOf(backend) {
		if !w.uses(urlMap, 0, backend) {
			continue
		}
		left := w.Past.left(configDelay, w.writtenAt(urlMap))
		if left == 0 || w.usesOf(urlMap, 0)[backend] != warmingUp {
			return 0
		}
		lefts = append(lefts, left)
	}
	if len(lefts) == 0 {
		return 0
	}
	return slices.Min(lefts)
}

// movedLabel is on a forwarding rule once a run has seen the names outside the zones leave it.
const movedLabel = "safelb-waiting"

// cachingLeft returns how long a plan must wait once it has seen outside DNS leave an address.
// The TTL is not known, so any time counts, also that since an earlier run saw the same.
func (v *verifier) cachingLeft(address string) time.Duration {
	isLabelled := func(rule *history) bool {
		return body.As[body.Object](rule.versions[0].object, "labels")[movedLabel] != nil
	}
	if !v.Past.ReadAt.IsZero() && slices.ContainsFunc(v.listeners[address], func(l *listener) bool { return slices.ContainsFunc(l.rules.candidates, isLabelled) }) {
		return 0
	}
	return time.Nanosecond
}

// An oldAnswer is a record set from before the plan, which resolvers may hold for some time yet.
type oldAnswer struct {
	kind    string
	records *records
	left    time.Duration
}

// oldAnswersIn returns a zone's old answers by owner. Of those that are alike, it keeps the one that lasts longest.
func (p *Past) oldAnswersIn(zone refs.Ref) map[string][]oldAnswer {
	var all []GoneSet
	leftOf := func(set GoneSet) time.Duration { return p.left(time.Duration(set.TTL)*time.Second, set.At) }
	for _, set := range p.Gone[zone] {
		if givesAddresses(set.Type) && len(valuesOf(set.RecordSet)) > 0 && leftOf(set) > 0 {
			all = append(all, set)
		}
	}
	slices.SortStableFunc(all, func(a, b GoneSet) int { return cmp.Compare(leftOf(b), leftOf(a)) })
	byOwner, seen := map[string][]oldAnswer{}, map[string]bool{}
	for _, set := range all {
		owner, values := hostname.Fold(set.Name), valuesOf(set.RecordSet)
		if key := body.Text([]any{owner, set.Type, values}); !seen[key] {
			seen[key] = true
			byOwner[owner] = append(byOwner[owner], oldAnswer{set.Type, &records{values: values}, leftOf(set)})
		}
	}
	return byOwner
}
