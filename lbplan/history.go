package lbplan

import (
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/internal/world"
	"github.com/safelb/safelb/refs"
)

// History is Google's record of recent changes, from which a plan learns how much of each
// wait is left. Where it says nothing, a wait runs in full. All its times are by Google's clock.
type History struct {
	// ReadAt is when the record was read. Ages count up to then, also those that come
	// from the timestamps in resources, so this machine's clock plays no part.
	ReadAt time.Time `json:"readAt"`
	// Since says how far back the record is complete, for each collection of Compute's
	// operations and each managed zone that could be read.
	Since map[refs.Ref]time.Time `json:"since,omitempty"`
	// Writes says when the last operation on a Compute resource ended. For one that still runs, it is ReadAt.
	Writes map[refs.Ref]time.Time `json:"writes,omitempty"`
	// Writers says the same for each writer of a URL map, where some writes concern only the spec that made them.
	// Those are under a signature of the spec's name, and all others under "".
	Writers map[refs.Ref]map[string]time.Time `json:"writers,omitempty"`
	// Zones holds the changes of each managed zone, newest first.
	Zones map[refs.Ref][]ZoneChange `json:"zones,omitempty"`
}

// ZoneChange is one past change to a zone's record sets.
type ZoneChange struct {
	At      time.Time           `json:"at"` // when it started; for one that is still pending, the history's ReadAt
	Deleted []dnszone.RecordSet `json:"deleted,omitempty"`
	Added   []dnszone.RecordSet `json:"added,omitempty"`
}

// concerning returns the record without the writes to a URL map that concern only other specs.
func (h History) concerning(owners []string) History {
	h.Writes = schedule.WritesConcerning(owners, h.Writes, h.Writers)
	return h
}

func (h History) internal() world.History {
	zones := make(map[refs.Ref][]world.ZoneChange, len(h.Zones))
	for zone, changes := range h.Zones {
		zones[zone] = convert(changes, func(c ZoneChange) world.ZoneChange { return world.ZoneChange(c) })
	}
	return world.History{ReadAt: h.ReadAt, Since: h.Since, Writes: h.Writes, Zones: zones}
}
