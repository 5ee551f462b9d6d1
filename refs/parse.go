package refs

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrInvalid is wrapped by every error of this package.
var ErrInvalid = errors.New("invalid reference")

// maxLength is far above the longest link that the APIs can produce.
const maxLength = 2048

// Parse reads a spelling that names its project: a path from projects/ on, a link
// of any API version on any host, or //service/path.
func Parse(s string) (Ref, error) { return Resolve(s, Ref{}) }

// Resolve is like [Parse], but also reads a bare name or a partial path such as
// global/backendServices/web, taking what it omits from base. A full spelling keeps
// its own kind whatever base is, so the caller should check the result's Kind.
func Resolve(s string, base Ref) (Ref, error) {
	r, err := parse(s, base)
	if err == nil && r.Name == "" {
		return Ref{}, invalid(s, "it names a collection, not a resource")
	}
	return r, err
}

// ParseCollection reads the path of a collection, such as projects/acme/global/urlMaps.
func ParseCollection(s string) (Ref, error) {
	r, err := parse(s, Ref{})
	if err == nil && r.Name != "" {
		return Ref{}, invalid(s, "it names a resource, not a collection")
	}
	return r, err
}

// parseProject reads what String gives for a Ref with only its Project set.
func parseProject(s string) (Ref, bool) {
	r := Ref{Project: strings.TrimSuffix(strings.TrimPrefix(s, "projects/"), "/global/")}
	return r, isSegment(r.Project) && r.String() == s
}

func invalid(s, why string) error {
	return fmt.Errorf("%w %.200q: %s", ErrInvalid, s, why)
}

func parse(s string, base Ref) (Ref, error) {
	if len(s) > maxLength {
		return Ref{}, invalid(s, "it is too long")
	}
	path, service := cutHost(s)
	var buffer [10]string
	parts := buffer[:0]
	for part := range strings.SplitSeq(path, "/") {
		if !isSegment(part) {
			return Ref{}, invalid(s, "a part is empty or has a character other than a letter, a digit or -_.:")
		}
		parts = append(parts, part)
	}
	r, why := base.Named(parts[0]), ""
	if len(parts) > 1 {
		r, why = parsePath(parts, base)
	}
	switch {
	case why != "":
		return Ref{}, invalid(s, why)
	case r.Project == "" || r.Kind == "":
		return Ref{}, invalid(s, "give the whole path, from projects/ on")
	case service != "" && service != r.Kind.Service():
		return Ref{}, invalid(s, fmt.Sprintf("%s has no %s", service, r.Kind))
	}
	return r, nil
}

var linkStarts = []string{"https://", "http://", "/", "compute/"}

// cutHost drops all that comes before projects/ in a link, and returns the service
// if the link names one.
func cutHost(s string) (string, Service) {
	if !slices.ContainsFunc(linkStarts, func(start string) bool { return strings.HasPrefix(s, start) }) {
		return s, ""
	}
	prefix, rest, ok := strings.Cut(s, "/projects/")
	if !ok {
		return s, ""
	}
	path := s[len(s)-len(rest)-len("projects/"):]
	for _, service := range [...]Service{Compute, CertificateManager, CloudRun, DNS, NetworkSecurity, NetworkServices} {
		if strings.Contains(prefix, string(service)) {
			return path, service
		}
	}
	if strings.Contains("/"+prefix, "/compute/") {
		return path, Compute
	}
	return path, ""
}

func isSegment(s string) bool {
	for i := range len(s) {
		c := s[i]
		if (c|0x20 < 'a' || c|0x20 > 'z') && (c < '0' || c > '9') && c != '-' && c != '_' && c != '.' && c != ':' {
			return false
		}
	}
	return s != "" && s != "." && s != ".."
}

// parsePath reads [projects/P/][SCOPE/][PARENT_KIND/PARENT/]KIND[/NAME].
func parsePath(parts []string, base Ref) (r Ref, why string) {
	r.Project = base.Project
	full := parts[0] == "projects"
	if full {
		r.Project, parts = parts[1], parts[2:]
	}
	scope, parts := r.cutScope(parts)
	var parent Kind
	if len(parts) > 2 {
		parent, r.Parent, parts = Kind(parts[0]), parts[1], parts[2:]
	}
	if len(parts) == 0 || len(parts) > 2 {
		return r, "expected a collection and a name"
	}
	r.Kind = Kind(parts[0])
	if len(parts) == 2 {
		r.Name = parts[1]
	}
	service := r.Kind.Service()
	switch {
	case parent != r.Kind.parent():
		return r, fmt.Sprintf("%s do not live there", r.Kind)
	case service == DNS && (scope == "" || scope == CertificateManager && r.IsGlobal()):
		// Cloud DNS v2 spells a zone under locations/global.
	case scope == "" && !full && base.Kind.Service() == service:
		r.Region, r.Zone = base.Region, base.Zone
	case scope == CertificateManager && service.hasLocations():
	case scope != service:
		return r, fmt.Sprintf("%s has no %s in such a place", service, r.Kind)
	}
	return r, ""
}

// cutScope reads a leading scope into r, and returns a service that spells scopes that way.
func (r *Ref) cutScope(parts []string) (Service, []string) {
	if len(parts) < 2 {
		return "", parts
	}
	switch parts[0] {
	case "global":
		return Compute, parts[1:]
	case "regions":
		r.Region = parts[1]
		return Compute, parts[2:]
	case "zones":
		r.Zone = parts[1]
		return Compute, parts[2:]
	case "locations":
		if parts[1] != "global" {
			r.Region = parts[1]
		}
		return CertificateManager, parts[2:]
	}
	return "", parts
}
