package reads

import (
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// ForEvidence returns the reads that let a change be judged: all the project's zones and load
// balancers if it changes where a name leads, and some single resources. Each is optional,
// since what cannot be read is a hazard, not an error.
func ForEvidence(w *world.World, lb *world.LoadBalancer, spec *intent.Intent, needsDNS bool, resources []refs.Ref) (reads []Read) {
	for _, resource := range resources {
		if !w.Live.IsUnreachable(resource) {
			reads = append(reads, Read{Collection: resource, Optional: true})
		}
	}
	if !needsDNS {
		return reads
	}
	r := reader{w, lb, spec}
	collections := []refs.Ref{lb.Scoped(refs.ManagedZones, "")}
	for _, zone := range w.OfKind(refs.ManagedZones) {
		collections = append(collections, zone.Children(refs.RecordSets))
	}
	if w.IsZonesOnly(spec) {
		collections = append(collections, lists.Map(world.LoadBalancerKinds, r.everywhere)...)
	}
	// Another load balancer may have its certificates where the spec's has none.
	for _, proxy := range w.OfKind(refs.TargetHTTPSProxies) {
		for _, target := range w.Targets(proxy, w.Live.Resources[proxy]) {
			switch target.Kind {
			case refs.CertificateMaps:
				collections = append(collections, target.Collection(), target.Named(world.Any).Children(refs.CertificateMapEntries),
					refs.Ref{Project: target.Project, Kind: refs.Certificates}, refs.Ref{Project: target.Project, Kind: refs.DNSAuthorizations})
			case refs.Certificates:
				collections = append(collections, target.Collection(), refs.Ref{Project: target.Project, Region: target.Region, Kind: refs.DNSAuthorizations})
			}
		}
	}
	required := lists.Map(r.resources(), func(read Read) refs.Ref { return read.Collection })
	for _, collection := range lists.OnlyIn(lists.Distinct(collections), required) {
		reads = append(reads, Read{Collection: collection, Optional: true})
	}
	return reads
}

func (r reader) everywhere(kind refs.Kind) refs.Ref {
	return refs.Ref{Project: r.Project, Region: world.Any, Kind: kind}
}
