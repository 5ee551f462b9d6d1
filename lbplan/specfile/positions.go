package specfile

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/safelb/safelb/lbplan"
)

// positions holds the line of every path in a file.
type positions struct {
	file  string
	lines map[string]int
}

func (p positions) line(path string) int {
	if path == "" {
		return 0
	}
	for ancestor := range lineage(path) {
		if line, ok := p.lines[ancestor]; ok {
			return line
		}
	}
	return 0
}

// locate returns the problems with their file and line, in the order of the file.
func (p positions) locate(problems []lbplan.Problem) *lbplan.SpecError {
	problems = slices.Clone(problems)
	for i := range problems {
		problem := &problems[i]
		problem.File = cmp.Or(problem.File, p.file)
		problem.Line = cmp.Or(problem.Line, p.line(problem.Path))
	}
	slices.SortStableFunc(problems, func(a, b lbplan.Problem) int { return cmp.Compare(a.Line, b.Line) })
	return &lbplan.SpecError{Problems: problems}
}

// lineage yields a path and then each of its ancestors, the last being "".
func lineage(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(path) && path != "" {
			path = path[:max(0, strings.LastIndexAny(path, ".["))]
		}
	}
}
