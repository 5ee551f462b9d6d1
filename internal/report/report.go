// Package report collects what planning has to say besides its steps: problems, which
// refuse a spec, and notes, which its reader should know.
//
// Planning goes on after a problem where it can, so that a user sees them all at once.
package report

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/safelb/safelb/internal/lists"
)

// Causes that a caller can tell apart with errors.Is.
var (
	// ErrGap is the cause of refusing a move between certificate modes that would leave a name without a certificate.
	ErrGap = errors.New("a served name would have no certificate")
	// ErrPortHeld is the cause of refusing a new rule whose address and port are held by one that must stay.
	ErrPortHeld = errors.New("the address and port are held")
)

// Problem is one reason why a spec cannot be planned.
type Problem struct {
	Code    Code
	Domain  string // as the spec spells it, if the path is one of its domains
	Path    string // in the spec's keys, such as backendServices[1].timeoutSec; may be empty
	Message string
	Cause   error // may be nil
}

// Note is something that the reader of a plan should know, and that needs no consent.
type Note struct {
	Warning bool
	Message string
	Code    Code
	Domain  string // if it is about one
}

// Report holds problems and notes in the order in which they were found. The zero Report is empty.
type Report struct {
	domains  []string
	problems []Problem
	notes    []Note
}

// ListDomains takes the spec's domains, as it spells them. A problem at the path of one is about it.
func (r *Report) ListDomains(domains []string) { r.domains = domains }

// Problem refuses the spec for what it says at a path.
func (r *Report) Problem(path, format string, args ...any) { r.ProblemOf(nil, path, format, args...) }

// ProblemOf is like Problem, for one with a known cause.
func (r *Report) ProblemOf(cause error, path, format string, args ...any) {
	r.problems = append(r.problems, Problem{Code: codeOf(cause), Path: path, Message: fmt.Sprintf(format, args...), Cause: cause})
}

// Note tells the reader something.
func (r *Report) Note(format string, args ...any) { r.As(Information).Note(format, args...) }

// Warn tells the reader something that may need action.
func (r *Report) Warn(format string, args ...any) { r.As(Warning).Warn(format, args...) }

// A Topic reports under a code of its own, where the Report's methods give a general one.
type Topic struct {
	report *Report
	code   Code
	domain string
}

// As returns the topic for a code.
func (r *Report) As(code Code) Topic { return Topic{report: r, code: code} }

// About narrows the topic of a note to one domain.
func (t Topic) About(domain string) Topic { return Topic{t.report, t.code, domain} }

// Problem is like [Report.Problem].
func (t Topic) Problem(path, format string, args ...any) {
	t.report.problems = append(t.report.problems, Problem{Code: t.code, Path: path, Message: fmt.Sprintf(format, args...)})
}

// Note is like [Report.Note].
func (t Topic) Note(format string, args ...any) { t.add(false, fmt.Sprintf(format, args...)) }

// Warn is like [Report.Warn].
func (t Topic) Warn(format string, args ...any) { t.add(true, fmt.Sprintf(format, args...)) }

func (t Topic) add(isWarning bool, message string) {
	t.report.notes = append(t.report.notes, Note{Warning: isWarning, Message: message, Code: t.code, Domain: t.domain})
}

// ProblemCount grows with every problem, so a caller can tell whether its own work found one.
func (r *Report) ProblemCount() int { return len(r.problems) }

// Refused reports whether there is any problem.
func (r *Report) Refused() bool { return len(r.problems) > 0 }

// Notes returns each note once.
func (r *Report) Notes() []Note { return lists.Distinct(r.notes) }

// Err returns each problem once, as [Problems], or nil if there are none.
func (r *Report) Err() error {
	if !r.Refused() {
		return nil
	}
	seen := map[[2]string]bool{}
	return Problems(lists.Filter(lists.Map(r.problems, r.complete), func(p Problem) bool {
		key := [2]string{p.Path, p.Message}
		repeated := seen[key]
		seen[key] = true
		return !repeated
	}))
}

// complete gives a problem its domain, and a general code if it has none.
func (r *Report) complete(p Problem) Problem {
	var i int
	if _, err := fmt.Sscanf(p.Path, "domains[%d]", &i); err == nil && i >= 0 && i < len(r.domains) {
		p.Code, p.Domain = cmp.Or(p.Code, InvalidDomain), r.domains[i]
	}
	p.Code = cmp.Or(p.Code, InvalidSpec)
	return p
}

// Problems is the error for a spec that is refused.
type Problems []Problem

// Error gives one line for each problem.
func (ps Problems) Error() string {
	return strings.Join(lists.Map(ps, func(p Problem) string { return p.Path + ": " + p.Message }), "\n")
}

// Checklist checks the rules for one place in the spec.
type Checklist struct {
	report *Report
	path   string
}

// At returns the checklist for a path.
func (r *Report) At(path string) Checklist { return Checklist{r, path} }

// RefuseIf reports a problem if a rule is broken. It is at one of the place's fields or, with "", at the place itself.
func (c Checklist) RefuseIf(broken bool, field, message string) {
	if broken {
		c.report.Problem(Field(c.path, field), "%s", message)
	}
}

// Field returns the path of a field under a path. Either may be empty.
func Field(path, field string) string {
	if path == "" || field == "" {
		return path + field
	}
	return path + "." + field
}

// Element returns the path of a list's element.
func Element(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }
