package exposure

import (
	"cmp"
	"slices"

	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/lists"
)

// A handOver says that the clients of one entrance come to use another, or go on using it.
type handOver struct{ from, to *entrance }

// handOver notes that all the clients of an entrance use another.
func (c *comparison) handOver(from, to *entrance) {
	c.isWhole[c.noteHandOver(from, to)] = true
}

// handOverName notes that DNS sends the clients of one name to another entrance.
func (c *comparison) handOverName(from, to *entrance, name string) {
	h := c.noteHandOver(from, to)
	c.handOvers[h] = append(c.handOvers[h], name)
}

func (c *comparison) noteHandOver(from, to *entrance) handOver {
	h := handOver{from, to}
	if _, known := c.handOvers[h]; !known {
		c.order, c.handOvers[h] = append(c.order, h), nil
	}
	return h
}

// stays reports whether an entrance's address and port go on answering in the same protocol.
func (c *comparison) stays(e *entrance) bool {
	same := c.after.at(e.ip, e.port)
	return same != nil && same.isLike(e)
}

// compareEntrances finds out where the clients of each entrance go.
func (c *comparison) compareEntrances() {
	for _, e := range c.before.entrances {
		switch same := c.after.entranceOf(e.rule); {
		case same != nil:
			c.handOver(e, same)
			if slices.Contains(c.LB.Rules, e.rule) && !slices.Contains(c.Rules, e.rule) {
				c.compareLeftBehind(e)
			}
		case c.stays(e):
			c.handOver(e, c.after.at(e.ip, e.port))
			c.flag(hazard.New(hazard.Outage, e.rule.Name, "%s must be deleted before its successor can take port %d of the same address. "+
				"Moving the frontend to a new address makes the change with no gap.", e.rule.Short(), e.port), e.rule)
		default:
			c.compareRetired(e)
			c.compareEphemeral(e)
		}
	}
}

// compareReach flags a hand-over to an entrance that some clients may have no route to.
func (c *comparison) compareReach(h handOver) {
	was, now := c.before.Rule(h.from.rule), c.after.Rule(h.to.rule)
	flag := func(format string, args ...any) {
		c.flag(hazard.New(hazard.Unproven, h.from.rule.Name, format, args...), h.from.rule, h.to.rule)
	}
	switch {
	case !h.to.private:
	case !h.from.private:
		flag("The clients of %s would be sent to %s, which is internal. Check that all of them are in its network.", h.from.rule.Short(), h.to.rule.Name)
	case !was.Network().IsZero() && !now.Network().IsZero() && was.Network().Name != now.Network().Name:
		flag("The clients of %s would be sent to the network %s. Check that they have a route to it.", h.from.rule.Short(), now.Network().Name)
	case was.AllowsGlobalAccess() && !now.AllowsGlobalAccess() && !h.to.rule.IsGlobal():
		flag("%s takes clients from other regions, and those would get no answer. Check that there are none, or say allowGlobalAccess: true.", h.from.rule.Short())
	}
}

// compareLeftBehind is for a rule that the spec no longer has, and may not delete. Its names are meant to move.
func (c *comparison) compareLeftBehind(e *entrance) {
	if !e.https || slices.ContainsFunc(c.final, isHTTPS) {
		return
	}
	// The new rule sends them away. If an earlier run made that, so does the deletion which waits for them to leave.
	sendsAway := func(other *entrance) bool {
		if other.ip != e.ip {
			return c.written[other.rule]
		}
		return len(c.Proofs.Moved[e.ip]) > 0 && !c.After.Exists(other.rule)
	}
	if cause := cmp.Or(lists.Filter(slices.Concat(c.final, c.before.byIP[e.ip]), sendsAway)...); cause != nil {
		c.flag(lost(e.rule.Name, httpsLoss, "%s serves HTTPS, and clients that go to the new address will not get it.", e.rule.Short()), cause.rule)
	}
}

// namesAt returns the names that an entrance is known to serve, by its certificates or, where
// it and its address have none, by its owner's word.
func (c *comparison) namesAt(e *entrance) (names []string) {
	if e.https {
		return c.before.source(e).ServedNames()
	}
	secure := lists.Filter(c.before.byIP[e.ip], isHTTPS)
	for _, other := range secure {
		names = append(names, c.namesAt(other)...)
	}
	if len(secure) == 0 && slices.Contains(c.LB.Rules, e.rule) {
		names = c.Domains
	}
	return lists.Distinct(names)
}

// knownToServe returns the entrances that have a name, by namesAt.
func (c *comparison) knownToServe(name string) []*entrance {
	if c.servedAt == nil {
		c.servedAt = map[string][]*entrance{}
		for _, e := range c.before.entrances {
			for _, name := range c.namesAt(e) {
				c.servedAt[name] = append(c.servedAt[name], e)
			}
		}
	}
	return slices.Clip(c.servedAt[name])
}
