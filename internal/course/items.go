package course

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/placeholder"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// An item is a record set of a zone, or an endpoint of a group. Neither is a resource of its own.
type item struct {
	collection refs.Ref
	name       string
}

func (i item) String() string { return i.name + " in " + i.collection.Parent }

// items holds what each item that a plan changes contains on the way, as text. It is "" while absent.
type items struct {
	keys     []item
	versions map[item][]string

	state    *lbplan.State
	observed map[refs.Ref]map[string]string
}

const attached = "attached"

func changesEndpoints(w *lbplan.Write) bool {
	return w.Method == lbplan.AttachEndpoints || w.Method == lbplan.DetachEndpoints
}

func itemsOf(plan *lbplan.Plan, live *lbplan.State) *items {
	all := &items{versions: map[item][]string{}, state: live, observed: map[refs.Ref]map[string]string{}}
	for i := range plan.Steps {
		switch s := &plan.Steps[i]; {
		case s.Records != nil:
			all.changeRecords(s.Records)
		case s.Write != nil && changesEndpoints(s.Write):
			from, to := "", attached
			if s.Write.Method == lbplan.DetachEndpoints {
				from, to = to, from
			}
			for _, endpoint := range body.Elements[body.Object](s.Write.Body, "networkEndpoints") {
				all.change(item{s.Write.Resource.Children(refs.NetworkEndpoints), all.nameOf(endpoint, s.Write.Resource)}, from, to)
			}
		}
	}
	return all
}

func (all *items) changeRecords(change *lbplan.RecordChange) {
	var names []string
	from, to := map[string]string{}, map[string]string{}
	for i, set := range slices.Concat(change.Delete, change.Add) {
		name, content := all.describe(set)
		if names = append(names, name); i < len(change.Delete) {
			from[name] = content
		} else {
			to[name] = content
		}
	}
	for _, name := range lists.Distinct(names) {
		all.change(item{change.Zone.Children(refs.RecordSets), name}, from[name], to[name])
	}
}

func (all *items) change(key item, from, to string) {
	if all.versions[key] == nil {
		all.keys, all.versions[key] = append(all.keys, key), []string{from}
	}
	all.versions[key] = append(all.versions[key], to)
}

// live returns what an item contains now.
func (all *items) live(key item) string {
	if all.observed[key.collection] == nil {
		found := map[string]string{}
		for _, o := range all.state.Items(key.collection) {
			if key.collection.Kind == refs.NetworkEndpoints {
				found[all.nameOf(view.ListedEndpoint(o), key.collection.Container())] = attached
			} else {
				name, content := all.describe(view.RecordSet(o).Typed())
				found[name] = content
			}
		}
		all.observed[key.collection] = found
	}
	return all.observed[key.collection][key.name]
}

// describe gives a record set with the values that are known by now in place of placeholders.
func (all *items) describe(set dnszone.RecordSet) (name, content string) {
	data := lists.Map(set.Data, all.fill)
	slices.Sort(data)
	return all.fill(set.Name) + " " + set.Type, fmt.Sprintf("%d %q %s", set.TTL, data, set.Policy())
}

func (all *items) fill(text string) string {
	source, field, isPlaceholder := placeholder.ParseField(text)
	if !isPlaceholder {
		return text
	}
	return cmp.Or(placeholder.Value(source, field, all.state.Get(source)), text)
}

// nameOf gives an endpoint one name, whether or not it spells its group's default port, as Google's list does.
func (all *items) nameOf(endpoint view.Endpoint, group refs.Ref) string {
	return endpoint.Key(all.state.Get(group))
}
