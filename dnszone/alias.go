package dnszone

import (
	"slices"

	"github.com/safelb/safelb/internal/lists"
)

// leaveChain notes what host resolves through until d has run.
func (d *draft) leaveChain(host string) {
	hops := d.work.trace(host, isAlias)
	for _, h := range hops {
		if h.node != nil && h.node.name != host {
			d.needs = append(d.needs, h.node.name, h.name)
		}
	}
	if d.endsAtOurs(hops) {
		d.spares = func(RecordSet) bool { return true }
	}
}

// holdOldChain keeps what name's live alias leads to until the changes that reroute name have run.
func (p *planner) holdOldChain(name string) {
	var rerouting []int
	for i, h := range slices.Concat(p.live().branches(name)...) {
		if h.node == nil {
			continue
		}
		if i > 0 {
			p.history.needs[h.node.name] = append(p.history.needs[h.node.name], rerouting...)
		}
		for _, w := range slices.Concat(p.history.writes[h.name], p.history.writes[h.node.name]) {
			if isAddress(w.typ) {
				rerouting = append(rerouting, w.change)
			}
		}
	}
}

func (p *planner) endsAtOurs(hops []hop) bool {
	addresses := lists.Filter(hops[len(hops)-1].sets(), RecordSet.isAddress)
	return len(addresses) > 0 && all(addresses, p.holdsOurs)
}

// aliasServes reports whether host has an alias that leads, inside the zone and
// for good, to another host or to our addresses.
func (p *planner) aliasServes(host string) bool {
	if !p.hasAlias(host) {
		return false
	}
	hops := p.work.trace(host, isAlias)
	end := hops[len(hops)-1].node
	endLeaves := end != nil && p.leaving[end.name].Addresses && !p.listed[end.name].givesAddress()
	if len(hops) > maxChain || endLeaves && slices.ContainsFunc(hops, func(h hop) bool { return p.listsAlias(h.name) }) {
		return false
	}
	willChange := func(name string) bool { return p.listingMoves(name) || p.goesDark(name) }
	for _, h := range hops[1:] {
		switch {
		case willChange(h.name) || h.node != nil && willChange(h.node.name):
			return false
		case p.hosts[h.name] || h.node != nil && p.hosts[h.node.name]:
			return true
		case h.node == nil || p.listed[h.node.name].forbidsAddress() || p.leaving[h.node.name].Addresses:
			return false
		}
	}
	return p.endsAtOurs(hops)
}

// goesDark reports whether name's listing rules out an address, and nothing gives it another.
func (p *planner) goesDark(name string) bool {
	return p.listed[name].forbidsAddress() && !p.listed[name].givesAddress() && (!p.hosts[name] || len(p.derived(name)) == 0)
}

func (p *planner) hasAlias(name string) bool {
	return slices.ContainsFunc(p.work.at(name), func(s RecordSet) bool { return isAlias(s.Type) })
}

// noteAlias adds host to the Aliases of the Points that its alias leads through.
func (p *planner) noteAlias(host string) {
	if !p.hasAlias(host) {
		return
	}
	for _, h := range slices.Concat(p.work.branches(host)...)[1:] {
		if h.node == nil {
			continue
		}
		for _, w := range p.history.writes[h.node.name] {
			c := &p.changes[w.change]
			if noted := len(c.Aliases) > 0 && c.Aliases[len(c.Aliases)-1] == host; c.Role == Point && !noted {
				c.Aliases = append(c.Aliases, host)
			}
		}
	}
}

// listingMoves reports whether name's listing has yet to change where it resolves.
func (p *planner) listingMoves(name string) bool {
	sets := p.work.at(name)
	return slices.ContainsFunc(p.listed[name], func(r record) bool {
		if r.removes() {
			return isAddress(r.Type) && has(sets, r.Type)
		}
		return r.hasData() && (isAddress(r.Type) || has(sets, typeCNAME)) && !heldBy(sets)(r.set(0))
	})
}

// guard protects the addresses that name resolves through, but for those of a leaving domain.
func (p *planner) guard(name string) {
	for _, h := range slices.Concat(p.work.branches(name)...) {
		if h.node == nil {
			continue
		}
		if retiring := p.leaving[h.node.name].Addresses && slices.ContainsFunc(h.node.sets, p.holdsOurs); !retiring {
			p.guarded[h.node.name] = true
		}
	}
}

// guardAll works out afresh what the hosts' aliases and the kept names resolve through.
func (p *planner) guardAll() {
	p.guarded = map[string]bool{}
	for _, name := range p.keep {
		p.guard(name)
	}
	for host := range p.hosts {
		if p.hasAlias(host) {
			p.guard(host)
		}
	}
}
