package lbplan

import "github.com/safelb/safelb/internal/lists"

// HazardKind names a way in which a step is risky.
type HazardKind string

// The kinds of hazard, with what each has as its subject.
const (
	Outage           HazardKind = "outage"            // a domain, or the name of a resource on the path of every domain
	DropsDomain      HazardKind = "drops-domain"      // the domain
	WeakensSecurity  HazardKind = "weakens-security"  // the resource's name
	DNSSECOff        HazardKind = "dnssec-off"        // the zone's name
	OverwritesRecord HazardKind = "overwrites-record" // the record's name, without the final dot
	ReleasesAddress  HazardKind = "releases-address"  // the address's name
	DeletesZone      HazardKind = "deletes-zone"      // the zone's name
	UnknownFields    HazardKind = "unknown-fields"    // the resource's name
	ResetsField      HazardKind = "resets-field"      // the resource's name
	// Unproven means that the step may be safe, and that safelb cannot show it.
	Unproven HazardKind = "unproven" // a domain, or a resource's name
)

// HazardKinds lists every kind of hazard.
func HazardKinds() []HazardKind {
	return []HazardKind{
		Outage, DropsDomain, WeakensSecurity, DNSSECOff,
		OverwritesRecord, ReleasesAddress, DeletesZone, UnknownFields, ResetsField, Unproven,
	}
}

// Hazard is a risk that must be allowed before a plan is applied.
type Hazard struct {
	Kind    HazardKind `json:"kind"`
	Subject string     `json:"subject"`
	// Loss is a short code, such as "iap" or "cloud-armor", that tells apart several
	// losses on one subject. It may be empty.
	Loss    string `json:"loss,omitempty"`
	Message string `json:"message"`
}

// Name returns what allows this hazard and no other loss: SUBJECT:LOSS, or the subject if it has no Loss.
func (h Hazard) Name() string {
	if h.Loss == "" {
		return h.Subject
	}
	return h.Subject + ":" + h.Loss
}

// Hazards returns the hazards of all steps, each once, in the order of the steps.
func (p *Plan) Hazards() []Hazard {
	var hazards []Hazard
	for i := range p.steps() {
		hazards = append(hazards, p.Steps[i].Hazards...)
	}
	return lists.Distinct(hazards)
}
