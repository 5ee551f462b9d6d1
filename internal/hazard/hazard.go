// Package hazard names the risks that a user must allow before a plan is applied.
// Package lbplan documents each kind and its subject.
package hazard

import "fmt"

// Kind is a way in which a step is risky.
type Kind string

// The kinds, as users spell them.
const (
	Outage           Kind = "outage"
	DropsDomain      Kind = "drops-domain"
	WeakensSecurity  Kind = "weakens-security"
	DNSSECOff        Kind = "dnssec-off"
	OverwritesRecord Kind = "overwrites-record"
	ReleasesAddress  Kind = "releases-address"
	DeletesZone      Kind = "deletes-zone"
	UnknownFields    Kind = "unknown-fields"
	ResetsField      Kind = "resets-field"
	Unproven         Kind = "unproven"
)

// Hazard is one risk.
type Hazard struct {
	Kind    Kind
	Subject string // what a user names to allow just this one
	Loss    string // tells apart several losses on one subject, such as "iap"; may be empty
	Message string
}

// New returns a hazard with a formatted message.
func New(kind Kind, subject, format string, args ...any) Hazard {
	return Hazard{Kind: kind, Subject: subject, Message: fmt.Sprintf(format, args...)}
}

// Dropped returns the hazard of a name that stops being served.
func Dropped(name string) Hazard {
	return Hazard{Kind: DropsDomain, Subject: name, Message: name + " is served now, and will not be."}
}
