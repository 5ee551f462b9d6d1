package reads

import (
	"slices"

	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// mayAddRules reports whether the spec says anything that can call for a new forwarding rule.
func (r reader) mayAddRules() bool {
	addsHTTPS := (r.spec.StatesCertificates() || !r.lb.HTTPS.IsZero()) && !r.HasRules(r.lb.HTTPS)
	return r.spec.DescribesLoadBalancer() || r.spec.StatesFront() || addsHTTPS
}

// hostProjects asks for the subnets of each Shared VPC that a new rule may join.
// They are optional: a caller may be allowed to use one subnet, and to list none.
func (r reader) hostProjects() (reads []Read) {
	var holders []view.Address // rules name their network in the same fields
	for _, live := range slices.Concat(r.lb.Rules, r.OfKind(refs.Addresses)) {
		if r.lb.Members[live] || r.mayServeAsAddress(live) {
			holders = append(holders, r.Before.Address(live))
		}
	}
	for _, stated := range r.spec.Resources() {
		if stated.Kind == refs.Addresses || stated.Kind == refs.ForwardingRules {
			holders = append(holders, stated.Stated)
		}
	}
	for _, holder := range holders {
		for _, named := range []refs.Ref{holder.Network(), holder.Subnetwork()} {
			if host := r.Live.WithProjectID(named, r.Project).Project; host != "" && host != r.Project {
				reads = append(reads, Read{Collection: refs.Ref{Project: host, Region: world.Any, Kind: refs.Subnetworks}, Optional: true})
			}
		}
	}
	return lists.Distinct(reads)
}

// mayServeAsAddress reports whether a live address is the spec's, or has a name that it gives or implies.
func (r reader) mayServeAsAddress(address refs.Ref) bool {
	isNamed := slices.ContainsFunc(r.spec.Frontends, func(f *intent.Frontend) bool {
		return f.Address.GivenName() == address.Name || r.Live.Resolve(address, refs.Addresses, f.AddressRef).Name == address.Name
	})
	return isNamed || r.IsOurs(address) || address.Name == r.spec.Name+"-ip"
}
