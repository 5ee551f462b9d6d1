package gcpsim

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/safelb/safelb/refs"
)

// action returns the collection that c is about, and the verb of its IAM permission.
func (c *call) action() (kind, verb string) {
	path := c.path
	if len(path) > 0 {
		switch path[0] {
		case "global", "aggregated":
			path = path[1:]
		case "regions", "zones", "locations":
			path = path[min(2, len(path)):]
		}
	}
	if len(path) > 2 && c.service != refs.Compute {
		path = path[2:]
	}
	switch {
	case len(path) == 0:
		return "projects", "get"
	case len(path) > 2 && c.service == refs.Compute && c.isWrite():
		return path[0], path[2]
	case len(path) == 1 && c.isWrite():
		return path[0], "create"
	case len(path) == 1:
		return path[0], "list"
	case c.method == http.MethodDelete:
		return path[0], "delete"
	case c.isWrite():
		return path[0], "update"
	}
	return path[0], "get"
}

// IAM's names for collections, where they differ from the path's.
var (
	permissionNames = map[string]string{
		"certificates": "certs", "certificateMaps": "certmaps", "certificateMapEntries": "certmapentries",
		"dnsAuthorizations": "dnsauthorizations", "certificateIssuanceConfigs": "certissuanceconfigs",
		"rrsets": "resourceRecordSets",
	}
	scopedPermissionNames = map[string]string{
		"global/addresses": "globalAddresses", "global/forwardingRules": "globalForwardingRules",
		"global/networkEndpointGroups": "globalNetworkEndpointGroups", "global/operations": "globalOperations",
		"zones/operations": "zoneOperations", "managedZones/operations": "managedZoneOperations",
	}
)

func permissionDenied(c *call) *apiError {
	kind, verb := c.action()
	name := cmp.Or(permissionNames[kind], kind)
	if len(c.path) > 0 {
		name = cmp.Or(scopedPermissionNames[c.path[0]+"/"+kind], name)
		if c.path[0] == "regions" && kind != "addresses" && kind != "forwardingRules" && kind != "subnetworks" {
			name = "region" + capitalize(kind)
		}
	}
	permission := strings.TrimSuffix(string(c.service), ".googleapis.com") + "." + name + "." + verb
	target := strings.Join(append([]string{"projects", c.project}, c.path...), "/")
	if c.service == refs.Compute {
		return failure(http.StatusForbidden, "forbidden", "Required '%s' permission for '%s'", permission, target)
	}
	return failure(http.StatusForbidden, "forbidden", "Permission '%s' denied on resource '%s' (or it may not exist).", permission, target).
		with("ErrorInfo", errorInfo("IAM_PERMISSION_DENIED", object{"permission": permission, "resource": target}))
}
