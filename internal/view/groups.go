package view

import (
	"cmp"
	"net/netip"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
)

// GroupType is a sort of backend group, as messages name it. A service holds groups of one type.
type GroupType string

// The types of group.
const (
	InstanceGroups   GroupType = "instance groups"
	ZonalGroups      GroupType = "zonal endpoint groups"
	ServerlessGroups GroupType = "serverless groups"
	InternetGroups   GroupType = "internet groups"
	PSCGroups        GroupType = "Private Service Connect groups"
)

// IsProbed reports whether groups of the type get traffic only once health checks pass.
func (t GroupType) IsProbed() bool { return t == InstanceGroups || t == ZonalGroups }

// Group is a network endpoint group or an instance group.
type Group body.Object

// GroupLike returns a group of which only the name is known, with another's type. If that is nil, it is serverless.
func GroupLike(name string, other Group) Group {
	return Group{NameField: name, "networkEndpointType": cmp.Or(body.String(other, "networkEndpointType"), "SERVERLESS")}
}

// StatesType reports whether the type of its endpoints is stated.
func (g Group) StatesType() bool { return has(g, "networkEndpointType") }

// Type returns the type of a network endpoint group.
func (g Group) Type() GroupType {
	switch kind := body.String(g, "networkEndpointType"); {
	case kind == "SERVERLESS":
		return ServerlessGroups
	case kind == "PRIVATE_SERVICE_CONNECT":
		return PSCGroups
	case strings.HasPrefix(kind, "INTERNET_"):
		return InternetGroups
	}
	return ZonalGroups
}

// SetTypeFromTarget states that a group with a serverless target is serverless, unless it states a type.
func (g Group) SetTypeFromTarget() {
	if !g.StatesType() && g.ServerlessTargetCount() > 0 {
		g["networkEndpointType"] = "SERVERLESS"
	}
}

// ServerlessTargetCount returns how many of the kinds of serverless target are stated.
func (g Group) ServerlessTargetCount() int {
	return countSet(g, "cloudRun", "appEngine", "cloudFunction")
}

// CloudRunService returns the name of the one Cloud Run service that it leads to, or "".
func (g Group) CloudRunService() string { return body.String(g, "cloudRun.service") }

// IsAppEngine reports whether its target is App Engine.
func (g Group) IsAppEngine() bool { return has(g, "appEngine") }

// HasPSCTarget reports whether it names a Private Service Connect service.
func (g Group) HasPSCTarget() bool { return has(g, "pscTargetService") }

// HasEndpointsByName reports whether an internet group's endpoints are host names.
func (g Group) HasEndpointsByName() bool { return g["networkEndpointType"] == "INTERNET_FQDN_PORT" }

// DefaultPort returns the port of an endpoint that has none.
func (g Group) DefaultPort() float64 { return body.As[float64](g, "defaultPort") }

// IsEmpty reports whether Google says that it has no instances or endpoints.
func (g Group) IsEmpty() bool { return g["size"] == 0.0 }

// PortNames returns an instance group's named ports.
func (g Group) PortNames() []string {
	return lists.Distinct(lists.Map(elements[Resource](g, "namedPorts"), Resource.Name))
}

// PortsNamed returns the ports that an instance group has under a name.
func (g Group) PortsNamed(name string) []float64 {
	named := lists.Filter(elements[Resource](g, "namedPorts"), func(port Resource) bool { return port.Name() == name })
	return lists.Map(named, func(port Resource) float64 { return body.As[float64](port, "port") })
}

// Endpoint is an endpoint of an internet group.
type Endpoint body.Object

// ListedEndpoint returns a copy of the endpoint in an item of a group's list.
func ListedEndpoint(item body.Object) Endpoint {
	return body.Clone(body.As[body.Object](item, "networkEndpoint"))
}

// EndpointList returns endpoints as JSON.
func EndpointList(endpoints []Endpoint) []any { return list(endpoints) }

// EndpointsRequest returns the request that attaches or detaches endpoints.
func EndpointsRequest(endpoints []Endpoint) body.Object {
	return body.Object{"networkEndpoints": list(endpoints)}
}

// HasName reports whether it is given by a host name.
func (e Endpoint) HasName() bool { return has(e, "fqdn") }

// IP returns its address, if it is given by one.
func (e Endpoint) IP() netip.Addr {
	return ParseIP(body.String(e, "ipAddress") + body.String(e, "ipv6Address"))
}

// Key is the same for two spellings of one of a group's endpoints.
func (e Endpoint) Key(group Group) string {
	host := cmp.Or(hostname.Fold(body.String(e, "fqdn")), e.IP().String())
	return host + " " + body.Text(cmp.Or(body.As[float64](e, "port"), group.DefaultPort()))
}
