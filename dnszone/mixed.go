package dnszone

import (
	"slices"

	"github.com/safelb/safelb/internal/lists"
)

// A mixed set holds addresses of the load balancer beside those of something else. Left in it,
// an address that no longer serves the name would fail its share of the clients.

// othersIn returns the values of a mixed set that are not ours, or nil for any other set.
func (p *planner) othersIn(name string, s RecordSet) []string {
	if !isIP(s.Type) || s.routed() {
		return nil
	}
	others := lists.Filter(s.Data, func(value string) bool { return !p.isOurs(name, s.Type, value) })
	if len(others) == len(s.Data) {
		return nil
	}
	return others
}

// unmix takes our addresses out of a name's mixed sets, but for those whose data is listed.
func (d *draft) unmix(name string) {
	for _, s := range slices.Clone(d.work.at(name)) {
		if others := d.othersIn(name, s); len(others) > 0 && d.derives(name, s.Type) && !d.work.inherited(name, s) {
			d.set(name, RecordSet{Name: s.Name, Type: s.Type, TTL: s.TTL, Data: others})
		}
	}
}

// isStaleMix reports whether a mixed set holds an address that the load balancer is giving up.
func (p *planner) isStaleMix(name string, s RecordSet) bool {
	others := p.othersIn(name, s)
	return len(others) > 0 && len(missing(s, RecordSet{Type: s.Type, Data: slices.Concat(others, p.final[s.Type])})) > 0
}

// remix gives a mixed set our final addresses in place of those that it has.
func (d *draft) remix(name string, s RecordSet) {
	d.set(name, RecordSet{Name: s.Name, Type: s.Type, TTL: s.TTL, Data: slices.Concat(d.othersIn(name, s), d.final[s.Type])})
}
