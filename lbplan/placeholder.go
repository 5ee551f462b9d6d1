package lbplan

import (
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

const secretPrefix = "<secret sha256:"

// placeholder stands for a field of a resource that an earlier step creates.
func placeholder(r refs.Ref, field string) string { return "<" + r.String() + "#" + field + ">" }

// ParsePlaceholder reads a record's name or value that exists only after an earlier
// step, such as a new address. It returns the resource and the dotted path of the
// field that will hold the value.
func ParsePlaceholder(s string) (resource refs.Ref, field string, ok bool) {
	inner, opened := strings.CutPrefix(s, "<")
	inner, closed := strings.CutSuffix(inner, ">")
	path, field, split := strings.Cut(inner, "#")
	if !opened || !closed || !split {
		return refs.Ref{}, "", false
	}
	resource, err := refs.Parse(path)
	return resource, field, err == nil
}

func secretPlaceholder(value string) string { return secretPrefix + body.Hash(value) + ">" }
