package promise

import "slices"

// A lookup is one name, as one client sees it.
type lookup struct {
	name   string
	client client
}

// checkRecordChanges checks the names that DNS alone can take down: those that lead to a load
// balancer that the plan leaves alone, and those that another zone comes to answer for.
// It returns the lookups whose loss it has judged.
func (w *world) checkRecordChanges(d *dns, touched map[string][]*listener) (map[lookup]bool, error) {
	all := w.allListeners()
	if len(all) == 0 || len(all) == len(touched) && !d.hasChangingAuthority() {
		return nil, nil
	}
	v, judged := w.newVerifier(all, d), map[lookup]bool{}
	isUntouched := func(address string) bool { return all[address] != nil && touched[address] == nil }
	for _, name := range v.namesWhere(v.recordsMayChange) {
		for _, c := range d.clientsOf(name) {
			n, changesZone := v.newServedName(name, c), d.changesZone(c, name)
			n.trustsOnlyZones = !changesZone
			n.before, n.after = n.reachabilityAt(v.start), n.reachabilityAt(v.end)
			leadsToUntouched := slices.ContainsFunc(slices.Concat(n.before.addresses, n.after.addresses), isUntouched)
			if !changesZone && !leadsToUntouched {
				continue
			}
			isHandedOver := slices.ContainsFunc(n.after.routes, func(r *route) bool { return r.isSecure() && isUntouched(r.address) })
			judged[lookup{name, c}] = changesZone || isHandedOver
			if err := n.checkResolution(); err != nil {
				return nil, err
			}
		}
	}
	return judged, nil
}

func (d *dns) hasChangingAuthority() bool {
	for _, zones := range d.zones {
		if slices.ContainsFunc(zones, (*zone).hasChangingAuthority) {
			return true
		}
	}
	return false
}

func (z *zone) hasChangingAuthority() bool {
	return z.authority != nil && len(z.authority.timeline) > 1
}

// checkResolution checks that the name keeps leading to something that serves it.
// An address that is not a load balancer's is taken to, if the name has it at the start or at the end.
func (n *servedName) checkResolution() error {
	wasServed, willBeServed := len(n.before.routes) > 0, len(n.after.routes) > 0
	comesFromElsewhere := willBeServed && slices.ContainsFunc(n.before.addresses, n.isForeign)
	goesElsewhere := wasServed && slices.ContainsFunc(n.after.addresses, n.isForeign)
	switch {
	case !wasServed && !comesFromElsewhere, n.isNamedIn(n.Drops), n.outageAllowed():
		return nil
	case !willBeServed && !goesElsewhere:
		if n.isCertified && n.before.hasTLS() && n.endsInZone() && !n.Drops[wildcardOver(n.name)] {
			return n.silentDrop()
		}
		return nil
	}
	for _, r := range slices.Concat(n.before.routes, n.after.routes) {
		hadClients := comesFromElsewhere || n.before.on(noAddress, r.port) != nil
		keepsClients := goesElsewhere || n.after.on(noAddress, r.port) != nil
		if !hadClients || !keepsClients {
			continue
		}
		s := n.stateAt(anyTime)
		err := n.resolve(s, anyFamily, func(address string) error {
			_, err := n.reach(s, address, r.port)
			return err
		})
		if err != nil {
			return err
		}
	}
	return n.checkFamilies()
}

// endsInZone reports whether a zone in the state answers for the name at the end, so that its fate is known.
func (n *servedName) endsInZone() bool {
	return slices.ContainsFunc(n.answers(n.order, atEnd, n.client, n.host, anyFamily), func(a answer) bool { return a.zone != nil })
}

// checkFamilies checks that the name always has an address of each IP family that it has before and after.
func (n *servedName) checkFamilies() error {
	if !n.hasIPv6 || len(n.after.addresses) == 0 {
		return nil
	}
	for _, f := range [...]family{ipv4, ipv6} {
		wasUsable, lacked := n.familyAt(n.start, f)
		isUsable, lacks := n.familyAt(n.end, f)
		if !wasUsable || !isUsable {
			continue
		}
		s := n.stateAt(anyTime)
		err := n.resolve(s, f, func(address string) error {
			if address == noAddress && !lacked[n.lastAsked] && !lacks[n.lastAsked] {
				return n.outage(s, "it may have no %s record", f)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// familyAt reports whether the name has an address in a family that may serve it, at the start or at the end.
// A routing policy may send some clients to names that have none even then, which it returns too.
func (n *servedName) familyAt(s *partialState, f family) (usable bool, lacking map[string]bool) {
	lacking = map[string]bool{}
	_ = n.resolve(s, f, func(address string) error {
		if address == noAddress {
			lacking[n.lastAsked] = true
		} else {
			usable = usable || n.isForeign(address) || len(n.routesAt(s, address)) > 0
		}
		return nil
	})
	return usable, lacking
}
