package lbplan

import (
	"slices"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

const takesToSpread = "An issued certificate takes this long to be served everywhere."

// issued returns a wait until a certificate is issued, or nil if it has been.
func (p *planner) issued(c *certificate) *step {
	if c.State != certset.Pending {
		return nil
	}
	return p.wait(Step{
		ID: stepID("issued", c.Ref), Action: "wait for a certificate", Subject: subjectOf(c),
		Reason: "Google issues it once its names are validated, and serves it up to 30 minutes later.",
	}, Wait{Until: Issued, Duration: issuanceEstimate, Resource: c.Ref}, p.usable[c.Ref])
}

// canBeIssued is false for a certificate that has been, or that needs a load balancer which has no rule.
func (p *planner) canBeIssued(c *certificate) bool {
	return c.State == certset.Pending && (!p.needsTraffic(c) || p.front.https.IsZero() || len(p.front.rules) > 0)
}

// awaitIssuance lets an apply end only once the spec's certificates are issued.
func (p *planner) awaitIssuance() {
	for _, name := range p.certs.wanted {
		c := p.certs.keepers[name]
		if c == nil || !p.canBeIssued(c) {
			continue
		}
		if p.isOurs(c.Ref) {
			p.issued(c)
		}
		if p.needsTraffic(c) {
			p.byID[stepID("issued", c.Ref)].follow(p.certs.attached[c]...).follow(p.front.arrivals...)
		}
	}
}

func delayOf(c *certificate) time.Duration {
	if c.Managed {
		return certificateDelay
	}
	return uploadedDelay
}

// spread returns a wait until a certificate, as attached so far, is served everywhere.
// It may have been issued a moment ago, so the whole time is waited.
func (p *planner) spread(c *certificate) *step {
	wait := Step{ID: stepID("spread", c.Ref), Action: "let a certificate spread", Subject: subjectOf(c), Reason: takesToSpread}
	return p.pause(wait, delayOf(c), p.issued(c), p.usable[c.Ref]).follow(p.certs.attached[c]...)
}

// firstToServe returns a wait until the first of some certificates to be issued is served everywhere.
func (p *planner) firstToServe(certificates []*certificate) *step {
	subject := joinSome(lists.Map(certificates, subjectOf))
	first := p.enough(Step{
		ID: "issued first", Action: "wait for any one certificate", Subject: subject, Reason: "Whichever is issued first will do, so one that is stuck holds nothing back.",
	}, 1, lists.Map(certificates, p.issued))
	return p.pause(Step{ID: "spread first", Action: "let a certificate spread", Subject: subject, Reason: takesToSpread}, certificateDelay, first)
}

// ready returns the steps after which the final source has an issued certificate for a name.
// It returns a nil certificate if none can serve.
func (p *planner) ready(name string) (*certificate, []*step) {
	c := p.certs.keepers[name]
	if c == nil {
		c = bestOf(p.finalSource().offers(name))
	}
	if c == nil || c.State == certset.Failed {
		return nil, nil
	}
	return c, slices.Concat([]*step{p.issued(c), p.entryActive(name)}, p.certs.attached[c], p.certs.entered[name])
}

// serves returns a wait until a name is served everywhere from the final source.
func (p *planner) serves(name string) (*step, bool) {
	c, after := p.ready(name)
	if c == nil {
		return nil, false
	}
	delay := delayOf(c)
	if c.Ref.Kind == refs.Certificates && slices.Contains(edgeTypes, p.lb.typ) {
		delay = certificateDelay // it is in a map, which may have been attached a moment ago
	}
	wait := Step{ID: StepID("serve " + name + " with " + c.Ref.Name), Action: "let a certificate spread", Subject: name, Reason: takesToSpread}
	return p.pause(wait, delay, after...).follow(p.certs.switched).follow(p.front.arrivals...), true
}
