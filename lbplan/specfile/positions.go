package specfile

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/safelb/safelb/lbplan"
)

// positions holds the line of every path in a spec. Lines are numbered on through all
// of its files, so that one number says where a value was written.
type positions struct {
	files []fileStart
	lines map[string]int
}

type fileStart struct {
	name   string
	offset int // added to the file's own line numbers
}

// add takes in a file that is about to be parsed, and returns its offset.
func (p *positions) add(name string) int {
	const span = maxFileSize + 2 // more lines than any file can have
	offset := len(p.files) * span
	p.files = append(p.files, fileStart{name, offset})
	return offset
}

func renumber(n *yaml.Node, offset int) {
	n.Line += offset
	for _, child := range n.Content {
		renumber(child, offset)
	}
}

// place returns the file that holds a line, and the line's number there.
func (p positions) place(line int) (file string, number int) {
	for _, f := range slices.Backward(p.files) {
		if line >= f.offset {
			return f.name, line - f.offset
		}
	}
	return "", line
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

// locate returns the problems with their file and line, in the order of the files.
func (p positions) locate(problems []lbplan.Problem) *lbplan.SpecError {
	problems = slices.Clone(problems)
	for i := range problems {
		if problem := &problems[i]; problem.File == "" {
			problem.File, problem.Line = p.place(cmp.Or(problem.Line, p.line(problem.Path)))
		}
	}
	rank := func(problem lbplan.Problem) int {
		return slices.IndexFunc(p.files, func(f fileStart) bool { return f.name == problem.File })
	}
	slices.SortStableFunc(problems, func(a, b lbplan.Problem) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Line, b.Line))
	})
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
