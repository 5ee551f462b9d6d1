package routes

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/safelb/safelb/internal/human"
)

// Result is what a load balancer does with a request: it forwards it to one of
// Targets, or answers with a redirect.
type Result struct {
	// Rule is the field that won, such as "pathMatchers[0].routeRules[1] (priority 100)".
	Rule string `json:"rule"`
	// Matcher is the name of the path matcher, if a host rule matched.
	Matcher string `json:"matcher,omitempty"`
	// Targets has one element for a plain service. Backends of weight zero are left out.
	Targets []Target `json:"targets,omitempty"`
	// RedirectCode is the status of a redirect, or 0.
	RedirectCode int `json:"redirectCode,omitempty"`
	// URL is the location of the redirect, or the URL that the backend is asked for.
	URL string `json:"url"`
	// Policies is the rest of the request's treatment, with what it inherits from
	// the matcher and the map.
	Policies []Policy `json:"policies,omitempty"`
}

// Target is a backend, and its weight relative to the other targets of a result.
type Target struct {
	Backend string `json:"backend"` // as spelled in the map
	Weight  uint32 `json:"weight"`  // 1 for a plain service
}

// Policy is one part of a request's treatment, such as a timeout or a header that is set.
type Policy struct {
	Name    string `json:"name"`
	Value   string `json:"value"`
	Backend string `json:"backend,omitempty"` // the mirror, the error service, or the one target that it applies to
}

// String returns the policy on one line.
func (p Policy) String() string { return p.describe(path.Base) }

func (p Policy) describe(name func(backend string) string) string {
	text := p.Name + " " + p.Value
	if p.Backend != "" {
		text += " (" + name(p.Backend) + ")"
	}
	return human.Escape(text)
}

// String returns the result on one line, with weights as percentages.
func (r Result) String() string {
	return r.describe(path.Base, true, r.Policies)
}

func (r Result) describe(name func(backend string) string, withURL bool, policies []Policy) string {
	text := r.destination(name)
	if withURL && len(r.Targets) > 0 {
		text += " as " + human.Escape(r.URL)
	}
	return text + describePolicies(policies, name) + ", by " + r.rule()
}

func describePolicies(policies []Policy, name func(backend string) string) string {
	var b strings.Builder
	for _, p := range policies {
		b.WriteString("; " + p.describe(name))
	}
	return b.String()
}

func asSpelled(backend string) string { return backend }

func (r Result) rule() string {
	if r.Matcher == "" {
		return r.Rule
	}
	return r.Rule + " in " + strconv.Quote(r.Matcher)
}

func (r Result) destination(name func(backend string) string) string {
	if r.RedirectCode != 0 {
		return fmt.Sprintf("redirect %d to %s", r.RedirectCode, human.Escape(r.URL))
	}
	if len(r.Targets) == 0 {
		return "nowhere"
	}
	shares, total := make([]string, len(r.Targets)), totalWeight(r.Targets)
	for i, t := range r.Targets {
		shares[i] = human.Escape(name(t.Backend))
		if len(r.Targets) > 1 {
			shares[i] += " " + percent(t.Weight, total)
		}
	}
	return strings.Join(shares, ", ")
}

func totalWeight(targets []Target) (total uint64) {
	for _, t := range targets {
		total += uint64(t.Weight)
	}
	return total
}

func percent(weight uint32, total uint64) string {
	share := strconv.FormatFloat(100*float64(weight)/float64(total), 'f', 2, 64)
	return strings.TrimSuffix(strings.TrimRight(share, "0"), ".") + "%"
}
