package routes

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/lists"
)

// Severity says whether a finding should stop a change.
type Severity string

const (
	// Error marks what the API refuses, such as a failing test.
	Error Severity = "error"
	// Warning marks a likely mistake, or a rule on which Google's documents disagree.
	Warning Severity = "warning"
)

// Code identifies a kind of finding. Its value is stable.
type Code string

// Codes for what the API refuses. Some come as warnings where its documents disagree.
const (
	CodeUnknownType       Code = "unknown-type"
	CodeTooLarge          Code = "too-large"   // past a limit of this package
	CodeLimit             Code = "limit"       // past a limit of the API
	CodeUnsupported       Code = "unsupported" // a feature that this type of load balancer lacks
	CodeDestination       Code = "destination" // not exactly one of a service, a redirect and weighted services
	CodeConflict          Code = "conflict"    // fields that exclude each other, or a match without a test
	CodeInvalidValue      Code = "invalid-value"
	CodeInvalidBackend    Code = "invalid-backend"
	CodeInvalidHost       Code = "invalid-host"
	CodeInvalidPath       Code = "invalid-path"
	CodeInvalidRegex      Code = "invalid-regex"
	CodeInvalidTemplate   Code = "invalid-template"
	CodeInvalidWeight     Code = "invalid-weight"
	CodeInvalidTest       Code = "invalid-test"
	CodeUnknownMatcher    Code = "unknown-matcher"
	CodeDuplicateMatcher  Code = "duplicate-matcher"
	CodeDuplicateHost     Code = "duplicate-host"
	CodeDuplicatePath     Code = "duplicate-path"
	CodeDuplicatePriority Code = "duplicate-priority"
	CodeTestFailed        Code = "test-failed" // a warning for [RegionalInternal], where the API stores such a map
)

// Codes that always come as warnings.
const (
	// CodePriorityOrder marks route rules that are not listed by priority.
	// The API refuses them so, and [Normalize] sorts them.
	CodePriorityOrder     Code = "priority-order"
	CodeUnusedMatcher     Code = "unused-matcher"       // no host rule uses the path matcher
	CodeUnreachable       Code = "unreachable"          // a rule, match rule or path can never match
	CodeUndecided         Code = "undecided"            // reachability or a test was too costly to settle
	CodeNoMatchRules      Code = "no-match-rules"       // a route rule has no matchRules
	CodeLoneSlash         Code = "lone-slash"           // the path / matches only the root
	CodeMissingBarePath   Code = "missing-bare-path"    // /a/* goes to a backend service, and /a goes elsewhere
	CodeOpenPrefix        Code = "open-prefix"          // the prefix /api also takes /apiary
	CodeLiteralStar       Code = "literal-star"         // * in prefixMatch or fullPathMatch is not a wildcard
	CodeIgnoredPort       Code = "ignored-port"         // a host has a port, which [Classic] ignores
	CodeDoubleSlash       Code = "double-slash"         // rewriting the prefix /a to / turns /a/x into //x
	CodeRedirectLoop      Code = "redirect-loop"        // a redirect leads back to its own rule
	CodeRegexMayBeRefused Code = "regex-may-be-refused" // it repeats a group, and Google takes only part of RE2
)

// Finding is one problem in a URL map.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	// Path is the field, such as pathMatchers[0].routeRules[1].priority.
	// It is empty for the map as a whole.
	Path    string `json:"path"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

// String returns the finding on one line.
func (f Finding) String() string {
	return fmt.Sprintf("%s: %s [%s]. Fix: %s", f.Severity, f.located(), f.Code, human.Escape(f.Fix))
}

func (f Finding) located() string {
	if f.Path == "" {
		return human.Escape(f.Message)
	}
	return f.Path + ": " + human.Escape(f.Message)
}

// InvalidError is the error for a map that does not say where requests go.
type InvalidError struct {
	Findings []Finding
}

// Error lists the findings.
func (e *InvalidError) Error() string {
	e = cmp.Or(e, &InvalidError{})
	return "invalid URL map: " + joinSome(lists.Map(e.Findings, Finding.located), "; ")
}

// report collects findings.
type report struct {
	findings []Finding
}

func (r *report) errorf(code Code, at field, fix, format string, args ...any) {
	r.findings = append(r.findings, Finding{code, Error, string(at), fmt.Sprintf(format, args...), fix})
}

func (r *report) warnf(code Code, at field, fix, format string, args ...any) {
	r.findings = append(r.findings, Finding{code, Warning, string(at), fmt.Sprintf(format, args...), fix})
}

// field is the path of a field in a URL map. The map itself is "".
type field string

func (f field) dot(name string) field {
	if f == "" {
		return field(name)
	}
	return f + "." + field(name)
}

func (f field) item(name string, i int) field {
	return f.dot(name + "[" + strconv.Itoa(i) + "]")
}

// joinSome joins the first few items and counts the others.
func joinSome(items []string, separator string) string {
	const shown = 8
	if len(items) <= shown {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%s%d more", strings.Join(items[:shown], separator), separator, len(items)-shown)
}
