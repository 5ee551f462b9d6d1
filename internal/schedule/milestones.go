package schedule

import (
	"net/netip"

	"github.com/safelb/safelb/refs"
)

// Milestone is something that becomes true while a plan runs. One phase provides each type
// of milestone, with [Provide], and the others [Step.Require] it. This file lists them all,
// so it shows every way in which one phase's steps can wait for another's.
type Milestone interface{ milestone() }

// Provided by the backends phase.
type (
	// Warm holds once a route has referred to a backend for long enough that front ends know it.
	Warm struct{ Backend refs.Ref }
	// Ready holds once a backend that had no traffic is warm and healthy.
	// For a trial copy, the writes that it proves are made too.
	Ready struct{ Backend refs.Ref }
	// Working holds once a backend that needs no warming is shown to work now: healthy, or ready.
	Working struct{ Backend refs.Ref }
	// Protected holds once any protection that a backend gains is in force everywhere.
	// If it Gains requests, that includes protection from an interrupted run.
	Protected struct {
		Backend refs.Ref
		Gains   bool
	}
)

// Provided by the routing phase.
type (
	// Probed holds once a live URL map refers to a backend, which starts its health checks.
	Probed struct{ Backend refs.Ref }
	// Routed holds once the final URL map is written, and its backends are ready.
	Routed struct{}
	// RoutedEarly is like Routed, for the names that get their routes before a redirect starts.
	RoutedEarly struct{}
)

// Provided by the frontends phase.
type (
	// RulesWritten holds once every final forwarding rule exists and leads to its proxy.
	RulesWritten struct{}
	// Answering holds once every final forwarding rule answers everywhere.
	Answering struct{}
)

// Provided by the certificates phase.
type (
	// Attached holds once the load balancer offers a certificate, issued or not.
	Attached struct{ Certificate refs.Ref }
	// Issued holds once a name's final certificate is issued and attached.
	Issued struct{ Name string }
	// Spread holds once a certificate is issued and served everywhere.
	Spread struct{ Certificate refs.Ref }
	// Serves holds once a name is served everywhere with its final certificate.
	Serves struct{ Name string }
	// LetGo holds once a name has lost the certificate that it is to lose.
	LetGo struct{ Name string }
)

// Provided by the records phase.
type (
	// Validatable holds once the spec's zones have the records by which Google validates a certificate.
	Validatable struct{ Certificate refs.Ref }
	// RecordsExpired holds once no resolver has the records that were derived from a certificate or a DNS authorization,
	// or those that the plan takes off an address. A rule stands for its ephemeral address.
	RecordsExpired struct{ Resource refs.Ref }
	// Reachable holds once a name, if it is one of ours, resolves here for everyone and is served.
	Reachable struct{ Name string }
	// Unvisited holds once DNS no longer sends anyone to a retired frontend's address.
	Unvisited struct{ Address netip.Addr }
)

func (Warm) milestone()           {}
func (Ready) milestone()          {}
func (Working) milestone()        {}
func (Protected) milestone()      {}
func (Probed) milestone()         {}
func (Routed) milestone()         {}
func (RoutedEarly) milestone()    {}
func (RulesWritten) milestone()   {}
func (Answering) milestone()      {}
func (Attached) milestone()       {}
func (Issued) milestone()         {}
func (Spread) milestone()         {}
func (Serves) milestone()         {}
func (LetGo) milestone()          {}
func (Validatable) milestone()    {}
func (RecordsExpired) milestone() {}
func (Reachable) milestone()      {}
func (Unvisited) milestone()      {}
