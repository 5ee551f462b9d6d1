package gcpsim

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
)

// door is a port and the scheme that is spoken there.
type door struct {
	port   int
	secure bool
}

func (d door) scheme() string {
	if d.secure {
		return "https"
	}
	return "http"
}

func (d door) usualPort() int {
	if d.secure {
		return 443
	}
	return 80
}

// authority is the Host header that a browser sends.
func (d door) authority(host string) string {
	if d.port == d.usualPort() {
		return host
	}
	return d.withPort(host)
}

func (d door) withPort(host string) string { return host + ":" + strconv.Itoa(d.port) }

// entrance is a door on the addresses of one IP family.
type entrance struct {
	door
	ipv6 bool
}

func (e entrance) String() string {
	family := "IPv4"
	if e.ipv6 {
		family = "IPv6"
	}
	return fmt.Sprintf("%s on port %d over %s", e.scheme(), e.port, family)
}

// stop is a visit to one of the addresses that a name may resolve to.
type stop struct {
	visit
	ip netip.Addr
	// others are where the name's owner could point it instead, if its records are only assumed.
	others []netip.Addr
}

// forgetLeftFamilies forgets the entrances of each IP family that has left DNS, also during an outage.
func (w *watch) forgetLeftFamilies(stops []stop) {
	w.entrances = slices.DeleteFunc(slices.Clone(w.entrances), func(e entrance) bool {
		return !slices.ContainsFunc(stops, func(s stop) bool { return s.ip.Is6() == e.ipv6 })
	})
}

// checkEntrances adds a gap for each entrance that has served the name, and does not at
// some address of its family.
func (w *watch) checkEntrances(l *look, stops []stop, gaps map[string]string) {
	faultAt := func(e entrance) string {
		for _, s := range stops {
			if s.ip.Is6() != e.ipv6 {
				continue
			}
			servesInstead := func(ip netip.Addr) bool { return ip.Is6() == e.ipv6 && l.visit(ip, w.host, w).at(e.door).serves() }
			if got := s.at(e.door); !got.serves() && !slices.ContainsFunc(s.others, servesInstead) {
				return got.fault
			}
		}
		return ""
	}
	kept := slices.Clone(w.entrances)
	for _, e := range kept {
		if fault := faultAt(e); fault != "" {
			gaps[e.String()] = e.String() + " is lost: " + fault
		}
	}
	for _, s := range stops {
		for _, offered := range s.doors {
			if e := (entrance{offered.door, s.ip.Is6()}); offered.serves() && !slices.Contains(kept, e) && faultAt(e) == "" {
				kept = append(kept, e)
			}
		}
	}
	w.entrances = kept
}

// distrust says why clients that accepted the name's certificates reject a new one, or is empty.
func (w *watch) distrust(passages []passage) string {
	var roots []anchor
	for _, p := range passages {
		for _, c := range p.presented {
			if !c.chain.isTrustedBy(w.roots) {
				return c.ref.Short() + " is not trusted by the clients that trusted the certificate before it"
			}
			if root := c.chain.root(); !slices.Contains(roots, root) {
				roots = append(roots, root)
			}
		}
	}
	w.roots = roots
	return ""
}
