package certificates

import (
	"cmp"
	"slices"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

const (
	takesToSpread   = "An issued certificate takes this long to be served everywhere."
	inUseOnceActive = "An entry is in use everywhere once it is ACTIVE."
)

func (p *planner) provide() {
	schedule.Provide(p.Steps, func(m schedule.Attached) []*schedule.Step { return p.attachments[p.World.Certificate(m.Certificate)] })
	schedule.Provide(p.Steps, func(m schedule.Issued) []*schedule.Step { return p.ready(m.Name) })
	schedule.Provide(p.Steps, func(m schedule.Spread) []*schedule.Step {
		return []*schedule.Step{p.spread(p.World.Certificate(m.Certificate))}
	})
	schedule.Provide(p.Steps, func(m schedule.Serves) []*schedule.Step {
		return []*schedule.Step{p.serves(m.Name).Require(schedule.RulesWritten{})}
	})
	schedule.Provide(p.Steps, func(m schedule.LetGo) []*schedule.Step { return []*schedule.Step{p.letGo[m.Name]} })
}

// afterRules makes a step follow the forwarding rules, unless those are waiting for this phase to create their proxy.
func (p *planner) afterRules(s *schedule.Step) *schedule.Step {
	if p.NewProxy != nil {
		return s
	}
	return s.Require(schedule.RulesWritten{})
}

// issued returns a wait until a certificate is issued, or nil if it has been.
func (p *planner) issued(c *certificate) *schedule.Step {
	if c.State != certset.Pending {
		return nil
	}
	if p.issuances[c.Ref] == nil {
		label := schedule.Label{
			ID: p.Steps.ID("issued", c.Ref), Action: "wait for a certificate", Subject: subjectOf(c),
			Reason: "Google issues it once its names are validated, and serves it up to 30 minutes later.",
		}
		wait := schedule.Wait{Until: schedule.UntilIssued, Duration: schedule.IssuanceEstimate, Resource: c.Ref}
		p.issuances[c.Ref] = p.Steps.Wait(label, wait, p.Usable(c.Ref)).Require(schedule.Validatable{Certificate: c.Ref})
	}
	return p.issuances[c.Ref]
}

// canBeIssued is false for a certificate that has been, or that needs a load balancer which has no rule.
func (p *planner) canBeIssued(c *certificate, rules []refs.Ref) bool {
	getsTraffic := p.Proxy.IsZero() || len(rules) > 0
	return c.State == certset.Pending && (getsTraffic || !p.World.NeedsTraffic(c))
}

// awaitService adds the waits with which a run ends, though no step may need them.
func (p *planner) awaitService(rules []refs.Ref) {
	p.awaitIssuance(rules)
	if !slices.ContainsFunc(rules, func(rule refs.Ref) bool { return p.World.Rule(rule).IsHTTPS() }) {
		return
	}
	hadHTTPS := slices.ContainsFunc(p.World.RulesTo(refs.TargetHTTPSProxies, p.LB.Rules), p.World.Exists)
	for _, name := range p.Names {
		c := p.CertificateFor(name)
		if isOnItsWay := c != nil && (c.Works() || p.issuances[c.Ref] != nil); isOnItsWay && (!hadHTTPS || p.isNew(name)) {
			p.Steps.StepsFor(schedule.Serves{Name: name})
		}
	}
}

// isNew reports whether a name is not served yet, or not everywhere.
func (p *planner) isNew(name string) bool {
	return !p.Before.Serves(name) || schedule.UntilServed(p.World, p.LB, p.Before, name) > 0
}

func (p *planner) awaitIssuance(rules []refs.Ref) {
	for _, name := range p.Names {
		c := p.Final[name]
		if c == nil || !p.canBeIssued(c, rules) {
			continue
		}
		// Another owner's certificate is waited for only if some step needs it.
		if p.World.IsOurs(c.Ref) {
			p.issued(c)
		}
		if p.World.NeedsTraffic(c) {
			p.issuances[c.Ref].Follow(p.attachments[c]...).Require(schedule.RulesWritten{})
		}
	}
}

func delayOf(c *certificate) time.Duration {
	if c.Managed {
		return schedule.CertificateDelay
	}
	return schedule.UploadedDelay
}

// spread returns a wait until a certificate, as attached so far, is served everywhere.
func (p *planner) spread(c *certificate) *schedule.Step {
	label := schedule.Label{ID: p.Steps.ID("spread", c.Ref), Action: "let a certificate spread", Subject: subjectOf(c), Reason: takesToSpread}
	return p.Steps.Pause(label, delayOf(c), p.issued(c), p.Usable(c.Ref)).Follow(p.attachments[c]...).Left(p.leftToLoad(c, p.World.UsersOf(c.Ref)...))
}

// leftToLoad returns what the record leaves of the time that a certificate takes to be served from
// its holders: since it was issued or uploaded, and since the last write to each, which may have attached it.
func (p *planner) leftToLoad(c *certificate, holders ...refs.Ref) time.Duration {
	live := p.World.Live
	since := live.Changed(c.Ref)
	if c.Managed {
		since = live.Issued(c.Ref)
	}
	return max(since.Left(delayOf(c)), live.ChangedLast(lists.Filter(holders, p.World.IsLive)...).Left(schedule.UploadedDelay))
}

// proxiesChanged returns the age of the last write to the main proxy or a mirror.
func (p *planner) proxiesChanged() world.Age {
	return p.World.Live.ChangedLast(append([]refs.Ref{p.Proxy}, p.mirrors...)...)
}

// firstToServe returns a wait until the first of some certificates to be issued is served everywhere.
func (p *planner) firstToServe(certificates []*certificate) *schedule.Step {
	subject := human.Some(lists.Map(certificates, subjectOf))
	first := p.Steps.Enough(schedule.Label{
		ID: "issued first", Action: "wait for any one certificate", Subject: subject,
		Reason: "Whichever is issued first will do, so one that is stuck holds nothing back.",
	}, 1, lists.Map(certificates, p.issued))
	label := schedule.Label{ID: "spread first", Action: "let a certificate spread", Subject: subject, Reason: takesToSpread}
	return p.Steps.Pause(label, schedule.CertificateDelay, first)
}

// ready returns the steps after which the final source has an issued certificate for a name.
// There are none if no certificate can serve it.
func (p *planner) ready(name string) []*schedule.Step {
	c := p.CertificateFor(name)
	if c == nil {
		return nil
	}
	return slices.Concat([]*schedule.Step{p.issued(c), p.entryActive(name)}, p.attachments[c], p.entryWrites[name])
}

// serves returns a wait until a name is served everywhere from the final source, or nil if it cannot be.
func (p *planner) serves(name string) *schedule.Step {
	c := p.CertificateFor(name)
	if c == nil {
		return nil
	}
	live, delay, sinceProxy := p.World.Live, delayOf(c), schedule.UploadedDelay
	if c.Ref.Kind == refs.Certificates && lbtype.IsEdge(p.LB.Type) {
		delay, sinceProxy = schedule.CertificateDelay, schedule.CertificateDelay // it is in a map, which may be newly attached
	}
	label := schedule.Label{ID: "serve " + name + " with " + c.Ref.Name, Action: "let a certificate spread", Subject: name, Reason: takesToSpread}
	s := p.Steps.Pause(label, delay, p.ready(name)...).Follow(p.switched)
	return s.Left(p.leftToLoad(c, p.Before.Entries[p.Before.Key(name)]), p.proxiesChanged().Left(sinceProxy), live.Unsettled(sinceProxy, p.LB.Rules...))
}

// servedAsItIs returns a wait until a name is served everywhere with a certificate that it has already.
func (p *planner) servedAsItIs(name string) *schedule.Step {
	label := schedule.Label{ID: "serve " + name, Action: "let a certificate spread", Subject: name, Reason: takesToSpread}
	return p.Steps.Pause(label, schedule.CertificateDelay).Left(schedule.UntilServed(p.World, p.LB, p.Before, name))
}

// entryActive returns a wait until a name's entry is ACTIVE, or nil if it is, or there is none.
func (p *planner) entryActive(name string) *schedule.Step {
	entry, writes := p.Before.Entries[name], p.entryWrites[name]
	if len(writes) > 0 {
		entry = writes[0].Write.Resource
	} else if !view.Entry(p.World.Raw(entry)).IsPending() {
		return nil
	}
	return p.awaitEntry("active", entry, name, inUseOnceActive).Follow(writes...)
}

func (p *planner) awaitEntry(verb string, entry refs.Ref, host, reason string) *schedule.Step {
	label := schedule.Label{ID: p.Steps.ID(verb, entry), Action: "wait for a map entry", Subject: cmp.Or(host, "PRIMARY"), Reason: reason}
	return p.Steps.Wait(label, schedule.Wait{Until: schedule.UntilActive, Duration: schedule.ConfigDelay, Resource: entry})
}

// wildcardServes returns the waits until an entry for a host's wildcard, which stays as it is, can take the host over from its own entry.
// Whoever made that entry may have written it, or had its certificate issued, a moment ago.
func (p *planner) wildcardServes(live world.CertificateSource, host string) []*schedule.Step {
	wildcard := certset.Wildcard(host)
	entry, c := live.Entries[wildcard], world.Best(live.ByHost[wildcard])
	if wildcard == world.Primary || !p.World.Exists(entry) || !c.Works() || !live.Serves(host) {
		return nil
	}
	return []*schedule.Step{p.spread(c), p.entryInForce(entry, wildcard, inUseOnceActive)}
}

// entryInForce returns a wait until an entry that was read as pending is ACTIVE, or nil. Unlike
// entryActive it follows no write of the plan, since that might wait for a stuck certificate.
func (p *planner) entryInForce(entry refs.Ref, host, reason string) *schedule.Step {
	if !view.Entry(p.World.Live.Resources[entry]).IsPending() {
		return nil
	}
	return p.awaitEntry("in force", entry, host, reason)
}
