// Package placeholder spells the values that a plan cannot hold: those that exist only
// once an earlier step has run, and secrets. Saved plans contain these spellings.
package placeholder

import (
	"regexp"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/refs"
)

const secretPrefix = "<secret sha256:"

var anySecret = regexp.MustCompile(secretPrefix + "[0-9a-f]+>")

// Is reports whether a record's name or value stands for one that is not known yet.
func Is(s string) bool { return strings.HasPrefix(s, "<") }

// Field stands for a field of a resource that an earlier step creates.
func Field(r refs.Ref, field string) string { return "<" + r.String() + "#" + field + ">" }

// ParseField reads what [Field] wrote.
func ParseField(s string) (resource refs.Ref, field string, ok bool) {
	inner, opened := strings.CutPrefix(s, "<")
	inner, closed := strings.CutSuffix(inner, ">")
	path, field, split := strings.Cut(inner, "#")
	if !opened || !closed || !split {
		return refs.Ref{}, "", false
	}
	resource, err := refs.Parse(path)
	return resource, field, err == nil
}

// Value returns what [Field] stands for, given the resource's content. It is "" while that lacks the field.
func Value(r refs.Ref, field string, content body.Object) string {
	value := body.String(content, field)
	if value != "" && r.Kind == refs.DNSAuthorizations { // its record comes with or without final dots
		return hostname.Fold(value) + "."
	}
	return value
}

// Secret stands for a secret.
func Secret(value string) string { return SecretWithDigest(body.Hash(value)) }

// SecretWithDigest stands for the secret that has this SHA-256, in hexadecimal.
func SecretWithDigest(digest string) string { return secretPrefix + digest + ">" }

// HideDigests is for text that may be posted for all to read, where a digest would let a weak secret be guessed.
func HideDigests(text string) string { return anySecret.ReplaceAllString(text, "<secret>") }
