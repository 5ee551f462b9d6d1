package certset

import (
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// State is how far a certificate has come.
type State int

// The states of a certificate.
const (
	Pending       State = iota // not issued yet, and Google keeps trying
	Issued                     // valid now
	RenewalFailed              // valid now, but it will not be renewed
	Failed                     // it will never be issued, or it has expired
)

// Certificate is a certificate of either API, live or still to be made.
type Certificate struct {
	Ref         refs.Ref // zero for one that [Select] asks for
	Names       []string
	State       State
	Managed     bool // Google issues and renews it
	Own         bool // it was made for the same owner as the one who asks now
	RateLimited bool
	Created     time.Time // where slots are short, a stuck certificate makes way only for a newer one
	// Retry marks the one replacement that is made after a final failure.
	Retry bool
}

// isRequest reports whether the certificate is still to be made.
func (c *Certificate) isRequest() bool { return c.Ref.IsZero() }

// Works reports whether the certificate can serve now.
func (c *Certificate) Works() bool {
	return c != nil && (c.State == Issued || c.State == RenewalFailed)
}

// Covers reports whether any of the certificate's names is valid for host.
func (c *Certificate) Covers(host string) bool {
	names := c.names()
	return slices.Contains(names, hostname.Normal(host)) || slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "*.") && Covers(name, host) })
}

// Overlaps reports whether there is a host that both certificates are valid for.
func (c *Certificate) Overlaps(other *Certificate) bool {
	return slices.ContainsFunc(c.names(), other.Covers) || slices.ContainsFunc(other.names(), c.Covers)
}

// HasFailed reports whether the certificate will not be issued, or not renewed.
func (c *Certificate) HasFailed() bool {
	return c != nil && (c.State == Failed || c.State == RenewalFailed)
}

func isManaged(c *Certificate) bool { return c.Managed }

func containsAny(list, certificates []*Certificate) bool {
	return len(lists.OnlyIn(certificates, list)) < len(certificates)
}

type nameSet map[string]bool

func (s nameSet) hasAny(c *Certificate) bool {
	return slices.ContainsFunc(c.names(), func(name string) bool { return s[name] })
}

func (s nameSet) hasAll(c *Certificate) bool {
	return !slices.ContainsFunc(c.names(), func(name string) bool { return !s[name] })
}

// awaitedBy reports whether c is not issued because it waits for one of these names.
func (s nameSet) awaitedBy(c *Certificate) bool {
	return c.State == Pending && !c.RateLimited && s.hasAny(c)
}

// stuck reports whether c waits for these failing names, and has no others.
func (s nameSet) stuck(c *Certificate) bool { return s.awaitedBy(c) && s.hasAll(c) }

// blocked reports whether c waits for these failing names, and has others that could be issued without them.
func (s nameSet) blocked(c *Certificate) bool { return s.awaitedBy(c) && !s.hasAll(c) }

type index = hostname.Index[*Certificate]

func newIndex(certificates ...*Certificate) index {
	return hostname.NewIndex(certificates, (*Certificate).names)
}

// isServed reports whether a certificate that works is valid for host.
func isServed(host string, by index) bool {
	return slices.ContainsFunc(by.ValidFor(host), (*Certificate).Works)
}
