package world

import (
	"cmp"
	"slices"
	"strings"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/issuance"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/placeholder"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

var certificateStates = map[issuance.Status]certset.State{
	{}:                          certset.Pending,
	{Valid: true}:               certset.Issued,
	{Valid: true, Failed: true}: certset.RenewalFailed,
	{Failed: true}:              certset.Failed,
}

// Certificate returns the one value that stands for a certificate of either API.
func (w *World) Certificate(r refs.Ref) *certset.Certificate {
	if c := w.certificates[r]; c != nil {
		return c
	}
	o := w.Live.Resources[r]
	c := &certset.Certificate{
		Ref: r, Names: view.Certificate(o).Names(), Managed: view.Certificate(o).IsManaged(),
		State:       certificateStates[issuance.Of(o, w.Live.ObservedAt)],
		RateLimited: slices.ContainsFunc(issuance.Problems(o), issuance.Problem.IsRateLimit),
		Own:         w.markOf(o).Owner == w.Owner,
		Retry:       strings.HasSuffix(r.Name, naming.RetrySuffix),
	}
	if c.State == certset.Pending {
		c.Created = view.Resource(o).Created()
	}
	if w.certificates == nil {
		w.certificates = make(map[refs.Ref]*certset.Certificate, len(w.byKind[refs.Certificates]))
	}
	w.certificates[r] = c
	return c
}

// NeedsTraffic reports whether a certificate is issued only once it is attached, and
// its names lead to the load balancer.
func (w *World) NeedsTraffic(c *certset.Certificate) bool {
	content := w.Raw(c.Ref)
	if content == nil { // an interim certificate serves a name, and is deleted later in the same plan
		content = w.deleted[c.Ref]
	}
	return c.Managed && !view.Certificate(content).IsIssuedWithoutTraffic()
}

// AwaitsTraffic reports whether a certificate needs traffic, and is not issued yet.
func (w *World) AwaitsTraffic(c *certset.Certificate) bool {
	return c != nil && c.State == certset.Pending && w.NeedsTraffic(c)
}

// FailingNames returns those of a certificate's names that fail validation, unless only time can help.
func (w *World) FailingNames(c *certset.Certificate) []string {
	if c.State == certset.Issued || c.RateLimited {
		return nil
	}
	problems := issuance.Problems(w.Raw(c.Ref))
	return lists.Filter(c.Names, func(name string) bool {
		// One record proves both a domain and its wildcard. Only CAA tells them apart.
		return slices.ContainsFunc(problems, func(x issuance.Problem) bool {
			return x.Domain == name || certset.Base(x.Domain) == certset.Base(name) && !x.IsCAA()
		})
	})
}

// HowToDelete tells a user how to be rid of a failed certificate, which Google keeps while anything holds it.
func (w *World) HowToDelete(c *certset.Certificate) string {
	if users := w.UsersOf(c.Ref); len(users) > 0 {
		return "free it from " + human.Some(lists.Map(users, refs.Ref.Short)) + ", delete it"
	}
	return "delete it"
}

// AuthorizationsOf returns the DNS authorizations of a certificate, live or planned.
func (w *World) AuthorizationsOf(c *certset.Certificate) []refs.Ref {
	if found, known := w.authorizations[c]; known {
		return found
	}
	found := w.Targets(c.Ref, w.known(c.Ref))
	if len(found) > 1 { // each of its many names asks
		w.authorizations[c] = found
	}
	return found
}

// ChallengeOf returns the CNAME of a DNS authorization. One that is yet to be made has placeholders.
func (w *World) ChallengeOf(authorization refs.Ref) dnszone.Challenge {
	if live := w.Live.Resources[authorization]; live != nil {
		return view.Authorization(live).Challenge()
	}
	domain := view.Authorization(w.Raw(authorization)).Domain()
	name := view.FixedChallengeName(domain)
	if w.IsPerProject(authorization) {
		name = placeholder.Field(authorization, view.ChallengeNameField)
	}
	return dnszone.Challenge{Domain: domain, Name: name, Target: placeholder.Field(authorization, view.ChallengeTargetField)}
}

// IsNotFailed reports whether a certificate serves, or may yet.
func IsNotFailed(c *certset.Certificate) bool { return c.State != certset.Failed }

// Best returns a certificate that works, else one that may yet, else the first, else nil.
func Best(certificates []*certset.Certificate) *certset.Certificate {
	for _, isGood := range []func(*certset.Certificate) bool{(*certset.Certificate).Works, IsNotFailed} {
		if i := slices.IndexFunc(certificates, isGood); i >= 0 {
			return certificates[i]
		}
	}
	return cmp.Or(certificates...)
}

// ProblemsOf returns what keeps one of a certificate's names from being validated.
func (w *World) ProblemsOf(c *certset.Certificate, name string) []issuance.Problem {
	return lists.Filter(issuance.Problems(w.Raw(c.Ref)), func(x issuance.Problem) bool { return x.Domain == name || x.Domain == "" })
}
