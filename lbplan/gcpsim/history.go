package gcpsim

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/safelb/safelb/refs"
)

const (
	historyKey = "_history"
	// clockSkew allows for the time that taking a snapshot takes, and for the clock of whoever took it.
	clockSkew = time.Hour
)

// history is a snapshot's record of the changes that led up to it.
type history struct {
	ReadAt time.Time
	Writes map[refs.Ref]time.Time
	Zones  map[refs.Ref][]pastChange // newest first
}

type pastChange struct {
	At             time.Time
	Deleted, Added []object
}

// moment places a time of the record, which is taken to have been read at the start.
func (h *history) moment(at time.Time) moment { return min(max(at.Sub(h.ReadAt), longAgo), 0) }

// seedHistory lists a snapshot's record as operations and changes, and has resolvers hold the old answers.
func (s *Server) seedHistory(text json.RawMessage, seeded []*resource) error {
	h := history{ReadAt: s.start}
	if text != nil && (decode(text, &h) != nil || h.ReadAt.IsZero()) {
		return errors.New("it is not a record of changes")
	}
	s.addCreations(&h, seeded)
	written := slices.SortedFunc(maps.Keys(h.Writes), refs.Compare)
	slices.SortStableFunc(written, func(a, b refs.Ref) int { return h.Writes[a].Compare(h.Writes[b]) })
	for _, target := range written {
		if target.Kind.Service() != refs.Compute || target.Name == "" {
			return fmt.Errorf("%s is not a resource of Compute", target)
		}
		s.seedOperation(target, h.moment(h.Writes[target]))
	}
	for _, ref := range slices.SortedFunc(maps.Keys(h.Zones), refs.Compare) {
		z := s.zones[ref]
		if z == nil {
			return fmt.Errorf("%s is not in the snapshot", ref)
		}
		if err := s.seedChanges(z, &h); err != nil {
			return err
		}
	}
	s.runUntil(0)
	return nil
}

// addCreations adds the operations that Google would still list, going by the resources' own timestamps.
func (s *Server) addCreations(h *history, seeded []*resource) {
	for _, r := range seeded {
		created, err := time.Parse(time.RFC3339, r.body.text("creationTimestamp"))
		if _, isListed := h.Writes[r.ref]; isListed || err != nil || computeKinds[r.ref.Kind] == nil || s.start.Sub(created) > operationRetentionTime {
			continue
		}
		if h.Writes == nil {
			h.Writes = map[refs.Ref]time.Time{}
		}
		h.Writes[r.ref] = h.ReadAt.Add(created.Sub(s.start))
	}
}

// backdate fills in the timestamps of a seeded resource, so that it has long been settled. It also
// replaces any that lie ahead of the clock, as they can in a snapshot that does not say when it was taken.
func (s *Server) backdate(body object, format func(time.Time) string, fields ...string) {
	for _, field := range fields {
		if at, err := time.Parse(time.RFC3339, body.text(field)); !body.has(field) || err == nil && at.After(s.start.Add(clockSkew)) {
			body[field] = format(s.start.Add(-day))
		}
	}
}

func (s *Server) seedOperation(target refs.Ref, ended moment) {
	ref, verb := s.newComputeOperationRef(target), "patch"
	if s.get(target) == nil {
		verb = "delete"
	}
	at := computeTime(s.start.Add(ended))
	done := object{"status": "DONE", "progress": 100, "insertTime": at, "startTime": at, "endTime": at}
	s.put(ref, s.computeOperation(ref, change{ref: target, verb: verb}).with(done), links{})
	s.schedule(ended+operationRetentionTime, func() { s.remove(ref) })
}

func (s *Server) seedChanges(z *zone, h *history) error {
	for _, past := range slices.Backward(h.Zones[z.ref]) {
		for _, set := range slices.Concat(past.Deleted, past.Added) {
			if !z.canHold(set) {
				return errors.New("a set needs a type, and a name inside its zone")
			}
			s.watchNode(z, domainKey(recordDefaults(set).text("name")))
		}
		ref, change := s.nextChange(z, past.Deleted, past.Added)
		s.put(ref, change.with(object{"status": "done", "startTime": dnsTime(s.start.Add(h.moment(past.At)))}), links{})
	}
	s.cacheOldAnswers(z, h)
	return nil
}

// stillCached returns a zone's changes, back to the oldest that deleted a set which resolvers may still hold.
func (h *history) stillCached(zone refs.Ref) []pastChange {
	for i, past := range slices.Backward(h.Zones[zone]) {
		isCached := func(set object) bool { return h.moment(past.At).Seconds()+set.number("ttl") > 0 }
		if slices.ContainsFunc(past.Deleted, isCached) {
			return h.Zones[zone][:i+1]
		}
	}
	return nil
}

// cacheOldAnswers winds a zone back change by change, to see what it answered, and then restores it.
func (s *Server) cacheOldAnswers(z *zone, h *history) {
	var restore []func()
	remove := func(like object) {
		if held := z.nodes[domainKey(like.text("name"))][like.text("type")]; held != nil {
			s.removeSet(z, held)
			restore = append(restore, func() { s.addSet(z, held) })
		}
	}
	answers := map[*watch]answer{}
	for _, w := range s.watches {
		if !w.ip.IsValid() {
			answers[w] = w.answer
		}
	}
	for _, past := range h.stillCached(z.ref) {
		for _, set := range past.Added {
			remove(set)
		}
		for _, set := range past.Deleted {
			remove(set)
			s.addSet(z, set)
			restore = append(restore, func() { s.removeSet(z, set) })
		}
		for w, next := range answers {
			old := s.lookAt(0).resolve(w.host, w.from)
			if until := h.moment(past.At) + old.staleFor(next); until > 0 {
				w.stale = append(w.stale, cachedAnswer{old, until})
				s.wake(w.observer)
			}
			answers[w] = old
		}
	}
	for _, undo := range slices.Backward(restore) {
		undo()
	}
}
