package gcpsim

import (
	"cmp"
	"maps"
	"math"
	"net/http"
	"regexp"
	"strings"
	"unicode"

	"github.com/miekg/dns"

	"github.com/safelb/safelb/refs"
)

// zoneEdit is a change to a zone's records, as the server stores them.
type zoneEdit struct {
	checker
	zone                 *zone
	deletions, additions []object
	nodes                map[string]map[string]object // the touched names, after the change
}

func (e *zoneEdit) node(name string) map[string]object {
	if e.nodes[name] == nil {
		e.nodes[name] = map[string]object{}
		maps.Copy(e.nodes[name], e.zone.nodes[name])
	}
	return e.nodes[name]
}

func (s *Server) checkChange(z *zone, deletions, additions []object) (*zoneEdit, *apiError) {
	if len(deletions)+len(additions) == 0 {
		return nil, dnsRequired("entity.change")
	}
	if err := checkChangeSize(deletions, additions); err != nil {
		return nil, err
	}
	e := &zoneEdit{zone: z, nodes: map[string]map[string]object{}}
	for i, set := range deletions {
		e.delete(indexed("entity.change.deletions", i), set)
	}
	for i, set := range additions {
		e.add(indexed("entity.change.additions", i), recordDefaults(set.copy()), s.body(z.ref))
	}
	if apex := e.node(z.apex); apex["NS"] == nil || apex["SOA"] == nil {
		e.fail(failure(http.StatusBadRequest, "invalidZoneApex", "The zone's apex must have exactly one NS and one SOA record set."))
	}
	if sets := z.ref.Children(refs.RecordSets); len(additions) > len(deletions) {
		e.fail(s.checkQuota(sets, s.size(sets)+len(additions)-len(deletions)))
	}
	return e, e.err
}

func checkChangeSize(deletions, additions []object) *apiError {
	size := 0
	for _, sets := range [...][]object{deletions, additions} {
		if len(sets) > maxSetsInChange {
			return quotaExceeded(refs.DNS, "RRSETS_PER_CHANGE", maxSetsInChange, "")
		}
		for _, set := range sets {
			size += len(strings.Join(recordData(set), ""))
			if len(set.list("rrdatas")) > maxRecordsInSet {
				return quotaExceeded(refs.DNS, "RESOURCE_RECORDS_PER_RRSET", maxRecordsInSet, "")
			}
		}
	}
	for _, set := range additions {
		if set.text("type") == "NS" && len(set.list("rrdatas")) > maxNameServers {
			return quotaExceeded(refs.DNS, "NAMESERVERS_PER_DELEGATION", maxNameServers, "")
		}
	}
	if size > maxBytesInChange {
		return quotaExceeded(refs.DNS, "TOTAL_RRDATA_SIZE_PER_CHANGE", maxBytesInChange, "")
	}
	return nil
}

func (e *zoneEdit) delete(field string, set object) {
	name, kind := set.text("name"), set.text("type")
	stored := e.node(domainKey(name))[kind]
	switch {
	case !isRecordName(strings.ToLower(name)):
		e.fail(dnsInvalid(field+".name", name))
	case stored == nil:
		e.fail(dnsNotFound(field, name+" ("+kind+")"))
	case set.number("ttl") != stored.number("ttl"), !same(deepCopy(set["rrdatas"]), stored["rrdatas"]),
		!same(essence(set["routingPolicy"]), essence(stored["routingPolicy"])):
		e.fail(failure(http.StatusPreconditionFailed, "conditionNotMet", "Precondition not met for '%s'", field))
	default:
		delete(e.node(domainKey(name)), kind)
		e.deletions = append(e.deletions, stored)
	}
}

// essence drops the kinds and zero values that a client may not send back.
func essence(value any) any {
	if list, ok := value.([]any); ok {
		return mapSlice(list, essence)
	}
	if asObject(value) == nil {
		return value
	}
	out := object{}
	for key, field := range asObject(value) {
		if field = essence(field); key != "kind" && !same(field, nil) {
			out[key] = field
		}
	}
	return out
}

func recordDefaults(set object) object {
	set["name"] = strings.ToLower(set.text("name"))
	set.fill(object{"kind": "dns#resourceRecordSet", "ttl": 0, "signatureRrdatas": []any{}})
	return set
}

var (
	recordNamePattern = regexp.MustCompile(`^(\*\.)?([-a-z0-9_/]+\.)+$`)
	recordTypes       = setOf(words("A AAAA ALIAS CAA CNAME DNSKEY DS HTTPS IPSECKEY MX NAPTR NS PTR SOA SPF SRV SSHFP SVCB TLSA TXT")...)
)

func isRecordName(name string) bool {
	return hasValidLengths(domainKey(name)) && recordNamePattern.MatchString(name)
}

func (e *zoneEdit) add(field string, set, zone object) {
	name, kind, ttl := domainKey(set.text("name")), set.text("type"), set.number("ttl")
	node, atApex := e.node(name), name == e.zone.apex
	refuse := func(reason, why string) {
		e.fail(failure(http.StatusBadRequest, reason, "The resource record set '%s' (%s %s) %s.", field, set["name"], kind, why))
	}
	switch {
	case !isRecordName(set.text("name")) || !isUnder(name, e.zone.apex):
		e.fail(dnsInvalid(field+".name", set["name"]))
	case !recordTypes[kind], kind == "ALIAS" && (!atApex || e.zone.private || isSigned(zone)), kind == "NS" && e.zone.private && !atApex:
		e.fail(dnsInvalid(field+".type", kind))
	case !(ttl >= 0 && ttl <= math.MaxInt32):
		e.fail(dnsInvalid(field+".ttl", set["ttl"]))
	case set.count("rrdatas", "routingPolicy") != 1 || len(set.list("rrdatas"))+len(set.object("routingPolicy")) == 0:
		e.fail(dnsInvalid(field+".rrdata", "exactly one of rrdatas and routingPolicy is needed"))
	case node[kind] != nil:
		e.fail(failure(http.StatusConflict, "alreadyExists", "The resource '%s' named '%s (%s)' already exists", field, set["name"], kind))
	case kind == "SOA" && !atApex:
		refuse("invalidZoneApex", "must be at the zone's apex")
	case kind == "CNAME" && atApex:
		refuse("recordTypeDisallowedAtZoneApex", "cannot be at the zone's apex")
	case node["CNAME"] != nil || kind == "CNAME" && len(node) > 0:
		refuse("cnameResourceRecordSetConflict", "conflicts: a name with a CNAME can have no other record")
	case (kind == "CNAME" || kind == "SOA") && len(set.list("rrdatas")) > 1:
		refuse("invalidRecordCount", "can hold only one record")
	case kind == "NS" && isWildcard(name):
		refuse("wildcardNotAllowed", "cannot have a wildcard name")
	}
	e.respellData(field, kind, set)
	if policy := set.object("routingPolicy"); policy != nil {
		policyCheck{e, kind, isSigned(zone)}.check(field+".routingPolicy", policy)
	}
	node[kind] = set
	e.additions = append(e.additions, set)
}

func (e *zoneEdit) respellData(field, kind string, set object) {
	seen := map[string]bool{}
	for i, data := range set.texts("rrdatas") {
		stored := storedData(kind, data)
		if stored == "" || seen[stored] {
			e.fail(dnsInvalid(indexed(field+".rrdata", i), data))
		}
		seen[stored], set.list("rrdatas")[i] = true, stored
	}
}

// storedData returns a record's data as the server spells it, or "" if it is invalid.
func storedData(kind, data string) string {
	if strings.TrimSpace(data) == "" || strings.ContainsFunc(data, unicode.IsControl) {
		return ""
	}
	if kind == "TXT" || kind == "SPF" {
		return storedText(data)
	}
	record, err := dns.NewRR(". 0 IN " + cmp.Or(map[string]string{"ALIAS": "CNAME"}[kind], kind) + " " + data)
	if err != nil || record == nil {
		return ""
	}
	printed := strings.TrimPrefix(record.String(), record.Header().String())
	switch kind {
	case "A", "AAAA":
		return printed
	case "ALIAS", "CNAME", "MX", "NS", "PTR", "SRV":
		if !strings.HasSuffix(data, ".") {
			return ""
		}
		return strings.ToLower(printed)
	}
	return data
}

var (
	textString = regexp.MustCompile(`"((?:[^"\\]|\\.)*)"|((?:[^\s"\\]|\\.)+)`)
	textEscape = regexp.MustCompile(`\\(\d{3}|.)`)
)

// storedText quotes each string of a TXT record. Unquoted text is split at its spaces.
func storedText(data string) string {
	if strings.TrimSpace(textString.ReplaceAllString(data, "")) != "" {
		return ""
	}
	var quoted []string
	total := 0
	for _, match := range textString.FindAllStringSubmatch(data, -1) {
		text := match[1] + match[2]
		size := len(textEscape.ReplaceAllString(text, "x"))
		if total += size; size > 255 || total > 1000 {
			return ""
		}
		quoted = append(quoted, `"`+text+`"`)
	}
	return strings.Join(quoted, " ")
}
