package dnszone

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/miekg/dns"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/placeholder"
)

// The record types that have rules of their own.
const (
	typeA      = "A"
	typeAAAA   = "AAAA"
	typeALIAS  = "ALIAS"
	typeCAA    = "CAA"
	typeCNAME  = "CNAME"
	typeDNSKEY = "DNSKEY"
	typeDS     = "DS"
	typeNS     = "NS"
	typeSOA    = "SOA"
	typeSPF    = "SPF"
	typeTXT    = "TXT"
)

// recordTypes are those that Cloud DNS takes.
var recordTypes = []string{
	typeA, typeAAAA, typeALIAS, typeCAA, typeCNAME, typeDNSKEY, typeDS, "HTTPS", "IPSECKEY", "MX",
	"NAPTR", typeNS, "PTR", typeSOA, typeSPF, "SRV", "SSHFP", "SVCB", "TLSA", typeTXT,
}

// maxData bounds the text of one record before it is parsed.
const maxData = 16 << 10

func isIP(typ string) bool    { return typ == typeA || typ == typeAAAA }
func isAlias(typ string) bool { return typ == typeCNAME || typ == typeALIAS }
func isText(typ string) bool  { return typ == typeTXT || typ == typeSPF }

// isAddress reports whether the type decides where a client connects.
func isAddress(typ string) bool { return isIP(typ) || isAlias(typ) }

// excludes reports whether two different types cannot share a name.
func excludes(a, b string) bool {
	return a != b && (a == typeCNAME || b == typeCNAME ||
		a == typeALIAS && isIP(b) || b == typeALIAS && isIP(a))
}

// parseData checks one record and returns the spelling to send.
func parseData(typ, data, origin string) (string, error) {
	if len(data) > maxData {
		return "", fmt.Errorf("the record is longer than %d bytes", maxData)
	}
	if isText(typ) {
		return parseText(data)
	}
	data = strings.TrimSpace(data)
	switch {
	case isIP(typ):
		return parseIP(typ, data)
	case isAlias(typ) || typ == typeNS || typ == "PTR":
		if _, err := netip.ParseAddr(data); err == nil {
			return "", fmt.Errorf("%s takes a name, not the address %s", typ, data)
		}
		return parseTarget(data, origin)
	}
	rr, err := parseRR(typ, data, origin)
	if err != nil {
		return "", fmt.Errorf("%q is not valid %s data: %w", data, typ, err)
	}
	return strings.TrimSpace(strings.TrimPrefix(rr.String(), rr.Header().String())), nil
}

func parseIP(typ, data string) (string, error) {
	addr, err := netip.ParseAddr(data)
	if err != nil || addr.Zone() != "" || addr.Is4() != (typ == typeA) {
		family := map[string]string{typeA: "IPv4", typeAAAA: "IPv6"}[typ]
		return "", fmt.Errorf("%q is not an %s address", data, family)
	}
	return addr.String(), nil
}

// unqualified is the origin given to the zone file parser, so that a name
// written without its final dot can be told afterwards.
const unqualified = "unqualified.invalid."

// parseRR reads record data in zone file syntax, and returns it in normal form.
func parseRR(typ, data, origin string) (dns.RR, error) {
	data = strings.ReplaceAll(data, "\t", " ")
	if strings.Trim(data, "() ") == "" || strings.Contains(data, `\#`) || strings.ContainsFunc(data, unicode.IsControl) {
		return nil, errors.New("want its fields on one line")
	}
	parser := dns.NewZoneParser(strings.NewReader(". 0 IN "+typ+" "+data+"\n"), unqualified, "")
	rr, ok := parser.Next()
	switch {
	case !ok:
		return nil, errors.New("a field is missing, malformed or left over")
	case parser.Comment() != "":
		return nil, errors.New("a semicolon must be inside quotes")
	}
	if err := normalize(rr, origin); err != nil {
		return nil, err
	}
	// The wire form checks hex and base64, and settles case, escapes and order.
	wire := make([]byte, dns.Len(rr)+1)
	size, err := dns.PackRR(rr, wire, 0, nil, false)
	if err != nil {
		return nil, err
	}
	rr, _, err = dns.UnpackRR(wire[:size], 0)
	return rr, err
}

// normalize qualifies the names in rr, and checks what the parser lets pass.
func normalize(rr dns.RR, origin string) (err error) {
	var names []*string
	var required []string
	switch rr := rr.(type) {
	case *dns.MX:
		names = []*string{&rr.Mx}
	case *dns.SRV:
		names = []*string{&rr.Target}
	case *dns.NAPTR:
		names = []*string{&rr.Replacement}
	case *dns.SVCB:
		names = []*string{&rr.Target}
	case *dns.HTTPS:
		names = []*string{&rr.Target}
	case *dns.SOA:
		rr.Ns, rr.Mbox = strings.ToLower(written(rr.Ns)), strings.ToLower(written(rr.Mbox))
		rr.Ns, rr.Mbox = dns.Fqdn(rr.Ns), dns.Fqdn(rr.Mbox)
	case *dns.IPSECKEY:
		if rr.GatewayType == dns.IPSECGatewayHost {
			names = []*string{&rr.GatewayHost}
		}
	case *dns.CAA:
		rr.Tag = strings.ToLower(rr.Tag)
		if !caaTag.MatchString(rr.Tag) {
			return errors.New("a tag is made of letters and digits")
		}
	case *dns.DS:
		required = []string{rr.Digest}
	case *dns.DNSKEY:
		required = []string{rr.PublicKey}
	case *dns.SSHFP:
		required = []string{rr.FingerPrint}
	case *dns.TLSA:
		required = []string{rr.Certificate}
	}
	if slices.Contains(required, "") {
		return errors.New("its last field is missing")
	}
	for _, name := range names {
		if *name, err = parseTarget(written(*name), origin); err != nil {
			return err
		}
	}
	return nil
}

// written undoes the parser's qualification of a name.
func written(name string) string {
	if name == unqualified {
		return "@"
	}
	return strings.TrimSuffix(name, "."+unqualified)
}

// meaning returns a key that is equal for records that mean the same. Data
// that cannot be parsed, such as a placeholder, equals only itself.
func meaning(typ, data string) string {
	if isText(typ) {
		return textMeaning(data)
	}
	if placeholder.Is(data) {
		return data
	}
	if normal, err := parseData(typ, data, ""); err == nil {
		return normal
	}
	return data
}

func meanings(s RecordSet) []string {
	keys := lists.Map(s.Values(), func(data string) string { return meaning(s.Type, data) })
	slices.Sort(keys)
	return slices.Compact(keys)
}

// sameData reports whether two sets give the same answers, whatever their names and TTLs.
func sameData(a, b RecordSet) bool {
	switch {
	case a.Type != b.Type:
		return false
	case a.routed() || b.routed():
		return samePolicy(a, b)
	}
	return slices.Equal(a.Data, b.Data) || slices.Equal(meanings(a), meanings(b))
}

func sameSet(a, b RecordSet) bool { return a.TTL == b.TTL && sameData(a, b) }

func sameJSON(a, b json.RawMessage) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}

// missing returns the meanings of the records that are in a but not in b.
func missing(a, b RecordSet) []string {
	kept := meanings(b)
	return slices.DeleteFunc(meanings(a), func(key string) bool {
		_, found := slices.BinarySearch(kept, key)
		return found
	})
}
