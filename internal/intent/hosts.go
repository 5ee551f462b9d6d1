package intent

import (
	"errors"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/certset"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
	"github.com/safelb/safelb/routes"
)

// HostsKey is where a spec has its hosts.
const HostsKey = "hosts"

// maxHosts is the most host rules that any URL map takes.
const maxHosts = 2000

// HostSpec is a path matcher with the names that lead to it.
type HostSpec struct {
	Names   []string
	Matcher *computepb.PathMatcher
}

// readHosts makes of the hosts a URL map that holds only their rules and matchers.
func (in reader) readHosts(specs []HostSpec) {
	if specs == nil {
		return
	}
	if len(specs) > maxHosts {
		in.Problem(HostsKey, "a URL map holds at most %d host rules", maxHosts)
		return
	}
	hosts, seen := make([]view.Host, len(specs)), map[string]string{}
	for i, spec := range specs {
		at := report.Element(HostsKey, i)
		hosts[i] = view.Host{Matcher: in.readMatcher(at, spec.Matcher)}
		in.At(at).RefuseIf(len(spec.Names) == 0, "names", "give at least one host name")
		for j, typed := range spec.Names {
			name, err := readHostName(typed)
			nameAt := report.Element(at+".names", j)
			if first, isRepeated := seen[name]; err == nil && isRepeated {
				in.Problem(nameAt, "%s is at %s too", name, first)
			} else if err != nil {
				in.Problem(nameAt, "%v", err)
			}
			hosts[i].Names, seen[name] = append(hosts[i].Names, name), nameAt
		}
	}
	in.Hosts = &Resource{Kind: refs.URLMaps, Path: HostsKey, Stated: view.NewHosts(in.Name, hosts)}
}

func (in reader) readMatcher(at string, matcher *computepb.PathMatcher) body.Object {
	if matcher.GetDefaultService() == "" && matcher.GetDefaultUrlRedirect() == nil && len(matcher.GetDefaultRouteAction().GetWeightedBackendServices()) == 0 {
		in.Problem(at, "say where its requests go, with defaultService, defaultUrlRedirect or weightedBackendServices in defaultRouteAction")
		return nil
	}
	if matcher.GetName() != "" {
		in.checkName(at+".name", matcher.GetName())
	}
	o, err := body.FromMessage(matcher)
	if err != nil {
		in.Problem(at, "%v", err)
	}
	return o
}

// readHostName returns a name as a host rule spells it. That may have a port, or start with "*-", which no domain does.
func readHostName(typed string) (string, error) {
	name, err := certset.Normalize(typed)
	if err != nil {
		name = hostname.Fold(typed)
	}
	switch bare, _, _ := strings.Cut(name, ":"); {
	case bare == "*":
		return name, errors.New("the hosts that no rule lists belong to the URL map's owner: give a name, or a wildcard under a domain")
	case hostname.IsMadeUp(bare):
		return name, errors.New("nobody can ask for a name under .invalid")
	case err == nil:
		return name, nil
	}
	probe := &computepb.UrlMap{HostRules: []*computepb.HostRule{{Hosts: []string{name}}}}
	for _, finding := range routes.Check(probe, routes.GlobalExternal) {
		if finding.Severity == routes.Error && strings.HasPrefix(finding.Path, "hostRules[0].hosts") {
			return name, errors.New(finding.Message + "; " + finding.Fix)
		}
	}
	return name, nil
}

// clearInHosts checks a path into a host. Each is stated whole, so there is nothing to clear.
func clearInHosts(specs []HostSpec, path string) error {
	_, selector, rest := cutPath(path)
	i, err := pick(specs, selector, func(h HostSpec) string { return h.Matcher.GetName() })
	if err != nil {
		return err
	}
	matcher, _ := body.FromMessage(specs[i].Matcher) // readHosts reports the error
	return clearField(body.Clone(matcher), specs[i].Matcher.ProtoReflect().Descriptor(), rest)
}

// setAsideMarked takes other parts than the base out of the spec's URL map, which may be a copy of the live one.
func (in reader) setAsideMarked() {
	if in.URLMap != nil {
		stated := view.URLMap(in.URLMap.Stated)
		in.URLMap.Stated, in.CopiedHosts = stated.Base(), stated.Marked()
	}
}

// OwnHosts is the share of a URL map that bears the spec's mark.
func (s *Settings) OwnHosts() view.Share { return view.Share{Owners: s.Names(), OnlyHosts: true} }
