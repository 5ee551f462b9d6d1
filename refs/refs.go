// Package refs gives one comparable value for a Compute, Certificate Manager or
// Cloud DNS resource, however it is spelled, and for the Cloud Run services and the
// Network Security and Network Services policies that they refer to.
//
// Google's APIs accept a partial path and answer with a link, or accept a project
// ID and answer with its number. Comparing those as strings shows changes that are
// not there. [Parse] and [Resolve] turn each spelling into a [Ref], which works
// with == and as a map key, and [Ref.Link] prints the spelling that an API expects.
package refs

import (
	"cmp"
	"strings"
)

// Ref names one resource or, when Name is empty, a collection.
// A resource with neither Region nor Zone is global.
type Ref struct {
	Project string
	Region  string // also a location other than global
	Zone    string
	Kind    Kind
	Parent  string // the map of an entry, the zone of a record set, the group of an endpoint
	Name    string
}

// IsZero reports whether r names nothing.
func (r Ref) IsZero() bool { return r == Ref{} }

// IsGlobal reports whether r is in no region and no zone.
func (r Ref) IsGlobal() bool { return r.Region == "" && r.Zone == "" }

// Collection returns the collection that holds r.
func (r Ref) Collection() Ref { return r.Named("") }

// Named returns the resource of that name in r's collection.
func (r Ref) Named(name string) Ref {
	r.Name = name
	return r
}

// Children returns the collection of the given kind under r, such as a map's entries.
func (r Ref) Children(kind Kind) Ref {
	r.Kind, r.Parent, r.Name = kind, r.Name, ""
	return r
}

// Container returns the resource that r lives under, or the zero Ref if there is none.
func (r Ref) Container() Ref {
	if r.Parent == "" {
		return Ref{}
	}
	r.Kind, r.Name, r.Parent = r.Kind.parent(), r.Parent, ""
	return r
}

// HasProjectNumber reports whether r's project is spelled as a number.
// A project ID always starts with a letter. Give such a Ref the ID before comparing it.
func (r Ref) HasProjectNumber() bool {
	return r.Project != "" && strings.Trim(r.Project, "0123456789") == ""
}

// String returns r's path, such as projects/acme/global/urlMaps/shop.
func (r Ref) String() string {
	if r.IsZero() {
		return ""
	}
	var b strings.Builder
	b.Grow(128)
	write := func(collection, name string) {
		b.WriteByte('/')
		b.WriteString(collection)
		if name != "" {
			b.WriteByte('/')
			b.WriteString(name)
		}
	}
	b.WriteString("projects/")
	b.WriteString(r.Project)
	switch service := r.Kind.Service(); {
	case service == DNS:
	case service.hasLocations():
		write("locations", cmp.Or(r.Region, "global"))
	case r.Zone != "":
		write("zones", r.Zone)
	case r.Region != "":
		write("regions", r.Region)
	default:
		write("global", "")
	}
	if r.Parent != "" {
		write(string(r.Kind.parent()), r.Parent)
	}
	write(string(r.Kind), r.Name)
	return b.String()
}

// Short returns r's kind and name, such as urlMaps/shop, for messages.
func (r Ref) Short() string { return string(r.Kind) + "/" + r.Name }

// Link returns the spelling that a Compute resource uses to refer to r: a v1 link
// for a Compute resource, and //service/path for any other.
func (r Ref) Link() string {
	if service := r.Kind.Service(); service != Compute {
		return "//" + string(service) + "/" + r.String()
	}
	return "https://www.googleapis.com/compute/v1/" + r.String()
}

// Compare orders references by kind, then place, then name.
func Compare(a, b Ref) int {
	if a.Collection() == b.Collection() {
		return cmp.Compare(a.Name, b.Name)
	}
	return cmp.Or(
		cmp.Compare(a.Kind, b.Kind),
		cmp.Compare(a.Project, b.Project),
		cmp.Compare(a.Region, b.Region),
		cmp.Compare(a.Zone, b.Zone),
		cmp.Compare(a.Parent, b.Parent),
	)
}

// MarshalText returns r's path.
func (r Ref) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads a resource, a collection, a project alone or, from no text, the zero Ref.
func (r *Ref) UnmarshalText(text []byte) (err error) {
	if r == nil {
		return invalid(string(text), "there is no Ref to read it into")
	}
	if len(text) == 0 {
		*r = Ref{}
		return nil
	}
	if project, ok := parseProject(string(text)); ok {
		*r = project
		return nil
	}
	*r, err = parse(string(text), Ref{})
	return err
}
