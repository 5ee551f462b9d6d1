package certset

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/safelb/safelb/internal/lists"
)

// pack merges requests until they fit the slots, both at the peak and in the end. Requests
// for served names stay apart from those for new names, which may never pass validation.
func (p *listPlanner) pack(domains []string, usesFreeSlot bool) error {
	var kept, forServed, forNew []*Certificate
	isNew := func(name string) bool { return !isServed(name, p.served) }
	for _, c := range p.Final {
		switch {
		case !c.isRequest():
			kept = append(kept, c)
		case slices.ContainsFunc(c.Names, isNew):
			forNew = append(forNew, c)
		default:
			forServed = append(forServed, c)
		}
	}
	if len(forServed)+len(forNew) == 0 {
		return nil
	}
	inTheEnd, atOnce := p.roomBeside(kept, domains, usesFreeSlot)
	atOnce = max(atOnce, p.fewestCertificates(forServed)) // what is too many will queue
	forServed, err := p.fit(forServed, min(inTheEnd-p.fewestCertificates(forNew), atOnce))
	if err != nil {
		return err
	}
	if forNew, err = p.fit(forNew, inTheEnd-len(forServed)); err != nil {
		return err
	}
	p.Final = slices.Concat(kept, forServed, forNew)
	for _, c := range p.Final[len(kept):] {
		for _, name := range c.Names {
			p.For[name] = []*Certificate{c}
		}
	}
	return nil
}

// roomBeside returns how many requests fit beside the kept certificates: in the end, when
// a slot must be free again, and at once, while the old certificates still serve.
func (p *listPlanner) roomBeside(kept []*Certificate, domains []string, usesFreeSlot bool) (inTheEnd, atOnce int) {
	heldInList := len(p.Held) - len(lists.OnlyIn(p.Held, p.attached))
	staying := len(kept) + heldInList
	if usesFreeSlot {
		staying-- // a preemptible certificate and its interim one end as one
	}
	leavingLater := 0
	borrowed := min(len(withInterimIn(p.attached, p.attached)), 1) // slots that a change under way will give back
	for _, r := range p.retirements(domains) {
		if slices.ContainsFunc(r.Successors, isManaged) {
			leavingLater++
		}
		successorsAreAttached := len(r.Successors) > 0 && len(lists.OnlyIn(r.Successors, p.attached)) == 0
		if successorsAreAttached {
			borrowed++
		}
	}
	usable := max(p.slots-1, len(p.attached)-borrowed) // a list that is full for good may stay so
	return usable - staying, p.slots - staying - leavingLater
}

// fewestCertificates counts one certificate for names that fail validation, and one for the rest.
func (p *listPlanner) fewestCertificates(requests []*Certificate) int {
	return len(lists.Distinct(lists.Map(requests, p.failing.hasAll)))
}

// fit packs requests into at most room certificates. A name that fails blocks all that
// share its certificate, and whatever that replaces. So failing names stay apart from the
// others, and if they can, so do the names of different old certificates.
func (p *listPlanner) fit(requests []*Certificate, room int) ([]*Certificate, error) {
	if len(requests) == 0 {
		return nil, nil
	}
	if room < p.fewestCertificates(requests) {
		return nil, p.noSlot()
	}
	failing := lists.Filter(requests, p.failing.hasAll)
	others, roomForOthers := lists.OnlyIn(requests, failing), room-min(len(failing), 1)
	packed, err := p.fitApart(append(p.byPredecessor(others, roomForOthers), failing), room)
	if err != nil {
		return p.fitApart([][]*Certificate{others, failing}, room)
	}
	return packed, nil
}

// byPredecessor makes at most n groups, and keeps in one the requests that one certificate serves now.
func (p *listPlanner) byPredecessor(requests []*Certificate, n int) [][]*Certificate {
	groups, places := make([][]*Certificate, n), map[*Certificate]int{}
	for _, request := range requests {
		old := cmp.Or(lists.Filter(p.served.Covering(request.Names[0]), (*Certificate).Works)...)
		if _, placed := places[old]; !placed {
			places[old] = len(places) % n
		}
		groups[places[old]] = append(groups[places[old]], request)
	}
	return groups
}

// fitApart gives each group a certificate, and each further one to the most crowded.
func (p *listPlanner) fitApart(groups [][]*Certificate, room int) (packed []*Certificate, err error) {
	groups = lists.Filter(groups, func(group []*Certificate) bool { return len(group) > 0 })
	shares := slices.Repeat([]int{1}, len(groups))
	for range room - len(groups) {
		crowded := 0
		for i, group := range groups {
			if len(group)*shares[crowded] > len(groups[crowded])*shares[i] {
				crowded = i
			}
		}
		shares[crowded]++
	}
	for i, group := range groups {
		spread, err := p.spread(group, shares[i])
		if err != nil {
			return nil, err
		}
		packed = append(packed, spread...)
	}
	return packed, nil
}

// spread deals the requests' names evenly to at most room certificates.
func (p *listPlanner) spread(requests []*Certificate, room int) ([]*Certificate, error) {
	// A name too long to stand first rides on another's certificate.
	var short, long []*Certificate
	for _, request := range requests {
		if p.slots == ComputeSlots && len(request.Names[0]) > maxFirstName {
			long = append(long, request)
		} else {
			short = append(short, request)
		}
	}
	if len(short) == 0 {
		return nil, fmt.Errorf("%w: %s", ErrLongName, long[0].Names[0])
	}
	packed := make([]*Certificate, min(room, len(short)))
	for i, request := range slices.Concat(short, long) {
		if i < len(packed) {
			packed[i] = &Certificate{Managed: true}
		}
		shared := packed[i%len(packed)]
		shared.Names = append(shared.Names, request.Names...)
		shared.Retry = shared.Retry || request.Retry
	}
	if slices.ContainsFunc(packed, (*Certificate).HasTooManyNames) {
		return nil, p.noSlot()
	}
	return packed, nil
}

// HasTooManyNames reports whether its names are more than Google puts on one managed certificate.
func (c *Certificate) HasTooManyNames() bool {
	size := 0
	for _, name := range c.names() {
		size += len(name)
	}
	return len(c.names()) > maxNames || size > maxNamesBytes
}
