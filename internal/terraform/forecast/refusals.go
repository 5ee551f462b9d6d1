package forecast

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/terraform/provider"
	"github.com/safelb/safelb/internal/terraform/tffile"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// These are the refusals that come from the order of the calls. Those of one call's content are in rules.go.

func (a *apply) refuse(c *call, subject string, advice Advice, format string, args ...any) {
	a.refusals = append(a.refusals, Finding{Hazard: hazard.New(Refused, subject, format, args...), Address: c.Address, Advice: advice})
}

// mayRace is for two calls that Terraform makes side by side. The apply is played on as if they went well.
func (a *apply) mayRace(c *call, subject string, advice Advice, format string, args ...any) {
	a.mayRefuse(c, subject, advice, format+" Terraform puts the two calls in no order, so this may be refused.", args...)
}

func (a *apply) mayRefuse(c *call, subject string, advice Advice, format string, args ...any) {
	a.refuse(c, subject, advice, format, args...)
	a.refusals[len(a.refusals)-1].IsPossible = true
}

// mayDelete needs every user of a resource to have let go of it.
func (a *apply) mayDelete(c *call) bool {
	ref := c.Old.Ref
	if c.IsUndeletable() {
		a.refuse(c, nameOf(c.Old), Advice{Text: "If it is to go, lift the protection in an earlier apply."}, "%s is protected from deletion, so the provider stops at it.", describe(c.Old))
		return false
	}
	if !usersKeepIt(c.resource) {
		return true
	}
	var racing *resource
	for _, user := range a.old.users[ref] {
		switch release := a.release(user, ref); {
		case comesWithParent(user):
		case release != nil && release.outcome == done && c.follows(release):
		case release != nil && release.outcome != started && !release.follows(c) && a.run(release):
			racing = user
		default:
			_, isOrderKnown := a.createsFirst[c.Block]
			if release != nil && c.Action == tffile.Delete && !isOrderKnown && release.follows(c) {
				a.mayGoLast[c.resource] = true
			}
			a.refuse(c, ref.Name, adviseInUse(c.resource, user, release != nil), "%s is deleted while %s still uses it, which Google refuses.", describe(c.Old), describe(user.Old))
			return false
		}
	}
	if racing != nil {
		a.mayRace(c, ref.Name, adviseReference(racing, c.resource), "%s is deleted while %s may still use it.", describe(c.Old), describe(racing.Old))
	}
	return true
}

// mayWrite needs a resource's name and place to be free, what it refers to to exist, and its content to be valid.
func (a *apply) mayWrite(c *call) bool {
	return (c.Action == tffile.Update && c.Old.Ref == c.New.Ref || a.findsPlace(c)) && a.findsTargets(c) && a.isValid(c)
}

// A claim is something that only one resource can have.
type claim struct {
	place refs.Ref
	what  string
}

// A holding is a version of a resource that has a claim.
type holding struct {
	*resource
	provider.Version
	isOld bool
}

func claimsOf(v provider.Version) []claim {
	claims := []claim{{v.Ref, "that name"}}
	switch v.Ref.Kind {
	case refs.ForwardingRules:
		if rule := view.Rule(v.Content); rule.Port() != 0 && view.IsProxy(rule.Target()) {
			place := refs.Ref{Name: rule.IP().String(), Region: v.Ref.Region}
			if rule.IP().IsPrivate() { // two networks can hold the same address
				place.Parent = rule.Subnetwork().Name
			}
			claims = append(claims, claim{place, fmt.Sprintf("port %d of that address", rule.Port())})
		}
	case refs.CertificateMapEntries:
		claims = append(claims, claim{v.Ref.Collection(), "the entry for " + cmp.Or(view.Entry(v.Content).Host(), "PRIMARY")})
	case refs.DNSAuthorizations:
		claims = append(claims, claim{v.Ref.Collection(), "the record " + view.Authorization(v.Content).Challenge().Name})
	}
	return claims
}

func (a *apply) hold(h holding) {
	for _, c := range claimsOf(h.Version) {
		a.claims[c] = append(a.claims[c], h)
	}
}

func (a *apply) findsPlace(c *call) bool {
	for _, wanted := range claimsOf(c.New) {
		for _, holder := range a.claims[wanted] {
			deletion := a.deletions[holder.resource]
			if holder.Action == tffile.Update && holder.Old.Ref != holder.New.Ref {
				deletion = a.writes[holder.resource]
			}
			goes := holder.isOld && deletion != nil && !holder.IsAbandoned()
			switch {
			case goes && deletion.outcome == done && c.follows(deletion):
			case goes && deletion.outcome != started && !deletion.follows(c) && a.run(deletion):
				// That holds for a record set too: the provider overwrites what it has just read, and fails if that is gone by then.
				a.raced[c.resource] = holder.resource
				a.mayRace(c, nameOf(c.New), adviseMove(holder.resource, c.resource), "%s is created while %s may still have %s.", describe(c.New), holder.Address, wanted.what)
				return true
			case c.Kind == refs.RecordSets: // the provider overwrites it, which is no refusal
			default:
				other := holder.Address + " (" + nameOf(holder.Version) + ")"
				if holder.resource == c.resource {
					other = nameOf(holder.Version) + ", which it replaces, still"
				} else if holder.IsDeposed {
					other = "the object that an earlier apply left of " + other
				}
				a.refuse(c, nameOf(c.New), adviseTaken(c.resource, holder.resource), "%s is created while %s has %s, which Google refuses.", describe(c.New), other, wanted.what)
				return false
			}
		}
	}
	return true
}

// findsTargets takes what is not in the state to exist.
func (a *apply) findsTargets(c *call) bool {
	had := a.old.targets(c.Old)
	for _, target := range a.planned.targets(c.New) {
		maker := a.writes[a.planned.byRef[target]]
		isMisplaced := func(r refs.Ref) bool { return r.Name == target.Name && target.Kind == refs.SSLCertificates }
		switch isKept := c.Action == tffile.Update && slices.Contains(had, target); {
		case isKept:
		case a.planned.byRef[target] == nil && slices.ContainsFunc(c.Misplaced, isMisplaced):
			a.refuse(c, target.Name, adviseMisplaced(c.resource, a.typeOf(c.New.Ref)), "%s is a Certificate Manager certificate. In ssl_certificates the provider sends it as %s, which Google does not find.", target.Name, target.Short())
			return false
		case a.planned.byRef[target] == nil && a.old.byRef[target] != nil && !a.old.byRef[target].IsAbandoned():
			a.refuse(c, target.Name, Advice{Text: "Keep " + a.old.byRef[target].Address + ", or refer to its successor."}, "%s comes to refer to %s, which this plan deletes.", describe(c.New), target.Short())
			return false
		case maker == nil || !maker.Action.Creates() || maker.outcome == done && c.follows(maker):
		case a.run(maker):
			a.mayRace(c, target.Name, adviseReference(c.resource, maker.resource), "%s refers to %s, which may not exist yet.", describe(c.New), target.Short())
		default:
			return false // for the reason that is given already
		}
	}
	return true
}

// nameOf returns the name of a resource, or the owner of a record set.
func nameOf(v provider.Version) string {
	if v.Ref.Kind == refs.RecordSets {
		return ownerOf(v)
	}
	return v.Ref.Name
}

func describe(v provider.Version) string {
	if v.Ref.Kind == refs.RecordSets {
		return "the record " + v.Ref.Name
	}
	return v.Ref.Short()
}
