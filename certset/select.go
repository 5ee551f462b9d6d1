package certset

import (
	"slices"

	"github.com/safelb/safelb/internal/lists"
)

// Wish is what is wanted and what there is to work with.
type Wish struct {
	Domains []string
	// Tolerated names stay served by other means, so a certificate may keep them.
	Tolerated []string
	// Failing names have failed validation. Nothing is issued until each of a certificate's
	// names has passed, so they are separated from the others.
	Failing []string
	// ReplacedBy gives, for a normalised name that is dropped, the domains that take its place.
	// A list keeps its certificate until theirs serve, if it has the slots for both.
	ReplacedBy map[string][]string

	Pinned    []*Certificate            // must be used, whatever their names
	Attached  []*Certificate            // in use now, in order
	Spare     []*Certificate            // not in use, and free to be used
	Serving   []*Certificate            // in use now in another way, such as a map that the list replaces
	Using     map[string][]*Certificate // by domain, where that is known: a wildcard certificate that stays goes on serving it
	Withdrawn []*Certificate            // those of Attached and Spare that must go, though they may work
}

func (w Wish) served() index { return newIndex(slices.Concat(w.Attached, w.Serving)...) }

// Selection is the certificates that serve once a change is done.
type Selection struct {
	// For gives each domain's certificates, under its name as given and as normalised. The first is the one to wait for.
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
func Select(w Wish) Selection {
	s := selectBeside(nil, w.normalised())
	s.addSpellings(w.Domains)
	return s
}

// selectBeside also keeps a preemptible certificate, if given one. That counts only for
// the names that get no interim certificate.
func selectBeside(preemptible *Certificate, w Wish) Selection {
	s := selector{
		Selection: Selection{For: make(map[string][]*Certificate, len(w.Domains))},
		wanted:    make(nameSet, len(w.Domains)),
		failing:   lists.Set(w.Failing),
		pinned:    newIndex(w.Pinned...),
		chosen:    make(index, len(w.Domains)),
		failed:    index{},
		requests:  map[requestKey]*Certificate{},
		taken:     make(map[*Certificate]bool, len(w.Attached)),
	}
	for _, name := range slices.Concat(w.Domains, w.Tolerated) {
		s.wanted[name] = true
	}
	for _, c := range w.Withdrawn {
		s.taken[c] = true
	}
	if preemptible != nil && s.wanted.hasAll(preemptible) && !s.taken[preemptible] {
		s.preemptible, s.taken[preemptible], s.Final = preemptible, true, []*Certificate{preemptible}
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
	for _, domain := range w.Domains {
		s.For[domain] = workingFirst(s.assign(domain, w.Using[domain]))
	}
	return s.Selection
}

type selector struct {
	Selection
	wanted, failing nameSet
	pinned, chosen  index
	failed          index                 // managed certificates for wanted names that were not issued, or not renewed
	taken           map[*Certificate]bool // chosen, held or withdrawn
	preemptible     *Certificate
	requests        map[requestKey]*Certificate
}

// Domains with the same requestKey share a request.
type requestKey struct {
	base    string
	failing bool
}

func (s *selector) choose(c *Certificate) {
	if !s.taken[c] {
		s.taken[c] = true
		s.Final = append(s.Final, c)
		s.chosen.Add(c, c.names())
	}
}

// isUsable reports whether c may serve on. It also notes the failures of wanted names.
func (s *selector) isUsable(c *Certificate) bool {
	unpinned := func(name string) bool { return !slices.ContainsFunc(s.pinned.Covering(name), isNotFailed) }
	isNeeded := s.wanted.hasAll(c) && slices.ContainsFunc(c.Names, unpinned)
	if s.taken[c] || !isNeeded || s.failing.blocked(c) {
		return false
	}
	if c.HasFailed() && c.Managed {
		s.failed.Add(c, c.names())
	}
	return !c.HasFailed()
}

func isNotFailed(c *Certificate) bool { return c.State != Failed }

// chooseSpares takes up certificates that an interrupted change left, issued ones first.
func (s *selector) chooseSpares(spares []*Certificate) {
	usable := slices.DeleteFunc(slices.Clone(spares), func(c *Certificate) bool { return !s.isUsable(c) })
	hasCertificate := func(name string) bool { return len(s.chosen[name]) > 0 }
	for _, state := range []State{Issued, Pending} {
		for _, c := range usable {
			if c.State == state && !slices.ContainsFunc(c.names(), hasCertificate) {
				s.choose(c)
			}
		}
	}
}

// assign returns a domain's certificates, given those that serve it now.
func (s *selector) assign(domain string, using []*Certificate) []*Certificate {
	if pinned := s.pinned.Covering(domain); slices.ContainsFunc(pinned, isNotFailed) {
		return pinned
	}
	if chosen := s.chosenFor(domain, using); len(chosen) > 0 {
		return chosen
	}
	if s.waitsForPreemptible(domain) {
		return []*Certificate{s.preemptible}
	}
	// A failure that other names caused does not use up this one's attempts.
	counts := func(c *Certificate) bool { return c.RateLimited || s.failing[domain] || !s.failing.hasAny(c) }
	if failures := s.failed[domain]; mustHold(lists.Filter(failures, counts)) {
		s.hold(failures)
		return failures
	}
	return []*Certificate{s.request(domain)}
}

// chosenFor returns the chosen certificates that name the domain, and the wildcard ones that serve it now.
func (s *selector) chosenFor(domain string, using []*Certificate) []*Certificate {
	exact := s.chosen[domain]
	wildcards := lists.Filter(using, func(c *Certificate) bool { return c.State == Issued && slices.Contains(s.chosen[Wildcard(domain)], c) })
	return slices.DeleteFunc(slices.Concat(exact, lists.OnlyIn(wildcards, exact)), (*Certificate).HasFailed)
}

// waitsForPreemptible reports whether the domain is on the preemptible certificate, and would gain nothing by an interim one.
func (s *selector) waitsForPreemptible(domain string) bool {
	if s.preemptible == nil || !slices.Contains(s.preemptible.names(), domain) {
		return false
	}
	blockedByOthers := s.failing.blocked(s.preemptible) && !s.failing[domain]
	return !blockedByOthers
}

// request asks for a certificate for the domain, or adds it to the request for its base or its wildcard.
func (s *selector) request(domain string) *Certificate {
	key := requestKey{Base(domain), s.failing[domain]}
	request := s.requests[key]
	if request == nil {
		request = &Certificate{Managed: true}
		s.requests[key] = request
		s.Final = append(s.Final, request)
	}
	request.Names = append(request.Names, domain)
	slices.SortFunc(request.Names, func(a, b string) int { return len(a) - len(b) })
	failures := s.failed[domain]
	followsFirstFailure := len(failures) > 0 && !slices.ContainsFunc(failures, isRetry)
	request.Retry = request.Retry || followsFirstFailure
	return request
}

func isRetry(c *Certificate) bool { return c.Retry }

// mustHold reports whether another attempt would be a loop. A retry that was issued
// and only later failed to renew starts the count again.
func mustHold(failures []*Certificate) bool {
	rateLimited := slices.ContainsFunc(failures, func(c *Certificate) bool { return c.RateLimited })
	onlyRenewalFailed := len(failures) == 1 && failures[0].State != Failed
	return rateLimited || slices.ContainsFunc(failures, isRetry) && !onlyRenewalFailed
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
