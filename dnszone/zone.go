// Package dnszone plans changes to Cloud DNS zones and their records.
//
// [Settings] gives the body that creates or updates a zone, [Plan] gives the
// atomic record changes that a zone needs, and an [Index] answers questions
// about a zone as a resolver would. Records are compared by meaning, not by
// spelling. The package is pure: it does no I/O, gives the same output for the
// same input, and never changes its arguments, though results may share memory
// with them.
package dnszone

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// DNSSEC is a zone's signing state. The zero value keeps the live state.
type DNSSEC string

// The signing states.
const (
	Off      DNSSEC = "off"
	On       DNSSEC = "on"
	Transfer DNSSEC = "transfer" // signed, with key rotation paused for a move between operators
)

// Visibility says who can query a zone. The zero value keeps the live
// visibility, and makes a new zone public.
type Visibility string

// The visibilities.
const (
	Public  Visibility = "public"
	Private Visibility = "private"
)

// Zone is the wanted state of a managed zone. A zero field keeps its live value.
type Zone struct {
	Name string `json:"name"`
	// Project is the ID of the project that holds the zone, if that is not the caller's own.
	Project     string     `json:"project,omitempty"`
	DNSName     string     `json:"dnsName,omitempty"`
	Description string     `json:"description,omitempty"`
	DNSSEC      DNSSEC     `json:"dnssec,omitempty"`
	Visibility  Visibility `json:"visibility,omitempty"`
	// Networks are the VPC networks that see a private zone. Empty but not nil clears them.
	Networks []string `json:"networks,omitzero"`
	// Labels merge by key with the live ones. Empty but not nil clears them.
	Labels map[string]string `json:"labels,omitzero"`
	// Prune deletes the sets that are neither listed nor derived from a [Site].
	Prune   bool     `json:"prune,omitempty"`
	Records []Record `json:"records,omitzero"`
}

// ZeroTTL is the [Record.TTL] that asks for a TTL of 0.
const ZeroTTL = -1

// Record is the wanted state of one record set.
type Record struct {
	// Name is "@", relative to the zone, or absolute with or without the final dot.
	Name string `json:"name"`
	Type string `json:"type"`
	// TTL is in seconds. 0 keeps the live TTL, or gives a new set 300.
	TTL int `json:"ttl,omitempty"`
	// Data holds one record an element. Nil keeps the live data; empty but not nil removes the set.
	Data []string `json:"rrdatas,omitzero"`
	// RoutingPolicy stands in place of Data, and is the whole policy.
	RoutingPolicy *RoutingPolicy `json:"routingPolicy,omitempty"`
}

// RecordSet is a record set in the API's JSON. A deletion must repeat it exactly as it was read.
type RecordSet struct {
	Name          string          `json:"name"`
	Type          string          `json:"type"`
	TTL           int64           `json:"ttl"`
	Data          []string        `json:"rrdatas,omitempty"`
	RoutingPolicy json.RawMessage `json:"routingPolicy,omitempty"`
	Signatures    []string        `json:"signatureRrdatas,omitempty"`
}

// String returns the set on one line, in the order of a zone file.
func (s RecordSet) String() string {
	data := strings.Join(s.Data, ", ")
	if s.routed() {
		data = "(" + cmp.Or(s.Policy().String(), "routing policy") + ")"
	}
	return fmt.Sprintf("%s %d %s %s", s.Name, s.TTL, s.Type, data)
}

func (s RecordSet) routed() bool {
	return len(s.RoutingPolicy) > 0 && string(s.RoutingPolicy) != "null"
}

// Problem is one thing wrong with a [Zone].
type Problem struct {
	Path    string // relative to the zone, such as records[2].rrdatas[0]
	Message string
}

// Problems is everything that is wrong, together. Each error of this package wraps one.
type Problems []Problem

// Error gives one line for each problem.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Path + ": " + p.Message
	}
	return strings.Join(lines, "\n")
}

// err returns nil for no problems. It wraps the others, because == panics on errors that are slices.
func (ps Problems) err() error {
	if len(ps) == 0 {
		return nil
	}
	return fmt.Errorf("%w", ps)
}

func (ps *Problems) addf(path, format string, args ...any) {
	*ps = append(*ps, Problem{path, fmt.Sprintf(format, args...)})
}
