package gcp

import (
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/cloudapi"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/lbplan"
)

// allows may be called by several polls at once, which the caller's functions need not expect.
func (s *settings) allows(h lbplan.Hazard) bool {
	s.asking.Lock()
	defer s.asking.Unlock()
	return slices.ContainsFunc(s.allowed, func(allowed func(lbplan.Hazard) bool) bool { return allowed(h) })
}

// reasonsToHold says of each held step why it is held, and what lets it go.
func reasonsToHold(clearance lbplan.Clearance) map[lbplan.StepID]string {
	reasons := make(map[lbplan.StepID]string, len(clearance.Held))
	for id, hazards := range clearance.Held {
		messages := lists.Distinct(lists.Map(hazards, func(h lbplan.Hazard) string { return h.Message }))
		reasons[id] = "held back, with all that follows it. " + cloudapi.ListSome(messages, " ") + " To let it go, add " + flagsFor(hazards)
		if len(clearance.Later) > 0 {
			reasons[id] += "; what is held then also needs " + flagsFor(clearance.Later)
		}
	}
	return reasons
}

func flagsFor(hazards []lbplan.Hazard) string {
	return strings.Join(lists.Distinct(lists.Map(hazards, lbplan.Hazard.AllowFlag)), " ")
}
