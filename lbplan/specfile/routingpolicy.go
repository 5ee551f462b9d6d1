package specfile

import "github.com/safelb/safelb/dnszone"

// The keys of a record's routing policy, which are those of the Cloud DNS API.

// optional gives a shape a pointer type. Null is nil, so that a later file can take the value away.
func optional[T any](s shape[T]) shape[*T] {
	pointer := convert(s, func(v T) *T { return &v }, func(v *T) T { return *v })
	pointer.null, pointer.cleared = func(*decoder, value) *T { return nil }, "null"
	return pointer
}

func routingPolicy() shape[*dnszone.RoutingPolicy] {
	type S = dnszone.RoutingPolicy
	return optional(object[S]{title: "RoutingPolicy", keys: []key[S]{
		field("wrr", wrrPolicy(), func(s *S) **dnszone.WRRPolicy { return &s.WRR }, "Shares the queries out by weight."),
		field("geo", geoPolicy(), func(s *S) **dnszone.GeoPolicy { return &s.Geo }, "Answers with the item nearest to the client."),
		field("primaryBackup", primaryBackupPolicy(), func(s *S) **dnszone.PrimaryBackupPolicy { return &s.PrimaryBackup },
			"Answers with the primary targets while any of them is healthy."),
		field("healthCheck", text, func(s *S) *string { return &s.HealthCheck }, "The path or link of the health check for external endpoints."),
		ignored[S]("kind"),
	}}.shape())
}

// answerKeys are the keys that weighted and geolocation items share.
func answerKeys[S any](data func(*S) *[]string, targets func(*S) **dnszone.HealthCheckedTargets) []key[S] {
	return []key[S]{
		field("rrdatas", list(text), data, "One item for each record."),
		field("healthCheckedTargets", healthCheckedTargets(), targets, "Addresses that are given only while they are healthy."),
		ignored[S]("kind"), ignored[S]("signatureRrdatas"),
	}
}

func wrrPolicy() shape[*dnszone.WRRPolicy] {
	type S = dnszone.WRRPolicy
	type I = dnszone.WRRItem
	item := object[I]{title: "WRRItem", keys: append(
		[]key[I]{field("weight", decimal(64), func(i *I) *float64 { return &i.Weight }, "From 0 to 1000.")},
		answerKeys(func(i *I) *[]string { return &i.Data }, func(i *I) **dnszone.HealthCheckedTargets { return &i.HealthCheckedTargets })...,
	)}.shape()
	return optional(object[S]{title: "WRRPolicy", keys: []key[S]{
		field("items", list(item), func(s *S) *[]I { return &s.Items }, "The answers."), ignored[S]("kind"),
	}}.shape())
}

func geoPolicy() shape[*dnszone.GeoPolicy] {
	type S = dnszone.GeoPolicy
	type I = dnszone.GeoItem
	item := object[I]{title: "GeoItem", keys: append(
		[]key[I]{field("location", text, func(i *I) *string { return &i.Location }, "A region, such as europe-west1.")},
		answerKeys(func(i *I) *[]string { return &i.Data }, func(i *I) **dnszone.HealthCheckedTargets { return &i.HealthCheckedTargets })...,
	)}.shape()
	return optional(object[S]{title: "GeoPolicy", keys: []key[S]{
		field("items", list(item), func(s *S) *[]I { return &s.Items }, "The answers, one for each location."),
		field("enableFencing", boolean, func(s *S) *bool { return &s.EnableFencing }, "Keeps clients with their item even if all its targets are unhealthy."),
		ignored[S]("kind"),
	}}.shape())
}

func primaryBackupPolicy() shape[*dnszone.PrimaryBackupPolicy] {
	type S = dnszone.PrimaryBackupPolicy
	return optional(object[S]{title: "PrimaryBackupPolicy", keys: []key[S]{
		field("primaryTargets", healthCheckedTargets(), func(s *S) **dnszone.HealthCheckedTargets { return &s.PrimaryTargets }, "The usual answer."),
		field("backupGeoTargets", geoPolicy(), func(s *S) **dnszone.GeoPolicy { return &s.BackupGeoTargets }, "The answers while no primary target is healthy."),
		field("trickleTraffic", decimal(64), func(s *S) *float64 { return &s.TrickleTraffic }, "The share of queries, from 0 to 1, that gets the backup all the same."),
		ignored[S]("kind"),
	}}.shape())
}

func healthCheckedTargets() shape[*dnszone.HealthCheckedTargets] {
	type S = dnszone.HealthCheckedTargets
	return optional(object[S]{title: "HealthCheckedTargets", keys: []key[S]{
		field("internalLoadBalancers", list(loadBalancerTarget()), func(s *S) *[]dnszone.LoadBalancerTarget { return &s.InternalLoadBalancers },
			"Frontends of internal load balancers, in a private zone."),
		field("externalEndpoints", list(text), func(s *S) *[]string { return &s.ExternalEndpoints }, "Addresses on the internet, in a public zone."),
	}}.shape())
}

func loadBalancerTarget() shape[dnszone.LoadBalancerTarget] {
	type S = dnszone.LoadBalancerTarget
	return object[S]{title: "LoadBalancerTarget", keys: []key[S]{
		field("loadBalancerType", choice("regionalL4ilb", "regionalL7ilb", "globalL7ilb", "none"), func(s *S) *string { return &s.LoadBalancerType }, "The type of load balancer."),
		field("ipAddress", text, func(s *S) *string { return &s.IPAddress }, "The frontend's address."),
		field("port", text, func(s *S) *string { return &s.Port }, "The frontend's port."),
		field("ipProtocol", choice("tcp", "udp"), func(s *S) *string { return &s.IPProtocol }, "The frontend's protocol."),
		field("networkUrl", text, func(s *S) *string { return &s.NetworkURL }, "The path or link of its VPC network."),
		field("project", text, func(s *S) *string { return &s.Project }, "The ID of its project."),
		field("region", text, func(s *S) *string { return &s.Region }, "Its region, if it is regional."),
		ignored[S]("kind"),
	}}.shape()
}
