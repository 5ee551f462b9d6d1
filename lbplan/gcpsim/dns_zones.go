package gcpsim

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/safelb/safelb/refs"
)

// zone indexes the records of a managed zone for resolution.
type zone struct {
	ref          refs.Ref
	apex         string
	private      bool
	networks     []viewpoint                  // that see a private zone
	nodes        map[string]map[string]object // record sets by name, then type
	weight       map[string]int               // how many sets are at or below each name
	operationIDs map[string]bool
}

type zoneIndex struct {
	zones  map[refs.Ref]*zone
	byApex map[string][]*zone // oldest first
}

func newZoneIndex() zoneIndex { return zoneIndex{map[refs.Ref]*zone{}, map[string][]*zone{}} }

func (z *zone) setRef(name, kind string) refs.Ref {
	return z.ref.Children(refs.RecordSets).Named(name + " " + kind)
}

// canHold is all that is asked of a record set in a snapshot.
func (z *zone) canHold(set object) bool {
	name := domainKey(set.text("name"))
	return hasValidLengths(name) && isUnder(name, z.apex) && set.text("type") != ""
}

func (s *Server) indexZone(ref refs.Ref, body object) *zone {
	z := &zone{
		ref: ref, apex: domainKey(body.text("dnsName")), private: body.text("visibility") == "private",
		nodes: map[string]map[string]object{}, weight: map[string]int{}, operationIDs: map[string]bool{},
	}
	s.bind(z, body)
	s.zones[ref], s.byApex[z.apex] = z, append(s.byApex[z.apex], z)
	s.touch(topic{name: z.apex})
	return z
}

func (s *Server) addSet(z *zone, set object) {
	name, kind := domainKey(set.text("name")), set.text("type")
	if z.nodes[name] == nil {
		z.nodes[name] = map[string]object{}
	}
	z.nodes[name][kind] = set
	s.put(z.setRef(name+".", kind), set, links{})
	s.reweigh(z, name, 1)
}

func (s *Server) removeSet(z *zone, set object) {
	name, kind := domainKey(set.text("name")), set.text("type")
	delete(z.nodes[name], kind)
	s.remove(z.setRef(name+".", kind))
	s.reweigh(z, name, -1)
}

func (s *Server) reweigh(z *zone, name string, by int) {
	s.touch(topic{zone: z, name: name})
	for node := range lineage(name) {
		before := z.weight[node]
		if z.weight[node] += by; before == 0 || before+by == 0 {
			s.touch(topic{zone: z, name: node})
		}
	}
}

// findZone takes a zone's name or its ID.
func (s *Server) findZone(ref refs.Ref) *zone {
	if z := s.zones[ref]; z != nil {
		return z
	}
	for _, r := range s.list(ref.Collection()) {
		if fmt.Sprint(r.body["id"]) == ref.Name {
			return s.zones[r.ref]
		}
	}
	return nil
}

func (s *Server) listZones(c *call, of refs.Ref) ([]byte, *apiError) {
	zones := s.list(of)
	if name := c.query.Get("dnsName"); name != "" {
		zones = slices.DeleteFunc(slices.Clone(zones), func(r *resource) bool { return !strings.EqualFold(r.body.text("dnsName"), name) })
	}
	return s.listPage(c, zones, dnsPaging, "managedZones", object{"kind": "dns#managedZonesListResponse"})
}

const zoneField = "entity.managedZone."

var zoneOutput = words("kind id creationTime nameServers")

func (s *Server) createZone(c *call, ref refs.Ref) ([]byte, *apiError) {
	body := c.body.copy()
	body.drop(zoneOutput...)
	var check checker
	check.checkZone(body)
	check.checkDNSSEC(nil, body, nil)
	if s.zones[ref] != nil {
		check.fail(failure(http.StatusConflict, "alreadyExists", "The resource 'entity.managedZone' named '%s' already exists", ref.Name))
	}
	check.fail(s.checkQuota(ref, s.size(ref.Collection())+1))
	if check.err != nil {
		return nil, check.err
	}
	if s.zoneDefaults(body); !body.has("nameServers") {
		return nil, failure(http.StatusBadRequest, "managedZoneDnsNameNotAvailable", "No name servers are available for '%s'.", body["dnsName"])
	}
	r := s.put(ref, body, links{})
	s.awaitDelegation(body)
	z := s.indexZone(ref, body)
	s.completeZone(z)
	return s.render(r, false), nil
}

func (c *checker) checkZone(body object) {
	for _, field := range words("name dnsName description") {
		if body.text(field) == "" {
			c.fail(dnsRequired(zoneField + field))
		}
	}
	apex := strings.ToLower(body.text("dnsName"))
	valid := map[string]bool{
		"name":        labelPattern.MatchString(body.text("name")),
		"dnsName":     isRecordName(apex) && !isWildcard(apex),
		"description": len(body.text("description")) <= 1024,
		"visibility":  !body.has("visibility") || body.text("visibility") == "public" || body.text("visibility") == "private",
	}
	for _, field := range body.keys() {
		if ok, checked := valid[field]; checked && !ok {
			c.fail(dnsInvalid(zoneField+field, body[field]))
		}
	}
	if body.text("visibility") != "private" {
		if body.object("privateVisibilityConfig").has("networks") {
			c.fail(dnsInvalid(zoneField+"privateVisibilityConfig", "networks in a public zone"))
		}
		body.drop("privateVisibilityConfig")
	}
	for _, network := range body.object("privateVisibilityConfig").objects("networks") {
		if ref, err := refs.Parse(network.text("networkUrl")); err != nil || ref.Kind != refs.Networks || !strings.Contains(network.text("networkUrl"), "://") {
			c.fail(dnsInvalid(zoneField+"privateVisibilityConfig.networks.networkUrl", network["networkUrl"]))
		}
	}
	c.checkLabels(body)
	redact(body)
}

func (s *Server) zoneDefaults(body object) {
	body["dnsName"] = strings.ToLower(body.text("dnsName"))
	body.fill(object{
		"kind": "dns#managedZone", "id": s.newID(), "creationTime": dnsTime(s.date()), "visibility": "public", "cloudLoggingConfig": object{},
	})
	body.object("cloudLoggingConfig").fill(object{"kind": "dns#managedZoneCloudLoggingConfig"})
	if len(body.object("labels")) == 0 {
		body.drop("labels")
	}
	if !body.has("nameServers") {
		body["nameServers"] = jsonList(s.pickNameServers(body))
	}
	dnssecDefaults(body.object("dnssecConfig"))
}

// pickNameServers returns a set that no zone of the same, a parent or a child name has.
func (s *Server) pickNameServers(body object) []string {
	if body.text("visibility") == "private" {
		return []string{"ns-gcp-private.googledomains.com."}
	}
	apex, taken := domainKey(body.text("dnsName")), map[string]bool{}
	for _, z := range s.zones {
		if isUnder(z.apex, apex) || isUnder(apex, z.apex) {
			for _, server := range s.body(z.ref).texts("nameServers") {
				taken[server] = true
			}
		}
	}
	first := s.random.IntN(5)
	for i := range 5 {
		servers := mapSlice([]int{1, 2, 3, 4}, func(n int) string { return fmt.Sprintf("ns-cloud-%c%d.googledomains.com.", 'a'+(first+i)%5, n) })
		if !taken[servers[0]] {
			return servers
		}
	}
	return nil
}

// completeZone adds what comes with a zone: its NS and SOA sets, and its keys if it is signed.
func (s *Server) completeZone(z *zone) {
	body := s.body(z.ref)
	servers := append(body.texts("nameServers"), "")
	soa := servers[0] + " cloud-dns-hostmaster.google.com. 1 21600 3600 259200 300"
	for kind, data := range map[string]any{"NS": body["nameServers"], "SOA": []any{soa}} {
		if z.nodes[z.apex][kind] == nil {
			s.addSet(z, recordDefaults(object{"name": z.apex + ".", "type": kind, "ttl": 21600, "rrdatas": data}))
		}
	}
	s.updateKeys(z)
}

func (s *Server) serveZone(c *call, z *zone) ([]byte, *apiError) {
	switch c.method {
	case http.MethodGet:
		return s.render(s.get(z.ref), false), nil
	case http.MethodDelete:
		return s.deleteZone(z)
	case http.MethodPatch, http.MethodPut:
		return s.updateZone(c, z)
	}
	return nil, noSuchMethod()
}

func (s *Server) updateZone(c *call, z *zone) ([]byte, *apiError) {
	var check checker
	old := s.body(z.ref)
	body := old.merged(c.body)
	if c.method == http.MethodPut {
		body = c.body.copy()
		for _, field := range words("id creationTime nameServers") {
			if !body.has(field) {
				check.fail(dnsRequired(zoneField + field))
			}
		}
	}
	body.fill(object{"visibility": "public"})
	check.checkZone(body)
	for _, field := range words("name dnsName visibility") {
		if !strings.EqualFold(body.text(field), old.text(field)) {
			check.fail(immutableField(field))
		}
	}
	check.checkDNSSEC(old, body, z)
	if check.err == nil {
		check.fail(z.claimOperationID(c))
	}
	if check.err != nil {
		return nil, check.err
	}
	body.inherit(old, zoneOutput...)
	s.zoneDefaults(body)
	s.bind(z, body)
	s.put(z.ref, body, links{})
	s.updateKeys(z)
	s.touch(topic{name: z.apex})
	id := s.newUUID()
	return s.render(s.startDNS(z.ref.Children(zoneOperations).Named(id), object{
		"kind": "dns#operation", "id": id, "type": "UPDATE", "user": operationUser, "zoneContext": object{"oldValue": old, "newValue": body},
	}), false), nil
}

func immutableField(field string) *apiError {
	return failure(http.StatusBadRequest, "immutableField", "The field '%s%s' cannot be modified.", zoneField, field)
}

func (s *Server) deleteZone(z *zone) ([]byte, *apiError) {
	if s.size(z.ref.Children(refs.RecordSets)) > 2 {
		return nil, failure(http.StatusBadRequest, "containerNotEmpty", "The resource named '%s' cannot be deleted because it is not empty", z.ref.Name)
	}
	for _, kind := range []refs.Kind{refs.RecordSets, refs.DNSKeys, zoneChanges, zoneOperations} {
		delete(s.collections, z.ref.Children(kind))
	}
	s.remove(z.ref)
	delete(s.zones, z.ref)
	s.byApex[z.apex] = slices.DeleteFunc(s.byApex[z.apex], func(other *zone) bool { return other == z })
	s.touch(topic{name: z.apex})
	return []byte("{}"), nil
}
