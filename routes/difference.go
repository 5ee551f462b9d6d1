package routes

import (
	"fmt"
	"path"
	"strings"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lists"
)

// Difference is what a change to a URL map does to requests. It is plain data that survives JSON.
type Difference struct {
	Changes   []Change    `json:"changes,omitempty"`
	Undecided []Undecided `json:"undecided,omitempty"`
}

// Change is a class of requests that one rule wins before and one rule after, to a different effect.
type Change struct {
	// Class says in words which requests these are. It shortens long lists.
	Class string `json:"class"`
	// Hosts are host patterns of the two maps. A host belongs to the most specific that it
	// fits, so "*" stands for those that neither map lists.
	Hosts []string `json:"hosts"`
	// Matches says in words which requests to these hosts are meant, one alternative each.
	Matches []string `json:"matches"`
	// Example is a request of the class, and Before and After are its results.
	Example Request `json:"example"`
	Before  Result  `json:"before"`
	After   Result  `json:"after"`
}

// Undecided is a class of requests that may or may not be affected.
type Undecided struct {
	Class  string   `json:"class"`
	Hosts  []string `json:"hosts"` // as in a Change
	Reason string   `json:"reason"`
	// Before and After are the backends that the requests may be forwarded to, as spelled in each map.
	Before []string `json:"before,omitempty"`
	After  []string `json:"after,omitempty"`
}

// Empty reports whether it is proven that no request is affected.
func (d Difference) Empty() bool { return len(d.Changes) == 0 && len(d.Undecided) == 0 }

// String returns a few lines for each class, with no final newline.
func (d Difference) String() string {
	if d.Empty() {
		return "no request is routed differently"
	}
	var blocks []string
	for _, c := range d.Changes {
		blocks = append(blocks, c.String())
	}
	for _, u := range d.Undecided {
		blocks = append(blocks, u.String())
	}
	return strings.Join(blocks, "\n")
}

// String returns the class, the example, and what differs before and after, a line each.
func (c Change) String() string {
	withURL := c.Before.URL != c.After.URL
	// Show whole spellings if names alone would hide the difference.
	name := path.Base
	before, after := lists.OnlyIn(c.Before.Policies, c.After.Policies), lists.OnlyIn(c.After.Policies, c.Before.Policies)
	if !withURL && c.Before.destination(name) == c.After.destination(name) && describePolicies(before, name) == describePolicies(after, name) {
		name = asSpelled
		if len(before)+len(after) == 0 { // at most their order differs
			before, after = c.Before.Policies, c.After.Policies
		}
	}
	return fmt.Sprintf("%s\n  example: %s\n  before:  %s\n  after:   %s", human.Escape(c.Class), c.Example,
		c.Before.describe(name, withURL, before), c.After.describe(name, withURL, after))
}

// String returns the class, the reason and the backends, a line each.
func (u Undecided) String() string {
	names := func(backends []string) string {
		if len(backends) == 0 {
			return "no backend"
		}
		return human.Escape(joinSome(lists.Map(backends, path.Base), ", "))
	}
	return fmt.Sprintf("%s\n  could not decide: %s\n  before:  %s\n  after:   %s", human.Escape(u.Class), human.Escape(u.Reason), names(u.Before), names(u.After))
}
