// Package intent reads a spec into the form that the planner works on.
//
// A [Spec] goes in. Out comes an [Intent], with every problem that shows without the live
// state. In it, domains are normalised, each of Google's messages has become the JSON of
// the fields that the user stated, with null for those to clear, and each secret has become
// a placeholder. Nothing changes an Intent once it is read.
package intent

import (
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// Intent is a spec that has been read.
type Intent struct {
	Settings

	// Each of these is nil if the spec leaves it out.
	SSLPolicy, HTTPSProxy, HTTPProxy, URLMap, HTTPURLMap *Resource
	ClearsSSLPolicy                                      bool

	// Hosts is a URL map with only the rules and matchers of the spec's hosts. It is nil if the key is left out.
	Hosts *Resource
	// CopiedHosts are the rules and matchers in the spec's URL map that bear a mark, and so are not part of it.
	CopiedHosts view.URLMap

	Frontends  []*Frontend               // nil keeps the live ones; empty removes them
	Listed     map[refs.Kind][]*Resource // has a key for each top-level list that is stated
	ZoneClears map[int][]string          // the settings to clear, by index in Zones
	Uploads    []Upload

	ClearsIssuanceConfig bool // it asks for public certificates in place of private ones

	domainIndex map[string]int
	kept        map[string]bool // the paths of Keep, with indexes for names
	byPath      map[string]*Resource
}

// Resource is what a spec says of one resource.
type Resource struct {
	Kind      refs.Kind
	Path      string // where the spec says it, for problems
	Name      string
	Region    string
	Stated    body.Object     // the writable fields, with nil for those to clear
	Endpoints []view.Endpoint // of an internet group; nil keeps the live ones

	SignedURLKeys []string // which a spec may state, though only the server sets them
}

// GivenName returns the resource's name, or "" if it has none or is left out.
func (r *Resource) GivenName() string {
	if r == nil {
		return ""
	}
	return r.Name
}

// Frontend is what a spec says of one address and its rules. Any part may be left out.
type Frontend struct {
	Path                 string
	Address, HTTPS, HTTP *Resource
	AddressRef           string

	// These give it an HTTPS proxy of its own.
	HTTPSProxy, SSLPolicy *Resource
	SSLPolicyRef          string
	ClearsSSLPolicy       bool
	SharesProxyOf         *Frontend // an earlier one, whose proxy it only names
}

// listedKinds are those that a spec lists, each under its kind's name.
var listedKinds = []refs.Kind{refs.BackendServices, refs.BackendBuckets, refs.NetworkEndpointGroups, refs.HealthChecks}

// IsListedKind reports whether a spec has a top-level list for a kind.
func IsListedKind(kind refs.Kind) bool { return slices.Contains(listedKinds, kind) }

// Resources returns every resource that the spec states.
func (in *Intent) Resources() []*Resource {
	held := func(s slot) *Resource { return *s.resource }
	all := append(lists.Map(in.slots(), held), in.Hosts)
	for _, kind := range listedKinds {
		all = append(all, in.Listed[kind]...)
	}
	for _, f := range in.Frontends {
		all = append(all, lists.Map(f.slots(), held)...)
	}
	return slices.DeleteFunc(all, func(r *Resource) bool { return r == nil })
}

// ResourceAt returns the resource that the spec states at a path, or nil.
func (in *Intent) ResourceAt(path string) *Resource { return in.byPath[path] }

// Defines reports whether the spec states a resource at a path.
func (in *Intent) Defines(path string) bool { return in.byPath[path] != nil }

// ByName returns a resource's path with its name in place of its index, where it is in a top-level list.
func (in *Intent) ByName(path string) string {
	if r := in.byPath[path]; r != nil && IsListedKind(r.Kind) {
		return string(r.Kind) + "[" + r.Name + "]"
	}
	return path
}

// DomainPath returns where the spec asks for a name, for problems.
func (in *Intent) DomainPath(domain string) string {
	if i, ok := in.domainIndex[domain]; ok {
		return report.Element("domains", i)
	}
	return "certificates"
}

// StatesCertificates reports whether the spec has anything under certificates.
func (in *Intent) StatesCertificates() bool {
	c := in.Certificates
	return c.Mode != "" || c.Map != "" || c.Authorization != "" || c.IssuanceConfig != "" || in.ClearsIssuanceConfig || c.Existing != nil || c.SelfManaged != nil
}

// ManagesCertificates reports whether the spec has a say in the proxy's certificates.
func (in *Intent) ManagesCertificates() bool { return in.Domains != nil || in.StatesCertificates() }

// StatesSSLPolicy reports whether the spec sets or clears the SSL policy.
func (in *Intent) StatesSSLPolicy() bool {
	return in.SSLPolicy != nil || in.SSLPolicyRef != "" || in.ClearsSSLPolicy
}

// NeedsHTTPSProxy reports whether the spec gives a setting that only an HTTPS proxy has.
func (in *Intent) NeedsHTTPSProxy() bool {
	return in.StatesCertificates() || in.HTTPSProxy != nil || in.SSLPolicy != nil || in.SSLPolicyRef != ""
}

// StatesFront reports whether the spec says anything of proxies or frontends, but for their certificates.
func (in *Intent) StatesFront() bool {
	statesProxy := in.StatesSSLPolicy() || in.HTTPSProxy != nil || in.HTTPProxy != nil || in.HTTPURLMap != nil
	return statesProxy || in.HTTP != "" || in.HTTPS != "" || in.Frontends != nil
}

// RemovesFrontends reports whether the spec says that there are to be no frontends.
func (in *Intent) RemovesFrontends() bool { return in.Frontends != nil && len(in.Frontends) == 0 }

// StatesOnlyZones reports whether the spec has zones, and says nothing of a load balancer.
func (in *Intent) StatesOnlyZones() bool {
	statesBack := in.Type != "" || in.URLMap != nil || in.Hosts != nil || len(in.Listed) > 0
	return in.Zones != nil && !statesBack && !in.ManagesCertificates() && !in.StatesFront()
}

// DescribesLoadBalancer reports whether the spec says enough to create a load balancer.
func (in *Intent) DescribesLoadBalancer() bool {
	hasWayIn := len(in.Domains) > 0 || in.StatesCertificates() || len(in.Frontends) > 0
	return in.URLMap != nil && hasWayIn && !in.RemovesFrontends()
}

// NamesAnchor reports whether the spec names a URL map, a proxy or a rule, which may exist already.
func (in *Intent) NamesAnchor() bool {
	anchors := []*Resource{in.URLMap, in.HTTPSProxy, in.HTTPProxy}
	for _, f := range in.Frontends {
		anchors = append(anchors, f.HTTPS, f.HTTP)
	}
	return slices.ContainsFunc(anchors, func(r *Resource) bool { return r.GivenName() != "" })
}

// At returns where the spec has a field of the resource.
func (r *Resource) At(field string) string {
	if r.Path == HostsKey {
		return HostsKey + view.HostsPath(field)
	}
	return report.Field(r.Path, field)
}
