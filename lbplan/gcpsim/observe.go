package gcpsim

import (
	"net/netip"
	"slices"

	"github.com/safelb/safelb/refs"
)

// topic is something that can change: a resource, an IP address, a node of a zone, or
// a name (which zones start there, and which certificates and entries have it).
type topic struct {
	ref  refs.Ref
	ip   netip.Addr
	zone *zone
	name string
}

// observer is a computation that runs again when what it last read changes, or when
// the first moment that it waited for comes. This keeps the checks incremental.
type observer struct {
	serial int
	run    func(*look)
	dirty  bool
	alarm  moment
}

type observers struct {
	readers map[topic]map[*observer]bool
	woken   []*observer
}

func newObservers() observers { return observers{readers: map[topic]map[*observer]bool{}} }

func (s *Server) newObserver(run func(*look)) *observer {
	return &observer{serial: s.nextSerial(), run: run, alarm: never}
}

func (s *observers) wake(o *observer) {
	if !o.dirty {
		o.dirty = true
		s.woken = append(s.woken, o)
	}
}

func (s *observers) touch(t topic) {
	readers := s.readers[t]
	for o := range readers {
		s.wake(o)
	}
	clear(readers)
}

// notify runs the woken observers, in a fixed order.
func (s *Server) notify() {
	for len(s.woken) > 0 {
		batch := s.woken
		s.woken = nil
		slices.SortFunc(batch, func(a, b *observer) int { return a.serial - b.serial })
		for _, o := range batch {
			o.dirty = false
			s.runObserver(o)
		}
	}
}

func (s *Server) runObserver(o *observer) {
	l := s.lookAt(s.now)
	l.observer = o
	o.run(l)
	if l.next != o.alarm {
		if o.alarm = l.next; l.next != never {
			s.schedule(l.next, func() {
				if o.alarm == s.now {
					s.wake(o)
				}
			})
		}
	}
}

// look is one reading of the simulator at a moment, which may lie ahead.
type look struct {
	*Server
	at       moment
	next     moment    // the first later moment that would change the reading
	observer *observer // nil if nothing needs to hear of changes
	sample   bool      // see one front end, not all of them
}

func (s *Server) lookAt(at moment) *look { return &look{Server: s, at: at, next: never} }

func (l *look) read(t topic) {
	if l.observer != nil {
		addTo(l.readers, t, l.observer)
	}
}

func (l *look) reached(m moment) bool {
	if m > l.at {
		l.next = min(l.next, m)
	}
	return m <= l.at
}
