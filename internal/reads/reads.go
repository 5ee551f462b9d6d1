// Package reads says what must be read from the cloud to plan a spec.
//
// In go the spec and whatever has been read so far. Out come lists to ask for. Their answers can
// call for more, so the caller asks again until nothing new comes up.
package reads

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// Read is one list. It becomes an lbplan.Read, which documents the fields.
type Read struct {
	Collection refs.Ref
	Optional   bool
}

// Quotas, as the Kind of a Read, asks for Compute's quotas.
const Quotas refs.Kind = "quotas"

// A reader gathers the reads for one spec.
type reader struct {
	*world.World
	lb   *world.LoadBalancer
	spec *intent.Intent
}

// ToPlan returns all that planning a spec needs. The spec may have problems.
func ToPlan(spec *intent.Spec, live *world.Live) []Read {
	ignored := &report.Report{}
	in := intent.Read(spec, ignored)
	w := world.New(live, in.Project, in.Name, in.Formerly...).World
	r := reader{w, world.Discover(w, in, ignored), in}
	return lists.Distinct(append(r.resources(), r.quotas()...))
}

// ToVerify returns what must be read again to verify a plan, which leaves out the quotas.
func ToVerify(w *world.World, lb *world.LoadBalancer, spec *intent.Intent) []Read {
	return reader{w, lb, spec}.resources()
}

// OfQuotas returns the rest of [ToPlan].
func OfQuotas(w *world.World, lb *world.LoadBalancer, spec *intent.Intent) []Read {
	return reader{w, lb, spec}.quotas()
}

// isImport reports whether the spec has no name. An import starts from such a one, and may need anything.
func (r reader) isImport() bool { return r.spec.Name == "" }

func (r reader) projectNumber() Read {
	return Read{Collection: refs.Ref{Project: r.Project}, Optional: true}
}

func (r reader) resources() []Read {
	reads := r.zones()
	if r.IsZonesOnly(r.spec) {
		return reads
	}
	listEverywhere := func(kind refs.Kind) {
		reads = append(reads, Read{Collection: r.everywhere(kind), Optional: r.spec.StatesOnlyZones()})
	}
	for _, kind := range world.LoadBalancerKinds {
		listEverywhere(kind)
	}
	mentioned, byNumber := r.mentions()
	if len(r.spec.Listed[refs.BackendServices]) > 0 || r.spec.URLMap != nil || r.spec.HTTPURLMap != nil || r.spec.Hosts != nil {
		listEverywhere(refs.InstanceGroups)
	}
	if slices.Contains(mentioned, refs.Subnetworks) || lbtype.NeedsProxySubnet(r.lb.Type) && r.mayAddRules() {
		listEverywhere(refs.Subnetworks)
		reads = append(reads, r.hostProjects()...)
	}
	if slices.Contains(mentioned, refs.SecurityPolicies) {
		listEverywhere(refs.SecurityPolicies)
	}
	reads = append(reads, Read{Collection: refs.Ref{Project: r.Project, Kind: "targetSslProxies"}, Optional: true})
	if byNumber || slices.ContainsFunc(mentioned, world.IsPolicy) {
		reads = append(reads, r.projectNumber())
	}
	return slices.Concat(reads, r.endpoints(), r.certificates())
}

// mentions returns the kinds that the spec refers to, and whether it spells a project as a number.
func (r reader) mentions() (mentioned []refs.Kind, byNumber bool) {
	spellings := append([]string{r.spec.SSLPolicyRef, r.spec.Certificates.IssuanceConfig}, r.spec.Certificates.Existing...)
	for _, f := range r.spec.Frontends {
		spellings = append(spellings, f.AddressRef, f.SSLPolicyRef)
	}
	for _, resource := range r.spec.Resources() {
		kinds.Of(resource.Kind).EachReference(resource.Stated, func(reference kinds.Reference, spelling string) {
			mentioned, spellings = append(mentioned, reference.Kinds[0]), append(spellings, spelling)
		})
	}
	return lists.Distinct(mentioned), slices.ContainsFunc(spellings, func(s string) bool { return view.ParseLink(s).HasProjectNumber() })
}

// endpoints asks for the endpoints of the internet groups that the spec can reach.
func (r reader) endpoints() (reads []Read) {
	named := lists.Set(lists.Map(r.spec.Listed[refs.NetworkEndpointGroups], (*intent.Resource).GivenName))
	for _, group := range r.OfKind(refs.NetworkEndpointGroups) {
		isOfConcern := r.isImport() || r.lb.Members[group] || r.IsOurs(group) || named[group.Name]
		if isOfConcern && r.TypeOfGroup(group) == view.InternetGroups {
			reads = append(reads, Read{Collection: group.Children(refs.NetworkEndpoints)})
		}
	}
	return reads
}

// certificates lets a project that does not use Certificate Manager keep its API disabled.
func (r reader) certificates() (reads []Read) {
	stated := r.spec.Certificates
	isOfManager := func(target refs.Ref) bool { return target.Kind.Service() == refs.CertificateManager }
	needed := stated.Map != "" || stated.IssuanceConfig != "" || stated.Mode == intent.MapMode || stated.Mode == intent.ListMode ||
		slices.ContainsFunc(stated.Existing, func(s string) bool { return view.ParseLink(s).Kind == refs.Certificates })
	for _, proxy := range r.OfKind(refs.TargetHTTPSProxies) {
		if proxy != r.lb.HTTPS && !r.isImport() {
			continue
		}
		needed = needed || slices.ContainsFunc(r.TargetsOf(proxy), isOfManager)
		if r.isImport() && proxy.Region != "" {
			reads = append(reads, Read{Collection: refs.Ref{Project: r.Project, Region: proxy.Region, Kind: refs.Certificates}, Optional: !needed})
		}
	}
	collections := []refs.Ref{r.lb.Scoped(refs.Certificates, ""), r.lb.Scoped(refs.DNSAuthorizations, "")}
	if lbtype.IsEdge(r.lb.Type) {
		certMaps := r.lb.Scoped(refs.CertificateMaps, "")
		collections = append(collections, certMaps, certMaps.Named(world.Any).Children(refs.CertificateMapEntries))
	}
	for _, collection := range collections {
		reads = append(reads, Read{Collection: collection, Optional: !needed})
	}
	if config := r.IssuanceConfigFor(r.lb, r.spec); config.Name != "" && config.Collection() == r.lb.Scoped(refs.CertificateIssuanceConfigs, "") {
		reads = append(reads, Read{Collection: config, Optional: true})
	}
	return lists.Distinct(reads)
}

// quotas asks for the quotas that a plan may draw on.
func (r reader) quotas() (reads []Read) {
	if r.isImport() {
		return nil
	}
	if reads = r.zoneQuotas(); r.spec.StatesOnlyZones() {
		return reads
	}
	regions := []string{r.lb.Region, cmp.Or(r.spec.Region, r.lb.Region)}
	// A spec can have groups in every region, so those wait until the lists show which are new.
	if areListsIn := r.Live.Collections != nil; areListsIn {
		for _, stated := range r.spec.Listed[refs.NetworkEndpointGroups] {
			group := refs.Ref{Project: r.Project, Region: stated.Region, Kind: stated.Kind, Name: stated.Name}
			if stated.Region != "" && len(r.Versions(group)) == 0 && !r.Live.IsUnreachable(group) {
				regions = append(regions, stated.Region)
			}
		}
	}
	for _, region := range lists.Distinct(regions) {
		reads = append(reads, Read{Collection: refs.Ref{Project: r.Project, Region: region, Kind: Quotas}, Optional: true})
	}
	return reads
}
