package view

import (
	"encoding/json"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/refs"
)

// Zone is a managed zone of Cloud DNS. Package dnszone plans its settings.
type Zone body.Object

// DNSName returns the zone's name in DNS, as the API spells it.
func (z Zone) DNSName() string { return body.String(z, "dnsName") }

// Origin returns the zone's name in DNS, folded.
func (z Zone) Origin() string { return hostname.Fold(z.DNSName()) }

// IsPrivate reports whether only some networks see it.
func (z Zone) IsPrivate() bool { return z["visibility"] == "private" }

// Networks returns the VPC networks that see a private zone.
func (z Zone) Networks() []refs.Ref {
	return lists.Map(body.Elements[body.Object](z, "privateVisibilityConfig.networks"), func(network body.Object) refs.Ref { return link(network, "networkUrl") })
}

// WithoutNetworks returns a copy that nothing sees.
func (z Zone) WithoutNetworks() Zone { return body.WithFields(z, nil, "privateVisibilityConfig") }

// NetworksPatch returns the patch that gives a zone this one's networks.
func (z Zone) NetworksPatch() body.Object { return body.WithFields(nil, z, "privateVisibilityConfig") }

// NoNetworksPatch returns the patch that takes a private zone from all its networks.
func NoNetworksPatch() body.Object {
	return body.Object{"privateVisibilityConfig": body.Object{"networks": []any{}}}
}

// NameServersField is filled in by Google when a zone is created.
const NameServersField = "nameServers"

// NameServers returns the servers that a parent must delegate the zone to.
func (z Zone) NameServers() []string { return body.Elements[string](z, NameServersField) }

// AnsweredBy names the kind of a private zone that serves no records of its own, or returns "".
func (z Zone) AnsweredBy() string {
	switch {
	case has(z, "forwardingConfig"):
		return "forwarding"
	case has(z, "peeringConfig"):
		return "peering"
	case has(z, "serviceDirectoryConfig"):
		return "Service Directory"
	}
	return ""
}

// RecordSet is a record set of Cloud DNS.
type RecordSet body.Object

// Typed returns the set as package dnszone takes it.
func (s RecordSet) Typed() dnszone.RecordSet {
	set := dnszone.RecordSet{
		Name: body.String(s, "name"), Type: body.String(s, "type"), TTL: int64(body.As[float64](s, "ttl")),
		Data: body.Elements[string](s, "rrdatas"), Signatures: body.Elements[string](s, "signatureRrdatas"),
	}
	if policy := s["routingPolicy"]; policy != nil {
		set.RoutingPolicy = json.RawMessage(body.Text(policy))
	}
	return set
}
