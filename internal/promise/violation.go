package promise

import (
	"fmt"
	"slices"
)

// Guarantee is one part of the promise.
type Guarantee int

// The guarantees.
const (
	Served Guarantee = iota + 1
	Routed
	Protected
	Consistent
)

// Violation is a state in which a guarantee fails.
type Violation struct {
	Guarantee Guarantee
	Name      string
	Done      []int  // in an order in which they can be run
	Detail    string // a sentence for an operator, which names the host or resource and what would fail
}

func (v *Violation) Error() string {
	return fmt.Sprintf("%s That can happen after steps %v", v.Detail, v.Done)
}

// inconsistent returns a violation whose sentence starts with the resource: "%s lists a certificate twice."
func inconsistent(h *history, done []int, format string, args ...any) error {
	return &Violation{Consistent, h.ref.Short(), slices.Clone(done), h.ref.Short() + " " + fmt.Sprintf(format, args...) + "."}
}

var openings = map[Guarantee]string{
	Served:    "%s could go down%s: %s.",
	Routed:    "Requests for %s could fail%s: %s.",
	Protected: "Requests for %s could lose a protection%s: %s.",
}

// violation describes what goes wrong for a lookup once some steps are done.
func (l lookup) violation(g Guarantee, done []int, format string, args ...any) error {
	where := ""
	if l.client.network != "" {
		where = " for clients in " + lastSegment(l.client.network)
	}
	return &Violation{g, l.name, slices.Clone(done), fmt.Sprintf(openings[g], describeHost(l.name), where, fmt.Sprintf(format, args...))}
}

func describeHost(name string) string {
	if name == anyHost {
		return "the default host"
	}
	return name
}
