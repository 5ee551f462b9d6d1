package certset

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/safelb/safelb/internal/lists"
)

// pack merges requests until they fit the slots, both at the peak and in the end.
func (p *listPlanner) pack(domains []string) error {
	var kept, proven, unproven []*Certificate
	for _, c := range p.Final {
		switch {
		case !c.Ref.IsZero():
			kept = append(kept, c)
		case !slices.ContainsFunc(c.Names, func(name string) bool { return !p.served.serves(name) }):
			proven = append(proven, c)
		default:
			unproven = append(unproven, c)
		}
	}
	if len(proven)+len(unproven) == 0 {
		return nil
	}
	staying := len(kept) + len(p.Held) - len(lists.OnlyIn(p.Held, p.list))
	if p.guest != nil {
		staying--
	}
	leaving, replaced := 0, min(len(bridgedPacks(p.list, p.list)), 1)
	for _, r := range p.retirements(domains) {
		if slices.ContainsFunc(r.Successors, func(c *Certificate) bool { return c.Managed }) {
			leaving++
		}
		if len(r.Successors) > 0 && len(lists.OnlyIn(r.Successors, p.list)) == 0 {
			replaced++
		}
	}
	room := max(p.slots-1, len(p.list)-replaced) - staying        // a list that is full for good may stay so
	atOnce := max(p.slots-staying-leaving, p.fewestPacks(proven)) // or else some of them queue
	proven, err := p.fit(proven, min(room-p.fewestPacks(unproven), atOnce))
	if err != nil {
		return err
	}
	if unproven, err = p.fit(unproven, room-len(proven)); err != nil {
		return err
	}
	p.Final = slices.Concat(kept, proven, unproven)
	for _, c := range p.Final[len(kept):] {
		for _, name := range c.Names {
			p.For[name] = []*Certificate{c}
		}
	}
	return nil
}

// fewestPacks counts one certificate for names that fail validation, and one for the rest.
func (p *listPlanner) fewestPacks(requests []*Certificate) int {
	return len(lists.Distinct(lists.Map(requests, p.failing.hasAll)))
}

// fit packs requests into at most room certificates. A name that gets stuck holds up all that
// share its certificate, and whatever that replaces. So failing names stay apart from the
// others, and if they can, so do the names of different old certificates.
func (p *listPlanner) fit(requests []*Certificate, room int) ([]*Certificate, error) {
	if len(requests) == 0 {
		return nil, nil
	}
	if room < p.fewestPacks(requests) {
		return nil, p.noSlot()
	}
	failing := lists.Filter(requests, p.failing.hasAll)
	sound := lists.OnlyIn(requests, failing)
	packs, err := p.fitApart(append(p.byPredecessor(sound, room-min(len(failing), 1)), failing), room)
	if err != nil {
		return p.fitApart([][]*Certificate{sound, failing}, room)
	}
	return packs, nil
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
func (p *listPlanner) fitApart(groups [][]*Certificate, room int) (packs []*Certificate, err error) {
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
		packs = append(packs, spread...)
	}
	return packs, nil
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
	packs := make([]*Certificate, min(room, len(short)))
	for i, request := range slices.Concat(short, long) {
		if i < len(packs) {
			packs[i] = &Certificate{Managed: true}
		}
		pack := packs[i%len(packs)]
		pack.Names = append(pack.Names, request.Names...)
		pack.Retry = pack.Retry || request.Retry
	}
	if slices.ContainsFunc(packs, isOverfull) {
		return nil, p.noSlot()
	}
	return packs, nil
}

func isOverfull(c *Certificate) bool {
	size := 0
	for _, name := range c.Names {
		size += len(name)
	}
	return len(c.Names) > maxNames || size > maxNamesBytes
}
