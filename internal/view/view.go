// Package view reads and writes the fields of Google's resources by name and type.
//
// A resource is kept as the API's JSON, so that fields newer than Google's clients survive.
// But a mistyped key reads as an absent field, which can mean "no protection". So the
// planner spells no key itself. It converts the JSON to one of the types here, which costs
// nothing, and a test checks every key in this package against the API's own messages.
//
// A nil view is a resource that does not exist, and reads as all defaults. A method whose
// name starts with Set changes the JSON in place; one that starts with With returns a copy.
package view

import (
	"cmp"
	"net/netip"
	"path"
	"strings"
	"time"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/naming"
	"github.com/safelb/safelb/refs"
)

// Resource is a resource of any kind.
type Resource body.Object

// Description returns the description with its mark.
func (r Resource) Description() string { return body.String(r, "description") }

// SetDescription sets the description.
func (r Resource) SetDescription(text string) { r["description"] = text }

// WithDescriptionOf returns a copy with another's description, or with none if that has none.
func (r Resource) WithDescriptionOf(other body.Object) body.Object {
	return body.WithFields(r, other, "description")
}

// SetName sets the name.
func (r Resource) SetName(name string) { r["name"] = name }

// Identity returns just the name and the description, which a creation always sets.
func (r Resource) Identity() body.Object { return body.WithFields(nil, r, "name", "description") }

// Mark returns the mark of the spec that made the resource, or the zero Mark.
func (r Resource) Mark() naming.Mark {
	_, mark := naming.CutMark(r.Description())
	return mark
}

// IsTrialCopy reports whether the resource exists only to try new settings.
func (r Resource) IsTrialCopy() bool { return strings.HasPrefix(r.Description(), naming.TrialText) }

// Created returns when the resource was made, or the zero time if that is not known.
func (r Resource) Created() time.Time {
	created, _ := time.Parse(time.RFC3339, cmp.Or(body.String(r, "creationTimestamp"), body.String(r, "createTime"), body.String(r, "creationTime")))
	return created
}

// Updated returns when a resource of Certificate Manager was last written, or the zero time if that is not known.
func (r Resource) Updated() time.Time {
	updated, _ := time.Parse(time.RFC3339, body.String(r, "updateTime"))
	return updated
}

// Region returns the name of the region that a resource states, or "".
func (r Resource) Region() string {
	if region := body.String(r, "region"); region != "" {
		return path.Base(region)
	}
	return ""
}

// Name returns the name as the API spells it.
func (r Resource) Name() string { return body.String(r, "name") }

// ComputeUsers returns the spellings of what Compute says refers to the resource.
func (r Resource) ComputeUsers() []string {
	users := body.Elements[string](r, "users")
	for _, user := range body.Elements[body.Object](r, "usedBy") {
		users = append(users, body.String(user, "reference"))
	}
	return users
}

// NormalizeIPs gives an address's or a rule's IP address one spelling.
func (r Resource) NormalizeIPs() {
	for _, field := range []string{"address", "IPAddress"} {
		if ip := ParseIP(body.String(r, field)); ip.IsValid() {
			r[field] = ip.String()
		}
	}
}

// The top-level fields that every kind has.
const (
	NameField        = "name"
	DescriptionField = "description"
)

// ParseLink reads a reference that names its project, or returns the zero Ref.
func ParseLink(link string) refs.Ref {
	if link == "" {
		return refs.Ref{}
	}
	r, _ := refs.Parse(link)
	return r
}

// ParseLinkIn is like [ParseLink], and takes a project's number to stand for the given project.
func ParseLinkIn(project, link string) refs.Ref {
	r := ParseLink(link)
	if r.HasProjectNumber() {
		r.Project = project
	}
	return r
}

// ParseIP reads an address with or without the prefix length that IPv6 rules show.
func ParseIP(s string) netip.Addr {
	s, _, _ = strings.Cut(s, "/")
	ip, _ := netip.ParseAddr(s)
	return ip
}

// Spell returns the spelling with which a resource of the holder's kind refers to target.
func Spell(holder refs.Kind, target refs.Ref) string {
	if holder.Service() == refs.CertificateManager {
		return target.String()
	}
	return target.Link()
}

var linkHosts = strings.NewReplacer("https://www.googleapis.com/compute/v1/", "", "//certificatemanager.googleapis.com/", "")

// ShortLinks turns the links in a text into paths, for people to read.
func ShortLinks(text string) string { return linkHosts.Replace(text) }

func link(o body.Object, path string) refs.Ref { return ParseLink(body.String(o, path)) }

func links(o body.Object, path string) []refs.Ref {
	return lists.Map(body.Elements[string](o, path), ParseLink)
}

// linkOrNull returns the JSON that refers to r or, for the zero Ref, clears a reference.
func linkOrNull(r refs.Ref) any {
	if r.IsZero() {
		return nil
	}
	return r.Link()
}

func has(o body.Object, path string) bool { return body.Get(o, path) != nil }

func countSet(o body.Object, paths ...string) int {
	return len(lists.Filter(paths, func(path string) bool { return has(o, path) }))
}

func length(o body.Object, path string) int { return len(body.As[[]any](o, path)) }

func elements[V ~body.Object](o body.Object, path string) []V {
	return lists.Map(body.Elements[body.Object](o, path), func(element body.Object) V { return V(element) })
}

// list makes a JSON list, which must hold plain objects and not views.
func list[V ~body.Object](views []V) []any {
	return body.List(lists.Map(views, func(v V) body.Object { return v }))
}

// setText sets a top-level field, or leaves it out if the text is empty.
func setText(o body.Object, field, text string) {
	if o[field] = text; text == "" {
		delete(o, field)
	}
}

// setLink sets a top-level reference, or leaves it out if r is zero.
func setLink(o body.Object, field string, r refs.Ref) {
	if o[field] = r.Link(); r.IsZero() {
		delete(o, field)
	}
}
