package lbplan

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// maxOwnerName leaves room for the longest default suffix, "-https-proxy".
const maxOwnerName = maxName - len("-https-proxy")

var (
	namePattern    = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)
	projectPattern = regexp.MustCompile(`^[a-z][-a-z0-9.:]*[a-z0-9]$|^[a-z]$`)
	regionPattern  = regexp.MustCompile(`^[a-z]+(-[a-z]+)+[0-9]+$`)
)

// validate finds the problems that show in the spec alone.
func (in *intent) validate() {
	if !projectPattern.MatchString(in.Project) {
		in.problem("project", "%q is not a project ID: give the ID in lower case, not the name or the number", in.Project)
	}
	if len(in.Name) <= maxOwnerName {
		in.checkName("name", in.Name)
	} else {
		in.problem("name", "it is longer than %d characters, which leaves no room for the default names", maxOwnerName)
	}
	checkChoice(in, "type", in.Type, routes.Types()...)
	checkChoice(in, "http", in.HTTP, Redirect, Serve, None)
	checkChoice(in, "https", in.HTTPS, Serve, None)
	checkChoice(in, "certificates.mode", in.Certificates.Mode, ComputeMode, MapMode, ListMode)
	checkChoice(in, "certificates.authorization", in.Certificates.Authorization, DNSAuthorization, LoadBalancerAuthorization)
	in.checkRegion("region", in.Region)
	in.checkContradictions()
	in.checkParts()
	in.checkFrontends()
	in.checkZones()
}

func checkChoice[T ~string](in *intent, path string, value T, choices ...T) {
	if value != "" && !slices.Contains(choices, value) {
		in.problem(path, "%q is not one of %q", value, choices)
	}
}

func (in *intent) checkName(path, name string) {
	if name == "" {
		in.problem(path, "a name is required")
	} else if !namePattern.MatchString(name) {
		in.problem(path, "%.100q is not a valid name: use at most 63 lower-case letters, digits and hyphens, from a letter to a letter or digit", name)
	}
}

func (in *intent) checkRegion(path, region string) {
	if region != "" && !regionPattern.MatchString(region) {
		in.problem(path, "%.100q is not a region, such as europe-west1", region)
	}
}

func (in *intent) checkContradictions() {
	c := in.Certificates
	for _, contradiction := range []struct {
		holds         bool
		path, message string
	}{
		{in.sslPolicy != nil && in.SSLPolicyRef != "", "sslPolicy", "give a policy or a reference, not both"},
		{in.HTTPS == None && in.HTTP == Redirect, "http", "there is no HTTPS to redirect to"},
		{in.HTTPS == None && in.HTTP == None, "http", "with https: none as well nothing would listen; use destroy to remove the load balancer"},
		{in.HTTPS == None && (in.statesCertificates() || in.httpsProxy != nil || in.sslPolicy != nil || in.SSLPolicyRef != ""), "https", "none leaves no place for certificates, sslPolicy or httpsProxy"},
		{in.HTTP == None && in.httpProxy != nil, "http", "none leaves no place for httpProxy"},
		{c.Map != "" && c.Mode != "" && c.Mode != MapMode, "certificates.map", "it needs mode: map"},
		{c.Mode == ComputeMode && c.Authorization == DNSAuthorization, "certificates.authorization", "Compute certificates are authorized only by the load balancer; mode: map takes dns"},
		{c.Mode == ListMode && c.Authorization == LoadBalancerAuthorization, "certificates.authorization", "certificates in mode: list are authorized only by dns"},
	} {
		if contradiction.holds {
			in.problem(contradiction.path, "%s", contradiction.message)
		}
	}
}

func (in *intent) checkParts() {
	seen := map[refs.Ref]string{}
	checkUnique := func(path string, r refs.Ref) {
		if first, ok := seen[r]; ok {
			in.problem(path+".name", "%s is the name of %s too", r.Name, first)
		}
		seen[r] = path
	}
	for i, f := range in.frontends {
		// An address that is only named again is a second port on the same one.
		if name := f.address.given(); name != "" && len(f.address.said) == 0 &&
			slices.ContainsFunc(in.frontends[:i], func(earlier *frontendPart) bool { return earlier.address.given() == name }) {
			f.address, f.addressRef = nil, name
		}
	}
	for _, p := range in.allParts() {
		if p.name != "" || listKeys[p.kind] != "" {
			in.checkName(p.path+".name", p.name)
			checkUnique(p.path, refs.Ref{Kind: p.kind, Region: p.region, Name: p.name})
		}
		in.checkRegion(p.path+".region", p.region)
		for _, field := range kinds.Of(p.kind).Wiring {
			if _, set := p.said[field]; set {
				in.problem(p.path+"."+field, "safelb sets this field itself, from the rest of the spec")
			}
		}
		for i, backend := range body.Elements[body.Object](p.said, "backends") {
			if body.String(backend, "group") == "" {
				in.problem(element(p.path+".backends", i), "a backend needs its group")
			}
		}
	}
	for i, s := range in.Certificates.SelfManaged {
		at := element("certificates.selfManaged", i)
		in.checkName(at+".name", s.Name)
		checkUnique(at, refs.Ref{Kind: refs.Certificates, Name: s.Name})
	}
}

func (in *intent) checkFrontends() {
	for i, f := range in.frontends {
		switch {
		case f.address != nil && f.addressRef != "":
			in.problem(f.path+".address", "give an address or a reference, not both")
		case i > 0 && f.addressRef == "" && f.address.given() == "" && f.https.given() == "" && f.http.given() == "":
			in.problem(f.path, "each frontend after the first names its address or its rules")
		case f.https != nil && in.HTTPS == None:
			in.problem(f.path+".https", "the spec says https: none")
		case f.http != nil && in.HTTP == None:
			in.problem(f.path+".http", "the spec says http: none")
		}
		for _, rule := range []*part{f.https, f.http} {
			if rule == nil || rule.said["portRange"] == nil {
				continue
			}
			ports := body.String(rule.said, "portRange")
			if port := onlyPort(ports); port == 0 {
				in.problem(rule.path+".portRange", "%q is not one port from 1 to 65535", ports)
			} else {
				rule.said["portRange"] = fmt.Sprintf("%d-%d", port, port)
			}
		}
	}
}

func (in *intent) checkZones() {
	seen := map[string]bool{}
	for i, zone := range in.Zones {
		at := element("zones", i)
		if seen[zone.Name] {
			in.problem(at+".name", "the zone %s is listed twice", zone.Name)
		}
		seen[zone.Name] = true
		for _, problem := range zone.Validate() {
			in.problem(body.Join(at, problem.Path), "%s", problem.Message)
		}
	}
}
