package lbplan

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/issuance"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

type certificate = certset.Certificate

// retrySuffix ends the name of the one replacement that is made after a final failure.
const retrySuffix = "-retry"

// primary is the key of a map's PRIMARY entry among its host names.
const primary = ""

// certificate returns the one value that stands for a certificate of either API.
func (p *planner) certificate(r refs.Ref) *certificate {
	if c := p.certs.known[r]; c != nil {
		return c
	}
	o := p.live.resources[r]
	c := &certificate{Ref: r, Managed: o["managed"] != nil, Own: markOf(o).owner == p.Name, Retry: strings.HasSuffix(r.Name, retrySuffix)}
	names := body.Elements[string](o, "managed.domains")
	if !c.Managed {
		names = append(body.Elements[string](o, "subjectAlternativeNames"), body.Elements[string](o, "sanDnsnames")...)
	}
	c.Names = lists.Map(names, hostName)
	c.State = certificateStates[issuance.Of(o, p.live.ObservedAt)]
	c.RateLimited = slices.ContainsFunc(issuance.Problems(o), issuance.Problem.IsRateLimit)
	if c.State == certset.Pending {
		c.Created, _ = time.Parse(time.RFC3339, cmp.Or(body.String(o, "creationTimestamp"), body.String(o, "createTime")))
	}
	if p.certs.known == nil {
		p.certs.known = make(map[refs.Ref]*certificate, len(p.byKind[refs.Certificates]))
	}
	p.certs.known[r] = c
	return c
}

func hostName(s string) string { return strings.ToLower(strings.TrimSuffix(s, ".")) }

var certificateStates = map[issuance.Status]certset.State{
	{}: certset.Pending, {Valid: true}: certset.Issued, {Valid: true, Failed: true}: certset.RenewalFailed, {Failed: true}: certset.Failed,
}

// problemsOf returns what keeps one of a certificate's names from being validated.
func (p *planner) problemsOf(c *certificate, name string) []issuance.Problem {
	return lists.Filter(issuance.Problems(p.raw(c.Ref)), func(x issuance.Problem) bool { return x.Domain == name || x.Domain == "" })
}

// failingNames returns those of a certificate's names that fail validation, unless only time can help.
func (p *planner) failingNames(c *certificate) []string {
	if c.State == certset.Issued || c.RateLimited {
		return nil
	}
	problems := issuance.Problems(p.raw(c.Ref))
	return lists.Filter(c.Names, func(name string) bool {
		// One record proves both a domain and its wildcard. Only CAA tells them apart.
		return slices.ContainsFunc(problems, func(x issuance.Problem) bool {
			return x.Domain == name || certset.Base(x.Domain) == certset.Base(name) && !x.IsCAA()
		})
	})
}

// authorizationsOf returns the DNS authorizations of a certificate, live or planned.
func (p *planner) authorizationsOf(c *certificate) []refs.Ref {
	if found, known := p.certs.authorizedBy[c]; known {
		return found
	}
	o := p.raw(c.Ref)
	if o == nil {
		o = p.live.resources[c.Ref]
	}
	found := p.targets(c.Ref, o)
	if len(found) > 1 { // each name of a pack asks
		p.certs.authorizedBy[c] = found
	}
	return found
}

// needsTraffic reports whether a certificate is issued only once it is attached, and
// its names lead to the load balancer.
func (p *planner) needsTraffic(c *certificate) bool {
	o := p.raw(c.Ref)
	return c.Managed && body.Get(o, "managed.dnsAuthorizations") == nil && body.Get(o, "managed.issuanceConfig") == nil
}

// A source is where a proxy gets its certificates: its map if it has one, else its list.
type source struct {
	certMap refs.Ref
	entries map[string]refs.Ref // by host name
	byHost  certset.Index       // a map's by its entries' host names, a list's by the certificates' names
	all     []*certificate
}

// sourceOf reads a proxy as planned so far.
func (p *planner) sourceOf(proxy refs.Ref) source {
	if certMap := p.linked(proxy, "certificateMap"); !certMap.IsZero() {
		return p.mapSource(certMap)
	}
	return listSource(p.listOf(proxy))
}

func listSource(list []*certificate) source {
	return source{all: list, byHost: certset.NewIndex(list...)}
}

func (p *planner) listOf(proxy refs.Ref) []*certificate {
	return lists.Map(lists.Map(body.Elements[string](p.view(proxy), "sslCertificates"), parseLink), p.certificate)
}

func (p *planner) mapSource(certMap refs.Ref) source {
	entries := lists.Filter(p.referrers[certMap], func(r refs.Ref) bool { return r.Kind == refs.CertificateMapEntries && p.exists(r) })
	s := source{certMap: certMap, entries: make(map[string]refs.Ref, len(entries)), byHost: make(certset.Index, len(entries))}
	for _, entry := range entries {
		o := p.raw(entry)
		host := hostName(body.String(o, "hostname"))
		certificates := lists.Map(body.Elements[string](o, "certificates"), func(spelling string) *certificate {
			return p.certificate(p.live.resolve(entry, refs.Certificates, spelling))
		})
		s.entries[host], s.byHost[host], s.all = entry, certificates, append(s.all, certificates...)
	}
	s.all = lists.Distinct(s.all)
	return s
}

// key returns the host name under which the source looks for a name's certificates.
func (s source) key(name string) string {
	if _, exact := s.byHost[name]; exact {
		return name
	}
	if wildcard := certset.Wildcard(name); s.byHost[wildcard] != nil {
		return wildcard
	}
	return primary
}

// offers returns the certificates that the source has for a name, issued or not.
func (s source) offers(name string) []*certificate {
	if s.certMap.IsZero() && name != primary {
		return slices.Concat(s.byHost[name], s.byHost[certset.Wildcard(name)])
	}
	return lists.Filter(s.byHost[s.key(name)], func(c *certificate) bool { return c.Covers(name) })
}

func (s source) serves(name string) bool {
	return slices.ContainsFunc(s.offers(name), (*certificate).Works)
}

// names returns every name that the source has a certificate for, issued or not.
func (s source) names() (names []string) {
	listed := s.all
	if !s.certMap.IsZero() {
		names = lists.Filter(slices.Sorted(maps.Keys(s.entries)), func(host string) bool { return host != primary })
		listed = s.byHost[primary]
	}
	for _, c := range listed {
		names = append(names, c.Names...)
	}
	return lists.Distinct(names)
}
