package importer

import (
	"maps"
	"slices"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// list returns the resources of a kind that the spec is to define.
func (im *importer) list(kind refs.Kind) []refs.Ref {
	w := im.World
	found := lists.Filter(w.OfKind(kind), func(r refs.Ref) bool {
		// What is ours and unused is listed too, or the plan would delete it.
		belongs := im.LB.Members[r] || w.IsOurs(r) && im.Physical(w.Logical(r)) == r
		isByReferenceOnly := kind == refs.NetworkEndpointGroups && w.TypeOfGroup(r) == view.ZonalGroups
		return belongs && im.describes(r) && !w.IsTrialCopy(r) && !isByReferenceOnly
	})
	maps.Copy(im.listed, lists.Set(found))
	return found
}

func (im *importer) importBackends() {
	spec := im.spec
	for _, r := range im.list(refs.HealthChecks) {
		spec.HealthChecks = append(spec.HealthChecks, message(im, r, &computepb.HealthCheck{}))
	}
	for _, r := range im.list(refs.NetworkEndpointGroups) {
		spec.NetworkEndpointGroups = append(spec.NetworkEndpointGroups, im.endpointGroup(r))
	}
	for _, r := range im.list(refs.BackendBuckets) {
		spec.BackendBuckets = append(spec.BackendBuckets, message(im, r, &computepb.BackendBucket{}))
	}
	for _, r := range im.list(refs.BackendServices) {
		spec.BackendServices = append(spec.BackendServices, message(im, r, &computepb.BackendService{}))
	}
	spec.URLMap = message(im, im.LB.URLMap, &computepb.UrlMap{})
}

func (im *importer) endpointGroup(r refs.Ref) intent.EndpointGroupSpec {
	spared := []string{"networkEndpointType"}
	if r.Region != "" { // where a group belongs to a network
		spared = append(spared, "network")
	}
	group := intent.EndpointGroupSpec{Group: message(im, r, &computepb.NetworkEndpointGroup{}, spared...)}
	if r.Region != "" {
		group.Group.Region = &r.Region
	}
	for _, live := range im.World.Live.Endpoints(r) {
		endpoint := &computepb.NetworkEndpoint{}
		if body.ToMessage(live, endpoint) == nil {
			group.Endpoints = append(group.Endpoints, endpoint)
		}
	}
	if view.Group(im.World.Config(r)).IsAppEngine() && group.Group.AppEngine == nil { // which says enough when it is empty
		group.Group.AppEngine = &computepb.NetworkEndpointGroupAppEngine{}
	}
	return group
}

// importCertificates states domains where managed certificates stand for them, and
// otherwise the certificates themselves.
func (im *importer) importCertificates() {
	whole, stated := im.World.SourceOf(im.LB.HTTPS), &im.spec.Certificates
	source := im.withoutGuests(whole)
	isDomain := func(name string) bool {
		normal, err := certset.Normalize(name)
		hasGuestsEntry := whole.Key(name) != source.Key(name)
		return err == nil && normal == name && !hasGuestsEntry
	}
	// domains stand for a certificate that is managed, serves or will, and has no other names.
	standsFor := func(domains []string) func(*certset.Certificate) bool {
		isListed := lists.Set(domains)
		return func(c *certset.Certificate) bool {
			return c.Managed && !c.HasFailed() && !slices.ContainsFunc(c.Names, func(name string) bool { return !isListed[name] })
		}
	}
	pinned := source.All
	switch names := lists.Filter(source.Names(), isDomain); {
	case !source.Map.IsZero():
		stated.Map, im.spec.Domains = source.Map.Name, im.domainsOnMap(source, names)
		pinned = lists.OnlyIn(pinned, lists.Filter(pinned, standsFor(im.spec.Domains)))
		pinned = lists.Filter(pinned, world.IsNotFailed)
		im.importIssuance(lists.OnlyIn(source.All, pinned))
		if len(im.spec.Domains) == 0 && len(pinned) > 0 {
			*stated, im.spec.Domains = intent.Certificates{}, nil // with no domains, each of their names would get an entry
			return
		}
		// An existing certificate goes into the entry of each domain that it covers, which must change nothing.
		if wouldJoinEntries(source, im.spec.Domains, pinned) {
			// Unless it is stated, it stays as it is only in the entries of its own names.
			mustBeStated := func(c *certset.Certificate) bool {
				return c.HasFailed() || slices.ContainsFunc(c.Names, func(name string) bool { return source.Key(name) != name || !slices.Contains(im.spec.Domains, name) })
			}
			if slices.ContainsFunc(pinned, mustBeStated) {
				*stated, im.spec.Domains = intent.Certificates{}, nil
			}
			return
		}
	case len(pinned) > 0 && len(lists.Filter(pinned, standsFor(names))) == len(pinned):
		im.spec.Domains, pinned = names, nil
		if stated.Mode = intent.ListMode; source.All[0].Ref.Kind == refs.SSLCertificates {
			stated.Mode = intent.ComputeMode
		}
		if im.importIssuance(source.All); stated.Authorization != intent.ByPerProjectDNS {
			stated.Authorization = "" // the mode implies it
		}
	}
	for _, c := range pinned {
		stated.Existing = append(stated.Existing, c.Ref.String())
	}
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

func wouldJoinEntries(source world.CertificateSource, domains []string, pinned []*certset.Certificate) bool {
	index := world.IndexByName(pinned...)
	return slices.ContainsFunc(domains, func(name string) bool { return len(lists.OnlyIn(index.Covering(name), source.Offers(name))) > 0 })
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
