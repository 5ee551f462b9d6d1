package gcpsim

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/safelb/safelb/refs"
)

// The limits of one change and one record set.
const (
	maxSetsInChange  = 1000
	maxBytesInChange = 100000
	maxRecordsInSet  = 100
	maxNameServers   = 8
)

func dnsTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

func dnsNotFound(parameter, name string) *apiError {
	return failure(http.StatusNotFound, "notFound", "The '%s' resource named '%.300s' does not exist.", parameter, name)
}

func dnsRequired(parameter string) *apiError {
	return failure(http.StatusBadRequest, "required", "The '%s' parameter is required but was missing.", parameter)
}

func dnsInvalid(parameter string, value any) *apiError {
	return badRequest("Invalid value for '%s': '%.300v'", parameter, value)
}

func (s *Server) serveDNS(c *call) ([]byte, *apiError) {
	zones := refs.Ref{Project: c.project, Kind: refs.ManagedZones}
	switch route := c.method + " " + strings.Join(c.path, "/"); {
	case route == "GET ":
		return s.dnsProject(c.project), nil
	case route == "GET managedZones":
		return s.listZones(c, zones)
	case route == "POST managedZones":
		return s.createZone(c, zones.Named(c.body.text("name")))
	case len(c.path) < 2 || c.path[0] != "managedZones":
		return nil, noSuchMethod()
	}
	z := s.findZone(zones.Named(c.path[1]))
	if z == nil {
		return nil, dnsNotFound("parameters.managedZone", c.path[1])
	}
	if len(c.path) == 2 {
		return s.serveZone(c, z)
	}
	switch collection, item := c.path[2], c.path[3:]; {
	case collection == "rrsets":
		return s.serveRecordSets(c, z, item)
	case collection == "changes" && c.method == http.MethodPost && len(item) == 0:
		return s.createChange(c, z)
	case c.method != http.MethodGet || len(item) > 1:
	case collection == "changes":
		return s.readUnderZone(c, z.ref.Children(zoneChanges), "changes", "dns#changesListResponse")
	case collection == "operations":
		return s.readUnderZone(c, z.ref.Children(zoneOperations), "operations", "dns#managedZoneOperationsListResponse")
	case collection == "dnsKeys" && !isSigned(s.body(z.ref)):
		return nil, dnsNotFound("collection", "dnsKeys")
	case collection == "dnsKeys":
		return s.readUnderZone(c, z.ref.Children(refs.DNSKeys), "dnsKeys", "dns#dnsKeysListResponse")
	}
	return nil, noSuchMethod()
}

func (s *Server) readUnderZone(c *call, of refs.Ref, key, listKind string) ([]byte, *apiError) {
	if len(c.path) == 3 {
		if c.query.Get("sortOrder") == "descending" {
			c.query.Set("orderBy", "createTime desc")
		}
		return s.listPage(c, s.list(of), dnsPaging, key, object{"kind": listKind})
	}
	if r := s.get(of.Named(numberedName(c.last()))); r != nil {
		return s.render(r, false), nil
	}
	return nil, dnsNotFound("parameters."+key, c.last())
}

// numberedName pads a numeric ID, so that lists sort in its order.
func numberedName(id string) string { return strings.Repeat("0", max(0, 10-len(id))) + id }

func (s *Server) dnsProject(project string) []byte {
	quota := object{
		"kind": "dns#quota", "rrsetAdditionsPerChange": maxSetsInChange, "rrsetDeletionsPerChange": maxSetsInChange,
		"totalRrdataSizePerChange": maxBytesInChange, "resourceRecordsPerRrset": maxRecordsInSet,
		"nameserversPerDelegation": maxNameServers, "itemsPerRoutingPolicy": maxItemsInPolicy, "dnsKeysPerManagedZone": 4,
	}
	for field, kind := range map[string]refs.Kind{"managedZones": refs.ManagedZones, "rrsetsPerManagedZone": refs.RecordSets} {
		limit, limited := s.limit(metricOf(kind), false)
		if !limited {
			limit = 1<<31 - 1
		}
		quota[field] = limit
	}
	return encode(object{"kind": "dns#project", "id": project, "number": s.projectNumber(project), "quota": quota})
}

func (s *Server) serveRecordSets(c *call, z *zone, item []string) ([]byte, *apiError) {
	if len(item) == 0 && c.method == http.MethodGet {
		return s.listRecordSets(c, z)
	}
	if len(item) == 0 && c.method == http.MethodPost {
		return s.changeOneSet(z, nil, c.body)
	}
	if len(item) != 2 {
		return nil, noSuchMethod()
	}
	r := s.get(z.setRef(strings.ToLower(item[0]), item[1]))
	switch {
	case r == nil:
		return nil, dnsNotFound("parameters.name", item[0])
	case c.method == http.MethodGet:
		return s.render(r, false), nil
	case c.method == http.MethodDelete:
		return s.changeOneSet(z, r.body, nil)
	case c.method == http.MethodPatch:
		return s.changeOneSet(z, r.body, r.body.merged(c.body))
	}
	return nil, noSuchMethod()
}

func (s *Server) listRecordSets(c *call, z *zone) ([]byte, *apiError) {
	name, kind := strings.ToLower(c.query.Get("name")), c.query.Get("type")
	var sets []*resource
	switch {
	case name == "" && kind != "":
		return nil, dnsRequired("parameters.name")
	case name == "":
		sets = s.list(z.ref.Children(refs.RecordSets))
	case !strings.HasSuffix(name, "."):
		return nil, dnsInvalid("parameters.name", name)
	default:
		for _, found := range slices.Sorted(maps.Keys(z.nodes[domainKey(name)])) {
			if kind == "" || kind == found {
				sets = append(sets, s.get(z.setRef(name, found)))
			}
		}
	}
	return s.listPage(c, sets, dnsPaging, "rrsets", object{"kind": "dns#resourceRecordSetsListResponse"})
}

func (s *Server) changeOneSet(z *zone, old, next object) ([]byte, *apiError) {
	var deletions, additions []object
	if old != nil {
		deletions = []object{old}
	}
	if next != nil {
		additions = []object{next}
	}
	edit, err := s.checkChange(z, deletions, additions)
	if err != nil {
		return nil, err
	}
	s.commitChange(edit)
	if next == nil {
		return []byte("{}"), nil
	}
	return encode(edit.additions[0]), nil
}

func (s *Server) createChange(c *call, z *zone) ([]byte, *apiError) {
	edit, err := s.checkChange(z, c.body.objects("deletions"), c.body.objects("additions"))
	if err == nil {
		err = z.claimOperationID(c)
	}
	if err != nil {
		return nil, err
	}
	return s.render(s.commitChange(edit), false), nil
}

// claimOperationID refuses a clientOperationId that was used before: it does not replay.
func (z *zone) claimOperationID(c *call) *apiError {
	id := c.query.Get("clientOperationId")
	if id != "" && z.operationIDs[id] {
		return alreadyExists("parameters.clientOperationId")
	}
	z.operationIDs[id] = true
	return nil
}

func (s *Server) commitChange(edit *zoneEdit) *resource {
	for _, set := range slices.Concat(edit.deletions, edit.additions) {
		s.watchNode(edit.zone, domainKey(set.text("name")))
	}
	for _, set := range edit.deletions {
		s.removeSet(edit.zone, set)
	}
	for _, set := range edit.additions {
		s.addSet(edit.zone, set)
	}
	return s.startDNS(s.nextChange(edit.zone, edit.deletions, edit.additions))
}

// nextChange returns the next entry in a zone's list of changes, as yet with no status.
func (s *Server) nextChange(z *zone, deletions, additions []object) (refs.Ref, object) {
	changes := z.ref.Children(zoneChanges)
	id := strconv.Itoa(s.size(changes) + 1)
	change := object{"kind": "dns#change", "id": id}
	return changes.Named(numberedName(id)), change.with(object{"additions": jsonList(additions), "deletions": jsonList(deletions)})
}

// startDNS records a write that has taken effect, and is pending for a little longer.
func (s *Server) startDNS(ref refs.Ref, body object) *resource {
	r := s.put(ref, body.with(object{"status": "pending", "startTime": dnsTime(s.date())}), links{})
	finish := func() { r.setBody(r.body.with(object{"status": "done"})) }
	if end := s.operationEnd(ref.Name); end == s.now {
		finish()
	} else {
		s.schedule(end, finish)
	}
	return r
}
