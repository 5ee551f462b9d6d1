package routes

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A template is a parsed pathTemplateMatch: operators, each after some literal text,
// and then a last literal.
type template struct {
	operators []operator
	tail      string
	variables []variable
}

type operator struct {
	before string
	rest   bool // ** takes any text; * takes one segment that is not empty
}

// A variable captures the text between two marks.
type variable struct {
	name       string
	start, end mark
}

// A mark is a place in a template: some bytes into the literal that follows so many operators.
type mark struct{ operators, offset int }

var variableName = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_]*$`)

func parseTemplate(source string) (*template, error) {
	if !strings.HasPrefix(source, "/") {
		return nil, errors.New("it does not start with /")
	}
	t := &template{}
	count := 0 // of variables, and of wildcards outside them
	err := splitBraces(source, func(text string) error {
		before := len(t.operators)
		err := t.addPattern(text)
		count += len(t.operators) - before
		return err
	}, func(inside string) error {
		count++
		return t.addVariable(inside)
	})
	if err == nil && count > maxTemplateOperators {
		err = fmt.Errorf("it has %d operators, and the limit is %d", count, maxTemplateOperators)
	}
	return t, err
}

// splitBraces passes the text outside and inside each pair of braces to two functions, in order.
func splitBraces(s string, outside, inside func(string) error) error {
	for s != "" {
		text, rest, opened := strings.Cut(s, "{")
		name, rest, closed := strings.Cut(rest, "}")
		if opened != closed || strings.Contains(text, "}") || strings.Contains(name, "{") {
			return errors.New("its braces do not pair up")
		}
		if err := outside(text); err != nil || !opened {
			return err
		}
		if err := inside(name); err != nil {
			return err
		}
		s = rest
	}
	return nil
}

func (t *template) addVariable(inside string) error {
	name, pattern, explicit := strings.Cut(inside, "=")
	switch {
	case !variableName.MatchString(name):
		return fmt.Errorf("variable name %q is not a letter followed by letters, digits or _", name)
	case t.variable(name) >= 0:
		return fmt.Errorf("variable %q appears twice", name)
	case !explicit:
		pattern = "*"
	case pattern == "":
		return fmt.Errorf("variable %q has an empty pattern", name)
	}
	start := mark{len(t.operators), len(t.tail)}
	err := t.addPattern(pattern)
	t.variables = append(t.variables, variable{name, start, mark{len(t.operators), len(t.tail)}})
	return err
}

func (t *template) addPattern(pattern string) error {
	for {
		literal, after, found := strings.Cut(pattern, "*")
		t.tail += literal
		if !found {
			return nil
		}
		if n := len(t.operators); n > 0 && t.operators[n-1].rest {
			return errors.New("** is not its last operator")
		} else if n > 0 && !strings.HasPrefix(t.tail, "/") {
			return errors.New("only its last operator may be followed by more text in the same segment")
		}
		var rest bool
		pattern, rest = strings.CutPrefix(after, "*")
		t.operators = append(t.operators, operator{t.tail, rest})
		t.tail = ""
	}
}

func (t *template) variable(name string) int {
	return slices.IndexFunc(t.variables, func(v variable) bool { return v.name == name })
}

// head returns the text that every matching path starts with.
func (t *template) head() string {
	if len(t.operators) == 0 {
		return t.tail
	}
	return t.operators[0].before
}

// match reports whether path fits. If ends is not nil, ends[i+1] receives the offset at
// which the text of operator i ends.
func (t *template) match(path string, ends []int) bool {
	body, ok := strings.CutSuffix(path, t.tail)
	if !ok {
		return false
	}
	left := body
	for i, op := range t.operators {
		if left, ok = strings.CutPrefix(left, op.before); !ok {
			return false
		}
		n := strings.IndexByte(left, '/')
		if n < 0 || op.rest {
			n = len(left)
		}
		if n == 0 && !op.rest {
			return false
		}
		left = left[n:]
		if ends != nil {
			ends[i+1] = len(body) - len(left)
		}
	}
	return left == ""
}

// regex returns a regex for the same paths.
func (t *template) regex() string {
	var b strings.Builder
	for _, op := range t.operators {
		b.WriteString(regexp.QuoteMeta(op.before))
		if op.rest {
			b.WriteString(`.*`)
		} else {
			b.WriteString(`[^/]+`)
		}
	}
	return b.String() + regexp.QuoteMeta(t.tail)
}

// sample returns a path that matches, with different text for each operator.
func (t *template) sample() string {
	var b strings.Builder
	for i, op := range t.operators {
		fmt.Fprint(&b, op.before, "x", i+1)
	}
	return b.String() + t.tail
}

// A piece of a pathTemplateRewrite is literal text, then what the request has between two marks.
type piece struct {
	text       string
	start, end mark
}

func (t *template) parseRewrite(source string) ([]piece, error) {
	var pieces []piece
	err := splitBraces(source, func(text string) error {
		if strings.Contains(text, "*") {
			return errors.New("it may use only variables, not * or **")
		}
		pieces = append(pieces, piece{text: text})
		return nil
	}, func(name string) error {
		i := t.variable(name)
		if i < 0 {
			return fmt.Errorf("the template that it follows has no variable %q", name)
		}
		last := &pieces[len(pieces)-1]
		last.start, last.end = t.variables[i].start, t.variables[i].end
		return nil
	})
	return pieces, err
}

// rewrite expands pieces for a path that matches t.
func (t *template) rewrite(path string, pieces []piece) string {
	ends := make([]int, len(t.operators)+1)
	t.match(path, ends)
	var b strings.Builder
	for _, p := range pieces {
		b.WriteString(p.text)
		b.WriteString(path[ends[p.start.operators]+p.start.offset : ends[p.end.operators]+p.end.offset])
	}
	return b.String()
}
