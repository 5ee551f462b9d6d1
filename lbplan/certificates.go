package lbplan

import (
	"cmp"
	"slices"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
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

	authorizations map[string]refs.Ref      // by domain
	attached       map[*certificate][]*step // the writes that put a certificate to use
	entered        map[string][]*step       // the writes that give a name its entry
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
	return filter(p.certs.before.names(), p.certs.before.serves)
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
		c.inherits = setOf(mapped(filter(onlyIn(c.before.names(), p.Domains), c.before.serves), certset.Wildcard))
	}
	w := p.certificateWish()
	if len(p.problems) > found {
		return
	}
	if mode == MapMode {
		p.planMap(w, certMap)
	} else {
		p.planList(w)
	}
	for _, name := range p.servedNames() {
		if s := c.letGo[name]; s != nil && !slices.ContainsFunc(p.finalSource().offers(name), isNotFailed) {
			s.Hazards = append(s.Hazards, dropHazard(name))
		}
	}
	p.giveUpCertificates()
}

// hasTraffic reports whether a domain is served now, or covers a name that is.
func (c *certificatePlan) hasTraffic(domain string) bool {
	return c.before.serves(domain) || c.inherits[domain]
}

func isNotFailed(c *certificate) bool { return c.State != certset.Failed }

func isUploaded(c *certificate) bool { return !c.Managed }

func dropHazard(name string) Hazard {
	return Hazard{Kind: DropsDomain, Subject: name, Message: name + " is served now, and will not be."}
}

// chooseMode returns the mode, and the map if it has one.
func (p *planner) chooseMode() (mode CertificateMode, certMap refs.Ref) {
	spec, before, hasMaps := p.Certificates, p.certs.before, slices.Contains(edgeTypes, p.lb.typ)
	byKind := map[refs.Kind]CertificateMode{refs.SSLCertificates: ComputeMode, refs.Certificates: ListMode}
	var existing, live CertificateMode
	if len(spec.Existing) > 0 {
		existing = byKind[p.live.resolve(p.scoped(refs.Certificates, ""), "", spec.Existing[0]).Kind]
	}
	if !before.certMap.IsZero() {
		live = MapMode
	} else if len(before.all) > 0 {
		live = byKind[before.all[0].Ref.Kind]
	}
	switch {
	case spec.Mode != "":
		mode = spec.Mode
	case spec.Map != "":
		mode = MapMode
	case hasMaps && existing == ComputeMode:
		mode = cmp.Or(live, ComputeMode)
	case hasMaps:
		mode = cmp.Or(live, MapMode)
	case p.lb.typ == routes.CrossRegionInternal:
		mode = ListMode
	default:
		mode = cmp.Or(existing, live, ListMode)
	}
	t := string(p.lb.typ)
	p.enforce("certificates.mode",
		refusal{mode == MapMode && !hasMaps, "", "the type " + t + " has no certificate maps: use mode: list; for a map, " + whoCan(edgeTypes)},
		refusal{mode == ListMode && hasMaps, "", "the type " + t + " takes Certificate Manager certificates only through mode: map; the regional and internal types take a list"},
		refusal{mode == ComputeMode && p.lb.typ == routes.CrossRegionInternal, "", "the type " + t + " takes no Compute certificates: use mode: list; every other type takes them"},
	)
	if mode != MapMode {
		return mode, refs.Ref{}
	}
	certMap = cmp.Or(before.certMap, p.scoped(refs.CertificateMaps, p.Name+"-certs"))
	if spec.Map != "" {
		certMap = p.live.resolve(certMap, refs.CertificateMaps, spec.Map)
	}
	p.enforce("certificates.map",
		refusal{certMap.Collection() != p.scoped(refs.CertificateMaps, "") || !p.exists(certMap) && !namePattern.MatchString(certMap.Name), "", "it must be the name of a certificate map in the spec's project"},
		refusal{p.front.https.IsZero() && !p.exists(certMap), "", "there is no such map, and no load balancer to make one for"},
	)
	return mode, certMap
}

func (p *planner) certificateKind() refs.Kind {
	if p.certs.mode == ComputeMode {
		return refs.SSLCertificates
	}
	return refs.Certificates
}

// certificateScope is Certificate Manager's scope for the type, with "" for the default.
func (p *planner) certificateScope() string {
	if p.lb.typ == routes.CrossRegionInternal {
		return "ALL_REGIONS"
	}
	return ""
}

// whyUnfit says why the proxy cannot use a certificate, or returns "".
func (p *planner) whyUnfit(r refs.Ref) string {
	scope := body.String(p.raw(r), "scope")
	switch {
	case r.Kind != p.certificateKind() && r.Kind == refs.SSLCertificates:
		return "it is a Compute certificate, which cannot be mixed with the Certificate Manager ones of mode: " + string(p.certs.mode)
	case r.Kind != p.certificateKind():
		return "it is a Certificate Manager certificate, which cannot be mixed with the Compute ones of mode: compute"
	case r.Collection() != p.scoped(r.Kind, ""):
		return "it must be in the load balancer's project and scope, which is " + cmp.Or(p.lb.region, "global")
	case cmp.Or(scope, "DEFAULT") != cmp.Or(p.certificateScope(), "DEFAULT"):
		return "the type " + string(p.lb.typ) + " needs the scope " + cmp.Or(p.certificateScope(), "DEFAULT") + ", and it has " + cmp.Or(scope, "DEFAULT")
	}
	return ""
}

func (p *planner) fits(c *certificate) bool { return p.whyUnfit(c.Ref) == "" }

// certificateWish gathers all but the attached certificates, which depend on the mode.
func (p *planner) certificateWish() certset.Wish {
	w := certset.Wish{Pinned: distinct(slices.Concat(p.existingCertificates(), p.uploadedCertificates()))}
	own := mapped(filter(p.byKind[p.certificateKind()], p.isOurs), p.certificate)
	w.Spare = filter(distinct(slices.Concat(own, p.certs.before.all)), p.fits)
	w.Withdrawn = filter(onlyIn(distinct(slices.Concat(w.Spare, p.certs.before.all)), w.Pinned), p.isWithdrawn)
	if w.Domains = p.Domains; w.Domains == nil {
		withdrawn := setOf(w.Withdrawn)
		pinned := certset.NewIndex(w.Pinned...)
		w.Domains = filter(p.certs.before.names(), func(name string) bool {
			return slices.ContainsFunc(pinned.Covering(name), isNotFailed) || slices.ContainsFunc(p.certs.before.offers(name), func(c *certificate) bool {
				return c.Managed || c.Works() && !withdrawn[c]
			})
		})
		for _, c := range filter(w.Pinned, isNotFailed) {
			w.Domains = append(w.Domains, c.Names...)
		}
		w.Domains = distinct(w.Domains)
		for _, c := range onlyIn(p.certs.before.all, w.Pinned) {
			if c.Managed && p.Certificates.Existing != nil && !p.isOurs(c.Ref) {
				p.note("%s is not listed, and stays while its names are needed: with no domains in the spec, they are all kept.", c.Ref.Short())
			}
		}
	}
	p.certs.wanted = w.Domains
	return w
}

// isWithdrawn reports whether the spec takes a certificate out of use, whatever its names.
func (p *planner) isWithdrawn(c *certificate) bool {
	spec := p.Certificates
	switch {
	case !c.Managed && p.isOurs(c.Ref):
		return spec.SelfManaged != nil
	case !c.Managed:
		return spec.Existing != nil && p.Domains == nil
	case c.State != certset.Pending || !p.isOurs(c.Ref):
		return false
	case p.isHeldUp(c):
		return true
	case c.Ref.Kind != refs.Certificates:
		return false
	case p.needsTraffic(c):
		return spec.Authorization == DNSAuthorization || p.certs.switching && slices.ContainsFunc(c.Names, p.certs.before.serves) ||
			spec.Authorization == "" && slices.ContainsFunc(c.Names, p.isServedElsewhere)
	}
	return spec.Authorization == LoadBalancerAuthorization && !slices.ContainsFunc(c.Names, certset.IsWildcard)
}

// isHeldUp reports whether one name that fails keeps a certificate's other names from
// being issued, and there is room to give each its own.
func (p *planner) isHeldUp(c *certificate) bool {
	if len(distinct(mapped(c.Names, certset.Base))) < 2 || p.certs.mode != MapMode && len(p.certs.before.all)+max(len(p.Domains), len(c.Names)) >= certset.ComputeSlots {
		return false
	}
	failing := filter(c.Names, func(name string) bool { return len(reasonsOf(p.raw(c.Ref), name)) > 0 })
	return len(failing) > 0 && len(failing) < len(c.Names) && !c.RateLimited
}

func (p *planner) existingCertificates() (pinned []*certificate) {
	for i, spelling := range p.Certificates.Existing {
		at := element("certificates.existing", i)
		r, err := p.lookUp(spelling, p.certificateKind(), refs.SSLCertificates, refs.Certificates)
		if own := p.scoped(p.certificateKind(), spelling); p.exists(own) {
			r, err = own, nil
		}
		switch {
		case !r.IsZero() && p.whyUnfit(r) != "" && (err == nil || r.Collection() != p.scoped(p.certificateKind(), "")):
			p.problem(at, "%s cannot be used: %s", r, p.whyUnfit(r))
		case err != nil:
			p.problem(at, "%v", err)
		case p.certificate(r).State == certset.Failed && !slices.Contains(p.certs.before.all, p.certificate(r)):
			p.problem(at, "%s has expired, or failed for good", r)
		default:
			pinned = append(pinned, p.certificate(r))
		}
	}
	return pinned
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
		if c.RateLimited {
			p.warn("%s failed and is rate-limited, so it is not replaced yet. Apply again once the limit has passed.", c.Ref.Short())
		} else {
			p.warn("%s failed, and so has a replacement, so none is made. Fix what status shows, delete it, and apply again.", c.Ref.Short())
		}
	}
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
	p.expectUnissued(s, filter(certificates, p.isOfUse)...)
}

// letGoOfSource notes that the switch takes every name from the source that it has now.
func (p *planner) letGoOfSource(staying []*certificate) {
	for _, name := range p.certs.before.names() {
		p.certs.letGo[name] = p.certs.switched
	}
	p.letGo(p.certs.switched, onlyIn(p.certs.before.all, staying)...)
}

// isOfUse reports whether a certificate that is not issued would, once it is, serve
// a wanted name that nothing serves now.
func (p *planner) isOfUse(c *certificate) bool {
	return c.State == certset.Pending && slices.ContainsFunc(p.certs.wanted, func(name string) bool {
		return (c.Covers(name) || slices.ContainsFunc(c.Names, (&certificate{Names: []string{name}}).Covers)) && !p.certs.before.serves(name)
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

// writeProxy changes the HTTPS proxy's certificates, or creates it with them.
func (p *planner) writeProxy(fields body.Object, reason string, after ...*step) *step {
	if d := p.front.newProxy; d != nil && !p.exists(d.ref) {
		d.want = body.Apply(d.want, fields)
		p.checkKeepAlive(*d)
		return p.realize(*d, after...)
	}
	// Another frontend's proxy with the same certificates goes on having the same.
	after = slices.Concat(after, p.front.arrivals)
	var twins []*step
	for _, other := range p.lb.others {
		same := func(field string) bool { return body.Equal(p.view(other)[field], p.view(p.front.https)[field]) }
		if other.Kind == refs.TargetHTTPSProxies && same("sslCertificates") && same("certificateMap") && p.hasRules(other) {
			twins = append(twins, p.patch(other, fields, reason).follow(after...))
		}
	}
	return p.patch(p.front.https, fields, reason).follow(after...).follow(twins...)
}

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

func subjectOf(c *certificate) string {
	if len(c.Names) == 1 {
		return c.Names[0]
	}
	return cmp.Or(joinSome(c.Names), c.Ref.Name)
}

// awaitIssuance lets an apply end only once the spec's certificates are issued.
func (p *planner) awaitIssuance() {
	for _, name := range p.certs.wanted {
		c := p.certs.keepers[name]
		if c == nil || c.State != certset.Pending || p.needsTraffic(c) && !p.front.https.IsZero() && len(p.front.rules) == 0 {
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
	wait := Step{ID: stepID("spread", c.Ref), Action: "let a certificate spread", Subject: subjectOf(c), Reason: "An issued certificate takes this long to be served everywhere."}
	return p.pause(wait, delayOf(c), p.issued(c), p.usable[c.Ref]).follow(p.certs.attached[c]...)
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
	if p.certs.mode == MapMode && (p.certs.switched != nil || len(p.listOf(p.lb.https)) > 0) {
		delay = certificateDelay
	}
	wait := Step{ID: StepID("serve " + name + " with " + c.Ref.Name), Action: "let a certificate spread", Subject: name, Reason: "An issued certificate takes this long to be served everywhere."}
	return p.pause(wait, delay, after...).follow(p.certs.switched).follow(p.front.arrivals...), true
}

// bestOf returns a certificate that works, else one that may yet, else the first.
func bestOf(certificates []*certificate) *certificate {
	return cmp.Or(slices.Concat(filter(certificates, (*certificate).Works), filter(certificates, isNotFailed), certificates)...)
}
