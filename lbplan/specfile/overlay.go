package specfile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/report"
)

// overlay lays a later file's value over an earlier one's. It works on the files' trees, before
// anything is decoded, so a secret that is replaced is never read and each value keeps its line.
// It changes neither tree, since an alias may use the same node elsewhere.
func (d *decoder) overlay(earlier, later value) *yaml.Node {
	switch kind := later.node.Kind; {
	case kind != earlier.node.Kind:
	case kind == yaml.MappingNode && !isSource(earlier.node) && !isSource(later.node):
		return d.overlayMapping(earlier, later)
	case kind == yaml.SequenceNode && hasNames(earlier.node) && hasNames(later.node):
		return d.overlayList(earlier, later)
	}
	return later.node
}

func (d *decoder) overlayMapping(earlier, later value) *yaml.Node {
	entries, index := d.entries(earlier), map[string]int{}
	for i, e := range entries {
		index[e.key] = i
	}
	for _, e := range d.entries(later) {
		i, stated := index[e.key]
		if !stated {
			entries = append(entries, e)
			continue
		}
		if !strings.HasPrefix(e.path, extensionPrefix) {
			e.node = d.overlay(entries[i].value, e.value)
		}
		entries[i] = e
	}
	merged := &yaml.Node{Kind: yaml.MappingNode, Line: later.line}
	for _, e := range entries {
		merged.Content = append(merged.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: e.key, Line: e.line}, e.node)
	}
	return merged
}

// overlayList merges items of one name, and adds the others at the end.
func (d *decoder) overlayList(earlier, later value) *yaml.Node {
	identify, regional := identities(later.path, earlier.node, later.node)
	items, index := slices.Clone(earlier.node.Content), map[identity]int{}
	for i, item := range items {
		index[identify(item)] = i
	}
	for _, item := range later.node.Content {
		id := identify(item)
		i, stated := index[id]
		if !stated || id.name == "" {
			if regional[id.name] && id.qualifier == "" {
				d.fail(value{path: report.Element(later.path, len(items)), line: item.Line}, "several items have this name; say which by its %s", placeKey(later.path))
			}
			items = append(items, item)
			continue
		}
		delete(index, id) // a second item of this name is a repeat, which validation refuses
		at := report.Element(later.path, i)
		items[i] = d.overlay(value{resolved(items[i]), at, items[i].Line}, value{resolved(item), at, item.Line})
	}
	return &yaml.Node{Kind: yaml.SequenceNode, Line: later.line, Content: items}
}

// identity is what makes two items of a list the same.
type identity struct{ name, qualifier string }

// identities returns how to identify the items of some lists. A record goes by its name and type. Anything
// else goes by its name, and also by its region if one list has that name in several: those names are regional.
func identities(path string, lists ...*yaml.Node) (identify func(*yaml.Node) identity, regional map[string]bool) {
	if strings.HasSuffix(path, ".records") {
		return func(item *yaml.Node) identity {
			return identity{hostname.Fold(textAt(item, "name")), strings.ToUpper(textAt(item, "type"))}
		}, nil
	}
	regional, place := map[string]bool{}, placeKey(path)
	for _, list := range lists {
		regions := map[string]string{}
		for _, item := range list.Content {
			name, region := textAt(item, "name"), textAt(item, place)
			if other, seen := regions[name]; seen && other != region {
				regional[name] = true
			}
			regions[name] = region
		}
	}
	return func(item *yaml.Node) identity {
		id := identity{name: textAt(item, "name")}
		if regional[id.name] {
			id.qualifier = textAt(item, place)
		}
		return id
	}, regional
}

// placeKey returns the key that tells two items of one name apart. For zones, the project stands in for a region.
func placeKey(path string) string {
	if path == "zones" {
		return "project"
	}
	return "region"
}

func hasNames(list *yaml.Node) bool {
	return slices.ContainsFunc(list.Content, func(item *yaml.Node) bool { return textAt(item, "name") != "" })
}

// textAt returns the text under a key of a mapping, or "". What is wrong with the mapping is left for decoding to report.
func textAt(n *yaml.Node, key string) string {
	if n = resolved(n); n.Kind != yaml.MappingNode {
		return ""
	}
	for _, e := range newDecoder().entries(value{node: n}) {
		if e.key == key && !isNull(e.node) {
			return e.node.Value
		}
	}
	return ""
}
