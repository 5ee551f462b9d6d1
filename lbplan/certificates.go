package lbplan

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// A certificatePlan is how the names get from the certificates that serve to the final ones.
type certificatePlan struct {
	known  map[refs.Ref]*certificate
	before source // the proxy's, live; it counts as serving even with no rule yet
	after  *source

	mode      CertificateMode
	switching bool            // from a source that serves to another
	wanted    []string        // the spec's domains, or else the names that there are certificates for
	inherits  map[string]bool // wildcards that cover a name which is served now, and is no longer listed
	keepers   map[string]*certificate
	kept      map[refs.Ref]bool // certificates and authorizations that stay

	authorizations map[string]refs.Ref         // by domain
	authorizedBy   map[*certificate][]refs.Ref // see authorizationsOf
	attached       map[*certificate][]*step    // the writes that put a certificate to use
	entered        map[string][]*step          // the writes that give a name its entry
	twins          []refs.Ref                  // see findTwins
	switched       *step
	letGo          map[string]*step // the write after which a name has lost a certificate
}

// servedNames returns the names that are known to be served now.
func (p *planner) servedNames() []string {
	if p.lb.https.IsZero() && p.certs.before.certMap.IsZero() {
		return p.Domains
	}
	if !p.lb.https.IsZero() && len(p.lb.rules) == 0 {
		return nil
	}
	return lists.Filter(p.certs.before.names(), p.certs.before.serves)
}

// names returns the names that are meant to be served in the end.
func (p *planner) names() []string {
	switch {
	case p.certs.mode != "":
		return p.certs.wanted
	case p.Domains != nil:
		return p.Domains
	}
	return p.servedNames()
}

// finalSource must be called only once the certificates are planned.
func (p *planner) finalSource() source {
	if p.certs.after == nil {
		p.certs.after = new(p.sourceOf(p.front.https))
	}
	return *p.certs.after
}

func (p *planner) planCertificates() {
	c := &p.certs
	c.keepers, c.kept = map[string]*certificate{}, map[refs.Ref]bool{}
	c.attached, c.entered, c.letGo = map[*certificate][]*step{}, map[string][]*step{}, map[string]*step{}
	found := len(p.problems)
	mode, certMap := p.chooseMode()
	if len(p.problems) > found {
		return
	}
	c.mode = mode
	if p.front.https.IsZero() {
		c.before = p.mapSource(certMap)
	}
	c.switching = len(c.before.all) > 0 && (certMap != c.before.certMap || c.before.all[0].Ref.Kind != p.certificateKind())
	if p.Domains != nil {
		c.inherits = lists.Set(lists.Map(lists.Filter(lists.OnlyIn(c.before.names(), p.Domains), c.before.serves), certset.Wildcard))
	}
	w := p.certificateWish()
	if len(p.problems) > found {
		return
	}
	servedByOthers := p.namesOfOthers()
	if mode == MapMode {
		p.planMap(w, certMap)
	} else {
		p.planList(w)
	}
	p.riskDroppedNames()
	p.riskNamesOfTwins(servedByOthers)
	p.giveUpCertificates()
}

// riskDroppedNames flags the write that ends the service of each name.
func (p *planner) riskDroppedNames() {
	if len(p.certs.letGo) == 0 || len(p.servedNames()) == 0 {
		return
	}
	before, final := p.certs.before, p.finalSource()
	for _, name := range lists.Filter(lists.Distinct(append(before.names(), final.names()...)), before.serves) {
		// That the PRIMARY entry happens to cover a name does not keep it.
		isDropped := !slices.ContainsFunc(final.offers(name), isNotFailed) || final.key(name) == primary && before.key(name) != primary
		if s := cmp.Or(p.certs.letGo[before.key(name)], p.certs.letGo[name]); s != nil && isDropped {
			s.Hazards = append(s.Hazards, dropHazard(name))
		}
	}
}

// hasTraffic reports whether a domain is served now, or covers a name that is.
func (c *certificatePlan) hasTraffic(domain string) bool {
	return c.before.serves(domain) || c.inherits[domain]
}

func isNotFailed(c *certificate) bool { return c.State != certset.Failed }

func refOf(c *certificate) refs.Ref { return c.Ref }

func isUploaded(c *certificate) bool { return !c.Managed }

func dropHazard(name string) Hazard {
	return Hazard{Kind: DropsDomain, Subject: name, Message: name + " is served now, and will not be."}
}

// adoptSelection takes a selection as final: it creates what is asked for, and keeps the rest.
func (p *planner) adoptSelection(selection certset.Selection) {
	for _, c := range selection.Final {
		if c.Ref.IsZero() {
			p.requestCertificate(c)
		}
	}
	for _, c := range selection.Held {
		p.keep(c)
		switch {
		case c.RateLimited && c.State == certset.Failed:
			p.warn("%s failed for good while rate-limited, so it is not replaced. Once the limit has passed, %s, and apply again.", c.Ref.Short(), p.howToDelete(c))
		case c.RateLimited:
			p.warn("%s failed and is rate-limited, so it is not replaced yet. Apply again once the limit has passed.", c.Ref.Short())
		default:
			p.warn("%s failed, and so has a replacement, so none is made. Fix what status shows, %s, and apply again.", c.Ref.Short(), p.howToDelete(c))
		}
	}
}

// howToDelete tells a user how to be rid of a failed certificate, which Google keeps while anything holds it.
func (p *planner) howToDelete(c *certificate) string {
	if users := p.usersOf(c.Ref); len(users) > 0 {
		return "free it from " + joinSome(lists.Map(users, refs.Ref.Short)) + ", delete it"
	}
	return "delete it"
}

func (p *planner) keep(certificates ...*certificate) {
	for _, c := range certificates {
		p.certs.kept[c.Ref] = true
		for _, authorization := range p.authorizationsOf(c) {
			p.certs.kept[authorization] = true
		}
	}
}

// giveUpCertificates disowns whatever of the spec's is not kept.
func (p *planner) giveUpCertificates() {
	final := p.finalSource().certMap
	for _, kind := range []refs.Kind{refs.SSLCertificates, refs.Certificates, refs.DNSAuthorizations, refs.CertificateMaps, refs.CertificateMapEntries} {
		for _, r := range p.byKind[kind] {
			if !p.certs.kept[r] && r != final && (r.Parent == "" || r.Container() != final) && p.isOurs(r) {
				p.unwanted[r] = true
			}
		}
	}
}

// letGo notes the write after which names no longer have these certificates.
func (p *planner) letGo(s *step, certificates ...*certificate) {
	for _, c := range certificates {
		for _, name := range c.Names {
			p.certs.letGo[name] = s
		}
	}
	p.expectUnissued(s, lists.Filter(certificates, p.isOfUse)...)
}

// letGoOfSource notes that the switch takes every name from the source that it has now.
func (p *planner) letGoOfSource(staying []*certificate) {
	for _, name := range p.certs.before.names() {
		p.certs.letGo[name] = p.certs.switched
	}
	p.letGo(p.certs.switched, lists.OnlyIn(p.certs.before.all, staying)...)
}

// isOfUse reports whether a certificate that is not issued would, once it is, serve
// a wanted name that nothing serves now.
func (p *planner) isOfUse(c *certificate) bool {
	return c.State == certset.Pending && slices.ContainsFunc(p.certs.wanted, func(name string) bool {
		return c.Overlaps(&certificate{Names: []string{name}}) && !p.certs.before.serves(name)
	})
}

// expectUnissued makes a write stale if a certificate starts to serve before it, which can be hours after the plan.
func (p *planner) expectUnissued(s *step, certificates ...*certificate) {
	for _, c := range certificates {
		if c.State == certset.Pending && p.live.resources[c.Ref] != nil && !slices.Contains(s.Write.Unissued, c.Ref) {
			s.Write.Unissued = append(s.Write.Unissued, c.Ref)
		}
	}
}

func subjectOf(c *certificate) string {
	if len(c.Names) == 1 {
		return c.Names[0]
	}
	return cmp.Or(joinSome(c.Names), c.Ref.Name)
}

// bestOf returns a certificate that works, else one that may yet, else the first.
func bestOf(certificates []*certificate) *certificate {
	return cmp.Or(slices.Concat(lists.Filter(certificates, (*certificate).Works), lists.Filter(certificates, isNotFailed), certificates)...)
}
