package world

import (
	"slices"
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/hostname"
	"github.com/safelb/safelb/internal/issuance"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// Google stamps some changes when they begin. They count as made this much later.
const (
	creationMargin = 5 * time.Minute // after a resource's creation time, until its operation is done
	updateMargin   = time.Minute     // after Certificate Manager's updateTime
	dnsMargin      = 2 * time.Minute // after a change's startTime, until every name server has it
)

// History is Google's record of recent changes. It comes from an lbplan.History, which
// documents the fields. The zero History knows nothing.
type History struct {
	ReadAt time.Time
	Since  map[refs.Ref]time.Time
	Writes map[refs.Ref]time.Time
	Zones  map[refs.Ref][]ZoneChange
}

// ZoneChange is one change to a zone's record sets.
type ZoneChange struct {
	At             time.Time
	Deleted, Added []dnszone.RecordSet
}

// Age is how long ago something happened, at the least. The zero Age is unknown.
type Age struct {
	Known bool
	// Recent says that the record shows the event. Otherwise it lies before the record's start.
	Recent  bool
	AtLeast time.Duration // 0 while it is still under way
}

// Left returns what remains of a delay that began with the event: all of it, if the age is unknown.
func (a Age) Left(delay time.Duration) time.Duration { return max(delay-a.AtLeast, 0) }

// Shown is like Left, but gives nothing unless the record shows the event. It is for a wait
// that only an interrupted run calls for, which no plan would have without a record.
func (a Age) Shown(delay time.Duration) time.Duration {
	if !a.Recent {
		return 0
	}
	return a.Left(delay)
}

// Latest returns the age of the last of some events. It is unknown if any of theirs is.
func Latest(first Age, others ...Age) Age {
	for _, other := range others {
		first = Age{Known: first.Known && other.Known, Recent: first.Recent || other.Recent, AtLeast: min(first.AtLeast, other.AtLeast)}
	}
	return first
}

// ageOf returns the age of one of Google's timestamps, in whole seconds.
func (h *History) ageOf(stamp time.Time, margin time.Duration) Age {
	if h.ReadAt.IsZero() || stamp.IsZero() {
		return Age{}
	}
	return Age{Known: true, Recent: true, AtLeast: max(h.ReadAt.Sub(stamp.Add(margin)), 0).Truncate(time.Second)}
}

// ageOfUnlisted returns the age of whatever the record of a place does not show.
func (h *History) ageOfUnlisted(place refs.Ref, margin time.Duration) Age {
	age := h.ageOf(h.Since[place], margin)
	age.Recent = false
	return age
}

// Changed returns the age of the last write to a resource. For Compute, that may be its deletion.
func (l *Live) Changed(r refs.Ref) Age {
	h, resource := &l.History, view.Resource(l.Resources[r])
	if r.Kind.Service() == refs.CertificateManager {
		return h.ageOf(resource.Updated(), updateMargin)
	}
	if r.Kind.Service() != refs.Compute {
		return Age{}
	}
	if at, isListed := h.Writes[r]; isListed {
		return h.ageOf(at, 0)
	}
	scope := operationsOf(r)
	if resource.Created().After(h.Since[scope]) {
		return Age{} // the record lacks even its creation
	}
	return h.ageOfUnlisted(scope, 0)
}

// Created returns the age of a resource. A later write does not reset it.
func (l *Live) Created(r refs.Ref) Age {
	created, changed := l.History.ageOf(view.Resource(l.Resources[r]).Created(), creationMargin), l.Changed(r)
	if changed.Known && changed.AtLeast >= created.AtLeast {
		return changed
	}
	return created
}

// Issued returns the age of a managed certificate's current leaf. It is unknown for one that is not issued.
func (l *Live) Issued(certificate refs.Ref) Age {
	return l.History.ageOf(issuance.IssuedBy(view.Certificate(l.Resources[certificate]).Chain()), 0)
}

// OldSet is a record set that a zone has deleted or replaced.
type OldSet struct {
	dnszone.RecordSet
	Gone Age
}

// Left returns how much longer resolvers may hold the set.
func (s OldSet) Left() time.Duration { return s.Gone.Left(time.Duration(s.TTL) * time.Second) }

// Cached returns the old sets of a zone that resolvers may still hold, newest first.
// They are known to be all if the record of its changes reaches back a day or more.
func (l *Live) Cached(zone refs.Ref) (sets []OldSet, known bool) {
	h := &l.History
	for _, change := range h.Zones[zone] {
		for _, set := range change.Deleted {
			if old := (OldSet{set, h.ageOf(change.At, dnsMargin)}); old.Left() > 0 {
				sets = append(sets, old)
			}
		}
	}
	return sets, h.ageOfUnlisted(zone, 0).AtLeast >= 24*time.Hour
}

// RecordsChanged returns a function that gives the age of the last change to a name's sets
// in a zone, of the given types or else of any.
func (l *Live) RecordsChanged(zone refs.Ref) func(name string, types ...string) Age {
	type event struct {
		recordType string
		age        Age
	}
	h, events := &l.History, map[string][]event{}
	for _, change := range h.Zones[zone] {
		for _, set := range slices.Concat(change.Deleted, change.Added) {
			name := hostname.Fold(set.Name)
			events[name] = append(events[name], event{set.Type, h.ageOf(change.At, dnsMargin)})
		}
	}
	return func(name string, types ...string) Age {
		age := h.ageOfUnlisted(zone, dnsMargin)
		for _, e := range events[hostname.Fold(name)] {
			if len(types) == 0 || slices.Contains(types, e.recordType) {
				age = Latest(age, e.age)
			}
		}
		return age
	}
}

// ChangedAny returns the age of the last write to any resource of a Compute collection.
// One that has been deleted does not count, since no request passes it any more.
func (l *Live) ChangedAny(collection refs.Ref) Age {
	h := &l.History
	age := h.ageOfUnlisted(operationsOf(collection), 0)
	for r, at := range h.Writes {
		if r.Collection() == collection && l.Resources[r] != nil {
			age = Latest(age, h.ageOf(at, 0))
		}
	}
	return age
}

func operationsOf(r refs.Ref) refs.Ref {
	return refs.Ref{Project: r.Project, Region: r.Region, Zone: r.Zone, Kind: refs.Operations}
}
