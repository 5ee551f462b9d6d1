package certset

import (
	"fmt"
	"slices"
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
	staying := len(kept) + len(p.Held) - len(missing(p.list, p.Held))
	leaving := 0
	for _, r := range p.retirements(domains) {
		if slices.ContainsFunc(r.successors, func(c *Certificate) bool { return c.Managed }) {
			leaving++
		}
	}
	room := max(p.slots-1, len(p.list)) - staying // a list that is full already may stay so
	proven, err := p.fit(proven, min(room-min(len(unproven), 1), p.slots-staying-leaving))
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

// fit spreads the requests' names evenly over at most room certificates.
func (p *listPlanner) fit(requests []*Certificate, room int) ([]*Certificate, error) {
	if len(requests) == 0 {
		return nil, nil
	}
	if room < 1 {
		return nil, p.noSlot()
	}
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
