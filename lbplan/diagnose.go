package lbplan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/issuance"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// diagnoseDomains says what owners must publish, and what would leave a certificate stuck.
func (p *planner) diagnoseDomains() {
	p.warnOfDelegations()
	addresses, ours := p.finalAddresses(), p.ownIPs()
	moves := len(p.front.departures) > 0 || slices.ContainsFunc(p.front.rules, func(r refs.Ref) bool {
		address := p.addressOf(r, p.raw(r))
		return p.live.resources[r] == nil && !slices.ContainsFunc(p.lb.rules, func(old refs.Ref) bool { return p.addressOf(old, p.observed(old)) == address })
	})
	for _, name := range p.names() {
		keeper := p.certs.keepers[name]
		if moves || keeper != nil && !p.certs.before.serves(name) {
			p.publish = append(p.publish, p.ownerRecords(name, keeper, addresses)...)
		} else if keeper != nil && keeper.State != certset.Issued {
			p.publish = append(p.publish, p.ownerRecords(name, keeper, nil)...)
		}
		for _, z := range p.recordlessZones(name) {
			p.warn("%s", recordlessAdvice(z, name))
		}
		z := p.publicZone(name)
		if z == nil && keeper != nil && p.needsTraffic(keeper) && slices.ContainsFunc(p.problemsOf(keeper, name), issuance.Problem.IsAstray) {
			p.warn("Google does not find %s at the load balancer, so its certificate is stuck. Point it there alone; %s.", name, issuance.BehindProxy)
		}
		if z == nil && keeper != nil && keeper.State == certset.Pending && keeper.Own && len(p.zonesOf(name, true)) > 0 && !isPublicName(name) {
			p.warn("The certificate of %s will be stuck: no public authority issues for its top-level domain. Give it one under certificates.selfManaged or certificates.existing.", name)
		}
		if z == nil || keeper == nil || keeper.State == certset.Issued && len(z.changes) == 0 {
			continue
		}
		obstacles := p.obstacles(name, keeper, z.afterChanges(), ours)
		for _, obstacle := range obstacles {
			p.warn("The certificate of %s will be stuck: %s", name, obstacle)
		}
		if astray := whyAstray(z.afterChanges().Resolve(name), ours); astray != "" && len(obstacles) == 0 && len(addresses) > 0 {
			p.warn("%s may not reach the load balancer: %s", name, astray)
		}
	}
	seen := map[string]bool{}
	p.publish = lists.Filter(p.publish, func(record OwnerRecord) bool {
		repeated := seen[record.Name+record.Type]
		seen[record.Name+record.Type] = true
		return !repeated
	})
}

func isPublicName(name string) bool {
	_, isICANN := publicsuffix.PublicSuffix(name[strings.LastIndexByte(name, '.')+1:])
	return isICANN
}

// ownerRecords returns the records that a name needs and that no zone of the spec holds.
func (p *planner) ownerRecords(name string, c *certificate, addresses []address) (records []OwnerRecord) {
	if c != nil {
		z := p.publicZone(name)
		for _, challenge := range p.challengesFor(name, c) {
			if z == nil || z.afterChanges().Delegated(challenge.Name) {
				records = append(records, OwnerRecord{Domain: name, Name: challenge.Name, Type: "CNAME", Data: []string{challenge.Target}})
			}
		}
	}
	for _, kind := range []string{"A", "AAAA"} {
		values := lists.Map(lists.Filter(addresses, func(a address) bool { return a.isV6 == (kind == "AAAA") }), func(a address) string { return a.value })
		if len(values) > 0 && len(p.addressZones(name)) == 0 {
			records = append(records, OwnerRecord{Domain: name, Name: name + ".", Type: kind, Data: values})
		}
	}
	return records
}

// challengesFor returns the CNAMEs by which a certificate proves one of its names.
func (p *planner) challengesFor(name string, c *certificate) []dnszone.Challenge {
	return lists.Map(lists.Filter(p.authorizationsOf(c), func(r refs.Ref) bool {
		return hostName(body.String(p.raw(r), "domain")) == certset.Base(name)
	}), p.challengeOf)
}

// afterChanges must be called only once the zone's changes are planned.
func (z *zonePlan) afterChanges() *dnszone.Index {
	if len(z.changes) == 0 || z.final != nil {
		return cmp.Or(z.final, z.index)
	}
	type key struct{ name, kind string }
	sets := make(map[key]dnszone.RecordSet, len(z.sets))
	put := func(list []dnszone.RecordSet) {
		for _, set := range list {
			sets[key{set.Name, set.Type}] = set
		}
	}
	put(z.sets)
	for _, change := range z.changes {
		for _, set := range change.Delete {
			delete(sets, key{set.Name, set.Type})
		}
		put(change.Add)
	}
	list := make([]dnszone.RecordSet, 0, len(sets))
	for _, set := range sets {
		list = append(list, set)
	}
	z.final = dnszone.NewIndex(z.origin, list)
	return z.final
}

// obstacles returns what a zone shows that keeps a name from being validated.
func (p *planner) obstacles(name string, c *certificate, zone *dnszone.Index, ours []netip.Addr) (found []string) {
	if !c.Managed {
		return nil
	}
	// Only Google's own authority takes per-project authorizations, and only the other takes international names.
	issuers := []string{"pki.goog", "letsencrypt.org"}
	if !c.Ref.IsGlobal() {
		issuers = issuers[:1]
	} else if c.Ref.Kind == refs.SSLCertificates && strings.Contains(name, "xn--") {
		issuers = issuers[1:]
	}
	if !zone.AllowsCA(name, issuers...) {
		found = append(found, fmt.Sprintf("its CAA records exclude Google's certificate authorities. Add `0 issue %q`.", issuers[0]))
	}
	if astray := whyAstray(zone.Resolve(name), ours); astray != "" && p.needsTraffic(c) {
		found = append(found, astray+" Or, "+issuance.BehindProxy+".")
	}
	for _, challenge := range p.challengesFor(name, c) {
		isRight := func(set dnszone.RecordSet) bool {
			return set.Type == "CNAME" && slices.Contains(lists.Map(set.Data, hostName), hostName(challenge.Target))
		}
		switch {
		case zone.Delegated(challenge.Name):
			if c.State != certset.Issued {
				found = append(found, challenge.Name+" is delegated to other name servers, so the CNAME of its authorization cannot go in the zone. "+
					"Remove that NS set by listing it with `rrdatas: []`, or have those servers give the CNAME.")
			}
		case !dnszone.IsPlaceholder(challenge.Target) && !slices.ContainsFunc(zone.At(challenge.Name), isRight):
			found = append(found, "the CNAME of its authorization, "+challenge.Name+", is missing or wrong.")
		}
	}
	return found
}

// whyAstray says how an answer leads somewhere other than the load balancer, or returns "".
func whyAstray(answer dnszone.Answer, ours []netip.Addr) string {
	stray := lists.OnlyIn(slices.SortedFunc(slices.Values(answer.Addresses), netip.Addr.Compare), ours)
	switch {
	case answer.Outside != "":
		return "it points elsewhere, to " + answer.Outside + ", which must lead to the load balancer and nothing else."
	case len(stray) == 0:
		return ""
	case len(stray) < len(answer.Addresses) && stray[0].Is6():
		return "it has a stray AAAA record, " + stray[0].String() + ". Remove it."
	}
	return "it points elsewhere, to " + stray[0].String() + ". Its A and AAAA records must hold only the load balancer's addresses."
}

// joinSome lists names for a message, and shortens a long list.
func joinSome(names []string) string {
	const most = 3
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
