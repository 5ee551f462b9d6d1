package gcpsim

import (
	"slices"

	"github.com/safelb/safelb/refs"
)

// handshake returns the certificates that a proxy may present for host, and why a client
// may reject one or get none.
func (l *look) handshake(proxy *version, host string) (presented []*certificate, fault string) {
	if fault := l.deletedPart(proxy, "sslPolicy", "certificateMap"); fault != "" {
		return nil, fault
	}
	certificateMap, policies := proxy.links.one("certificateMap"), l.policiesOf(proxy)
	if certificateMap.IsZero() || !l.reached(proxy.listUntil) && (!l.sample || l.random.IntN(2) == 0) {
		presented, fault = l.choose(proxy, "sslCertificates", host, policies)
		if fault != "" || certificateMap.IsZero() || l.sample {
			return presented, fault
		}
	}
	for _, slot := range [...]string{host, wildcardOver(host), primarySlot} {
		everywhere := true
		for _, entry := range l.views(certificateMap.Children(refs.CertificateMapEntries).Named(slot)) {
			if entry.body == nil {
				everywhere = false
				continue
			}
			chosen, fault := l.choose(entry, "certificates", host, policies)
			if fault != "" {
				return chosen, fault
			}
			presented = append(presented, chosen...)
		}
		if everywhere {
			return presented, ""
		}
	}
	return nil, certificateMap.Short() + " has no entry for the name at every front end"
}

// choose picks among the certificates of a proxy or an entry that the SSL policy has a
// cipher for: the closest name, then ECDSA. Dates play no part, and a tie may go either way.
func (l *look) choose(holder *version, key, host string, policies []*version) (chosen []*certificate, fault string) {
	l.read(topic{name: host})
	l.read(topic{name: wildcardOver(host)})
	best := 0
	for _, ref := range holder.links.byKey[key] {
		c := l.certificates[ref]
		rank := c.rank(host)
		if rank == 0 {
			continue
		}
		l.read(topic{ref: ref})
		switch {
		case rank < best || !c.issued || !l.reached(c.serves) || holder.lagging[ref] && !l.reached(holder.loaded[ref]):
		case !allowsKey(policies, c):
			fault = policies[0].ref.Short() + " has no cipher for the key of " + ref.Short()
		case rank > best:
			best, chosen = rank, []*certificate{c}
		default:
			chosen = append(chosen, c)
		}
	}
	for _, c := range chosen {
		if defect := l.defect(c); defect != "" {
			return []*certificate{c}, defect
		}
	}
	if chosen != nil {
		return chosen, ""
	} else if fault != "" {
		return nil, fault
	}
	if first := l.certificates[holder.links.one(key)]; first != nil && first.issued && first.rank(host) == 0 {
		chosen = []*certificate{first}
	}
	where := holder.ref.Short()
	if key == "certificates" {
		where = "the map entry for " + holder.ref.Name
	}
	return chosen, where + " has no certificate for the name that is issued and has reached every front end"
}

// rank is 0 if c does not cover host.
func (c *certificate) rank(host string) (rank int) {
	switch {
	case c == nil || !coversAny(c.names, host):
		return 0
	case slices.Contains(c.names, host):
		rank = 2
	}
	if c.elliptic {
		rank++
	}
	return rank + 1
}

func (l *look) defect(c *certificate) string {
	switch {
	case c.deleted:
		return missing(c.ref)
	case !c.isValid(l.start.Add(l.at)):
		return c.ref.Short() + " has expired or is not valid yet"
	case c.chain.flaw != "":
		return c.ref.Short() + " " + c.chain.flaw
	case !c.chain.isInDate(l.start.Add(l.at)):
		return c.ref.Short() + " has an intermediate that has expired or is not valid yet"
	}
	return ""
}
