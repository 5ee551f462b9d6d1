// Package naming holds the marks and derived names by which a run finds what an earlier
// one made. They stand in for a state file.
//
// They are on users' resources, so what this package writes must never change.
package naming

import (
	"regexp"
	"strings"

	"github.com/safelb/safelb/internal/body"
)

// The limits on names.
const (
	MaxName    = 63
	HashLength = 8
	// MaxOwner leaves room in a spec's name for the longest default suffix.
	MaxOwner = MaxName - len(HTTPSProxySuffix)
)

// These end the default names of the proxies.
const (
	HTTPSProxySuffix = "-https-proxy"
	HTTPProxySuffix  = "-http-proxy"
)

// RetrySuffix ends the name of the one certificate that is made after a final failure.
const RetrySuffix = "-retry"

// TrialText starts the description of a resource that exists only to try new settings.
const TrialText = "Temporary: tries new settings away from traffic."

// WaitingLabel is on a resource that is waiting to go, where nothing else records when that wait began.
const WaitingLabel = "safelb-waiting"

const markPrefix = "[safelb:"

var validName = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)

// IsValid reports whether all of Google's APIs take a name.
func IsValid(name string) bool { return validName.MatchString(name) }

// Derive returns a valid name that the same stem and identity always give.
func Derive(stem, identity, suffix string) string {
	stem = strings.ReplaceAll(strings.ReplaceAll(stem, "*", "any"), ".", "-")
	stem = Shorten(stem, MaxName-len(suffix)-HashLength-1)
	return strings.TrimRight(stem, "-") + "-" + body.Hash(identity)[:HashLength] + suffix
}

// IsDerivedFrom reports whether Derive could give a name for a stem, with no suffix.
func IsDerivedFrom(name, stem string) bool {
	example := Derive(stem, "", "")
	hash, hasStem := strings.CutPrefix(name, example[:len(example)-HashLength])
	return hasStem && len(hash) == HashLength && strings.Trim(hash, "0123456789abcdef") == ""
}

// Signature stands for a spec's name where there is no room for that.
func Signature(owner string) string { return body.Hash(owner)[:HashLength] }

// Shorten returns at most the first n bytes of a name.
func Shorten(name string, n int) string { return name[:min(len(name), n)] }

// Mark ends the description of whatever safelb creates: [safelb:OWNER] or [safelb:OWNER/LOGICAL].
type Mark struct {
	Owner   string // the spec's name
	Logical string // what the spec calls a replacement, whose own name is derived
}

// Abroad returns what a spec is called in the mark of a zone in another project than its own.
func Abroad(name, project string) string { return name + "@" + project }

// CutAbroad undoes Abroad.
func CutAbroad(owner string) (name, project string, isAbroad bool) { return strings.Cut(owner, "@") }

// CutMark splits a description into its text and its mark, which is zero if there is none.
func CutMark(description string) (string, Mark) {
	i := strings.LastIndex(description, markPrefix)
	if i < 0 || !strings.HasSuffix(description, "]") || strings.Count(description[i:], "]") > 1 {
		return description, Mark{}
	}
	owner, logical, _ := strings.Cut(description[i+len(markPrefix):len(description)-1], "/")
	return strings.TrimRight(description[:i], " "), Mark{owner, logical}
}

// Describe returns text with the mark at its end.
func (m Mark) Describe(text string) string {
	if m.Owner == "" {
		return text
	}
	if text != "" {
		text += " "
	}
	if m.Logical == "" {
		return text + markPrefix + m.Owner + "]"
	}
	return text + markPrefix + m.Owner + "/" + m.Logical + "]"
}
