package exposure

import (
	"net/netip"
	"slices"
)

// fallBack notes that clients whose scheme ends come to use the other one, whose routes then count as theirs.
// With no names, it is all the clients of the entrance.
func (c *comparison) fallBack(from, to *entrance, names ...string) {
	if to == nil || from.https == to.https {
		return
	}
	h := handOver{from, to}
	if !slices.Contains(c.fallbacks, h) {
		c.fallbacks = append(c.fallbacks, h)
	}
	c.handOvers[h], c.isWhole[h] = append(c.handOvers[h], names...), c.isWhole[h] || len(names) == 0
}

// followPlainHTTP is for a name that moves to where it has no HTTPS. Plain HTTP needs no certificate, so that may go on serving it.
func (c *comparison) followPlainHTTP(name string, serving []*entrance, arrivals []netip.Addr) {
	for _, ip := range arrivals {
		plain := c.after.at(ip, httpPort)
		if plain == nil || plain.https || !c.after.serves(plain, name) || !c.isDropped(name) && c.after.at(ip, httpsPort) != nil {
			continue
		}
		for _, e := range serving {
			if e.https {
				c.fallBack(e, plain, name)
			} else if e.isLike(plain) {
				c.handOverName(e, plain, name)
			}
		}
	}
}

// followNewRedirects is for the plain HTTP that was served, and comes to be redirected to HTTPS.
func (c *comparison) followNewRedirects() {
	for _, h := range c.order {
		if c.startsToRedirect(h) {
			names := c.handOvers[h]
			if c.isWhole[h] {
				names = nil
			}
			c.fallBack(h.from, c.after.httpsAt(h.to.ip), names...)
		}
	}
}

func (c *comparison) startsToRedirect(h handOver) bool {
	return !h.from.https && !c.before.URLMap(h.from.urlMap).RedirectsToHTTPS() && c.after.URLMap(h.to.urlMap).RedirectsToHTTPS()
}
