package lbplan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/human"
	"github.com/safelb/safelb/internal/world"
)

var (
	// ErrNewerFormat means that a saved plan or snapshot comes from a later release.
	ErrNewerFormat = errors.New("written by a newer release of safelb; upgrade to read it")
	// ErrAltered means that a plan no longer matches its digest.
	ErrAltered = errors.New("the plan was altered after it was made")
	// ErrIncomplete means that Google left out of its lists something that the work depends on,
	// as it does with a zone or a region that is down. A later attempt may succeed.
	ErrIncomplete = world.ErrIncomplete
)

// Problem is one reason why a spec cannot be planned.
type Problem struct {
	Code    Code
	Domain  string // as the spec spells it, if the problem is with that one
	Path    string // in the spec's keys, such as backendServices[1].timeoutSec; may be empty
	Message string
	File    string // File and Line are set for a spec that was read from a file
	Line    int
}

// SpecError holds every problem that was found in a spec.
type SpecError struct {
	Problems []Problem

	causes []error
}

// Unwrap returns the causes that are known, such as [certset.ErrNoSlot].
func (e *SpecError) Unwrap() []error { return cmp.Or(e, &SpecError{}).causes }

// Has reports whether any of the problems has the code.
func (e *SpecError) Has(code Code) bool {
	return e != nil && slices.ContainsFunc(e.Problems, func(p Problem) bool { return p.Code == code })
}

// The most problems, and the longest one, that an error's text gives.
const (
	maxProblems      = 100
	maxProblemLength = 2000
)

// Error gives one line for each of the first hundred problems, and counts the rest.
func (e *SpecError) Error() string {
	e = cmp.Or(e, &SpecError{})
	var lines []string
	for _, problem := range e.Problems[:min(len(e.Problems), maxProblems)] {
		lines = append(lines, human.Clip(human.Escape(problem.String()), maxProblemLength))
	}
	if rest := len(e.Problems) - maxProblems; rest > 0 {
		lines = append(lines, "and "+human.Count(rest, "more problem"))
	}
	return strings.Join(lines, "\n")
}

// String returns the problem as FILE:LINE: PATH: MESSAGE, less the parts that are not known.
func (p Problem) String() string {
	var place string
	switch {
	case p.Line > 0:
		place = fmt.Sprintf("%s:%d: ", p.File, p.Line)
	case p.File != "":
		place = p.File + ": "
	}
	if p.Path != "" {
		place += p.Path + ": "
	}
	return place + p.Message
}
