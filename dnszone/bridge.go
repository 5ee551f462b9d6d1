package dnszone

import (
	"maps"
	"slices"

	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/lists"
)

// *.d takes over for a.x.d only once nothing is left at or beneath x.d, so of several names there, all but
// the last to go would have no address meanwhile. A bridge is a copy at *.x.d that answers for them until
// then. It goes with the last of them, as any copy does. Which nodes empty is known only from a whole plan.

// missingBridges returns the bridges that the changes lack, those nearest to the origin first.
func (p *planner) missingBridges() []string {
	bridges := map[string]bool{}
	for i, c := range p.changes {
		for _, s := range lists.Filter(c.Delete, RecordSet.isAddress) {
			emptied := p.emptiedAbove(hostname.Fold(s.Name))
			if len(emptied) > 0 && p.history.lastRemoval(emptied[len(emptied)-1]) != i {
				for _, above := range emptied {
					bridges[join("*", above)] = true
				}
			}
		}
	}
	return slices.SortedFunc(maps.Keys(bridges), shallowFirst)
}

// emptiedAbove returns, from the closest up, the names between a host name and a wildcard that has come to give it an address.
func (p *planner) emptiedAbove(name string) []string {
	w := p.work.answering(name)
	if isWildcard(name) || isService(name) || w == nil || w.name == name || !slices.ContainsFunc(w.sets, RecordSet.isAddress) {
		return nil
	}
	return slices.Collect(lineage(hostname.Parent(name), w.parent.name))
}

// buildBridges plans the bridges, but for those whose name has a use of its own.
func (p *planner) buildBridges() {
	for _, name := range p.bridges {
		w := p.work.source(name)
		if w == nil || p.work.exists(name) || len(p.listed[name]) > 0 || p.leaving[name].Addresses {
			continue
		}
		d := p.begin(Listed, name)
		d.hid = []string{stem(name)}
		d.read(w.name, isAddress)
		d.put(name, renamed(lists.Filter(w.sets, RecordSet.isAddress), name))
		d.commit("The names under %s go one by one", stem(name))
	}
}
