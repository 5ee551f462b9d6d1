package gcpsim

import (
	"strings"
	"time"

	"github.com/safelb/safelb/refs"
)

const accepted = "ACCEPTED"

// acceptDelay is how long a new Private Service Connect group is PENDING.
var acceptDelay = bounds{10 * time.Second, 30 * time.Second}

// pscConnection is a Private Service Connect group's link to a service attachment.
type pscConnection struct {
	answered moment
	status   string // from then on
}

// SetAttachmentStatus sets the status of every connection to a service attachment, given by its
// path or link: PENDING, REJECTED, CLOSED, NEEDS_ATTENTION or ACCEPTED.
func (s *Server) SetAttachmentStatus(attachment, status string) {
	s.changeWorld(func() {
		s.attachments[attachmentKey(attachment)] = status
		for group := range s.connections {
			if r := s.get(group); r != nil {
				r.forgetJSON()
			}
		}
	})
}

func attachmentKey(spelling string) string {
	return spelling[max(0, strings.Index(spelling, "projects/")):]
}

// requestConnection asks the producer to accept a new group. A seeded one keeps the status that it states.
func (s *Server) requestConnection(r *resource) {
	if r.ref.Kind != refs.NetworkEndpointGroups || !hasAttachment(r.body) {
		return
	}
	c := pscConnection{s.after(acceptDelay, r.ref.Name), accepted}
	if stated := r.body.object("pscData").text("pscConnectionStatus"); s.seeding && stated != "" {
		c.status = stated
	}
	s.connections[r.ref] = c
	r.forgetJSON()
	s.schedule(c.answered, r.forgetJSON)
}

// hasAttachment is false for a group that leads to one of Google's APIs.
func hasAttachment(group object) bool {
	return strings.Contains(group.text("pscTargetService"), "/serviceAttachments/")
}

// connectionStatus is empty for a group with no service attachment.
func (l *look) connectionStatus(group refs.Ref, body object) string {
	c, connected := l.connections[group]
	switch status := l.attachments[attachmentKey(body.text("pscTargetService"))]; {
	case !hasAttachment(body):
		return ""
	case !connected || !l.reached(c.answered):
		return "PENDING"
	case status != "":
		return status
	}
	return c.status
}

func (s *Server) showGroup(r *resource) object {
	status := s.lookAt(s.now).connectionStatus(r.ref, r.body)
	if status == "" {
		return r.body
	}
	return r.body.with(object{"pscData": r.body.object("pscData").with(object{"pscConnectionStatus": status})})
}
