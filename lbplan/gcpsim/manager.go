package gcpsim

import (
	"net/http"
	"slices"
	"strings"

	"cloud.google.com/go/certificatemanager/apiv1/certificatemanagerpb"
	"google.golang.org/protobuf/proto"

	"github.com/safelb/safelb/refs"
)

// managerKind is what differs between Certificate Manager's collections.
type managerKind struct {
	idParameter string
	message     proto.Message
	mutable     []string // beside description and labels
	output      []string
	links       linkKeys
	globalOnly  bool
}

var managerKinds = map[refs.Kind]*managerKind{
	refs.Certificates: {
		idParameter: "certificateId", message: (*certificatemanagerpb.Certificate)(nil),
		mutable: words("selfManaged"), output: words("sanDnsnames pemCertificate expireTime usedBy"),
		links: linkKeys{"dnsAuthorizations": {refs.DNSAuthorizations}, "issuanceConfig": {refs.CertificateIssuanceConfigs}},
	},
	refs.DNSAuthorizations: {
		idParameter: "dnsAuthorizationId", message: (*certificatemanagerpb.DnsAuthorization)(nil), output: words("dnsResourceRecord"),
	},
	refs.CertificateMaps: {
		idParameter: "certificateMapId", message: (*certificatemanagerpb.CertificateMap)(nil), output: words("gclbTargets"), globalOnly: true,
	},
	refs.CertificateMapEntries: {
		idParameter: "certificateMapEntryId", message: (*certificatemanagerpb.CertificateMapEntry)(nil),
		mutable: words("certificates"), output: words("state"), links: linkKeys{"certificates": {refs.Certificates}}, globalOnly: true,
	},
	refs.CertificateIssuanceConfigs: {
		idParameter: "certificateIssuanceConfigId", message: (*certificatemanagerpb.CertificateIssuanceConfig)(nil),
	},
}

// everywhere, as a location or a map, lists them all.
const everywhere = "-"

// managerTarget reads locations/L/[certificateMaps/M/]KIND[/NAME].
func managerTarget(c *call) (ref refs.Ref, ok bool) {
	path := c.path
	if len(path) < 3 || path[0] != "locations" || slices.Contains(path, "") {
		return ref, false
	}
	ref.Project = c.project
	if path[1] != "global" {
		ref.Region = path[1]
	}
	if path = path[2:]; len(path) > 2 && path[0] == string(refs.CertificateMaps) {
		ref.Parent, path = path[1], path[2:]
	}
	if ref.Kind = refs.Kind(path[0]); len(path) > 1 {
		ref.Name = path[1]
	}
	known := managerKinds[ref.Kind] != nil
	if ref.Kind == "operations" {
		ref.Kind, known = managerOperations, c.method == http.MethodGet
	}
	return ref, known && len(path) <= 2 && (ref.Parent != "") == (ref.Kind == refs.CertificateMapEntries)
}

func (s *Server) serveManager(c *call) ([]byte, *apiError) {
	ref, ok := managerTarget(c)
	r := s.get(ref)
	switch {
	case !ok:
		return nil, noSuchMethod()
	case ref.Name == "" && c.method == http.MethodGet:
		return s.listManager(c, ref)
	case ref.Name == "" && c.method == http.MethodPost:
		return s.writeManager(c, ref.Named(c.parameter(managerKinds[ref.Kind].idParameter)), "create")
	case c.method == http.MethodGet && s.isAssumedConfig(ref):
		return encode(object{"name": ref.String()}), nil
	case r == nil:
		return nil, failure(http.StatusNotFound, "notFound", "Resource 'projects/%s/%s' was not found", c.project, strings.Join(c.path, "/"))
	case c.method == http.MethodGet:
		return s.render(r, c.wantsNumericEnums()), nil
	case c.method == http.MethodPatch:
		return s.writeManager(c, ref, "update")
	case c.method == http.MethodDelete:
		return s.writeManager(c, ref, "delete")
	}
	return nil, noSuchMethod()
}

// parameter reads a query parameter in either of its spellings.
func (c *call) parameter(name string) string {
	if c.query.Has(name) {
		return c.query.Get(name)
	}
	return c.query.Get(snakeCase(name))
}

func (s *Server) listManager(c *call, of refs.Ref) ([]byte, *apiError) {
	if of.Parent != "" && of.Parent != everywhere && s.get(of.Container()) == nil {
		return nil, notFound(of.Container())
	}
	items := s.listWhere(c.project, of.Kind, func(in refs.Ref) bool {
		return (of.Region == everywhere || in.Region == of.Region) && (of.Parent == everywhere || in.Parent == of.Parent)
	})
	envelope, key := object{}, string(of.Kind)
	if of.Kind == managerOperations {
		key = "operations"
	}
	if c.fault.Kind == PartialList {
		lost := c.path[1]
		if lost == everywhere {
			lost = "global"
		}
		items = slices.DeleteFunc(items, func(r *resource) bool { return r.ref.IsGlobal() || r.ref.Region == lost })
		envelope["unreachable"] = []any{lost}
	}
	return s.listPage(c, items, managerPaging, key, envelope)
}

func (s *Server) writeManager(c *call, ref refs.Ref, verb string) ([]byte, *apiError) {
	w, kind := s.newWrite(ref, verb), managerKinds[ref.Kind]
	if r := s.get(ref); r != nil && r.busy != "" && verb != "create" {
		return nil, failure(http.StatusConflict, "aborted", "unable to queue the operation: '%s' is being changed", ref)
	}
	if err := checkTypes(c.raw, kind.message); err != nil {
		return nil, err
	}
	in := canonicalFields(kind.message.ProtoReflect().Descriptor(), c.body.copy(), false)
	switch verb {
	case "create":
		w.createInManager(in)
	case "update":
		w.updateInManager(in, c.parameter("updateMask"))
	default:
		w.checkUnusedInManager()
	}
	if w.err == nil && w.body != nil {
		w.body["updateTime"] = managerTime(s.date())
		w.checkLabels(w.body)
		w.resolveNames(kind.links)
		w.checkManagerKind()
		redactKeys(w.body)
	}
	if w.err != nil {
		return nil, w.err
	}
	return s.startManager(c, w.change), nil
}

func (w *write) createInManager(in object) {
	s, kind := w.server, managerKinds[w.ref.Kind]
	in.drop(kind.output...)
	w.body = in.with(object{"name": w.ref.String(), "createTime": managerTime(s.date())})
	w.refuseUnless(labelPattern.MatchString(w.ref.Name), "%s must be 1 to 63 lower-case letters, digits or dashes, starting with a letter", kind.idParameter)
	w.refuseUnless(w.ref.IsGlobal() || !kind.globalOnly && labelPattern.MatchString(w.ref.Region), "%s are not supported in this location", w.ref.Kind)
	if w.old != nil {
		w.fail(alreadyExists(w.ref))
	}
	if w.ref.Parent != "" {
		w.requireSettled(w.ref.Container(), notFound(w.ref.Container()))
	}
	if _, limited := s.limit(metricOf(w.ref.Kind), false); limited {
		w.fail(s.checkQuota(w.ref, w.countPeers()+1))
	}
}

// countPeers counts the resources that share a quota with the new one.
func (w *write) countPeers() (n int) {
	for of, c := range w.server.collections {
		switch {
		case of.Kind != w.ref.Kind || of.Project != w.ref.Project || of.Region != w.ref.Region:
		case of.Kind != refs.Certificates:
			n += len(c.items)
		default:
			for _, r := range c.items {
				if r.body.has("managed") == w.body.has("managed") {
					n++
				}
			}
		}
	}
	return n
}

// requireSettled refuses a reference to what is missing, or is being created or deleted.
func (w *write) requireSettled(ref refs.Ref, ifMissing *apiError) {
	if r := w.server.get(ref); r == nil {
		w.fail(ifMissing)
	} else if r.busy == "create" || r.busy == "delete" {
		w.fail(failure(http.StatusBadRequest, "failedPrecondition", "the %s operation of '%s' has not finished", r.busy, ref))
	}
}

func (w *write) updateInManager(in object, mask string) {
	w.refuseUnless(mask != "", "updateMask is required")
	w.body = w.old.copy()
	for path := range strings.SplitSeq(mask, ",") {
		field, _, _ := strings.Cut(camelCase(path), ".")
		if field != "description" && field != "labels" && !slices.Contains(managerKinds[w.ref.Kind].mutable, field) {
			why := "paths not permitted to be updated: " + redactText(path)
			w.fail(badRequest("The request was invalid: %s", why).
				with("BadRequest", object{"fieldViolations": []any{object{"field": "updateMask", "description": why}}}))
		}
		w.body.inherit(in, field)
		w.refuseUnless(field != "selfManaged" || in.has(field), "selfManaged cannot be cleared")
	}
}

func (w *write) checkUnusedInManager() {
	users := w.server.usersOf(w.ref)
	if w.ref.Kind == refs.CertificateMaps {
		users = append(users, w.server.list(w.ref.Children(refs.CertificateMapEntries))...)
	}
	if len(users) == 0 {
		return
	}
	by := "a CertificateMapEntry or other resources"
	if users[0].ref.Kind == refs.Certificates {
		by = "a certificate"
	}
	w.fail(failure(http.StatusBadRequest, "failedPrecondition", "can't delete '%s' because it is referenced by %s", w.ref, by).
		with("PreconditionFailure", object{"violations": []any{
			object{"type": "RESOURCE_STILL_IN_USE", "subject": w.ref.String(), "description": "used by " + users[0].ref.String()},
		}}))
}

// resolveNames respells each reference with the project's number, and checks the new ones.
func (w *write) resolveNames(keys linkKeys) {
	s := w.server
	keys.rewrite(w.body, "", func(key, field, text string) string {
		ref, err := s.parseLink(text, w.ref)
		if err != nil || !strings.HasPrefix(text, "projects/") || !keys.allows(key, ref.Kind) {
			w.fail(badRequest("invalid name %.200q in %s", text, field))
			return text
		}
		if !w.oldLinks.all[ref] {
			what := strings.TrimSuffix(string(ref.Kind), "s")
			w.refuseUnless(ref.Project == w.ref.Project && ref.Region == w.ref.Region, "invalid %s name %q: it is in another project or location", what, text)
			if !s.isAssumedConfig(ref) {
				w.requireSettled(ref, badRequest("%s %q doesn't exist", what, text))
			}
		}
		w.links.add(key, ref)
		return s.numbered(ref).String()
	})
}
