package gcp

import "strings"

// roleWith returns a predefined role that holds the permission.
func roleWith(permission string) string {
	service, _, _ := strings.Cut(permission, ".")
	reads := strings.HasSuffix(permission, ".get") || strings.HasSuffix(permission, ".list")
	switch {
	case rolesForUse[permission] != "":
		return rolesForUse[permission]
	case service == "dns" && reads:
		return "roles/dns.reader"
	case service == "dns":
		return "roles/dns.admin"
	case reads:
		return "roles/" + service + ".viewer"
	case service == "certificatemanager":
		return "roles/certificatemanager.owner"
	default:
		return "roles/compute.loadBalancerAdmin"
	}
}

// A load balancer may use a host project's network, and another team's backends. The
// permission for that is granted in the project that holds them.

// rolesForUse gives the narrowest predefined role for each such permission.
var rolesForUse = map[string]string{
	"compute.networks.use":              "roles/compute.networkUser",
	"compute.subnetworks.list":          "roles/compute.networkViewer",
	"compute.subnetworks.get":           "roles/compute.networkViewer",
	"compute.regionBackendBuckets.use":  "roles/compute.loadBalancerServiceUser",
	"compute.subnetworks.use":           "roles/compute.networkUser",
	"compute.backendServices.use":       "roles/compute.loadBalancerServiceUser",
	"compute.regionBackendServices.use": "roles/compute.loadBalancerServiceUser",
	"compute.backendBuckets.use":        "roles/compute.loadBalancerServiceUser",
}
