package tffile

import (
	"strconv"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/safelb/safelb/internal/body"
)

// A module is the root module, or one instance of a called one.
type module struct {
	file   *File
	parent *module
	block  string // its address without any key
	key    string
	call   *tfjson.ModuleCall
	config *tfjson.ConfigModule
	blocks map[string]*tfjson.ConfigResource

	children  map[string]*repeated[*module]
	resources map[string]*repeated[*Instance] // those that exist after the apply
}

// repeated holds the instances of a resource or a module.
type repeated[T any] struct {
	all   []T
	byKey map[string]T
}

func addTo[T any](all map[string]*repeated[T], name, key string, instance T) {
	if all[name] == nil {
		all[name] = &repeated[T]{byKey: map[string]T{}}
	}
	all[name].all, all[name].byKey[key] = append(all[name].all, instance), instance
}

// choose returns the instance that a path starts with, and the rest of the path. Failing that, it
// returns those that any of the hints is the key of, or else all.
func (r *repeated[T]) choose(path, hints []string) (chosen []T, rest []string) {
	if r == nil {
		return nil, nil
	}
	if len(path) > 0 {
		if instance, found := r.byKey[path[0]]; found {
			return []T{instance}, path[1:]
		}
	}
	for _, hint := range hints {
		if instance, found := r.byKey[hint]; found {
			chosen = append(chosen, instance)
		}
	}
	if chosen == nil {
		return r.all, path
	}
	return chosen, path
}

func newModule(f *File, config *tfjson.ConfigModule) *module {
	m := &module{
		file: f, config: config, blocks: map[string]*tfjson.ConfigResource{},
		children: map[string]*repeated[*module]{}, resources: map[string]*repeated[*Instance]{},
	}
	if config == nil {
		m.config = &tfjson.ConfigModule{}
	}
	for _, block := range m.config.Resources {
		if block != nil {
			m.blocks[block.Address] = block
		}
	}
	return m
}

func (m *module) add(i *Instance) { addTo(m.resources, i.localName(), i.Key, i) }

// module returns the module at an address, such as module.lb["eu"].module.dns.
func (f *File) module(address string) *module {
	if m := f.modules[address]; m != nil {
		return m
	}
	m, parts := f.modules[""], split(address)
	for depth := 0; len(parts) >= 2 && depth < maxNesting; depth++ {
		name, key := parts[1].text, ""
		if parts = parts[2:]; len(parts) > 0 && parts[0].isKey {
			key, parts = parts[0].text, parts[1:]
		}
		m = m.child(name, key)
	}
	f.modules[address] = m
	return m
}

func (m *module) child(name, key string) *module {
	if known := m.children[name]; known != nil && known.byKey[key] != nil {
		return known.byKey[key]
	}
	call := m.config.ModuleCalls[name]
	if call == nil {
		call = &tfjson.ModuleCall{}
	}
	child := newModule(m.file, call.Module)
	child.parent, child.call, child.key, child.block = m, call, key, body.Join(m.block, "module."+name)
	addTo(m.children, name, key, child)
	return child
}

// A part is a name in an address or a reference, or a key in brackets.
type part struct {
	text  string
	isKey bool
}

func split(s string) (parts []part) {
	for s = strings.TrimLeft(s, ".]"); s != ""; s = strings.TrimLeft(s, ".]") {
		var isKey bool
		s, isKey = strings.CutPrefix(s, "[")
		if quoted, err := strconv.QuotedPrefix(s); isKey && err == nil {
			text, _ := strconv.Unquote(quoted)
			parts, s = append(parts, part{text, true}), s[len(quoted):]
			continue
		}
		end := strings.IndexAny(s, ".[]")
		if end < 0 {
			end = len(s)
		}
		parts, s = append(parts, part{s[:end], isKey}), s[end:]
	}
	return parts
}
