package lbplan

import (
	"maps"
	"slices"

	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// Any, as a collection's Region, stands for the global scope with every region and
// zone, and as its Parent for every certificate map.
const Any = "-"

// Read is one list, or one resource, that the planner needs.
type Read struct {
	// Collection is what to list. With a Name, it asks for that one resource. With only its
	// Project set, it asks Cloud DNS for the project's number and quotas. See also [Quotas].
	Collection refs.Ref `json:"collection"`
	// Optional says that the planner can do without the list if its API is disabled
	// or the caller may not read it.
	Optional bool `json:"optional,omitempty"`
}

// Reads returns the lists that planning the spec needs, given those already in live.
// What they return can call for more, so ask again until nothing new comes up.
func Reads(spec *Spec, live *State) []Read {
	p := plannerFor(readIntent(spec), live)
	return lists.Distinct(append(p.reads(), p.quotaReads()...))
}

// balancerKinds are read in every scope, since a referrer can be anywhere.
var balancerKinds = []refs.Kind{
	refs.ForwardingRules, refs.Addresses, refs.TargetHTTPSProxies, refs.TargetHTTPProxies, refs.URLMaps,
	refs.BackendServices, refs.BackendBuckets, refs.HealthChecks, refs.NetworkEndpointGroups,
	refs.SSLCertificates, refs.SSLPolicies,
}

// isListed reports whether a kind is read whenever a spec refers to it.
func isListed(kind refs.Kind) bool {
	return slices.Contains(balancerKinds, kind) || kind.Service() == refs.CertificateManager ||
		kind == refs.InstanceGroups || kind == refs.Subnetworks || kind == refs.SecurityPolicies
}

func (p *planner) reads() []Read {
	reads := p.zoneReads()
	if p.isZonesOnly() {
		return reads
	}
	everywhere := func(kind refs.Kind) {
		reads = append(reads, Read{Collection: refs.Ref{Project: p.Project, Region: Any, Kind: kind}, Optional: p.statesOnlyZones()})
	}
	for _, kind := range balancerKinds {
		everywhere(kind)
	}
	mentioned, byNumber := p.mentions()
	if len(p.listed[refs.BackendServices]) > 0 || p.urlMap != nil {
		everywhere(refs.InstanceGroups)
	}
	if mentioned[refs.Subnetworks] || needsProxySubnet(p.lb.typ) && p.mayAddRules() {
		everywhere(refs.Subnetworks)
		reads = append(reads, p.hostProjectReads()...)
	}
	if mentioned[refs.SecurityPolicies] {
		everywhere(refs.SecurityPolicies)
	}
	reads = append(reads, Read{Collection: refs.Ref{Project: p.Project, Kind: "targetSslProxies"}, Optional: true})
	if byNumber || slices.ContainsFunc(slices.Collect(maps.Keys(mentioned)), isPolicy) {
		reads = append(reads, Read{Collection: refs.Ref{Project: p.Project}, Optional: true})
	}
	return slices.Concat(reads, p.endpointReads(), p.certificateReads())
}

// mentions returns the kinds that the spec refers to, and whether it spells a project as a number.
func (p *planner) mentions() (mentioned map[refs.Kind]bool, byNumber bool) {
	mentioned = map[refs.Kind]bool{}
	spellings := append([]string{p.SSLPolicyRef}, p.Certificates.Existing...)
	for _, f := range p.frontends {
		spellings = append(spellings, f.addressRef)
	}
	for _, part := range p.allParts() {
		kinds.Of(part.kind).EachReference(part.said, func(reference kinds.Reference, spelling string) {
			mentioned[reference.Kinds[0]] = true
			spellings = append(spellings, spelling)
		})
	}
	return mentioned, slices.ContainsFunc(spellings, func(s string) bool { return parseLink(s).HasProjectNumber() })
}

// endpointReads asks for the endpoints of the internet groups that the spec can reach.
// A spec with no name, which an import starts from, reaches them all.
func (p *planner) endpointReads() (reads []Read) {
	named := map[string]bool{}
	for _, group := range p.listed[refs.NetworkEndpointGroups] {
		named[group.name] = true
	}
	for _, r := range p.byKind[refs.NetworkEndpointGroups] {
		if familyOf(p.raw(r)) == internetFamily && (p.Name == "" || p.lb.members[r] || p.isOurs(r) || named[r.Name]) {
			reads = append(reads, Read{Collection: r.Children(refs.NetworkEndpoints)})
		}
	}
	return reads
}

// certificateReads lets a project that does not use Certificate Manager keep its API disabled.
func (p *planner) certificateReads() (reads []Read) {
	c := p.Certificates
	needed := c.Map != "" || c.Mode == MapMode || c.Mode == ListMode ||
		slices.ContainsFunc(c.Existing, func(s string) bool { return parseLink(s).Kind == refs.Certificates })
	for _, proxy := range p.byKind[refs.TargetHTTPSProxies] {
		if proxy == p.lb.https || p.Name == "" {
			needed = needed || slices.ContainsFunc(p.targets(proxy, p.raw(proxy)), func(r refs.Ref) bool {
				return r.Kind.Service() == refs.CertificateManager
			})
			if p.Name == "" && proxy.Region != "" {
				reads = append(reads, Read{Collection: refs.Ref{Project: p.Project, Region: proxy.Region, Kind: refs.Certificates}, Optional: !needed})
			}
		}
	}
	collections := []refs.Ref{p.scoped(refs.Certificates, ""), p.scoped(refs.DNSAuthorizations, "")}
	if p.lb.typ == routes.Classic || p.lb.typ == routes.GlobalExternal {
		maps := p.scoped(refs.CertificateMaps, "")
		collections = append(collections, maps, maps.Named(Any).Children(refs.CertificateMapEntries))
	}
	for _, collection := range collections {
		reads = append(reads, Read{Collection: collection, Optional: !needed})
	}
	return lists.Distinct(reads)
}
