package dnszone

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	defaultTTL     = 300
	maxSignedTTL   = 259200
	maxDescription = 1024
	maxLabels      = 64
)

var (
	zoneName   = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)
	projectID  = regexp.MustCompile(`^[a-z]([-a-z0-9.:]{0,200}[a-z0-9])?$`)
	labelKey   = regexp.MustCompile(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]*$`)
	labelValue = regexp.MustCompile(`^[\p{Ll}\p{Lo}\p{N}_-]*$`)
)

// Validate returns all that is wrong with z, as far as it shows without the live zone.
// The error wraps [Problems].
func (z Zone) Validate() error {
	_, _, problems := z.parse()
	return problems.err()
}

// record is a Record in normal form. With a routing policy, its Data holds all the policy's values.
type record struct {
	Record
	index  int
	policy json.RawMessage
}

// set returns the set that r asks for, if it has data.
func (r record) set(ttl int64) RecordSet {
	if r.policy != nil {
		return RecordSet{Name: r.Name + ".", Type: r.Type, TTL: ttl, RoutingPolicy: r.policy}
	}
	return RecordSet{Name: r.Name + ".", Type: r.Type, TTL: ttl, Data: r.Data}
}

func (r record) path(field string) string { return "records[" + strconv.Itoa(r.index) + "]" + field }
func (r record) removes() bool            { return r.Data != nil && len(r.Data) == 0 }
func (r record) hasData() bool            { return len(r.Data) > 0 }

// ttlOr returns the TTL that r asks for, or else the one given.
func (r record) ttlOr(ttl int64) int64 {
	if r.TTL == 0 {
		return ttl
	}
	return max(0, int64(r.TTL))
}

// listing holds the records of one name.
type listing []record

func (l listing) find(typ string) (record, bool) {
	for _, r := range l {
		if r.Type == typ {
			return r, true
		}
	}
	return record{}, false
}

// states reports whether a record of a matching type gives data or asks for none.
func (l listing) states(match func(typ string) bool) bool {
	return slices.ContainsFunc(l, func(r record) bool { return match(r.Type) && r.Data != nil })
}

func (l listing) givesAddress() bool {
	return slices.ContainsFunc(l, func(r record) bool { return isAddress(r.Type) && r.hasData() })
}

func (l listing) routesAddress() bool {
	return slices.ContainsFunc(l, func(r record) bool { return isAddress(r.Type) && r.policy != nil })
}

func (l listing) forbidsAddress() bool {
	return slices.ContainsFunc(l, func(r record) bool { return isIP(r.Type) && r.removes() })
}

// parse checks z, and returns its DNS name and its records by name.
func (z Zone) parse() (origin string, listed map[string]listing, ps Problems) {
	z.checkSettings(&ps)
	if z.DNSName != "" {
		var err error
		if origin, err = parseName(z.DNSName); err != nil {
			ps.addf("dnsName", "%v", err)
		} else if isWildcard(origin) {
			ps.addf("dnsName", "a zone's name cannot be a wildcard")
		}
	}
	listed = make(map[string]listing, len(z.Records))
	for i, raw := range z.Records {
		r, ok := parseRecord(record{Record: raw, index: i}, origin, &ps)
		if !ok {
			continue
		}
		if r.RoutingPolicy != nil {
			r = z.parsePolicy(r, origin, &ps)
		}
		if message := z.forbids(r, origin); message != "" {
			ps.addf(r.path(""), "%s", message)
		}
		if other, clash := listed[r.Name].clash(r); clash {
			ps.addf(r.path(""), "%s", clashMessage(r, other))
			continue
		}
		listed[r.Name] = append(listed[r.Name], r)
	}
	return origin, listed, ps
}

func (l listing) clash(r record) (record, bool) {
	for _, other := range l {
		if other.Type == r.Type || excludes(other.Type, r.Type) && !other.removes() && !r.removes() {
			return other, true
		}
	}
	return record{}, false
}

func clashMessage(r, other record) string {
	if r.Type == other.Type {
		return fmt.Sprintf("%s. %s is listed already as %s; put all its values in one rrdatas", r.Name, r.Type, other.path(""))
	}
	return fmt.Sprintf("%s. cannot have both %s and the %s of %s", r.Name, r.Type, other.Type, other.path(""))
}

func (z Zone) checkSettings(ps *Problems) {
	if !zoneName.MatchString(z.Name) {
		ps.addf("name", "%.80q is not a zone name: want 1 to 63 lower-case letters, digits and dashes, starting with a letter and not ending in a dash", z.Name)
	}
	if z.Project != "" && !projectID.MatchString(z.Project) {
		ps.addf("project", "%.80q is not a project ID: give the ID in lower case, not the name or the number", z.Project)
	}
	if utf8.RuneCountInString(z.Description) > maxDescription {
		ps.addf("description", "is longer than %d characters", maxDescription)
	}
	if !slices.Contains([]DNSSEC{"", Off, On, Transfer}, z.DNSSEC) {
		ps.addf("dnssec", "%.80q is not off, on or transfer", z.DNSSEC)
	}
	if !slices.Contains([]Visibility{"", Public, Private}, z.Visibility) {
		ps.addf("visibility", "%.80q is not public or private", z.Visibility)
	}
	if z.Visibility == Private && z.DNSSEC.signed() {
		ps.addf("dnssec", "DNSSEC can only be enabled on public zones")
	}
	if z.Visibility == Public && len(z.Networks) > 0 {
		ps.addf("networks", "only a zone with visibility private has networks")
	}
	for i, network := range z.Networks {
		if _, err := parseNetwork(network, "project"); err != nil {
			ps.addf(fmt.Sprintf("networks[%d]", i), "%v", err)
		}
	}
	checkLabels(z.Labels, ps)
}

func checkLabels(labels map[string]string, ps *Problems) {
	if len(labels) > maxLabels {
		ps.addf("labels", "a zone takes at most %d labels", maxLabels)
		return
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if !labelKey.MatchString(key) || !labelValue.MatchString(labels[key]) || max(utf8.RuneCountInString(key), utf8.RuneCountInString(labels[key])) > 63 {
			ps.addf("labels."+key, "a key and a value each take up to 63 lower-case letters, digits, dashes and underscores, and a key starts with a letter")
		}
	}
}

// parseRecord returns r in normal form, and whether its name and type are valid.
func parseRecord(r record, origin string, ps *Problems) (record, bool) {
	name, err := parseOwner(r.Name, origin)
	if err != nil {
		ps.addf(r.path(".name"), `%v`, err)
	}
	r.Name, r.Type = name, strings.ToUpper(r.Type)
	if r.TTL < ZeroTTL || r.TTL > math.MaxInt32 {
		ps.addf(r.path(".ttl"), "%d is not between 0 and %d", r.TTL, math.MaxInt32)
	}
	if !slices.Contains(recordTypes, r.Type) {
		ps.addf(r.path(".type"), "%.80q is not one of %s", r.Type, strings.Join(recordTypes, ", "))
		return r, false
	}
	if len(r.Data) > maxChangeRecords {
		ps.addf(r.path(".rrdatas"), "one change takes at most %d records", maxChangeRecords)
	} else if r.hasData() {
		r.Data = parseValues(r.Type, r.Data, origin, r.path(".rrdatas"), ps)
	}
	return r, err == nil
}

// parseValues returns the records at a path in the spelling to send, without repeats.
func parseValues(typ string, records []string, origin, path string, ps *Problems) []string {
	values := make([]string, 0, len(records))
	seen := map[string]bool{}
	for i, data := range records {
		value, err := parseData(typ, data, origin)
		if err != nil {
			ps.addf(fmt.Sprintf("%s[%d]", path, i), "%v", err)
			value = data
		}
		if !seen[value] {
			seen[value] = true
			values = append(values, value)
		}
	}
	return values
}

// forbids returns why z cannot hold r, or "" if it can.
func (z Zone) forbids(r record, origin string) string {
	apex := r.Name == origin
	switch {
	case r.removes() && apex && (r.Type == typeNS || r.Type == typeSOA):
		return "the apex " + r.Type + " can be replaced but not removed"
	case r.removes():
		return ""
	case apex && (r.Type == typeCNAME || r.Type == typeDS):
		return "a " + r.Type + " cannot stand at the apex of a zone"
	case !apex && z.DNSName != "" && (r.Type == typeSOA || r.Type == typeALIAS):
		return r.Type + " can only stand at the apex of a zone"
	case len(r.Data) > 1 && r.policy == nil && (isAlias(r.Type) || r.Type == typeSOA):
		return r.Type + " takes exactly one value"
	case r.Type == typeNS && isWildcard(r.Name):
		return "a wildcard cannot have NS records"
	case z.Visibility == Private && r.hasData() && (r.Type == typeNS || r.Type == typeALIAS):
		return "a private zone takes no " + r.Type + " records"
	case z.DNSSEC.signed() && r.Type == typeALIAS:
		return "a zone with DNSSEC takes no ALIAS record"
	case z.DNSSEC.signed() && r.TTL > maxSignedTTL:
		return fmt.Sprintf("a zone with DNSSEC takes no TTL above %d", maxSignedTTL)
	case r.Type == typeDNSKEY && z.DNSSEC != "" && z.DNSSEC != Transfer:
		return "DNSKEY records can only be added while dnssec is transfer"
	}
	return ""
}
