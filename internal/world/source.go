package world

import (
	"maps"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// Primary is the key of a map's PRIMARY entry among its host names.
const Primary = ""

// CertificateSource is where a proxy gets its certificates: its map if it has one, else its list.
// It answers which certificate serves a name. The zero value has none.
type CertificateSource struct {
	Map     refs.Ref
	Entries map[string]refs.Ref // a map's, by host name
	ByHost  CertificateIndex    // a map's by its entries' host names, a list's by the certificates' names
	All     []*certset.Certificate
}

// SourceOf reads a proxy as planned so far.
func (w *World) SourceOf(proxy refs.Ref) CertificateSource {
	if certMap := w.Proxy(proxy).CertificateMap(); !certMap.IsZero() {
		return w.MapSource(certMap)
	}
	return ListSource(w.ListOf(proxy))
}

// ListOf returns a proxy's list as planned so far, whether or not a map overrides it.
func (w *World) ListOf(proxy refs.Ref) []*certset.Certificate {
	return lists.Map(w.Proxy(proxy).Certificates(), w.Certificate)
}

// ListSource returns the source that a list would be.
func ListSource(list []*certset.Certificate) CertificateSource {
	return CertificateSource{All: list, ByHost: IndexByName(list...)}
}

// MapSource reads a certificate map as planned so far.
func (w *World) MapSource(certMap refs.Ref) CertificateSource {
	entries := lists.Filter(w.referrers[certMap], func(r refs.Ref) bool { return r.Kind == refs.CertificateMapEntries && w.Exists(r) })
	s := CertificateSource{Map: certMap, Entries: make(map[string]refs.Ref, len(entries)), ByHost: make(CertificateIndex, len(entries))}
	for _, r := range entries {
		entry := view.Entry(w.Raw(r))
		certificates := lists.Map(entry.Certificates(), func(spelling string) *certset.Certificate {
			return w.Certificate(w.Live.Resolve(r, refs.Certificates, spelling))
		})
		host := entry.Host()
		s.Entries[host], s.ByHost[host], s.All = r, certificates, append(s.All, certificates...)
	}
	s.All = lists.Distinct(s.All)
	return s
}

// Hosts returns the host names of a map's entries, sorted, without the PRIMARY one.
func (s CertificateSource) Hosts() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Entries)), func(host string) bool { return host == Primary })
}

// Key returns the host name under which the source looks for a name's certificates.
func (s CertificateSource) Key(name string) string {
	if _, exact := s.ByHost[name]; exact {
		return name
	}
	if wildcard := certset.Wildcard(name); s.ByHost[wildcard] != nil {
		return wildcard
	}
	return Primary
}

// Offers returns the certificates that the source has for a name, issued or not.
// A list offers all that are valid for it. A map offers those of one entry.
func (s CertificateSource) Offers(name string) []*certset.Certificate {
	if s.Map.IsZero() && name != Primary {
		return s.ByHost.ValidFor(name)
	}
	return lists.Filter(s.ByHost[s.Key(name)], func(c *certset.Certificate) bool { return c.Covers(name) })
}

// Preferred returns those of a name's offers that a client may get. In a list, the name itself beats a wildcard.
func (s CertificateSource) Preferred(name string, offers []*certset.Certificate) []*certset.Certificate {
	exact := lists.Filter(offers, func(c *certset.Certificate) bool { return slices.Contains(c.Names, name) })
	if s.Map.IsZero() && len(exact) > 0 {
		return exact
	}
	return offers
}

// Serves reports whether the source has a certificate for a name that works now.
func (s CertificateSource) Serves(name string) bool {
	return slices.ContainsFunc(s.Offers(name), (*certset.Certificate).Works)
}

// MayServe reports whether the source has a certificate for a name that works, or may yet.
func (s CertificateSource) MayServe(name string) bool {
	return slices.ContainsFunc(s.Offers(name), IsNotFailed)
}

// Names returns every name that the source has a certificate for, issued or not.
func (s CertificateSource) Names() (names []string) {
	listed := s.All
	if !s.Map.IsZero() {
		names, listed = s.Hosts(), s.ByHost[Primary]
	}
	for _, c := range listed {
		names = append(names, c.Names...)
	}
	return lists.Distinct(names)
}

// ServedNames returns those of Names that it serves.
func (s CertificateSource) ServedNames() []string { return lists.Filter(s.Names(), s.Serves) }

// Coverage is which certificate serves which name, before a plan and after it.
// The certificates phase decides it, and the phases after that work from it.
type Coverage struct {
	Before, After CertificateSource
	// Names are those that are meant to be served in the end.
	Names []string
	// Final gives a name's final certificate, where the spec has a say in that.
	Final map[string]*certset.Certificate
	// ServedNow returns the names that are known to be served before the plan.
	ServedNow func() []string
}

// CertificateFor returns the certificate that is to serve a name in the end, or nil if none can.
func (c Coverage) CertificateFor(name string) *certset.Certificate {
	final := c.Final[name]
	if final == nil {
		final = Best(c.After.Offers(name))
	}
	if final == nil || final.State == certset.Failed {
		return nil
	}
	return final
}

// ServedNames returns the names that a load balancer is known to serve from a source, which counts as
// serving even with no proxy. With no certificates to go by, they are the spec's domains.
func (lb *LoadBalancer) ServedNames(source CertificateSource, domains []string) []string {
	switch {
	case lb.HTTPS.IsZero() && source.Map.IsZero():
		return domains
	case !lb.HTTPS.IsZero() && len(lb.Rules) == 0:
		return nil
	}
	return source.ServedNames()
}

// CertificateIndex finds the certificates that are valid for a host.
type CertificateIndex = hostname.Index[*certset.Certificate]

// IndexByName indexes certificates by each of their names.
func IndexByName(certificates ...*certset.Certificate) CertificateIndex {
	return hostname.NewIndex(certificates, func(c *certset.Certificate) []string { return c.Names })
}
