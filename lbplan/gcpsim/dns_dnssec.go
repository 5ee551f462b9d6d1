package gcpsim

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/safelb/safelb/refs"
)

const maxSetsToSwitchSigning = 3000

func isSigned(zone object) bool {
	state := zone.object("dnssecConfig").text("state")
	return state == "on" || state == "transfer"
}

func dnssecDefaults(config object) {
	config.fill(object{
		"kind": "dns#managedZoneDnsSecConfig", "state": "off", "nonExistence": "nsec3",
		"defaultKeySpecs": []any{
			object{"keyType": "keySigning", "algorithm": "rsasha256", "keyLength": 2048},
			object{"keyType": "zoneSigning", "algorithm": "rsasha256", "keyLength": 1024},
		},
	})
	for _, spec := range config.objects("defaultKeySpecs") {
		spec.fill(object{"kind": "dns#dnsKeySpec"})
	}
}

var allowedKeys = setOf(
	"keySigning rsasha256 2048", "zoneSigning rsasha256 1024", "zoneSigning rsasha256 2048",
	"keySigning rsasha512 2048", "zoneSigning rsasha512 1024", "zoneSigning rsasha512 2048",
	"keySigning ecdsap256sha256 256", "zoneSigning ecdsap256sha256 256",
	"keySigning ecdsap384sha384 384", "zoneSigning ecdsap384sha384 384",
)

func keySpecs(config object) []string {
	return slices.Sorted(slices.Values(mapSlice(config.objects("defaultKeySpecs"), func(spec object) string {
		return fmt.Sprint(spec.text("keyType"), " ", spec.text("algorithm"), " ", spec.number("keyLength"))
	})))
}

// checkDNSSEC checks a zone's new DNSSEC settings. At creation, old and z are nil.
func (c *checker) checkDNSSEC(old, body object, z *zone) {
	const field = zoneField + "dnssecConfig"
	before, config := old.object("dnssecConfig"), body.object("dnssecConfig")
	if config == nil {
		if before != nil || body.has("dnssecConfig") {
			c.fail(dnsRequired(field))
		}
		return
	}
	if body.text("visibility") == "private" && !same(before, config) {
		c.fail(failure(http.StatusPreconditionFailed, "conditionNotMet", "DNSSEC can only be enabled on public zones."))
	}
	dnssecDefaults(config)
	if !setOf("off", "on", "transfer")[config.text("state")] {
		c.fail(dnsInvalid(field+".state", config["state"]))
	}
	if !setOf("nsec", "nsec3")[config.text("nonExistence")] {
		c.fail(dnsInvalid(field+".nonExistence", config["nonExistence"]))
	}
	specs := keySpecs(config)
	if !slices.Equal(specs, keySpecs(before)) {
		if isSigned(old) {
			c.fail(immutableField("dnssecConfig.defaultKeySpecs"))
		}
		if len(specs) != 2 || !allowedKeys[specs[0]] || !allowedKeys[specs[1]] || specs[0][0] == specs[1][0] {
			c.fail(dnsInvalid(field+".defaultKeySpecs", specs))
		}
	}
	if isSigned(old) && config.text("nonExistence") != before.text("nonExistence") {
		c.fail(immutableField("dnssecConfig.nonExistence"))
	}
	if z != nil && isSigned(old) != isSigned(body) {
		c.refuseUnless(z.weight[z.apex] <= maxSetsToSwitchSigning, "DNSSEC cannot be switched in a zone with more than %d record sets.", maxSetsToSwitchSigning)
		c.refuseUnless(z.nodes[z.apex]["ALIAS"] == nil, "DNSSEC cannot be enabled in a zone with an ALIAS record.")
	}
}

// updateKeys gives a newly signed zone new keys, and takes them from an unsigned one.
func (s *Server) updateKeys(z *zone) {
	keys, body := z.ref.Children(refs.DNSKeys), s.body(z.ref)
	if !isSigned(body) {
		delete(s.collections, keys)
	}
	if !isSigned(body) || s.size(keys) > 0 {
		return
	}
	for i, spec := range body.object("dnssecConfig").objects("defaultKeySpecs") {
		material := sha256.Sum256([]byte(s.newID()))
		key := object{
			"kind": "dns#dnsKey", "id": strconv.Itoa(i), "type": spec["keyType"], "algorithm": spec["algorithm"], "keyLength": spec["keyLength"],
			"creationTime": dnsTime(s.date()), "isActive": true, "keyTag": 1 + s.random.IntN(65535),
			"publicKey": base64.StdEncoding.EncodeToString(material[:]),
		}
		if spec.text("keyType") == "keySigning" {
			key["digests"] = []any{object{"type": "sha256", "digest": fmt.Sprintf("%X", sha256.Sum256(material[:]))}}
		}
		s.put(keys.Named(numberedName(key.text("id"))), key, links{})
	}
}
