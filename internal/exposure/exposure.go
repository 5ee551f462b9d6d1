// Package exposure says who is served, how, and behind what protection, and so what a change takes away.
//
// Two worlds go in, one before a change and one after. Each is described from outside, as a client
// meets it: a name resolves to an address, a forwarding rule there leads to a proxy, the proxy presents a
// certificate, and its URL map sends each class of request to a backend. Every load balancer and every
// zone that was read counts, not only the spec's. Out comes every hazard. No other package raises one.
//
// A fact is yes, no or unknown, and unknown is not safe. Where a loss can be neither shown nor ruled
// out, the hazard is unproven, and [Result.Wanted] lists what could be read to settle it. But a false
// alarm is a fault too: a name that was never served can lose nothing.
//
// Only the two ends are compared. That the states between them are safe is the work of the phases,
// and [Proofs] says what their waits establish.
package exposure

import (
	"net/netip"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// Change is what is to be judged.
type Change struct {
	Before, After *world.World
	// Written are the resources that differ between the two.
	Written []refs.Ref
	// Records are the changes to the records of each zone.
	Records []*world.ChangedZone
	// Chains holds the PEM of the certificates that are uploaded or renewed.
	Chains map[refs.Ref]string

	// LB is the load balancer that the change is about, as it was, and Rules are its final rules.
	LB    *world.LoadBalancer
	Rules []refs.Ref
	// Domains are the names that its owner says it has.
	Domains []string
	// Rerouted is the difference between its URL map and FinalURLMap, if that is known already.
	Rerouted    *routes.Difference
	FinalURLMap refs.Ref

	Proofs Proofs
}

// Proofs are what the steps of a change establish as it runs.
type Proofs struct {
	// Tried are the services whose new way of being probed is first tried on a copy.
	Tried []refs.Ref
	// Moved gives, for a retired address, the names that must be seen to have left it before it goes.
	Moved map[netip.Addr][]string
}

// Finding is a hazard, with what brings it about.
type Finding struct {
	hazard.Hazard
	// Causes are resources, the likeliest first, whose change is to blame.
	Causes []refs.Ref
	// Names are those whose records or certificate are to blame. They count before Causes.
	Names []string
	// ByDNS says that it is their records.
	ByDNS bool
}

// Result is what a comparison found.
type Result struct {
	Findings []Finding
	// Warnings are about what will not work, but was not working before either.
	Warnings []string
	Wanted   Evidence
}

// Evidence is what a comparison would like to have been read, whether or not it was.
type Evidence struct {
	// DNS asks for all the project's zones, and for its load balancers if those were not read.
	DNS bool
	// Resources are single ones: Cloud Run services, and other projects' backends and groups.
	Resources []refs.Ref
}

// A comparison holds the two sides, and gathers what is lost between them.
type comparison struct {
	Change
	Result
	before, after *side
	final         []*entrance // those of Rules

	written   map[refs.Ref]bool
	handOvers map[handOver][]string // the names that DNS moves along each
	isWhole   map[handOver]bool     // it is for all names, not only those
	order     []handOver
	fallbacks []handOver             // from a scheme that ends to the other
	moved     map[string]bool        // the names whose answer changes
	found     map[hazard.Hazard]bool // by keyOf

	uncertain []Finding // those of routes that may have no clients

	needsAllZones bool
	// presumesClients says that each route counts as used, since the worlds may lack some of the records.
	presumesClients bool

	// These are worked out when first needed.
	doubts     map[[2]*certset.Certificate]doubt // by the new certificate and the old
	direct     map[*entrance]bool
	ownChanges map[ownerInZone]bool
	reroutings map[handOver]rerouting
	servedAt   map[string][]*entrance
	wasServing map[refs.Ref]bool
}

// Compare returns all that a change takes away, or may.
func Compare(change Change) Result {
	c := newComparison(change)
	c.compareEntrances()
	c.compareBehindEntrances()
	c.Wanted.Resources = lists.Distinct(c.Wanted.Resources)
	return c.Result
}

func newComparison(change Change) *comparison {
	c := &comparison{
		Change: change, written: lists.Set(change.Written),
		handOvers: map[handOver][]string{}, isWhole: map[handOver]bool{}, moved: map[string]bool{}, reroutings: map[handOver]rerouting{},
		found: map[hazard.Hazard]bool{}, doubts: map[[2]*certset.Certificate]doubt{}, direct: map[*entrance]bool{},
	}
	c.before, c.after = describeBefore(change), describeAfter(change)
	c.final = lists.Filter(lists.Map(c.Rules, c.after.entranceOf), func(e *entrance) bool { return e != nil })
	return c
}

// compareBehindEntrances follows the hand-overs that have been found, and those that DNS adds.
func (c *comparison) compareBehindEntrances() {
	c.compareCertificates()
	c.compareAnswers()
	c.compareAliasesOfNewDomains()
	for _, h := range c.order {
		c.compareReach(h)
		c.compareFront(h)
	}
	c.followNewRedirects()
	c.compareRequests()
	c.compareOthersHosts()
	c.compareLastingRedirects()
	c.compareRenewals()
	c.compareBackends()
	c.addUncertain()
	c.compareResources()
}

// add keeps the first finding of each loss.
func (c *comparison) add(f Finding) {
	if key := keyOf(f.Hazard); !c.found[key] {
		c.found[key], c.Findings = true, append(c.Findings, f)
	}
}

// keyOf returns what tells one loss from another.
func keyOf(h hazard.Hazard) hazard.Hazard {
	if h.Kind != hazard.OverwritesRecord { // each lost value is shown
		h.Message = ""
	}
	return h
}

// flag adds a hazard that a change to some resources brings about.
func (c *comparison) flag(h hazard.Hazard, causes ...refs.Ref) {
	c.add(Finding{Hazard: h, Causes: causes})
}

func (c *comparison) isDropped(name string) bool {
	return c.found[hazard.Hazard{Kind: hazard.DropsDomain, Subject: name}]
}

// wrote reports whether the change writes a resource of any of the kinds.
func (c *comparison) wrote(kinds ...refs.Kind) bool {
	return slices.ContainsFunc(c.Written, func(r refs.Ref) bool { return slices.Contains(kinds, r.Kind) })
}
