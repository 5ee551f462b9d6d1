// Package terraform says what a Terraform or OpenTofu plan will break, and turns a state into specs.
//
// It works offline, from the JSON of "terraform show -json". Whatever Terraform marks as
// sensitive stays out of all that it returns, errors included.
package terraform

import (
	"io"
	"slices"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/terraform/forecast"
	"github.com/safelb/safelb/internal/terraform/tffile"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/routes"
)

// Refused is the code of a call that Google will turn down. Every other code is a hazard's.
const Refused lbplan.HazardKind = "refused"

// Report says what applying a plan will do. It is plain data that survives JSON.
type Report struct {
	// Changes counts the resources that the plan changes, of the kinds that safelb knows.
	Changes int `json:"changes"`
	// Findings is empty for a harmless plan. The most urgent come first.
	Findings []Finding `json:"findings"`
	// Allowed holds those that [Report.Allow] has taken out of Findings.
	Allowed []Finding `json:"allowed,omitempty"`
	Moves   []Move    `json:"moves,omitempty"`
	Notes   []string  `json:"notes,omitempty"`
}

// Finding is one thing that the apply breaks, or may.
type Finding struct {
	Code lbplan.HazardKind `json:"code"`
	// Subject is a domain wherever one is known to suffer, and else a resource's name.
	Subject string `json:"subject"`
	// Loss tells apart several losses on one subject, as in a [lbplan.Hazard].
	Loss string `json:"loss,omitempty"`
	// Resource names what the domain suffers through, where a plan of safelb's has that as the subject.
	Resource string `json:"resource,omitempty"`
	// Address is Terraform's, of the instance whose change is to blame.
	Address string `json:"address"`
	Message string `json:"message"`
	// Seconds is about how long an outage lasts. It is 0 for one that does not end by itself.
	Seconds int `json:"seconds,omitempty"`
	// Possible says that it depends on an order of calls which the plan leaves open, or does not show.
	Possible bool `json:"possible,omitempty"`

	// Advice says what to do instead. At most one of HCL and Spec shows how.
	Advice string `json:"advice"`
	HCL    string `json:"hcl,omitempty"`
	Spec   string `json:"spec,omitempty"`
}

// Move holds the requests that a change to a URL map, or to a proxy's choice of one, routes differently.
type Move struct {
	Address string `json:"address"`
	URLMap  string `json:"urlMap"`
	routes.Difference
}

// Check reads a plan of at most 256 MiB, in UTF-8 or UTF-16. Its error, for a file that is
// not a plan, names the command that makes one.
func Check(plan io.Reader) (*Report, error) {
	file, err := tffile.ReadPlan(plan)
	if err != nil {
		return nil, err
	}
	result := forecast.Make(file)
	report := &Report{Changes: result.Changes, Findings: []Finding{}, Notes: result.Notes}
	for _, f := range result.Findings {
		report.Findings = append(report.Findings, Finding{
			Code: lbplan.HazardKind(f.Kind), Subject: f.Subject, Loss: f.Loss, Resource: f.Resource, Address: f.Address, Message: f.Message,
			Seconds: int(f.Lasts.Seconds()), Possible: f.IsPossible, Advice: f.Text, HCL: f.HCL, Spec: f.Spec,
		})
	}
	report.Moves = lists.Map(result.Moves, func(m forecast.Move) Move { return Move(m) })
	return report, nil
}

// Allow moves to Allowed each finding that is allowed as a hazard, by its subject or by its resource.
func (r *Report) Allow(allowed func(lbplan.Hazard) bool) {
	if r == nil || allowed == nil {
		return
	}
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool {
		isAllowed := allowed(f.hazardOn(f.Subject)) || f.Resource != "" && allowed(f.hazardOn(f.Resource))
		if isAllowed {
			r.Allowed = append(r.Allowed, f)
		}
		return isAllowed
	})
}

func (f Finding) hazardOn(subject string) lbplan.Hazard {
	return lbplan.Hazard{Kind: f.Code, Subject: subject, Loss: f.Loss, Message: f.Message}
}
