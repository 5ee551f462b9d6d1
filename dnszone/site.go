package dnszone

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/placeholder"
)

// Site is what a load balancer needs of a zone; the zero Site needs nothing.
// Domains are in lower-case ASCII, have no final dot, and may be wildcards.
// Those outside the zone or under one of its delegations are skipped.
type Site struct {
	// Hosts must resolve to IPv4 and IPv6. With no address in either, they are left as they are.
	Hosts []string
	// IPv4 and IPv6 are the final addresses. An element may be a placeholder: text that starts with "<"
	// stands for a value that is not known yet, and is copied into changes as it is.
	IPv4, IPv6 []string
	// Ours is every address of the load balancer, old and new.
	Ours []netip.Addr
	// Challenges are the authorization CNAMEs that must exist.
	Challenges []Challenge
	Leaving    []Leaving
	// Keep names those whose addresses must not be pruned, though nothing is asked of them.
	Keep []string
}

// Challenge is the CNAME of a DNS authorization. Target may be a placeholder.
// So may Name, which then stands for an unknown label directly under Domain.
type Challenge struct{ Domain, Name, Target string }

// Leaving is a domain whose derived records go, unless they have moved on.
type Leaving struct {
	Domain string
	// Addresses removes its A and AAAA sets if they hold only [Site.Ours], and takes those out of any other.
	Addresses bool
	// Challenges are removed while they hold that Target.
	Challenges []Challenge
}

// key returns the name under which the challenge is planned.
func (c Challenge) key() string {
	if placeholder.Is(c.Name) {
		return join("_"+strings.ReplaceAll(c.Name, ".", " "), stem(hostname.Fold(c.Domain)))
	}
	return hostname.Fold(c.Name)
}

// set returns the challenge's CNAME, as it is sent.
func (c Challenge) set() RecordSet {
	absolute := func(name string) string {
		if placeholder.Is(name) {
			return name
		}
		return hostname.Fold(name) + "."
	}
	return RecordSet{Name: absolute(c.Name), Type: typeCNAME, TTL: defaultTTL, Data: []string{absolute(c.Target)}}
}

// readSite keeps the part of site that this zone answers for.
func (p *planner) readSite(site Site) {
	p.delegates = map[string]bool{}
	p.readAddresses(site)
	p.hosts = make(map[string]bool, len(site.Hosts))
	for i, name := range slices.Concat(site.Hosts, site.Keep) {
		switch name = hostname.Fold(name); {
		case !p.answersFor(name):
		case i < len(site.Hosts) && p.hasAddresses():
			p.hosts[name] = true
		default:
			p.keep = append(p.keep, name)
		}
	}
	p.challenges = make(map[string]Challenge, len(site.Challenges))
	for _, c := range site.Challenges {
		name := c.key()
		if other, seen := p.challenges[name]; seen && hostname.Fold(other.Target) != hostname.Fold(c.Target) {
			p.problems.addf("records", "two authorizations need different CNAMEs at %s", c.Name)
		} else if !seen && name != p.origin && p.answersFor(name) {
			p.challenges[name] = c
		}
	}
	p.readLeaving(site.Leaving)
}

func (p *planner) readAddresses(site Site) {
	p.ours = map[netip.Addr]bool{}
	for _, addr := range site.Ours {
		p.ours[addr] = true
	}
	p.final = map[string][]string{}
	for _, family := range []RecordSet{{Type: typeA, Data: site.IPv4}, {Type: typeAAAA, Data: site.IPv6}} {
		for _, s := range family.Data {
			if _, err := parseIP(family.Type, s); err != nil && !placeholder.Is(s) {
				p.problems.addf("records", "the load balancer's address %v", err)
			}
		}
		for _, addr := range family.addresses() {
			p.ours[addr] = true
		}
		p.final[family.Type] = meanings(family)
	}
}

func (p *planner) readLeaving(leaving []Leaving) {
	p.leaving, p.retired = map[string]Leaving{}, map[Challenge]bool{}
	for _, l := range leaving {
		domain := hostname.Fold(l.Domain)
		merged := p.leaving[domain]
		merged.Addresses = merged.Addresses || l.Addresses && !p.hosts[domain]
		merged.Challenges = append(merged.Challenges, l.Challenges...)
		p.leaving[domain] = merged
		for _, c := range l.Challenges {
			p.retired[Challenge{Name: c.key(), Target: hostname.Fold(c.Target)}] = true
		}
	}
}

func (p *planner) hasAddresses() bool { return len(p.final[typeA])+len(p.final[typeAAAA]) > 0 }

// answersFor reports whether name is in the zone once the listed delegations
// are made. It notes a delegation that name depends on.
func (p *planner) answersFor(name string) bool {
	if !p.work.covers(name) {
		return false
	}
	for above := range lineage(name, p.origin) {
		if p.isCut(above) {
			p.delegates[above] = true
			return false
		}
	}
	return true
}

func (p *planner) isCut(name string) bool {
	if r, ok := p.listed[name].find(typeNS); ok {
		return !r.removes()
	}
	alias, _ := p.listed[name].find(typeCNAME)
	return !alias.hasData() && has(p.work.at(name), typeNS)
}

// isOurs reports whether one record is an address of the load balancer, or the
// CNAME of an authorization that it is done with.
func (p *planner) isOurs(name, typ, value string) bool {
	if typ == typeCNAME {
		return p.retired[Challenge{Name: name, Target: hostname.Fold(value)}]
	}
	addr, err := netip.ParseAddr(value)
	return isIP(typ) && (placeholder.Is(value) || err == nil && p.ours[addr])
}

// holdsOurs reports whether s holds nothing but our own values.
func (p *planner) holdsOurs(s RecordSet) bool {
	return len(s.Data) > 0 && !s.routed() &&
		!slices.ContainsFunc(s.Data, func(value string) bool { return !p.isOurs(hostname.Fold(s.Name), s.Type, value) })
}
