package gcpsim

import (
	"encoding/base64"
	"encoding/binary"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/safelb/safelb/refs"
)

// write is a change while it is checked. Checks may complete its body, but leave the
// server's state alone.
type write struct {
	checker
	change
	server   *Server
	old      object // nil on creation
	oldLinks links
}

func (s *Server) newWrite(ref refs.Ref, verb string) *write {
	w := &write{server: s, change: change{ref: ref, verb: verb}}
	if r := s.get(ref); r != nil {
		w.old, w.oldLinks = r.body, r.links
	}
	return w
}

// find returns a resource as it would be after the write; one that is missing has no body.
func (w *write) find(ref refs.Ref) *resource {
	if ref == w.ref {
		return &resource{ref: ref, body: w.body, links: w.links}
	}
	if r := w.server.get(ref); r != nil {
		return r
	}
	return &resource{ref: ref}
}

// check refuses the value of a top-level field unless ok.
func (w *write) check(ok bool, field, why string) { w.require(ok, field, w.body[field], why) }

func (w *write) requireField(field string) {
	if same(w.body[field], nil) {
		w.fail(missingField(field))
	}
}

func (s *Server) writeCompute(c *call, ref refs.Ref, method string) ([]byte, *apiError) {
	if op, err := s.replay(c); op != nil || err != nil {
		return op, err
	}
	if method == "insert" {
		ref.Name = c.body.text("name")
	}
	w, r := s.newWrite(ref, method), s.get(ref)
	switch {
	case method == "insert":
		w.insert(c)
	case r == nil:
		w.fail(notFound(ref))
	case r.busy != "":
		w.fail(notReady(ref))
	case method == "delete":
		w.checkUnused()
	case method == "patch" || method == "update":
		w.update(c)
	default:
		w.applySetter(c)
	}
	if w.err == nil && w.body != nil {
		w.checkBody()
	}
	if w.err != nil {
		return nil, w.err
	}
	if w.body != nil {
		stamp(ref.Kind, w.body)
	}
	return s.startCompute(c, w.change)
}

var commonOutput = words("kind id creationTimestamp selfLink region zone fingerprint labelFingerprint")

// input returns what a request may set, after checking the types of its known fields.
func (w *write) input(c *call) object {
	kind := computeKinds[w.ref.Kind]
	w.fail(checkTypes(c.raw, kind.message))
	in := maps.Clone(c.body)
	in.drop(commonOutput...)
	in.drop(kind.output...)
	if w.verb != "patch" {
		maps.DeleteFunc(in, func(key string, value any) bool { return value == "" && kind.links[key] != nil })
	}
	// The Terraform provider sends this with each update of a bucket that has no scheme.
	if w.ref.Kind == refs.BackendBuckets && w.verb == "update" && in["loadBalancingScheme"] == "" {
		in.drop("loadBalancingScheme")
	}
	if kind.labels {
		in.drop("labels") // only setLabels writes them
	}
	return in
}

var lenientJSON = protojson.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: 100}

// fieldOfError picks the field out of a protojson error, whose text may quote a secret.
var fieldOfError = regexp.MustCompile(`field (\w+):`)

func checkTypes(raw []byte, like proto.Message) *apiError {
	err := lenientJSON.Unmarshal(raw, like.ProtoReflect().Type().New().Interface())
	if err == nil {
		return nil
	}
	if field := fieldOfError.FindStringSubmatch(err.Error()); field != nil {
		return badRequest("Invalid JSON payload received. Invalid value for field '%s'.", field[1])
	}
	return badRequest("Invalid JSON payload received. A field is repeated or has the wrong type.")
}

func (w *write) insert(c *call) {
	s := w.server
	w.body = w.input(c).copy()
	w.requireField("name")
	w.check(labelPattern.MatchString(w.ref.Name), "name", "Must be a match of regex '(?:[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?)'")
	if w.old != nil {
		w.fail(alreadyExists(w.ref))
	}
	w.fail(s.checkQuota(w.ref, s.size(w.ref.Collection())+1))
	w.takeDefaultTier()
	s.identify(w.ref, w.body)
}

// identify fills in the fields that the server gives a new Compute resource.
func (s *Server) identify(ref refs.Ref, body object) {
	body.fill(object{"id": s.newID(), "creationTimestamp": computeTime(s.date()), "selfLink": ref.Link()})
	body.fill(placeFields(ref))
	if kind := computeKinds[ref.Kind]; kind != nil {
		body.fill(object{"kind": "compute#" + kind.singular})
	}
	if ref.Kind == refs.ForwardingRules {
		body.fill(object{"selfLinkWithId": ref.Named(body.text("id")).Link()})
	}
}

func (w *write) update(c *call) {
	kind, in := computeKinds[w.ref.Kind], w.input(c)
	if kind.locking != noFingerprint {
		w.checkFingerprint("fingerprint", c.body.text("fingerprint"), kind.locking == requiredFingerprint)
	}
	if w.verb == "patch" {
		w.body = w.old.merged(in)
	} else {
		w.body = in.copy()
		kept := w.old.copy()
		w.body.inherit(kept, slices.Concat(commonOutput, kind.output)...)
		if !in.has("iap") {
			w.body.inherit(kept, "iap")
		} else {
			w.body.object("iap").drop("oauth2ClientSecretSha256")
		}
		w.body.fill(object{"name": w.ref.Name})
	}
	w.keepSignedKeys()
}

func (w *write) checkFingerprint(field, sent string, required bool) {
	// Clients may decode and encode it again, in either base64 alphabet.
	normal := strings.NewReplacer("+", "-", "/", "_", "=", "").Replace
	switch {
	case sent == "" && required:
		w.fail(missingField(field))
	case sent != "" && normal(sent) != normal(w.old.text(field)):
		w.fail(failure(http.StatusPreconditionFailed, "conditionNotMet", "Invalid fingerprint."))
	}
}

func fingerprint(value any) string {
	return base64.URLEncoding.EncodeToString(binary.BigEndian.AppendUint64(nil, hash(encode(value))))
}

// stamp sets the fingerprints of a body from its content.
func stamp(of refs.Kind, body object) {
	kind := computeKinds[of]
	if kind.labels {
		body["labelFingerprint"] = fingerprint(body["labels"])
	}
	if kind.locking != noFingerprint {
		delete(body, "fingerprint")
		body["fingerprint"] = fingerprint(body)
	}
}

func (w *write) checkUnused() {
	spell := refs.Ref.String
	if w.ref.Kind == refs.HealthChecks {
		spell = w.server.internalName
	}
	if users := sortedRefs(w.server.users[w.ref]); len(users) > 0 {
		w.fail(failure(http.StatusBadRequest, "resourceInUseByAnotherResource", "The %s resource '%s' is already being used by '%s'",
			snakeCase(computeKinds[w.ref.Kind].singular), spell(w.ref), spell(users[0])))
	}
}

// internalName is how Compute names resources when a health check is in use.
func (s *Server) internalName(ref refs.Ref) string {
	scope := "GLOBAL:global"
	if ref.Region != "" {
		scope = "REGION:" + ref.Region
	}
	kind := strings.ToUpper(snakeCase(computeKinds[ref.Kind].singular))
	return scope + "/PROJECT:" + s.projectNumber(ref.Project) + "/" + kind + ":" + ref.Name
}

func (w *write) checkBody() {
	kind := computeKinds[w.ref.Kind]
	if w.ref.Kind == refs.URLMaps {
		defer keepTestServices(w.body)()
	}
	w.resolveLinks(kind.links)
	fillDefaults(w.ref, w.body)
	for _, field := range w.body.keys() {
		allowed := kind.enums[field]
		w.check(allowed == nil || slices.Contains(allowed, w.body.text(field)), field, "Must be one of "+strings.Join(allowed, ", ")+".")
	}
	w.check(len(w.body.text("description")) <= 2048, "description", "Must be at most 2048 characters.")
	if w.verb == "patch" || w.verb == "update" {
		w.checkImmutable(kind)
	}
	if w.err == nil {
		w.checkKind()
	}
	if w.err == nil {
		w.checkLoadBalancers()
	}
	redactKeys(w.body)
}

func (w *write) checkImmutable(kind *computeKind) {
	for _, field := range w.body.with(w.old).keys() {
		fixed := field == "name" || slices.Contains(kind.immutable, field) ||
			kind.patchable != nil && !slices.Contains(kind.patchable, field) && !slices.Contains(kind.output, field)
		w.check(!fixed || same(w.old[field], w.body[field]), field, "The field cannot be changed.")
	}
}

// resolveLinks respells each reference as the server does, and checks the new ones.
func (w *write) resolveLinks(keys linkKeys) {
	keys.rewrite(w.body, "", func(key, field, text string) string {
		ref, err := w.server.parseLink(text, w.ref)
		if err == nil && w.oldLinks.all[ref] && slices.Contains(w.oldLinks.byKey[key], ref) {
			w.links.add(key, ref)
			return ref.Link()
		}
		// Certificate Manager's names need their service.
		partial := !strings.Contains(text, "//") && ref.Kind.Service() != refs.Compute
		if err != nil || partial || !keys.allows(key, ref.Kind) {
			w.require(false, field, text, "The URL is malformed.")
			return text
		}
		w.checkTarget(field, ref)
		w.links.add(key, ref)
		return ref.Link()
	})
}

// parseLink reads a full or partial reference in the resource from. A bare name is not one.
func (s *Server) parseLink(text string, from refs.Ref) (refs.Ref, error) {
	if !strings.Contains(text, "/") {
		return refs.Ref{}, refs.ErrInvalid
	}
	ref, err := refs.Resolve(text, from)
	ref.Project = s.projectID(ref.Project)
	return ref, err
}

var sharedAcrossProjects = setOf(refs.BackendServices, refs.BackendBuckets, refs.Networks, refs.Subnetworks)

func (w *write) checkTarget(field string, ref refs.Ref) {
	target := w.server.get(ref)
	switch {
	case ref.Project != w.ref.Project:
		w.require(sharedAcrossProjects[ref.Kind], field, ref.Link(), "The referenced resource must be within the same scope and project.")
	case target == nil:
		w.fail(notFound(ref))
	case target.busy != "":
		w.fail(notReady(ref))
	}
}

const inOtherScope = "The referenced resource must be in same scope."

// requireSamePlace refuses references under key that are in another scope than the resource.
func (w *write) requireSamePlace(key string) {
	for _, ref := range w.links.byKey[key] {
		w.require(samePlace(ref, w.ref), key, ref.Link(), inOtherScope)
	}
}

// redactKeys removes key material from a body that is about to be stored.
func redactKeys(body object) {
	body.drop("privateKey", "private_key")
	body.object("selfManaged").drop("privateKey", "pemPrivateKey", "private_key", "pem_private_key")
	body.object("securitySettings").object("awsV4Authentication").drop("accessKey")
	redact(body)
}
