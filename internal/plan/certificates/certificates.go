// Package certificates plans how each name gets from the certificate that serves it now to
// its final one, with no moment in which it has none.
//
// In go the spec's domains and certificate settings, and the HTTPS proxy that the frontends
// phase has chosen. Package certset picks the certificates; this package creates them, attaches
// them through a map or a list, and lets the old ones go once the new ones have spread.
// Out comes a [Result], which says which certificate serves which name in the end.
//
// It provides the milestones Attached, Issued, Spread, Serves and LetGo. It requires
// RulesWritten of the frontends phase, and Validatable of the records phase.
package certificates

import (
	"cmp"
	"maps"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

type certificate = certset.Certificate

// Input is what the earlier phases have decided.
type Input struct {
	// Proxy is the final HTTPS proxy. It is zero for a spec that only has a certificate map.
	Proxy refs.Ref
	// NewProxy is set if Proxy is yet to be created, which takes a certificate.
	// Its rules then come after this phase.
	NewProxy *converge.Decision
	// Rules are the final forwarding rules, if they have been planned.
	Rules []refs.Ref
	Zones world.Zones
}

// Result is what this phase has decided.
type Result struct {
	world.Coverage
	// LetGo are the names that lose a certificate, sorted.
	LetGo []string
	// Mirrors are the secondary proxies that get the same certificates as the main one.
	Mirrors []refs.Ref
	// AwaitService lets an apply end only once the spec's certificates are issued, and its new names are served.
	// Call it once the final rules are known.
	AwaitService func(rules []refs.Ref)
}

// A planner holds one run of this phase.
type planner struct {
	*converge.Draft
	Input
	world.Coverage

	mode      intent.CertificateMode
	switching bool            // from a source that serves to another
	inherited map[string]bool // wildcards that cover a name which is served now, and is no longer listed
	mirrors   []refs.Ref
	// replacedBy gives the new names that must be served before a dropped one goes.
	replacedBy map[string][]string

	kept           map[refs.Ref]bool     // certificates and authorizations that stay
	authorizations map[string][]refs.Ref // the live ones, by domain
	private        map[string]refs.Ref   // see indexPrivate

	attachments map[*certificate][]*schedule.Step // the writes that put a certificate to use
	entryWrites map[string][]*schedule.Step       // the writes that give a name its entry
	issuances   map[refs.Ref]*schedule.Step       // the waits for issuance that something has needed so far
	switched    *schedule.Step                    // the write that moves the proxy to its final source
	letGo       map[string]*schedule.Step         // the write after which a name has lost a certificate
}

func newPlanner(draft *converge.Draft, in Input) *planner {
	p := &planner{
		Draft: draft, Input: in,
		Coverage:    world.Coverage{Before: draft.World.SourceOf(draft.LB.HTTPS), Names: draft.Spec.Domains},
		kept:        map[refs.Ref]bool{},
		attachments: map[*certificate][]*schedule.Step{}, entryWrites: map[string][]*schedule.Step{},
		issuances: map[refs.Ref]*schedule.Step{}, letGo: map[string]*schedule.Step{},
	}
	p.ServedNow = func() []string { return p.LB.ServedNames(p.Before, p.Spec.Domains) }
	return p
}

// Plan takes the certificates to what the spec says.
func Plan(draft *converge.Draft, in Input) Result {
	p := newPlanner(draft, in)
	p.plan()
	return p.finish()
}

// Keep leaves the certificates as they are, for a spec that has no say in them.
func Keep(draft *converge.Draft, in Input) Result {
	p := newPlanner(draft, in)
	if p.After = p.Before; p.Proxy != p.LB.HTTPS {
		p.After = p.World.SourceOf(p.Proxy)
	}
	return p.finish()
}

// Drop discards the spec's certificates, for a load balancer that ends up with no HTTPS.
func Drop(draft *converge.Draft) Result {
	p := newPlanner(draft, Input{})
	p.discardUnkept()
	return p.finish()
}

func (p *planner) plan() {
	known := p.ProblemCount()
	mode, certMap := p.chooseMode()
	if p.checkIssuer(mode); p.ProblemCount() > known {
		return
	}
	p.mode, p.Final = mode, map[string]*certificate{}
	if p.Proxy.IsZero() {
		p.Before = p.World.MapSource(certMap)
	}
	p.switching = len(p.Before.All) > 0 && (certMap != p.Before.Map || p.Before.All[0].Ref.Kind != p.kind())
	if p.Spec.Domains != nil {
		unlisted := lists.Filter(lists.OnlyIn(p.Before.Names(), p.Spec.Domains), p.Before.Serves)
		p.inherited = lists.Set(lists.Map(unlisted, certset.Wildcard))
	}
	desired := p.desired()
	if p.Names = desired.Domains; p.ProblemCount() > known {
		return
	}
	p.findReplacedNames()
	if mode == intent.MapMode {
		p.planMap(desired, certMap)
	} else {
		p.planList(desired)
		p.After = p.World.SourceOf(p.Proxy)
	}
	p.discardUnkept()
	p.noteKeptIssuers()
}

func (p *planner) finish() Result {
	if p.mode == "" && p.Names == nil {
		p.Names = p.ServedNow()
	}
	p.provide()
	return Result{Coverage: p.Coverage, LetGo: slices.Sorted(maps.Keys(p.letGo)), Mirrors: p.mirrors, AwaitService: p.awaitService}
}

// hasTraffic reports whether a domain is served now, or covers a name that is.
func (p *planner) hasTraffic(domain string) bool {
	return p.Before.Serves(domain) || p.inherited[domain]
}

// takeSelection takes a selection as final: it creates what is asked for, and keeps the failures on record.
func (p *planner) takeSelection(selection certset.Selection) {
	for _, c := range selection.Final {
		if c.Ref.IsZero() {
			p.request(c)
		}
	}
	for _, c := range selection.Held {
		p.keep(c)
		switch name, howToDelete := c.Ref.Short(), p.World.HowToDelete(c); {
		case c.RateLimited && c.State == certset.Failed:
			p.As(report.RateLimited).Warn(
				"%s failed for good while rate-limited, so it is not replaced. Once the limit has passed, %s, and apply again.", name, howToDelete)
		case c.RateLimited:
			p.As(report.RateLimited).Warn("%s failed and is rate-limited, so it is not replaced yet. Apply again once the limit has passed.", name)
		default:
			p.As(report.IssuanceFailed).Warn(
				"%s failed, and so has a replacement, so none is made. Fix what status shows, %s, and apply again.", name, howToDelete)
		}
	}
}

func (p *planner) keep(certificates ...*certificate) {
	for _, c := range certificates {
		p.kept[c.Ref] = true
		for _, authorization := range p.World.AuthorizationsOf(c) {
			p.kept[authorization] = true
		}
	}
}

// discardUnkept gives up whatever of the spec's is not kept.
func (p *planner) discardUnkept() {
	for _, kind := range []refs.Kind{refs.SSLCertificates, refs.Certificates, refs.DNSAuthorizations, refs.CertificateMaps, refs.CertificateMapEntries} {
		for _, r := range p.World.OfKind(kind) {
			isOfFinalMap := r == p.After.Map || r.Parent != "" && r.Container() == p.After.Map
			if !p.kept[r] && !isOfFinalMap && p.World.IsOurs(r) {
				p.Discard(r)
			}
		}
	}
}

func refOf(c *certificate) refs.Ref { return c.Ref }

func subjectOf(c *certificate) string {
	if len(c.Names) == 1 {
		return c.Names[0]
	}
	return cmp.Or(human.Some(c.Names), c.Ref.Name)
}

// isValidFor reports whether there is a host that a certificate and a name, which may be a wildcard, have in common.
func isValidFor(name string) func(*certificate) bool {
	return (&certificate{Names: []string{name}}).Overlaps
}
