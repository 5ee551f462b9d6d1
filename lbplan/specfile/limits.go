package specfile

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v3"
)

const (
	maxFileSize   = 16 << 20
	maxValues     = 1_000_000 // keys, scalars, lists and mappings
	maxDepth      = 100
	maxNamedSize  = 1 << 20 // a file that a spec names
	maxNamedTotal = 64 << 20
	maxProblems   = 1000
	maxShownPath  = 300
)

// checkDensity refuses a flood of tiny values before the parser spends gigabytes on them.
func checkDensity(text []byte) *syntaxError {
	separators := 0
	for _, separator := range []string{"\n", ",", "[", "{", "- ", "? "} {
		separators += bytes.Count(text, []byte(separator))
	}
	if separators > maxValues {
		return &syntaxError{message: fmt.Sprintf("the file is over the limit of %d lines and values", maxValues)}
	}
	return nil
}

// expansion measures a document as if its aliases were written out.
// It stops at the first limit, so a cycle or an alias bomb costs little.
type expansion struct{ values, bytes int }

func (e *expansion) check(n *yaml.Node, depth int) *syntaxError {
	line := n.Line
	n = resolved(n)
	e.values++
	e.bytes += len(n.Value)
	switch {
	case depth > maxDepth:
		return &syntaxError{line, fmt.Sprintf("values are nested deeper than the limit of %d, or an alias contains itself", maxDepth)}
	case e.values > maxValues:
		return &syntaxError{line, fmt.Sprintf("the file is over the limit of %d values, with its aliases expanded", maxValues)}
	case e.bytes > maxFileSize:
		return &syntaxError{line, fmt.Sprintf("the file is over the limit of %d MiB, with its aliases expanded", maxFileSize>>20)}
	}
	for _, child := range n.Content {
		if err := e.check(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}
