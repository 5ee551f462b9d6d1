package specfile

import (
	"math"
	"sync"

	"cloud.google.com/go/compute/apiv1/computepb"
	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// The keys of a spec file, in the order in which they are written.

var specShape = sync.OnceValue(func() shape[lbplan.Spec] { return specObject().shape() })

func specObject() object[lbplan.Spec] {
	type S = lbplan.Spec
	return object[S]{title: "Spec", extensions: true, keys: []key[S]{
		field("project", text, func(s *S) *string { return &s.Project }, "The project's ID."),
		field("name", text, func(s *S) *string { return &s.Name }, "The owner: unique in the project, and the stem of default names."),
		field("formerly", list(text), func(s *S) *[]string { return &s.Formerly }, "The spec's earlier names. What bears their marks is this spec's."),
		field("adopt", adoption(), func(s *S) *lbplan.Adoption { return &s.Adopt },
			"Lets the spec change what something else made: true, or a list of references."),
		field("omitted", choice(lbplan.Reset, lbplan.Keep), func(s *S) *lbplan.Omitted { return &s.Omitted },
			"What becomes of a field that is left out of a resource: it goes back to its default, or keeps its live value."),
		field("keep", list(text), func(s *S) *[]string { return &s.Keep }, "Fields that are never reset, such as backendServices[web].timeoutSec."),
		field("type", choice(routes.Types()...), func(s *S) *routes.Type { return &s.Type }, "The type of load balancer. A new one is global-external by default."),
		field("region", text, func(s *S) *string { return &s.Region }, "The region, for regional types."),
		field("domains", list(text), func(s *S) *[]string { return &s.Domains }, "The names to serve. Put a wildcard in quotes."),
		field("certificates", certificates(), func(s *S) *lbplan.Certificates { return &s.Certificates }, "How the domains get their certificates."),
		managedOrUsed("sslPolicy", clearable(resource[*computepb.SslPolicy](refs.SSLPolicies)),
			func(s *S) (**computepb.SslPolicy, *string) { return &s.SSLPolicy, &s.SSLPolicyRef },
			"An SSL policy to manage, a reference to one that is only used, or null for none."),
		field("httpsProxy", resource[*computepb.TargetHttpsProxy](refs.TargetHTTPSProxies),
			func(s *S) **computepb.TargetHttpsProxy { return &s.HTTPSProxy }, "The target HTTPS proxy."),
		field("httpProxy", resource[*computepb.TargetHttpProxy](refs.TargetHTTPProxies),
			func(s *S) **computepb.TargetHttpProxy { return &s.HTTPProxy }, "The target HTTP proxy."),
		field("https", choice(lbplan.Serve, lbplan.None), func(s *S) *lbplan.Listener { return &s.HTTPS },
			"What to do with HTTPS. With none, the load balancer serves plain HTTP."),
		field("http", choice(lbplan.Redirect, lbplan.Serve, lbplan.None), func(s *S) *lbplan.Listener { return &s.HTTP },
			"What to do with plain HTTP. A new load balancer redirects it to HTTPS by default."),
		field("frontends", list(frontend()), func(s *S) *[]lbplan.Frontend { return &s.Frontends },
			"The addresses and their forwarding rules. Each frontend after the first names its parts."),
		field("urlMap", urlMapShape(), func(s *S) **computepb.UrlMap { return &s.URLMap },
			"The URL map. If it holds any routing, it is the whole routing table."),
		field("hosts", list(host()), func(s *S) *[]lbplan.Host { return &s.Hosts },
			"The spec's own hosts in the URL map, which may be someone else's. Each is a path matcher, with names."),
		field("httpUrlMap", urlMapShape(), func(s *S) **computepb.UrlMap { return &s.HTTPURLMap }, "The HTTP proxy's own routes."),
		field("backendServices", list(resource[*computepb.BackendService](refs.BackendServices)),
			func(s *S) *[]*computepb.BackendService { return &s.BackendServices }, "The backend services."),
		field("networkEndpointGroups", list(endpointGroup()), func(s *S) *[]lbplan.EndpointGroup { return &s.NetworkEndpointGroups },
			"Serverless, internet and Private Service Connect groups."),
		field("backendBuckets", list(resource[*computepb.BackendBucket](refs.BackendBuckets)),
			func(s *S) *[]*computepb.BackendBucket { return &s.BackendBuckets }, "The backend buckets."),
		field("healthChecks", list(resource[*computepb.HealthCheck](refs.HealthChecks)),
			func(s *S) *[]*computepb.HealthCheck { return &s.HealthChecks }, "The health checks."),
		field("zones", list(zone()), func(s *S) *[]dnszone.Zone { return &s.Zones }, "The Cloud DNS zones."),
		ignored[S]("$schema"),
	}}
}

func adoption() shape[lbplan.Adoption] {
	only := list(text)
	return shape[lbplan.Adoption]{
		decode: func(d *decoder, v value) (adopt lbplan.Adoption) {
			const want = "true, false or a list of references"
			if v.node.Kind == yaml.SequenceNode {
				adopt.Only = only.decode(d, v)
			} else if d.expect(v, yaml.ScalarNode, want) {
				var ok bool
				if adopt.All, ok = truths[fold(v.node.Value)]; !ok {
					d.fail(v, "must be %s, in brackets", want)
				}
			}
			return adopt
		},
		encode: func(adopt lbplan.Adoption, _ clears) *yaml.Node {
			if adopt.All {
				return boolean.encode(true, nil)
			}
			return only.encode(adopt.Only, nil)
		},
		schema: func(defs definitions) schema { return anyOf(boolean.schema(defs), only.schema(defs)) },
	}
}

// managedOrUsed is a key that holds a message to manage, or a reference to a resource that is only used.
func managedOrUsed[S any, M proto.Message](name string, managed shape[M], at func(*S) (*M, *string), description string) key[S] {
	return key[S]{
		name: name,
		decode: func(d *decoder, v value, into *S) {
			message, reference := at(into)
			if v.node.Kind != yaml.ScalarNode || isNull(v.node) {
				*message = managed.read(d, v)
			} else if *reference = text.decode(d, v); v.node.Value == "" && !d.unread[v.path] {
				d.fail(v, "is empty; give it a mapping or a reference")
			}
		},
		encode: func(from *S, c clears) *yaml.Node {
			message, reference := at(from)
			if *reference != "" {
				return textNode(*reference)
			}
			return managed.write(*message, (*message).ProtoReflect().IsValid(), c)
		},
		schema: func(defs definitions) schema {
			return anyOf(managed.keySchema(defs), schema{"type": "string"}).with("description", description)
		},
	}
}

func certificates() shape[lbplan.Certificates] {
	type S = lbplan.Certificates
	return object[S]{title: "Certificates", keys: []key[S]{
		field("mode", choice(lbplan.MapMode, lbplan.ComputeMode, lbplan.ListMode), func(s *S) *lbplan.CertificateMode { return &s.Mode },
			"A Certificate Manager map, Compute certificates on the proxy, or a list of Certificate Manager certificates on the proxy."),
		field("map", text, func(s *S) *string { return &s.Map }, "The certificate map's name."),
		field("authorization", choice(lbplan.DNSAuthorization, lbplan.PerProjectDNSAuthorization, lbplan.LoadBalancerAuthorization),
			func(s *S) *lbplan.Authorization { return &s.Authorization }, "How control of a domain is proved."),
		field("issuanceConfig", clearable(text), func(s *S) *string { return &s.IssuanceConfig },
			"The issuance config of the private authority that managed certificates come from, or null for public ones."),
		field("existing", list(text), func(s *S) *[]string { return &s.Existing }, "References to certificates that are used and never changed."),
		field("selfManaged", list(selfManaged()), func(s *S) *[]lbplan.SelfManaged { return &s.SelfManaged }, "Certificates to upload."),
	}}.shape()
}

func selfManaged() shape[lbplan.SelfManaged] {
	type S = lbplan.SelfManaged
	s := object[S]{title: "SelfManaged", keys: []key[S]{
		field("name", text, func(s *S) *string { return &s.Name }, "The certificate's name."),
		pemFile("certFile", ".crt", func(s *S, pem string) { s.Certificate = pem }, "The PEM chain, leaf first. Give a path, relative to the spec file, or {fromEnv: NAME}."),
		pemFile("keyFile", ".key", func(s *S, pem string) { s.PrivateKey = lbplan.Secret(pem) }, "The PEM private key. Give a path, relative to the spec file, or {fromEnv: NAME}."),
	}}.shape()
	decode := s.decode
	s.decode = func(d *decoder, v value) S {
		certificate := decode(d, v)
		for _, name := range []string{"certFile", "keyFile"} {
			path := body.Join(v.path, name)
			if _, written := d.positions.lines[path]; !written && !d.unread[path] && v.node.Kind == yaml.MappingNode {
				d.fail(value{path: path, line: v.line}, "is missing")
			}
			// Without its files the certificate is bound to be invalid.
			d.unread[v.path] = d.unread[v.path] || d.unread[path]
		}
		return certificate
	}
	return s
}

// pemFile is a key that names a file to read. It is written as a name made from the certificate's.
func pemFile(name, extension string, set func(*lbplan.SelfManaged, string), description string) key[lbplan.SelfManaged] {
	return key[lbplan.SelfManaged]{
		name:   name,
		decode: func(d *decoder, v value, into *lbplan.SelfManaged) { set(into, d.pem(v)) },
		encode: func(from *lbplan.SelfManaged, _ clears) *yaml.Node { return textNode(from.Name + extension) },
		schema: func(defs definitions) schema { return pemSchema(defs).with("description", description) },
	}
}

func frontend() shape[lbplan.Frontend] {
	type S = lbplan.Frontend
	rule := resource[*computepb.ForwardingRule](refs.ForwardingRules)
	return object[S]{title: "Frontend", keys: []key[S]{
		managedOrUsed("address", resource[*computepb.Address](refs.Addresses),
			func(s *S) (**computepb.Address, *string) { return &s.Address, &s.AddressRef },
			"An address to manage, or a reference to one that is only used. Internal types need its subnetwork."),
		field("https", rule, func(s *S) **computepb.ForwardingRule { return &s.HTTPS }, "The forwarding rule for HTTPS."),
		field("http", rule, func(s *S) **computepb.ForwardingRule { return &s.HTTP }, "The forwarding rule for plain HTTP."),
		field("httpsProxy", resource[*computepb.TargetHttpsProxy](refs.TargetHTTPSProxies), func(s *S) **computepb.TargetHttpsProxy { return &s.HTTPSProxy },
			"An HTTPS proxy for this frontend alone, with the main one's routes and certificates."),
		managedOrUsed("sslPolicy", clearable(resource[*computepb.SslPolicy](refs.SSLPolicies)),
			func(s *S) (**computepb.SslPolicy, *string) { return &s.SSLPolicy, &s.SSLPolicyRef },
			"The SSL policy of the frontend's own proxy: one to manage, a reference, or null for none. By default it is the main proxy's."),
	}}.shape()
}

// endpointGroup has the keys of the group's message, and its endpoints beside them.
func endpointGroup() shape[lbplan.EndpointGroup] {
	type S = lbplan.EndpointGroup
	group := within{kind: kinds.Of(refs.NetworkEndpointGroups)}.message(new(computepb.NetworkEndpointGroup).ProtoReflect())
	o := object[S]{title: group.title, fresh: func() S { return S{Group: &computepb.NetworkEndpointGroup{}} }}
	for _, k := range group.keys {
		o.keys = append(o.keys, embedded(k, func(s *S) *protoreflect.Message { return new(s.Group.ProtoReflect()) }))
	}
	o.keys = append(o.keys, field("endpoints", list(typed[*computepb.NetworkEndpoint](within{kind: &kinds.Kind{}})),
		func(s *S) *[]*computepb.NetworkEndpoint { return &s.Endpoints }, "The endpoints of an internet group."))
	return o.shape()
}

// host has the keys of a path matcher, after the names that lead to it.
func host() shape[lbplan.Host] {
	type S = lbplan.Host
	o := object[S]{title: "Host", fresh: func() S { return S{Matcher: &computepb.PathMatcher{}} }, keys: []key[S]{
		field("names", list(text), func(s *S) *[]string { return &s.Names }, "The host names. Put a wildcard in quotes."),
	}}
	for _, k := range (within{kinds.Of(refs.URLMaps), "pathMatchers"}).message(new(computepb.PathMatcher).ProtoReflect()).keys {
		o.keys = append(o.keys, embedded(k, func(s *S) *protoreflect.Message { return new(s.Matcher.ProtoReflect()) }))
	}
	return o.shape()
}

func zone() shape[dnszone.Zone] {
	type S = dnszone.Zone
	dnssec := choiceWith(map[bool]dnszone.DNSSEC{true: dnszone.On, false: dnszone.Off}, dnszone.Off, dnszone.On, dnszone.Transfer)
	return object[S]{title: "Zone", keys: []key[S]{
		field("name", text, func(s *S) *string { return &s.Name }, "The managed zone's name."),
		field("project", text, func(s *S) *string { return &s.Project }, "The ID of the project that holds the zone, if that is not the spec's."),
		field("dnsName", text, func(s *S) *string { return &s.DNSName }, "The zone's domain."),
		field("description", emptyClears(text), func(s *S) *string { return &s.Description }, "The zone's description."),
		field("dnssec", dnssec, func(s *S) *dnszone.DNSSEC { return &s.DNSSEC }, "The signing state. A zone is unsigned only under the hazard dnssec-off."),
		field("visibility", choice(dnszone.Public, dnszone.Private), func(s *S) *dnszone.Visibility { return &s.Visibility }, "Who can query the zone."),
		field("networks", list(text), func(s *S) *[]string { return &s.Networks }, "The VPC networks that see a private zone."),
		field("labels", dictionary(), func(s *S) *map[string]string { return &s.Labels }, "Labels, merged with the live ones. A null removes one."),
		field("prune", boolean, func(s *S) *bool { return &s.Prune }, "Deletes unlisted records, but never apex NS, SOA or derived ones."),
		field("records", list(record()), func(s *S) *[]dnszone.Record { return &s.Records }, "The record sets."),
		ignored[S]("id"), ignored[S]("kind"), ignored[S]("creationTime"), ignored[S]("nameServers"),
	}}.shape()
}

func record() shape[dnszone.Record] {
	type S = dnszone.Record
	return object[S]{title: "Record", keys: []key[S]{
		field("name", text, func(s *S) *string { return &s.Name }, `"@" in quotes for the apex, a name relative to the zone, or a full name.`),
		field("type", text, func(s *S) *string { return &s.Type }, "The record type, such as A, MX or TXT."),
		field("ttl", ttl(), func(s *S) *int { return &s.TTL }, "In seconds. A new set gets 300 by default."),
		field("rrdatas", list(text), func(s *S) *[]string { return &s.Data }, "One item for each record. An empty list removes the set."),
		field("routingPolicy", routingPolicy(), func(s *S) **dnszone.RoutingPolicy { return &s.RoutingPolicy }, "In place of rrdatas, as in the Cloud DNS API."),
		ignored[S]("kind"), ignored[S]("signatureRrdatas"),
	}}.shape()
}

func ttl() shape[int] {
	replace := func(old, with int) func(int) int {
		return func(seconds int) int {
			if seconds == old {
				return with
			}
			return seconds
		}
	}
	return convert(integer(0, math.MaxInt32), replace(0, dnszone.ZeroTTL), replace(dnszone.ZeroTTL, 0))
}
