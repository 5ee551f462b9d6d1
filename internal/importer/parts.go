package importer

import (
	"cmp"
	"maps"
	"slices"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// list returns the resources of a kind that the spec is to define.
func (im *importer) list(kind refs.Kind) []refs.Ref {
	w := im.World
	found := lists.Filter(w.OfKind(kind), func(r refs.Ref) bool {
		// What is ours and unused is listed too, or the plan would delete it.
		belongs := im.LB.Members[r] || w.IsOurs(r) && im.Physical(w.Logical(r)) == r
		isByReferenceOnly := kind == refs.NetworkEndpointGroups && w.TypeOfGroup(r) == view.ZonalGroups
		return belongs && im.describes(r) && !w.IsTrialCopy(r) && !isByReferenceOnly
	})
	maps.Copy(im.listed, lists.Set(found))
	return found
}

func (im *importer) importBackends() {
	spec := im.spec
	for _, r := range im.list(refs.HealthChecks) {
		spec.HealthChecks = append(spec.HealthChecks, message(im, r, &computepb.HealthCheck{}))
	}
	for _, r := range im.list(refs.NetworkEndpointGroups) {
		spec.NetworkEndpointGroups = append(spec.NetworkEndpointGroups, im.endpointGroup(r))
	}
	// The scheme follows from the spec's type.
	for _, r := range im.list(refs.BackendBuckets) {
		bucket := message(im, r, &computepb.BackendBucket{})
		bucket.LoadBalancingScheme, spec.BackendBuckets = nil, append(spec.BackendBuckets, bucket)
	}
	for _, r := range im.list(refs.BackendServices) {
		service := message(im, r, &computepb.BackendService{})
		service.LoadBalancingScheme, spec.BackendServices = nil, append(spec.BackendServices, service)
	}
	spec.URLMap = message(im, im.LB.URLMap, &computepb.UrlMap{})
}

func (im *importer) endpointGroup(r refs.Ref) intent.EndpointGroupSpec {
	group := intent.EndpointGroupSpec{Group: message(im, r, &computepb.NetworkEndpointGroup{})}
	if r.Region != "" {
		group.Group.Region = &r.Region
	}
	for _, live := range im.World.Live.Endpoints(r) {
		endpoint := &computepb.NetworkEndpoint{}
		if body.ToMessage(live, endpoint) == nil {
			group.Endpoints = append(group.Endpoints, endpoint)
		}
	}
	return group
}

func (im *importer) importProxies() {
	spec, lb := im.spec, im.LB
	if lb.HTTPS.IsZero() {
		spec.HTTPS = intent.None
	} else {
		spec.HTTPSProxy = message(im, lb.HTTPS, &computepb.TargetHttpsProxy{})
	}
	if policy := im.World.Proxy(lb.HTTPS).SSLPolicy(); im.describes(policy) && len(im.World.UsersOf(policy)) == 1 {
		spec.SSLPolicy = message(im, policy, &computepb.SslPolicy{})
	} else {
		spec.SSLPolicyRef = policy.String()
	}
	if !lb.HTTP.IsZero() {
		spec.HTTPProxy = message(im, lb.HTTP, &computepb.TargetHttpProxy{})
	}
}

func (im *importer) importFrontends() {
	w, spec := im.World, im.spec
	// A rule that has a replacement is on its way out, or was left behind.
	rules := lists.Filter(im.LB.Rules, func(r refs.Ref) bool { return r == cmp.Or(w.Versions(w.Logical(r))...) })
	hasHTTPEverywhere := true
	for _, f := range w.Frontends(rules) {
		https, http := w.RulesTo(refs.TargetHTTPSProxies, f.Rules), w.RulesTo(refs.TargetHTTPProxies, f.Rules)
		hasHTTPEverywhere = hasHTTPEverywhere && len(http) > 0
		for i := range max(len(https), len(http)) {
			frontend := intent.FrontendSpec{HTTPS: im.rule(https, i, 443), HTTP: im.rule(http, i, 80), AddressRef: f.Address.String()}
			if i == 0 && im.describes(f.Address) {
				frontend.Address, frontend.AddressRef = im.address(f.Address), ""
			}
			spec.Frontends = append(spec.Frontends, frontend)
		}
	}
	switch plain := w.Proxy(im.LB.HTTP).URLMap(); {
	case plain.IsZero():
		spec.HTTP = intent.None
	case hasHTTPEverywhere && plain == im.LB.URLMap:
		spec.HTTP = intent.Serve
	case hasHTTPEverywhere && w.URLMap(plain).RedirectsToHTTPS():
		spec.HTTP = intent.Redirect
	}
}

func (im *importer) address(r refs.Ref) *computepb.Address {
	address := message(im, r, &computepb.Address{})
	address.PrefixLength = nil
	if im.LB.Type == routes.Classic && r.Region != "" {
		address.Region = &r.Region
	}
	return address
}

// rule returns the i-th rule, if there is one, without what it takes from its address.
func (im *importer) rule(rules []refs.Ref, i, usualPort int) *computepb.ForwardingRule {
	if i >= len(rules) {
		return nil
	}
	rule := message(im, rules[i], &computepb.ForwardingRule{})
	rule.NetworkTier, rule.Subnetwork = nil, nil
	if im.LB.Type != routes.RegionalExternal {
		rule.Network = nil
	}
	if im.World.Rule(rules[i]).Port() == usualPort {
		rule.PortRange = nil
	}
	return rule
}

// importCertificates states domains where managed certificates stand for them, and
// otherwise the certificates themselves.
func (im *importer) importCertificates() {
	source, stated := im.World.SourceOf(im.LB.HTTPS), &im.spec.Certificates
	// allAre reports whether every certificate serves or will, and has only names that pass a test.
	allAre := func(managed bool, isListable func(name string) bool) bool {
		return !slices.ContainsFunc(source.All, func(c *certset.Certificate) bool {
			return c.HasFailed() || managed && !c.Managed || len(lists.Filter(c.Names, isListable)) < len(c.Names)
		})
	}
	isDomain := func(name string) bool {
		normal, err := certset.Normalize(name)
		return err == nil && normal == name
	}
	hasEntry := func(name string) bool { return name != world.Primary && !source.Entries[name].IsZero() }
	switch {
	case !source.Map.IsZero():
		// A name that its certificate has and no entry has would make that certificate go.
		if allAre(false, hasEntry) {
			stated.Map, im.spec.Domains = source.Map.Name, source.Hosts()
		}
	case len(source.All) > 0 && allAre(true, isDomain):
		im.spec.Domains = source.Names()
		if stated.Mode = intent.ListMode; source.All[0].Ref.Kind == refs.SSLCertificates {
			stated.Mode = intent.ComputeMode
		}
	default:
		for _, c := range source.All {
			stated.Existing = append(stated.Existing, c.Ref.String())
		}
	}
}
