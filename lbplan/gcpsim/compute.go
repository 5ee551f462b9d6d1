package gcpsim

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/safelb/safelb/refs"
)

const (
	computeLinkPrefix = "https://www.googleapis.com/compute/v1/"

	// emptyScope stands for the many places where a real aggregated list finds nothing.
	emptyScope = "regions/us-central1"
)

var labelPattern = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)

// unscoped are the global methods whose path has no global segment.
var unscoped = setOf("targetHttpProxies/setUrlMap", "targetHttpsProxies/setUrlMap", "targetHttpsProxies/setSslCertificates")

// computeTarget reads [SCOPE/]KIND[/NAME[/METHOD]].
func computeTarget(project string, path []string) (ref refs.Ref, method string, ok bool) {
	ref.Project = project
	scoped := true
	switch {
	case len(path) < 2:
		return ref, "", false
	case path[0] == "global":
		path = path[1:]
	case path[0] == "regions" && labelPattern.MatchString(path[1]):
		ref.Region, path = path[1], path[2:]
	case path[0] == "zones" && labelPattern.MatchString(path[1]):
		ref.Zone, path = path[1], path[2:]
	default:
		scoped = false
	}
	if len(path) == 0 || len(path) > 3 || slices.Contains(path, "") {
		return ref, "", false
	}
	var parts [3]string
	copy(parts[:], path)
	ref.Kind, ref.Name, method = refs.Kind(parts[0]), parts[1], parts[2]
	return ref, method, scoped != (ref.IsGlobal() && unscoped[parts[0]+"/"+method])
}

var (
	collectionMethods = map[string]string{http.MethodGet: "list", http.MethodPost: "insert"}
	itemMethods       = map[string]string{http.MethodGet: "get", http.MethodDelete: "delete", http.MethodPatch: "patch", http.MethodPut: "update"}
	standardMethods   = setOf("list", "insert", "get", "delete", "patch", "update")
)

func (s *Server) serveCompute(c *call) ([]byte, *apiError) {
	switch {
	case c.method != http.MethodGet:
	case len(c.path) == 0:
		return s.computeProject(c.project), nil
	case len(c.path) == 2 && c.path[0] == "regions":
		return s.computeRegion(c.project, c.path[1]), nil
	case len(c.path) == 2 && c.path[0] == "aggregated":
		return s.aggregatedList(c, refs.Kind(c.path[1]))
	}
	ref, method, ok := computeTarget(c.project, c.path)
	switch {
	case method != "":
		ok = ok && c.method == http.MethodPost && !standardMethods[method]
	case ref.Name == "":
		method = collectionMethods[c.method]
	default:
		method = itemMethods[c.method]
	}
	if !ok || !computeKinds[ref.Kind].has(method, ref) {
		return nil, noSuchMethod()
	}
	if c.isWrite() {
		return s.writeCompute(c, ref, method)
	}
	return s.readCompute(c, ref, method)
}

func (s *Server) readCompute(c *call, ref refs.Ref, method string) ([]byte, *apiError) {
	kind, r := computeKinds[ref.Kind], s.get(ref)
	switch {
	case method == "list" && c.query.Get("filter") != "" && c.query.Get("orderBy") != "":
		return nil, invalidField("orderBy", c.query.Get("orderBy"), "Specifying both a list filter and sort order is not currently supported.")
	case method == "list":
		return s.listPage(c, s.list(ref), computePaging, "items", object{
			"kind": "compute#" + cmp.Or(kind.listKind, kind.singular+"List"), "id": ref.String(), "selfLink": ref.Link(),
		})
	case method == "validate":
		return s.validateURLMap(c, ref)
	case ref.Kind == refs.SSLPolicies && ref.Name == "listAvailableFeatures":
		return encode(object{"features": profileFeatures["COMPATIBLE"]}), nil
	case r == nil:
		return nil, notFound(ref)
	case method == "getHealth":
		return s.getHealth(r, c.body.text("group"))
	case method == "listNetworkEndpoints":
		return s.listPage(c, s.list(ref.Children(refs.NetworkEndpoints)), computePaging, "items",
			object{"kind": "compute#networkEndpointGroupsListNetworkEndpoints"})
	}
	return s.render(r, false), nil
}

func (s *Server) computeProject(project string) []byte {
	quotas := s.computeQuotas(project, "")
	// This ID is not the project's number, though it is often taken for it.
	return splice(object{
		"kind": "compute#project", "name": project, "id": "4" + s.projectNumber(project) + "000001",
		"selfLink": computeLinkPrefix + "projects/" + project, "quotas": jsonList(quotas), "defaultNetworkTier": s.defaultTier(),
	})
}

func scopeOf(ref refs.Ref) string {
	switch {
	case ref.Zone != "":
		return "zones/" + ref.Zone
	case ref.Region != "":
		return "regions/" + ref.Region
	}
	return "global"
}

// placeFields returns the region or zone field of a resource.
func placeFields(ref refs.Ref) object {
	if ref.IsGlobal() {
		return nil
	}
	scope := scopeOf(ref)
	field, _, _ := strings.Cut(scope, "s/")
	return object{field: computeLinkPrefix + "projects/" + ref.Project + "/" + scope}
}

func scopeWarning(code, message, scope string) object {
	return object{"warning": object{"code": code, "message": message, "data": []any{object{"key": "scope", "value": scope}}}}
}

func (s *Server) aggregatedList(c *call, kind refs.Kind) ([]byte, *apiError) {
	if computeKinds[kind] == nil || computeKinds[kind].aggregated == "" {
		return nil, noSuchMethod()
	}
	page, next, err := s.page(c, s.listWhere(c.project, kind, anywhere), computePaging)
	if err != nil {
		return nil, err
	}
	byScope, lastScope := map[string][]*resource{}, emptyScope
	for _, r := range page {
		lastScope = scopeOf(r.ref)
		byScope[lastScope] = append(byScope[lastScope], r)
	}
	items := object{emptyScope: scopeWarning("NO_RESULTS_ON_PAGE", "There are no results for scope '"+emptyScope+"' on this page.", emptyScope)}
	for scope, found := range byScope {
		items[scope] = piecesOf(object{string(kind): s.renderAll(found, false)})
	}
	id := "projects/" + c.project + "/aggregated/" + string(kind)
	list := object{"kind": "compute#" + computeKinds[kind].aggregated, "id": id, "selfLink": computeLinkPrefix + id, "nextPageToken": next}
	if err := s.dropUnreachable(c, list, items, lastScope); err != nil {
		return nil, err
	}
	list["items"] = piecesOf(items)
	return splice(list), nil
}

func (s *Server) computeRegion(project, region string) []byte {
	return splice(object{
		"kind": "compute#region", "name": region, "status": "UP", "quotas": jsonList(s.computeQuotas(project, region)),
		"selfLink": computeLinkPrefix + "projects/" + project + "/regions/" + region,
	})
}
