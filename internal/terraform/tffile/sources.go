package tffile

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
)

// Sources are what an expression refers to. The file has no more of an expression than that:
// neither its functions and conditions, nor the literals beside its references.
type Sources struct {
	// Attributes are those of other resources, once variables and outputs have been followed.
	Attributes []Attribute
	// Values are the known ones among the variables, each as text.
	Values []string
	// Singles are those of them that stand in no list or map, and so may be what a condition tests.
	Singles []string
	// IsHidden says that it may also refer to anything else, through a local or a dynamic block.
	IsHidden bool
	// IsStated is false if no expression was found. The provider then computes the value, or a dynamic block sets it.
	IsStated bool
}

// Attribute is one attribute of some of a resource's instances.
type Attribute struct {
	Of   []*Instance
	Name string // "" if the reference does not show it
	// MayBePicked says that a local, other than those that its instances come from, may be the key of just one.
	MayBePicked bool
	// IsUnconditional says that no condition in the expression seems able to leave it out.
	IsUnconditional bool
}

// Step leads from a block to an attribute, or to one of its nested blocks.
type Step struct {
	Name      string
	Index, Of int // which of how many nested blocks
	// IsUnordered says that the blocks are a set, whose order is not the configuration's.
	IsUnordered bool
}

// Sources returns where the value at a path comes from.
func (i *Instance) Sources(path []Step) Sources {
	if i.config == nil {
		return Sources{IsHidden: true}
	}
	var s search
	blocks := []map[string]*tfjson.Expression{i.config.Expressions}
	for _, step := range path[:len(path)-1] {
		var nested []map[string]*tfjson.Expression
		for _, block := range blocks {
			if e := block[step.Name]; e != nil && e.ExpressionData != nil {
				nested = append(nested, e.NestedBlocks...)
			}
		}
		switch isAllStatic := len(nested) == step.Of && len(blocks) == 1; {
		case isAllStatic && !step.IsUnordered:
			nested = nested[step.Index : step.Index+1]
		case !isAllStatic:
			s.IsHidden = true
		}
		blocks = nested
	}
	for _, block := range blocks {
		if e := block[path[len(path)-1].Name]; e != nil {
			s.IsStated = true
			s.follow(scope{i.module, i.Key, i.config.ForEachExpression}, e, nil)
		}
	}
	return s.Sources
}

// A scope is where an expression stands, with the each.key or count.index there.
type scope struct {
	module  *module
	key     string
	forEach *tfjson.Expression
}

// A search gives up beyond these, which only a damaged file reaches.
const (
	maxDepth       = 32
	maxExpressions = 20_000
)

type search struct {
	Sources
	depth, expressions int
}

// follow adds what the part of an expression's value at a path comes from.
func (s *search) follow(at scope, e *tfjson.Expression, path []string) {
	if e == nil || e.ExpressionData == nil {
		return
	}
	if s.expressions++; s.depth > maxDepth || s.expressions > maxExpressions {
		s.IsHidden = true
		return
	}
	s.depth++
	defer func() { s.depth-- }()
	if len(e.References) == 0 {
		s.addValue(e.ConstantValue, path, nil)
		return
	}
	references := longest(e.References)
	// In x[each.key] or x[var.name], the file shows x and the key as two references.
	var hints []string
	if slices.ContainsFunc(references, func(r []string) bool { return r[0] == "count" || r[0] == "each" && len(r) == 2 }) {
		hints = []string{at.key}
	}
	known, wasHidden, locals := len(s.Values), s.IsHidden, []string{}
	for _, r := range references {
		if r[0] == "var" || r[0] == "each" {
			s.followInput(at, r, path, hints)
		}
	}
	hints = append(hints, s.Values[known:]...)
	direct := len(s.Attributes)
	for i, r := range references {
		added := len(s.Attributes)
		switch r[0] {
		case "var", "each", "count", "path", "terraform":
		case "local":
			s.IsHidden, locals = true, append(locals, "local."+r[1])
		case "module":
			s.followOutput(at.module, r[1], slices.Concat(r[2:], path), hints)
		case "data":
			s.addAttribute(at.module, strings.Join(r[:min(len(r), 3)], "."), slices.Concat(r[min(len(r), 3):], path), hints)
		default:
			s.addAttribute(at.module, r[0]+"."+r[1], slices.Concat(r[2:], path), hints)
			if s.depth == 1 && len(s.Attributes) > added {
				s.Attributes[added].IsUnconditional = isUnconditional(references, i)
			}
		}
	}
	for i, attribute := range s.Attributes[direct:] {
		first := attribute.Of[0]
		if len(attribute.Of) > 1 {
			s.Attributes[direct+i].MayBePicked = attribute.MayBePicked || len(lists.OnlyIn(locals, first.repeatedBy())) > 0
		} else if first.Key == at.key && at.key != "" && len(locals) == 0 {
			s.IsHidden = wasHidden // each.value was its key, whatever local that came from
		}
	}
}

// isUnconditional goes by the references of an expression, which the file lists as they are written.
// A condition stands before its branches, and an index after all that it picks from.
func isUnconditional(references [][]string, i int) bool {
	mayDecide := func(r []string) bool { return slices.Contains(inputs, r[0]) }
	deciders := len(lists.Filter(references, mayDecide))
	mentions := len(lists.Filter(references, func(r []string) bool { return slices.Equal(r, references[i]) }))
	isInEachBranch := mentions > deciders                                                                    // as old is in: var.on ? [old, new] : [old]
	isInNoBranch := i < slices.IndexFunc(references, mayDecide) && !mayDecide(references[len(references)-1]) // concat([old], var.on ? [new] : [])
	return isInEachBranch || isInNoBranch
}

// inputs start the references that are not to a managed resource.
var inputs = []string{"var", "each", "count", "path", "terraform", "local", "module", "data"}

// repeatedBy returns the references of an instance's count or for_each.
func (i *Instance) repeatedBy() (references []string) {
	if i.config == nil {
		return nil
	}
	for _, e := range []*tfjson.Expression{i.config.CountExpression, i.config.ForEachExpression} {
		if e != nil && e.ExpressionData != nil {
			references = append(references, e.References...)
		}
	}
	return references
}

// longest splits references, and drops the shorter ones that Terraform lists after each.
func longest(references []string) (kept [][]string) {
	for i, reference := range references {
		isPrefix := i > 0 && (strings.HasPrefix(references[i-1], reference+".") || strings.HasPrefix(references[i-1], reference+"["))
		if parts := split(reference); !isPrefix && len(parts) >= 2 {
			kept = append(kept, lists.Map(parts, func(p part) string { return p.text }))
		}
	}
	return kept
}

// followInput follows a variable, or each.value.
func (s *search) followInput(at scope, reference, path, hints []string) {
	m, name := at.module, reference[1]
	switch path = slices.Concat(reference[2:], path); {
	case reference[0] == "each":
		if name == "value" {
			s.follow(scope{module: m}, at.forEach, append([]string{at.key}, path...))
		}
	case m.parent == nil && m.file.variables[name] != nil:
		s.addValue(m.file.variables[name].Value, path, hints)
	case m.parent != nil && m.call.Expressions[name] != nil:
		s.follow(scope{m.parent, m.key, m.call.ForEachExpression}, m.call.Expressions[name], path)
	case m.config.Variables[name] != nil:
		s.addValue(m.config.Variables[name].Default, path, hints)
	}
}

func (s *search) followOutput(parent *module, name string, path, hints []string) {
	if parent.children[name] == nil && parent.config.ModuleCalls[name] != nil {
		parent.child(name, "") // one with no resources may pass values on
	}
	modules, path := parent.children[name].choose(path, hints)
	for _, m := range modules {
		outputs, rest := slices.Sorted(maps.Keys(m.config.Outputs)), path
		if len(path) > 0 && m.config.Outputs[path[0]] != nil {
			outputs, rest = path[:1], path[1:]
		}
		for _, output := range outputs {
			if o := m.config.Outputs[output]; o != nil {
				s.follow(scope{module: m}, o.Expression, slices.Concat(rest, hints[:min(len(hints), 1)])) // the key may be one of the output's
			}
		}
	}
}

func (s *search) addAttribute(m *module, resource string, path, hints []string) {
	instances, path := m.resources[resource].choose(path, hints)
	if attribute := (Attribute{Of: instances}); len(instances) > 0 {
		if len(path) > 0 {
			attribute.Name = path[0]
		}
		s.Attributes = append(s.Attributes, attribute)
	}
}

// addValue adds all that is in the part of a value at a path, as far as the path fits.
func (s *search) addValue(value any, path, hints []string) {
	for _, key := range slices.Concat(path, hints) {
		switch v := value.(type) {
		case body.Object:
			if inner, found := v[key]; found {
				value = inner
			}
		case []any:
			if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(v) {
				value = v[i]
			} else if slices.Contains(v, any(key)) { // a set, whose keys are its values
				value = key
			}
		}
	}
	switch s.Values = AppendTexts(s.Values, value); value.(type) {
	case string, bool, float64:
		s.Singles = AppendTexts(s.Singles, value)
	}
}

// AppendTexts appends each string, number and truth value in v, as text.
func AppendTexts(texts []string, v any) []string {
	switch v := v.(type) {
	case string:
		return append(texts, v)
	case bool, float64:
		return append(texts, body.Text(v))
	case []any:
		for _, element := range v {
			texts = AppendTexts(texts, element)
		}
	case body.Object:
		for _, key := range body.Keys(v) {
			texts = AppendTexts(texts, v[key])
		}
	}
	return texts
}
