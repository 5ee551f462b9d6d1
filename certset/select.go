package certset

import (
	"slices"

	"github.com/safelb/safelb/internal/lists"
)

// Desired is what is wanted and what there is to work with.
type Desired struct {
	Domains []string // normalised, without repeats
	// Tolerated names stay served by other means, so a certificate may keep them.
	Tolerated []string
	// Failing names have failed validation. Nothing is issued until each of a certificate's
	// names has passed, so they are parted from the others.
	Failing []string

	Pinned    []*Certificate // must be used, whatever their names
	Attached  []*Certificate // in use now, in order
	Spare     []*Certificate // not in use, and free to be used
	Serving   []*Certificate // in use now in another way, such as a map that the list replaces
	Using     Index          // by domain, where that is known: a wildcard certificate that stays goes on serving it
	Withdrawn []*Certificate // those of Attached and Spare that must go, though they may work

	guest *Certificate // a pack that is wanted only for the names that get no bridge; with no names, one to be made
}

func (w Desired) served() Index { return NewIndex(slices.Concat(w.Attached, w.Serving)...) }

// Selection is the certificates that serve once a change is done.
type Selection struct {
	// For gives each domain's certificates. The first is the one to wait for.
	For map[string][]*Certificate
	// Final holds each certificate to use once: attached ones in their order, then the rest.
	Final []*Certificate
	// Held are certificates that failed and are not replaced, because they are rate-limited
	// or a replacement has failed already. They must be kept, as the record of that.
	Held []*Certificate
}

// Select keeps each certificate that works, or is on its way, while all its names are
// wanted, and asks for a new managed one for each domain left over. A domain and its
// wildcard share one, unless just one of them is failing.
func Select(w Desired) Selection {
	s := selector{
		Selection: Selection{For: make(map[string][]*Certificate, len(w.Domains))},
		wanted:    make(nameSet, len(w.Domains)),
		failing:   lists.Set(w.Failing),
		pinned:    NewIndex(w.Pinned...),
		chosen:    make(Index, len(w.Domains)),
		bad:       Index{},
		taken:     make(map[*Certificate]bool, len(w.Attached)),
	}
	for _, name := range slices.Concat(w.Domains, w.Tolerated) {
		s.wanted[name] = true
	}
	for _, c := range w.Withdrawn {
		s.taken[c] = true
	}
	if w.guest != nil && len(w.guest.Names) > 0 && s.wanted.hasAll(w.guest) && !s.taken[w.guest] {
		s.guest, s.taken[w.guest], s.Final = w.guest, true, []*Certificate{w.guest}
	}
	for _, c := range w.Attached {
		if slices.Contains(w.Pinned, c) || s.isUsable(c) {
			s.choose(c)
		}
	}
	for _, c := range w.Pinned {
		s.choose(c)
	}
	s.chooseSpares(w.Spare)
	s.assign(w.Domains, w.Using)
	return s.Selection
}

type selector struct {
	Selection
	wanted, failing     nameSet
	pinned, chosen, bad Index
	taken               map[*Certificate]bool
	guest               *Certificate
}

func (s *selector) choose(c *Certificate) {
	if !s.taken[c] {
		s.taken[c] = true
		s.Final = append(s.Final, c)
		s.chosen.Add(c)
	}
}

// isUsable reports whether c may serve on. It also notes the failures of wanted names.
func (s *selector) isUsable(c *Certificate) bool {
	unpinned := func(name string) bool { return !slices.ContainsFunc(s.pinned.Covering(name), isNotFailed) }
	if s.taken[c] || !s.wanted.hasAll(c) || !slices.ContainsFunc(c.Names, unpinned) || s.failing.holdUp(c) {
		return false
	}
	if c.HasFailed() && c.Managed {
		s.bad.Add(c)
	}
	return !c.HasFailed()
}

func isNotFailed(c *Certificate) bool { return c.State != Failed }

// chooseSpares takes up certificates that an interrupted change left, issued ones first.
func (s *selector) chooseSpares(spares []*Certificate) {
	usable := slices.DeleteFunc(slices.Clone(spares), func(c *Certificate) bool { return !s.isUsable(c) })
	for _, state := range []State{Issued, Pending} {
		for _, c := range usable {
			if c.State == state && !slices.ContainsFunc(c.Names, func(name string) bool { return len(s.chosen[name]) > 0 }) {
				s.choose(c)
			}
		}
	}
}

func (s *selector) assign(domains []string, using Index) {
	type sharers struct {
		base    string
		failing bool
	}
	requests := map[sharers]*Certificate{}
	for _, domain := range domains {
		certificates := s.pinned.Covering(domain)
		if !slices.ContainsFunc(certificates, isNotFailed) {
			wildcards := lists.Filter(using[domain], func(c *Certificate) bool { return c.State == Issued && slices.Contains(s.chosen[Wildcard(domain)], c) })
			certificates = slices.DeleteFunc(slices.Concat(s.chosen[domain], lists.OnlyIn(wildcards, s.chosen[domain])), (*Certificate).HasFailed)
		}
		// A failure that other names caused does not use up this one's attempts.
		switch failures := s.bad[domain]; {
		case len(certificates) > 0:
		case s.guest != nil && slices.Contains(s.guest.Names, domain) && (s.failing[domain] || !s.failing.holdUp(s.guest)):
			certificates = []*Certificate{s.guest}
		case mustHold(lists.Filter(failures, func(c *Certificate) bool { return c.RateLimited || s.failing[domain] || !s.failing.hasAny(c) })):
			certificates = failures
			s.hold(failures)
		default:
			key := sharers{Base(domain), s.failing[domain]}
			request := requests[key]
			if request == nil {
				request = &Certificate{Managed: true}
				requests[key] = request
				s.Final = append(s.Final, request)
			}
			request.Names = append(request.Names, domain)
			slices.SortFunc(request.Names, func(a, b string) int { return len(a) - len(b) })
			request.Retry = request.Retry || len(failures) > 0 && !slices.ContainsFunc(failures, isRetry)
			certificates = []*Certificate{request}
		}
		s.For[domain] = workingFirst(certificates)
	}
}

func isRetry(c *Certificate) bool { return c.Retry }

// mustHold reports whether another attempt would be a loop. A retry that was issued
// and only later failed to renew starts the count again.
func mustHold(failures []*Certificate) bool {
	return slices.ContainsFunc(failures, func(c *Certificate) bool { return c.RateLimited }) ||
		slices.ContainsFunc(failures, isRetry) && (len(failures) > 1 || failures[0].State == Failed)
}

func (s *selector) hold(failures []*Certificate) {
	for _, c := range failures {
		if !s.taken[c] {
			s.taken[c] = true
			s.Held = append(s.Held, c)
		}
	}
}

func workingFirst(certificates []*Certificate) []*Certificate {
	i := slices.IndexFunc(certificates, (*Certificate).Works)
	if i <= 0 {
		return certificates
	}
	return slices.Concat(certificates[i:i+1], certificates[:i], certificates[i+1:])
}
