package forecast

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/converge"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lbtype"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/plan/backends"
	"github.com/safelb/safelb/internal/plan/certificates"
	"github.com/safelb/safelb/internal/plan/frontends"
	"github.com/safelb/safelb/internal/plan/preflight"
	"github.com/safelb/safelb/internal/plan/routing"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/terraform/provider"
	"github.com/safelb/safelb/internal/terraform/tffile"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// isValid holds what a call writes against the planner's checks.
func (a *apply) isValid(c *call) bool {
	problems := a.problemsOf(c.resource, c.New)
	// What Google has accepted already, it will accept again.
	if len(problems) > 0 && c.Old.Exists() && schemeStays(c.resource) {
		accepted := lists.Set(lists.Map(a.problemsOf(c.resource, c.Old), func(p report.Problem) string { return p.Message }))
		problems = lists.Filter(problems, func(p report.Problem) bool { return !accepted[p.Message] })
	}
	for _, p := range problems {
		message, advice, unfit := inProviderTerms(p.Message), adviseInvalid(c.resource, p), a.unfitCertificates(c.resource, p)
		if p.Path != "" && p.Path != wrongKindPath {
			message = blockNames.Replace(provider.SnakeCase(p.Path)) + ": " + message
		} else if p.Path == wrongKindPath && len(unfit) > 0 && unfit[0].Kind == refs.Certificates {
			advice = adviseMisplaced(c.resource, a.typeOf(c.New.Ref))
		}
		for _, subject := range lists.Distinct(append([]string{nameOf(c.New)}, lists.Map(unfit, func(r refs.Ref) string { return r.Name })...)) {
			a.refuse(c, subject, advice, "The call for %s fails: %s.", describe(c.New), strings.TrimSuffix(message, "."))
		}
	}
	if len(problems) == 0 {
		a.checkHTTPSRedirect(c)
	}
	return len(problems) == 0
}

// wrongKindPath is the spec's key at which the planner says that a proxy cannot take a kind of certificate.
const wrongKindPath = "certificates.mode"

// unfitCertificates returns the certificates, or the map, that a problem of a proxy or an entry is about.
func (a *apply) unfitCertificates(r *resource, p report.Problem) []refs.Ref {
	return lists.Filter(lists.OnlyIn(provider.Targets(r.New), a.old.targets(r.Old)), func(target refs.Ref) bool {
		return (isCertificate(target) || target.Kind == refs.CertificateMaps) &&
			(p.Path == wrongKindPath || strings.HasPrefix(p.Message, target.Short()+" cannot be used"))
	})
}

// checkHTTPSRedirect is for a call that brings a redirect to HTTPS together with an HTTPS proxy.
// Google documents that as not allowed, which does not show that it refuses the call.
func (a *apply) checkHTTPSRedirect(c *call) {
	urlMap, was, now := c.New.Ref, view.URLMap(c.Old.Content), view.URLMap(c.New.Content)
	if c.Kind == refs.TargetHTTPSProxies {
		urlMap = view.Proxy(c.New.Content).URLMap()
		was, now = a.before.URLMap(view.Proxy(c.Old.Content).URLMap()), a.editor.URLMap(urlMap)
	} else if c.Kind != refs.URLMaps || len(a.editor.UsersOf(urlMap, refs.TargetHTTPSProxies)) == 0 {
		return
	}
	if now.HasHTTPSRedirect() && !was.HasHTTPSRedirect() {
		a.mayRefuse(c, urlMap.Name, Advice{Text: "Set https_redirect only in a URL map of the HTTP proxy's own. Behind an HTTPS proxy, a redirect keeps HTTPS without it."},
			"%s would have https_redirect behind an HTTPS proxy, which Google documents as not allowed.", urlMap.Short())
	}
}

func schemeStays(r *resource) bool {
	return view.Service(r.Old.Content).Scheme() == view.Service(r.New.Content).Scheme()
}

// The causes of the problems that have advice of their own.
var (
	errOutOfOrder    = errors.New("route rules are out of order")
	errLinkAsIP      = errors.New("a record holds a reference")
	errListBeforeMap = errors.New("a list is emptied before a map is attached")
	errMigration     = errors.New("the scheme changes without a migration")
)

func (a *apply) problemsOf(r *resource, v provider.Version) report.Problems {
	lb := &world.LoadBalancer{Project: v.Ref.Project, Region: v.Ref.Region, Type: a.typeOf(r.New.Ref)}
	switch r.Kind {
	case refs.ForwardingRules:
		lb.Region = view.Rule(v.Content).Target().Region
	case refs.Addresses:
		lb.Type = "" // it is checked with its rule
	}
	spec := &intent.Intent{Settings: intent.Settings{Project: v.Ref.Project}}
	d := &converge.Draft{Report: &report.Report{}, Spec: spec, World: a.editor.World, LB: lb}
	switch r.Kind {
	case refs.RecordSets:
		a.checkRecord(d, r, v)
	case refs.URLMaps:
		a.checkURLMap(d, r, v)
	case refs.BackendServices:
		a.checkService(d, r, v)
	case refs.ForwardingRules:
		a.checkRule(d, r, v)
	default:
		if backends.Check(d, v.Ref, v.Content); !r.IsGuessed && len(r.Doubts) == 0 {
			certificates.Check(d, v.Ref, v.Content)
		}
		frontends.Check(d, v.Ref, v.Content)
	}
	if r.Kind != refs.URLMaps && r.Kind != refs.RecordSets {
		preflight.CheckResource(d, v.Ref, v.Content)
	}
	// For a global proxy, the provider makes one call for the list, and then another for the map.
	if was, now := view.Proxy(r.Old.Content), view.Proxy(v.Content); r.Action == tffile.Update && v.Ref.IsGlobal() && len(was.Certificates()) > 0 &&
		len(now.Certificates()) == 0 && was.CertificateMap().IsZero() && !now.CertificateMap().IsZero() {
		d.ProblemOf(errListBeforeMap, "", "the provider empties its list before it attaches the map, and a proxy must always have one or the other")
	}
	if urlMap := view.Proxy(v.Content).URLMap(); view.IsProxy(v.Ref) && r.Action == tffile.Update && urlMap != view.Proxy(r.Old.Content).URLMap() {
		a.checkBackends(d, urlMap)
	}
	problems, _ := errors.AsType[report.Problems](d.Err())
	return problems
}

func (a *apply) checkURLMap(d *converge.Draft, r *resource, v provider.Version) {
	message, err := view.URLMap(v.Content).Message()
	if err != nil {
		return // a value that is newer than Google's client, which the API may well take
	}
	for _, f := range routes.Check(message, a.routingType(r.New.Ref)) {
		text := view.ShortLinks(f.Message + "; " + f.Fix)
		if len(r.Secrets) > 0 {
			text = "it breaks the rule " + string(f.Code) + ", and the details may hold a sensitive value"
		}
		// With no rule in sight the type is a guess, and so is a test whose backend is unknown.
		isUnsure := f.Code == routes.CodeUnsupported && d.LB.Type == "" || f.Code == routes.CodeTestFailed && (r.IsGuessed || len(r.Doubts) > 0) ||
			len(r.Doubts) > 0 && f.Code != routes.CodeDuplicatePriority && f.Code != routes.CodeLimit
		if f.Code == routes.CodePriorityOrder && len(r.Doubts) == 0 {
			d.ProblemOf(errOutOfOrder, f.Path, "route rules must be listed by rising priority, and the provider sends them as they are written")
		} else if f.Severity == routes.Error && !isUnsure {
			d.Problem(f.Path, "%s", text)
		}
	}
	// Google checks the schemes only of a map that a rule leads to.
	if a.editor.TakesTraffic(v.Ref) && d.LB.Type != "" && !r.IsGuessed {
		d.LB.Type = a.currentType(v.Ref)
		routing.CheckBackends(d, v.Ref, v.Content)
	}
}

// currentType returns the type of the rules that lead to a URL map at this point of the apply.
func (a *apply) currentType(urlMap refs.Ref) routes.Type {
	return lbtype.Of(slices.Max(a.editor.SchemesOf(a.editor.RulesOf(a.editor.UsersOf(urlMap)...))), !urlMap.IsGlobal())
}

func (a *apply) checkBackends(d *converge.Draft, urlMap refs.Ref) {
	if r := a.planned.byRef[urlMap]; d.LB.Type != "" && r != nil && !r.IsGuessed {
		routing.CheckBackends(d, urlMap, a.editor.URLMap(urlMap))
	}
}

func (a *apply) checkRule(d *converge.Draft, r *resource, v provider.Version) {
	if d.LB.Type == "" {
		return // another kind of load balancer
	}
	rule := view.Rule(body.Clone(v.Content))
	if address := a.planned.addresses[rule.IP()]; !address.IsZero() && !r.IsGuessed {
		rule.SetAddressSpelling(address.Link())
		frontends.Check(d, v.Ref, rule)
	}
	checkMigration(d, r, view.RuleMigration)
	if r.Action.Creates() || rule.Target() != view.Rule(r.Old.Content).Target() || !schemeStays(r) {
		a.checkBackends(d, a.editor.Proxy(rule.Target()).URLMap())
	}
}

func (a *apply) checkService(d *converge.Draft, r *resource, v provider.Version) {
	service := view.Service(v.Content)
	// Of a regional or global group that is not in the state, not even the type is known.
	isUnknown := func(group refs.Ref) bool {
		return group.Kind == refs.NetworkEndpointGroups && group.Zone == "" && !a.editor.Exists(group)
	}
	if !slices.ContainsFunc(service.Groups(), isUnknown) && !r.IsGuessed && len(r.Doubts) == 0 && !isOfOtherUse(service) {
		backends.Check(d, v.Ref, v.Content)
	}
	checkMigration(d, r, view.ServiceMigration)
	for _, group := range service.Groups() {
		for _, other := range a.planned.users[group] {
			if other != r && group.Kind == refs.InstanceGroups && backends.ModesClash(service, other.New.Content, group) && backends.ModesClash(service, a.editor.Service(other.New.Ref), group) {
				d.Problem("backends", "the instance group %s has a balancing mode in %s that does not go with this one", group.Name, other.New.Ref.Short())
			}
		}
	}
}

// isOfOtherUse reports whether a service belongs to a network load balancer or a mesh, whose rules differ.
func isOfOtherUse(service view.Service) bool {
	isWeb := strings.HasPrefix(service.Protocol(), "H")
	return !isWeb || lbtype.Of(service.Scheme(), false) == ""
}

func checkMigration(d *converge.Draft, r *resource, fields view.Migration) {
	isMigrating := view.Service(r.Old.Content).Scheme() == lbtype.ClassicScheme && view.Service(r.New.Content).Scheme() == lbtype.ExternalScheme
	if r.Action == tffile.Update && isMigrating && fields.Stage(r.Old.Content) != view.TestAllTraffic {
		d.ProblemOf(errMigration, view.SchemeField, "it changes in place only after the migration stages %s and %s", view.Prepare, view.TestAllTraffic)
	}
}

// checkRecord validates a record set that decides an address, beside the others of its name.
func (a *apply) checkRecord(d *converge.Draft, r *resource, v provider.Version) {
	owner, set := a.planned.byRef[v.Ref.Container()], view.RecordSet(v.Content).Typed()
	if !world.DecidesAddress(set) || len(set.Data) == 0 || len(r.Doubts) > 0 {
		return
	}
	if slices.ContainsFunc(set.Data, func(value string) bool { return view.ParseLink(value).Kind == refs.Addresses }) {
		d.ProblemOf(errLinkAsIP, "rrdatas", "it holds a reference to an address, as the ip_address of a rule that is replaced does, and no IP address")
		return
	}
	zone := dnszone.Zone{Name: "any", Records: []dnszone.Record{{Name: set.Name, Type: set.Type, Data: set.Data}}}
	if owner != nil {
		zone.DNSName = view.Zone(owner.New.Content).DNSName()
	}
	for _, recordType := range []string{"A", "AAAA", "CNAME", "MX", "TXT"} {
		if other := a.planned.byRef[provider.RecordRef(v.Ref.Container(), set.Name, recordType)]; other != nil && recordType != set.Type {
			zone.Records = slices.Insert(zone.Records, 0, dnszone.Record{Name: set.Name, Type: recordType})
		}
	}
	problems, _ := errors.AsType[dnszone.Problems](zone.Validate())
	for _, p := range problems {
		if own := report.Element("records", len(zone.Records)-1); strings.HasPrefix(p.Path, own) {
			d.Problem("", "%s", recordIndex.ReplaceAllString(p.Message, "another record set"))
		}
	}
}

var recordIndex = regexp.MustCompile(`records\[\d+\]`)

// The provider names these blocks in the singular.
var blockNames = strings.NewReplacer("path_matchers[", "path_matcher[", "host_rules[", "host_rule[", "path_rules[", "path_rule[", "backends[", "backend[", "tests[", "test[")

var providerTerms = strings.NewReplacer(
	"certificates.mode: map, with authorization: dns", "Certificate Manager, with dns_authorizations",
	"on the type  only authorization: dns works", "a certificate in a region, or with a scope, needs dns_authorizations", "authorization: dns", "dns_authorizations",
	"certificates.mode: list", "certificate_manager_certificates",
	"mode: map", "certificate_map", "mode: list", "certificate_manager_certificates", "mode: compute", "ssl_certificates",
	"profile: ", "profile = ", "minTlsVersion: ", "min_tls_version = ",
)

// inProviderTerms rewords what a check says of a spec's keys.
func inProviderTerms(message string) string { return providerTerms.Replace(message) }
