package intent

import (
	"cmp"
	"errors"
	"regexp"
	"slices"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

const maxFormerNames = 100

var (
	projectPattern = regexp.MustCompile(`^[a-z][-a-z0-9.:]*[a-z0-9]$|^[a-z]$`)
	regionPattern  = regexp.MustCompile(`^[a-z]+(-[a-z]+)+[0-9]+$`)
)

// validate finds the problems that show in the spec alone.
func (in reader) validate() {
	if in.Project == "" {
		in.Problem("project", "a project ID is required")
	} else if !projectPattern.MatchString(in.Project) {
		in.Problem("project", "%.100q is not a project ID: give the ID in lower case, not the name or the number", in.Project)
	}
	if len(in.Name) <= naming.MaxOwner {
		in.checkName("name", in.Name)
	} else {
		in.Problem("name", "it is longer than %d characters, which leaves no room for the default names", naming.MaxOwner)
	}
	in.checkFormerNames()
	checkChoice(in, "omitted", in.Omitted, Reset, Keep)
	checkChoice(in, "type", in.Type, routes.Types()...)
	checkChoice(in, "http", in.HTTP, Redirect, Serve, None)
	checkChoice(in, "https", in.HTTPS, Serve, None)
	checkChoice(in, "certificates.mode", in.Certificates.Mode, ComputeMode, MapMode, ListMode)
	checkChoice(in, "certificates.authorization", in.Certificates.Authorization, ByDNS, ByPerProjectDNS, ByLoadBalancer)
	in.checkIssuanceConfig()
	in.checkRegion("region", in.Region)
	in.checkContradictions()
	in.checkResources()
	in.checkFrontends()
	in.checkSecondaries()
	in.checkHTTPURLMap()
	in.checkZones()
}

func checkChoice[T ~string](in reader, path string, value T, choices ...T) {
	if value != "" && !slices.Contains(choices, value) {
		in.Problem(path, "%.100q is not one of %q", value, choices)
	}
}

func (in reader) checkName(path, name string) {
	if name == "" {
		in.Problem(path, "a name is required")
	} else if !naming.IsValid(name) {
		in.Problem(path, "%.100q is not a valid name: use at most 63 lower-case letters, digits and hyphens, from a letter to a letter or digit", name)
	}
}

func (in reader) checkFormerNames() {
	if len(in.Formerly) > maxFormerNames {
		in.Problem("formerly", "it holds at most %d names", maxFormerNames)
		return
	}
	for i, name := range in.Formerly {
		at := report.Element("formerly", i)
		in.checkName(at, name)
		in.At(at).RefuseIf(name == in.Name, "", "it is the spec's name now")
	}
}

func (in reader) checkRegion(path, region string) {
	if region != "" && !regionPattern.MatchString(region) {
		in.Problem(path, "%.100q is not a region, such as europe-west1", region)
	}
}

func (in reader) checkContradictions() {
	c, spec := in.Certificates, in.At("")
	spec.RefuseIf(in.SSLPolicy != nil && in.SSLPolicyRef != "", "sslPolicy", "give a policy or a reference, not both")
	spec.RefuseIf(in.HTTPS == None && in.HTTP == Redirect, "http", "there is no HTTPS to redirect to")
	spec.RefuseIf(in.HTTPS == None && in.HTTP == None, "http", "with https: none as well nothing would listen; use destroy to remove the load balancer")
	spec.RefuseIf(in.HTTPS == None && in.NeedsHTTPSProxy(), "https", "none leaves no place for certificates, sslPolicy or httpsProxy")
	spec.RefuseIf(in.HTTP == None && in.HTTPProxy != nil, "http", "none leaves no place for httpProxy")
	spec.RefuseIf(c.Map != "" && c.Mode != "" && c.Mode != MapMode, "certificates.map", "it needs mode: map")
	spec.RefuseIf(c.Mode == ComputeMode && c.Authorization.IsByDNS(),
		"certificates.authorization", "Compute certificates are authorized only by the load balancer; mode: map takes dns")
	spec.RefuseIf(c.Mode == ListMode && c.Authorization == ByLoadBalancer,
		"certificates.authorization", "certificates in mode: list are authorized only by dns")
}

func (in reader) checkIssuanceConfig() {
	c, check := in.Certificates, in.At("certificates.issuanceConfig")
	if c.IssuanceConfig == "" {
		return
	}
	config, err := refs.Resolve(c.IssuanceConfig, refs.Ref{Project: in.Project, Kind: refs.CertificateIssuanceConfigs})
	check.RefuseIf(err != nil || config.Kind != refs.CertificateIssuanceConfigs || config.Name == "",
		"", "give the name of an issuance config, or projects/PROJECT/locations/LOCATION/certificateIssuanceConfigs/NAME")
	check.RefuseIf(c.Authorization != "", "", "a private authority validates nothing, so leave out certificates.authorization")
}

func (in reader) checkResources() {
	seen := map[refs.Ref]string{}
	checkUnique := func(path string, r refs.Ref) {
		if first, ok := seen[r]; ok {
			in.Problem(path+".name", "%s is the name of %s too", r.Name, first)
		}
		seen[r] = path
	}
	for _, r := range in.Resources() {
		if r.Name != "" || IsListedKind(r.Kind) {
			in.checkName(r.Path+".name", r.Name)
			checkUnique(r.Path, refs.Ref{Kind: r.Kind, Region: r.Region, Name: r.Name})
		}
		in.checkRegion(r.Path+".region", r.Region)
		for _, field := range kinds.Of(r.Kind).Wiring {
			if _, set := r.Stated[field]; set {
				in.Problem(r.Path+"."+field, "safelb sets this field itself, from the rest of the spec")
			}
		}
		for i, backend := range view.Service(r.Stated).Backends() {
			if backend.GroupSpelling() == "" {
				in.Problem(report.Element(r.Path+".backends", i), "a backend needs its group")
			}
		}
	}
	for i, s := range in.Certificates.SelfManaged {
		at := report.Element("certificates.selfManaged", i)
		in.checkName(at+".name", s.Name)
		checkUnique(at, refs.Ref{Kind: refs.Certificates, Name: s.Name})
	}
}

func (in reader) checkFrontends() {
	for i, f := range in.Frontends {
		isNamed := cmp.Or(f.AddressRef, f.Address.GivenName(), f.HTTPS.GivenName(), f.HTTP.GivenName()) != ""
		switch {
		case f.Address != nil && f.AddressRef != "":
			in.Problem(f.Path+".address", "give an address or a reference, not both")
		case i > 0 && !isNamed:
			in.Problem(f.Path, "each frontend after the first names its address or its rules")
		case f.HTTPS != nil && in.HTTPS == None:
			in.Problem(f.Path+".https", "the spec says https: none")
		case f.HTTP != nil && in.HTTP == None:
			in.Problem(f.Path+".http", "the spec says http: none")
		}
		in.readPort(f.HTTPS)
		in.readPort(f.HTTP)
	}
}

// readPort gives a rule's port the spelling that the API answers with.
func (in reader) readPort(r *Resource) {
	if r == nil {
		return
	}
	switch rule := view.Rule(r.Stated); {
	case !rule.HasPortRange():
	case rule.Port() == 0:
		in.Problem(r.Path+".portRange", "%.100q is not one port from 1 to 65535", rule.PortRange())
	default:
		rule.SetPort(rule.Port())
	}
}

func (in reader) checkZones() {
	seen := map[refs.Ref]bool{}
	for i, zone := range in.Zones {
		at, r := report.Element("zones", i), refs.Ref{Project: cmp.Or(zone.Project, in.Project), Name: zone.Name}
		if seen[r] {
			in.Problem(at+".name", "the zone %s is listed twice", zone.Name)
		}
		seen[r] = true
		problems, _ := errors.AsType[dnszone.Problems](zone.Validate())
		for _, problem := range problems {
			in.Problem(report.Field(at, problem.Path), "%s", problem.Message)
		}
	}
}

func (in reader) checkHTTPURLMap() {
	if m := in.HTTPURLMap; m != nil {
		urlMap, check := view.URLMap(m.Stated), in.At("httpUrlMap")
		check.RefuseIf(in.HTTP == None, "", "the spec says http: none")
		check.RefuseIf(in.HTTPS == None, "", "with https: none, urlMap is the HTTP proxy's")
		check.RefuseIf(in.HTTP == Redirect && urlMap.HasRouting() && !urlMap.DefaultRedirectsToHTTPS(),
			"", "the spec says http: redirect, and this map's default is no redirect to HTTPS: leave http out")
	}
}
