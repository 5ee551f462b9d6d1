package tffile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/safelb/safelb/internal/body"
)

// The limits on a file.
const (
	maxSize    = 256 << 20
	maxNesting = 100
)

const (
	howToMakePlan  = "make one with: terraform plan -out=tfplan && terraform show -json tfplan > plan.json"
	howToMakeState = "make one with: terraform show -json > state.json"
)

// A document holds the parts of a plan or a state that are read. It stands in for tfjson.Plan,
// which would decode each resource twice more, and scan the whole file again at each level.
type document struct {
	FormatVersion string `json:"format_version"`

	// Of a plan.
	PlannedValues   *struct{}                       `json:"planned_values"`
	Changes         []*tfjson.ResourceChange        `json:"resource_changes"`
	DeferredChanges []struct{}                      `json:"deferred_changes"`
	PriorState      struct{ Values *stateValues }   `json:"prior_state"`
	Config          configuration                   `json:"configuration"`
	Variables       map[string]*tfjson.PlanVariable `json:"variables"`
	Relevant        []struct{ Resource string }     `json:"relevant_attributes"`
	Timestamp       string                          `json:"timestamp"`
	Errored         bool                            `json:"errored"`

	// Of a state, as shown and as stored.
	Values  *stateValues     `json:"values"`
	Lineage *string          `json:"lineage"`
	Stored  []storedResource `json:"resources"`
}

type configuration tfjson.Config

type stateValues struct {
	Root stateModule `json:"root_module"`
}

type stateModule struct {
	Address   string
	Resources []stateResource
	Children  []stateModule `json:"child_modules"`
}

type stateResource struct {
	tfjson.StateResource
	Values json.RawMessage `json:"values"` // decoded only if no change repeats them
}

func (d *document) isPlan() bool { return d.PlannedValues != nil || d.Changes != nil }

// ReadPlan reads the JSON of a plan. No error repeats any of the file's text.
func ReadPlan(r io.Reader) (*File, error) {
	d, err := decode(r, maxSize)
	switch {
	case err != nil:
	case d.Errored:
		return nil, errors.New("planning failed, so this plan is incomplete and cannot be applied")
	case d.isPlan():
		return newFile(d, d.PriorState.Values), nil
	case d.Lineage != nil || d.FormatVersion != "":
		err = errors.New("it is a state")
	default:
		err = errors.New("it is some other JSON")
	}
	return nil, fmt.Errorf("not a Terraform plan: %w\n%s", err, howToMakePlan)
}

// ReadState reads a state, as "terraform show -json" prints it or as terraform.tfstate holds it.
func ReadState(r io.Reader) (*File, error) {
	d, err := decode(r, maxSize)
	switch {
	case err != nil:
	case d.isPlan():
		err = errors.New("it is a plan")
	case d.Lineage != nil:
		return newFile(d, fromStored(d.Stored)), nil
	case d.FormatVersion != "":
		return newFile(d, d.Values), nil
	default:
		err = errors.New("it is some other JSON")
	}
	return nil, fmt.Errorf("not a Terraform state: %w\n%s", err, howToMakeState)
}

const zipStart = "PK\x03\x04"

func decode(r io.Reader, limit int) (*document, error) {
	if r == nil {
		return nil, errors.New("there is nothing to read")
	}
	buffered := bufio.NewReader(r)
	if start, _ := buffered.Peek(len(zipStart)); string(start) == zipStart { // reading reports any error
		return nil, errors.New("it is the binary file that plan -out writes")
	}
	data, err := body.ReadFile(buffered, limit)
	switch {
	case err != nil:
		return nil, err
	case len(data) == 0:
		return nil, errors.New("it is empty")
	case bytes.HasPrefix(data, []byte(`{"@level"`)):
		return nil, errors.New("it is the log that plan -json prints, which has no values")
	case isTooDeep(data):
		return nil, fmt.Errorf("it is nested deeper than the limit of %d", maxNesting)
	}
	d := &document{}
	if err := json.Unmarshal(data, d); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("its JSON is damaged or cut off at byte %d", syntax.Offset)
		}
		return nil, errors.New("its JSON has another shape")
	}
	if d.FormatVersion != "" && (&tfjson.Plan{FormatVersion: d.FormatVersion}).Validate() != nil {
		return nil, fmt.Errorf("safelb reads the format versions %s, and it has another", tfjson.PlanFormatVersionConstraints)
	}
	return d, nil
}

// isTooDeep guards the decoder of expressions, whose time grows with the square of their depth.
func isTooDeep(data []byte) bool {
	depth, inText := 0, false
	for i := 0; i < len(data) && depth <= maxNesting; i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			inText = !inText
		case inText:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > maxNesting
}

func newFile(d *document, state *stateValues) *File {
	f := &File{IsPartial: len(d.DeferredChanges) > 0, variables: d.Variables, providers: d.Config.ProviderConfigs, relevant: map[string]bool{}}
	f.modules = map[string]*module{"": newModule(f, d.Config.RootModule)}
	f.Made, _ = time.Parse(time.RFC3339, d.Timestamp)
	for _, attribute := range d.Relevant {
		f.relevant[attribute.Resource] = true
	}
	changed := map[[2]string]*Instance{}
	for _, c := range d.Changes {
		if c == nil || c.Change == nil {
			continue
		}
		i := &Instance{
			Address: c.Address, Module: c.ModuleAddress, Type: c.Type, Name: c.Name, Key: keyOf(c.Index),
			IsData: c.Mode == tfjson.DataResourceMode, IsDeposed: c.DeposedKey != "", Action: actionOf(c.Change.Actions),
			SensitiveBefore: c.Change.BeforeSensitive, SensitiveAfter: c.Change.AfterSensitive,
		}
		i.Before, _ = c.Change.Before.(body.Object)
		i.After, _ = c.Change.After.(body.Object)
		i.Unknown, _ = c.Change.AfterUnknown.(body.Object)
		changed[[2]string{c.Address, c.DeposedKey}] = i
		f.add(i)
	}
	if state != nil {
		f.addState(state.Root, changed)
	}
	return f
}

// addState adds what has no change: data sources, and all that -target left out.
func (f *File) addState(m stateModule, changed map[[2]string]*Instance) {
	for _, r := range m.Resources {
		i := changed[[2]string{r.Address, r.DeposedKey}]
		if i == nil {
			i = &Instance{
				Address: r.Address, Module: m.Address, Type: r.Type, Name: r.Name, Key: keyOf(r.Index),
				IsData: r.Mode == tfjson.DataResourceMode, IsDeposed: r.DeposedKey != "",
			}
			// What is not an object leaves the instance without values.
			_, _ = json.Unmarshal(r.Values, &i.Before), json.Unmarshal(r.SensitiveValues, &i.SensitiveBefore)
			i.After = i.Before
			f.add(i)
		}
		i.DependsOn = r.DependsOn
	}
	for _, child := range m.Children {
		f.addState(child, changed)
	}
}

func (f *File) add(i *Instance) {
	i.module = f.module(i.Module)
	i.Block, i.config = body.Join(i.module.block, i.localName()), i.module.blocks[i.localName()]
	if f.Instances = append(f.Instances, i); i.Action != Delete && !i.IsDeposed {
		i.module.add(i)
	}
}

// A storedResource is a resource as terraform.tfstate has it.
type storedResource struct {
	Module, Mode, Type, Name string
	Instances                []struct {
		Key          any `json:"index_key"`
		Deposed      string
		Attributes   json.RawMessage
		Dependencies []string
		Sensitive    [][]struct{ Value any } `json:"sensitive_attributes"`
	}
}

func fromStored(stored []storedResource) *stateValues {
	state := &stateValues{}
	for _, r := range stored {
		m := stateModule{Address: r.Module}
		for _, i := range r.Instances {
			address := body.Join(r.Module, strings.TrimPrefix(r.Mode+".", "managed.")+r.Type+"."+r.Name)
			if i.Key != nil {
				address += "[" + body.Text(i.Key) + "]"
			}
			marks := body.Object{}
			for _, path := range i.Sensitive {
				mark(marks, path)
			}
			m.Resources = append(m.Resources, stateResource{Values: i.Attributes, StateResource: tfjson.StateResource{
				Address: address, Mode: tfjson.ResourceMode(r.Mode), Type: r.Type, Name: r.Name, Index: i.Key, DeposedKey: i.Deposed, DependsOn: i.Dependencies,
				SensitiveValues: json.RawMessage(body.Text(marks)),
			}})
		}
		state.Root.Children = append(state.Root.Children, m)
	}
	return state
}

// mark sets true at a stored path. It leaves out the indexes, so the mark holds for each element of a list.
func mark(marks body.Object, path []struct{ Value any }) {
	var names []string
	for _, step := range path {
		if name, isAttribute := step.Value.(string); isAttribute {
			names = append(names, name)
		}
	}
	for i, name := range names {
		if i == len(names)-1 || marks[name] == true {
			marks[name] = true
			return
		}
		if marks[name] == nil {
			marks[name] = body.Object{}
		}
		marks, _ = marks[name].(body.Object)
	}
}
