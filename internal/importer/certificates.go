package importer

import (
	"maps"
	"slices"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/plan/certificates"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// importCertificates states domains where managed certificates stand for them, and
// otherwise the certificates themselves.
func (im *importer) importCertificates() {
	whole := im.World.SourceOf(im.LB.HTTPS)
	source := im.withoutGuests(whole)
	names := lists.Filter(source.Names(), func(name string) bool {
		normal, err := certset.Normalize(name)
		hasGuestsEntry := whole.Key(name) != source.Key(name)
		return err == nil && normal == name && !hasGuestsEntry
	})
	if source.Map.IsZero() {
		im.importList(source.All, names)
	} else {
		im.importMap(source, names)
	}
}

// notStoodFor leaves out the certificates that domains stand for: those that are managed, serve or will, and have no other names.
func notStoodFor(domains []string, all []*certset.Certificate) []*certset.Certificate {
	isListed := lists.Set(domains)
	return lists.Filter(all, func(c *certset.Certificate) bool {
		return !c.Managed || c.HasFailed() || slices.ContainsFunc(c.Names, func(name string) bool { return !isListed[name] })
	})
}

func (im *importer) pin(existing []*certset.Certificate) {
	for _, c := range existing {
		im.spec.Certificates.Existing = append(im.spec.Certificates.Existing, c.Ref.String())
	}
}

func (im *importer) importList(list []*certset.Certificate, names []string) {
	if len(list) == 0 || len(notStoodFor(names, list)) > 0 {
		im.pin(list)
		return
	}
	stated := &im.spec.Certificates
	if im.spec.Domains, stated.Mode = names, intent.ListMode; list[0].Ref.Kind == refs.SSLCertificates {
		stated.Mode = intent.ComputeMode
	}
	if im.importIssuance(list); stated.Authorization != intent.ByPerProjectDNS {
		stated.Authorization = "" // the mode implies it
	}
}

// importMap says as much of a certificate map as it can without changing it. A spec cannot describe
// every map: an existing certificate, for one, goes into the entry of each domain that it covers.
func (im *importer) importMap(source world.CertificateSource, names []string) {
	spec := im.spec
	spec.Certificates.Map, spec.Domains = source.Map.Name, im.domainsOnMap(source, names)
	pinned := lists.Filter(notStoodFor(spec.Domains, source.All), world.IsNotFailed)
	im.importIssuance(lists.OnlyIn(source.All, pinned))
	if im.pin(pinned); len(spec.Domains)+len(pinned) == 0 || im.keepsEntries() {
		return
	}
	if spec.Certificates.Existing = nil; !im.keepsEntries() {
		spec.Certificates, spec.Domains = intent.Certificates{}, nil
	}
}

// keepsEntries reports whether a plan of the spec's domains and certificates would leave the map's entries
// as they are. It may change those with a certificate that has failed, or is still being issued.
func (im *importer) keepsEntries() bool {
	if len(im.spec.Domains) == 0 {
		return false // each name of each certificate would get an entry
	}
	trial := *im.Spec
	trial.Settings = im.spec.Settings
	d := converge.NewDraft(&trial, im.World.Live, &report.Report{})
	planned := certificates.Plan(d, certificates.Input{Proxy: d.LB.HTTPS, Rules: d.LB.Rules})
	before, after := planned.Before.ByHost, planned.After.ByHost
	for host, had := range before {
		if isSettled := len(lists.Filter(had, (*certset.Certificate).Works)) == len(had); isSettled && !slices.Equal(had, after[host]) {
			return false
		}
	}
	gainsEntry := len(lists.OnlyIn(planned.After.Hosts(), planned.Before.Hosts())) > 0
	return !d.Refused() && !gainsEntry
}

// withoutGuests leaves out of a map the names whose entries the imported spec could not rely on.
func (im *importer) withoutGuests(source world.CertificateSource) world.CertificateSource {
	source.Entries, source.ByHost = maps.Clone(source.Entries), maps.Clone(source.ByHost)
	stays := map[*certset.Certificate]bool{}
	for host, entry := range source.Entries {
		if host == world.Primary || im.World.IsOurs(entry) || im.spec.Adopt.All && im.World.OwnerOf(entry) == "" {
			maps.Copy(stays, lists.Set(source.ByHost[host]))
		} else {
			delete(source.Entries, host)
			delete(source.ByHost, host)
		}
	}
	source.All = lists.Filter(source.All, func(c *certset.Certificate) bool { return stays[c] || source.Map.IsZero() })
	return source
}

// domainsOnMap returns the names that have an entry, and those that another tool's PRIMARY entry and certificate serve without one.
func (im *importer) domainsOnMap(source world.CertificateSource, names []string) []string {
	isOwn := func(c *certset.Certificate) bool { return c.Own }
	isPrimaryForeign := im.World.OwnerOf(source.Entries[world.Primary]) == "" && !slices.ContainsFunc(source.ByHost[world.Primary], isOwn)
	return lists.Filter(names, func(name string) bool {
		return source.Key(name) == name || source.Key(name) == world.Primary && isPrimaryForeign && source.Serves(name)
	})
}

// importIssuance states how managed certificates are issued, as far as all agree. Where
// their authorities differ it names none, and each replacement keeps its predecessor's.
func (im *importer) importIssuance(certificates []*certset.Certificate) {
	switch configs := lists.Distinct(lists.Map(certificates, im.World.IssuanceConfigOf)); {
	case len(configs) == 1 && !configs[0].IsZero():
		im.spec.Certificates.IssuanceConfig = configs[0].Name
	case len(configs) == 1:
		im.spec.Certificates.Authorization = im.authorizationOf(certificates)
	}
}

// authorizationOf returns how the certificates prove their names, if all do it alike.
func (im *importer) authorizationOf(certificates []*certset.Certificate) intent.Authorization {
	switch byTraffic := len(lists.Filter(certificates, im.World.NeedsTraffic)); {
	case len(certificates) == 0 || byTraffic > 0 && byTraffic < len(certificates):
		return ""
	case byTraffic > 0:
		return intent.ByLoadBalancer
	}
	hasDefaultType := func(r refs.Ref) bool { return !r.IsGlobal() || !im.World.IsPerProject(r) }
	if authorizations := slices.Concat(lists.Map(certificates, im.World.AuthorizationsOf)...); len(authorizations) > 0 && !slices.ContainsFunc(authorizations, hasDefaultType) {
		return intent.ByPerProjectDNS
	}
	return intent.ByDNS
}
