package lbplan

import (
	"github.com/safelb/safelb/internal/placeholder"
	"github.com/safelb/safelb/refs"
)

// ParsePlaceholder reads a record's name or value that exists only after an earlier
// step, such as a new address. It returns the resource and the dotted path of the
// field that will hold the value.
func ParsePlaceholder(s string) (resource refs.Ref, field string, ok bool) {
	return placeholder.ParseField(s)
}
