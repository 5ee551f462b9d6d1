package lbplan

import (
	"maps"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

func (p *planner) remove(r refs.Ref, reason string) *step {
	return p.write(r, Delete, nil, nil, reason)
}

// A collector deletes what is the spec's own, unwanted, and referred to by nothing that stays.
type collector struct {
	*planner
	visited map[refs.Ref]bool
	swept   map[*step]bool // its own deletions, each of which came after its drain

	mapUsers map[refs.Ref][]refs.Ref
	drains   map[refs.Ref][]*step
}

func (p *planner) collectGarbage() {
	for _, kind := range []refs.Kind{refs.BackendServices, refs.HealthChecks} {
		for _, r := range p.byKind[kind] {
			p.unwanted[r] = p.unwanted[r] || isScratch(p.raw(r))
		}
	}
	c := collector{
		planner: p, visited: map[refs.Ref]bool{}, swept: map[*step]bool{},
		mapUsers: map[refs.Ref][]refs.Ref{}, drains: map[refs.Ref][]*step{},
	}
	maps.DeleteFunc(p.unwanted, func(r refs.Ref, unwanted bool) bool { return !unwanted || r.Kind == refs.ForwardingRules }) // those leave by retireRules alone
	for _, r := range slices.SortedFunc(maps.Keys(p.unwanted), refs.Compare) {
		c.sweep(r)
	}
	for _, r := range slices.SortedFunc(maps.Keys(p.released), refs.Compare) {
		if p.exists(r) && !p.live.inferred[r] && !p.isOurs(r) && kinds.Of(r.Kind).Message != nil && len(lists.Filter(p.referrers[r], p.exists)) == 0 {
			p.note("%s is left behind, unused: something else made it, so safelb does not delete it.", r.Short())
		}
	}
}

// sweep deletes r after all that refers to it, and reports whether it is gone.
func (c *collector) sweep(r refs.Ref) (gone bool) {
	if c.visited[r] || !c.unwanted[r] || !c.isOurs(r) {
		return c.last[r] != nil && !c.exists(r)
	}
	c.visited[r] = true
	if places := c.unseenUsersOf(r); places != "" {
		c.note("%s is no longer wanted, but stays for now, since something in %s may refer to it.", r.Short(), places)
		return false
	}
	// An entry is in use for as long as its map is.
	subject, users := r, c.usersOf(r)
	if r.Kind == refs.CertificateMapEntries {
		subject = r.Container()
		users = c.proxiesOf(subject)
	}
	for _, user := range users {
		c.sweep(user)
	}
	if i := slices.IndexFunc(users, func(user refs.Ref) bool { return !c.sweep(user) }); i >= 0 {
		if !c.isOurs(users[i]) || listKeys[r.Kind] != "" {
			c.note("%s is no longer wanted, but stays, since %s refers to it.", r.Short(), users[i])
		}
		return false
	}
	after := c.drained(subject)
	s := c.remove(r, "The spec no longer wants it, and nothing refers to it.").follow(after...)
	if c.swept[s] = true; subject == r {
		s.follow(c.released[r]...)
	}
	if r.Kind == refs.Addresses {
		s.risk(ReleasesAddress, r.Name, "%s (%s) would be released, and cannot be had back.", r.Short(), body.String(c.live.resources[r], "address"))
	}
	return true
}

// proxiesOf skips the entries of a map, of which there can be thousands.
func (c *collector) proxiesOf(certMap refs.Ref) []refs.Ref {
	if _, known := c.mapUsers[certMap]; !known {
		c.mapUsers[certMap] = lists.Filter(c.usersOf(certMap), func(r refs.Ref) bool { return r.Parent == "" })
	}
	return c.mapUsers[certMap]
}

// drained returns what must be done before no front end uses r any more. With no write
// that lets it go, an interrupted run may have done so a moment ago.
func (c *collector) drained(r refs.Ref) []*step {
	if after, known := c.drains[r]; known {
		return after
	}
	after := c.released[r]
	delay := drainDelay
	switch r.Kind {
	case refs.Addresses, refs.DNSAuthorizations:
		return nil
	case refs.CertificateMaps, refs.SSLPolicies, refs.URLMaps:
		// A write to a proxy can be held up behind certificates that are still spreading.
		delay = certificateDelay
	case refs.Certificates, refs.SSLCertificates:
		// Google's 10 minutes are for a successor that was attached long before.
		if r.Kind == refs.Certificates || !c.certificate(r).Managed || slices.ContainsFunc(c.finalSource().all, isUploaded) {
			delay = uploadedDelay
		}
	}
	mayBeInUse := func(s *step) bool {
		return !c.swept[s] && s.Write.Resource.Kind != refs.ForwardingRules || s.Write.Method != Delete
	}
	if len(after) == 0 || slices.ContainsFunc(after, mayBeInUse) {
		wait := Step{ID: stepID("drain", r), Action: "let traffic drain", Subject: r.Name, Reason: "Some front ends use it for a while after it is let go."}
		after = []*step{c.pause(wait, delay, after...)}
	}
	c.drains[r] = after
	return after
}
