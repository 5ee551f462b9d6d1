package gcpsim

import (
	"regexp"
	"slices"
	"strings"
)

// setterFields names the one field that each plain setter writes.
var setterFields = map[string]string{
	"setTarget": "target", "setUrlMap": "urlMap", "setSslCertificates": "sslCertificates", "setSslPolicy": "sslPolicy",
	"setCertificateMap": "certificateMap", "setQuicOverride": "quicOverride", "setSecurityPolicy": "securityPolicy",
	"setEdgeSecurityPolicy": "edgeSecurityPolicy", "setNamedPorts": "namedPorts",
}

// applySetter builds the body that a POST method on a resource leaves behind.
func (w *write) applySetter(c *call) {
	w.body = w.old.copy()
	switch w.verb {
	case "invalidateCache":
		w.require(strings.HasPrefix(c.body.text("path"), "/") || c.body.has("cacheTags"), "path", c.body["path"], "Must start with '/'.")
	case "setLabels":
		w.checkFingerprint("labelFingerprint", c.body.text("labelFingerprint"), true)
		w.set("labels", c.body["labels"])
		w.checkLabels(w.body)
	case "attachNetworkEndpoints", "detachNetworkEndpoints":
		w.changeEndpoints(c.body.objects("networkEndpoints"))
	case "addSignedUrlKey":
		w.changeSignedKey(c.body.text("keyName"), true)
	case "deleteSignedUrlKey":
		w.changeSignedKey(c.query.Get("keyName"), false)
	case "setEdgeSecurityPolicy":
		w.set("edgeSecurityPolicy", c.body["securityPolicy"])
	default:
		w.set(setterFields[w.verb], c.body[setterFields[w.verb]])
	}
}

// set replaces a field. An absent or empty value clears it.
func (w *write) set(field string, value any) {
	delete(w.body, field)
	if !same(value, nil) {
		w.fail(checkTypes(encode(object{field: value}), computeKinds[w.ref.Kind].message))
		w.body[field] = deepCopy(value)
	}
}

var (
	labelKeyPattern   = regexp.MustCompile(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]*$`)
	labelValuePattern = regexp.MustCompile(`^[\p{Ll}\p{Lo}\p{N}_-]*$`)
)

func (c *checker) checkLabels(body object) {
	labels := body.object("labels")
	c.require(len(labels) <= 64, "labels", len(labels), "At most 64 labels are allowed.")
	for _, key := range labels.keys() {
		value := labels.text(key)
		valid := labelKeyPattern.MatchString(key) && labelValuePattern.MatchString(value) && len([]rune(key)) <= 63 && len([]rune(value)) <= 63
		c.require(valid, "labels", key, "Labels hold at most 63 lower-case letters, digits, underscores and dashes.")
	}
}

const signedKeyNames = "signedUrlKeyNames"

func (w *write) changeSignedKey(name string, add bool) {
	names := w.body.object("cdnPolicy").texts(signedKeyNames)
	w.require(labelPattern.MatchString(name) && slices.Contains(names, name) != add, "keyName", name, "The key exists already, or does not exist.")
	if add {
		names = append(names, name)
	} else {
		names = slices.DeleteFunc(names, func(other string) bool { return other == name })
	}
	w.require(len(names) <= 3, "keyName", name, "At most 3 keys are allowed.")
	w.body["cdnPolicy"] = w.body.object("cdnPolicy").with(object{signedKeyNames: jsonList(names)})
}

// keepSignedKeys carries the key names, which are output only, over an update.
func (w *write) keepSignedKeys() {
	if names := w.old.object("cdnPolicy")[signedKeyNames]; names != nil || w.body.has("cdnPolicy") {
		w.body["cdnPolicy"] = w.body.object("cdnPolicy").with(object{signedKeyNames: deepCopy(names)})
	}
}
