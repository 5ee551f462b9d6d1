package lbplan

import (
	"cmp"
	"errors"

	"github.com/safelb/safelb/internal/diagnosis"
	"github.com/safelb/safelb/internal/hazard"
	"github.com/safelb/safelb/internal/intent"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/plan"
	"github.com/safelb/safelb/internal/reads"
	"github.com/safelb/safelb/internal/report"
	"github.com/safelb/safelb/internal/schedule"
)

func toPlan(r *plan.Result) *Plan {
	return &Plan{
		Steps:   lists.Map(r.Steps, toStep),
		Notes:   convert(r.Notes, toNote),
		Publish: toOwnerRecords(r.Publish), Reads: toReads(r.Reads), Relies: r.Relies, Share: (*Share)(r.Share),
	}
}

func toNote(n report.Note) Note {
	return Note{Warning: n.Warning, Message: n.Message, Code: Code(n.Code), Domain: n.Domain}
}

func toProblem(p report.Problem) Problem {
	return Problem{Code: cmp.Or(Code(p.Code), InvalidSpec), Domain: p.Domain, Path: p.Path, Message: p.Message}
}

func toStep(s *schedule.Step) Step {
	step := Step{
		ID: StepID(s.ID), After: convert(s.After(), func(id string) StepID { return StepID(id) }),
		Action: s.Action, Subject: s.Subject, Reason: s.Reason,
		Hazards: convert(s.Hazards, func(h hazard.Hazard) Hazard { return Hazard{HazardKind(h.Kind), h.Subject, h.Loss, h.Message} }),
		Records: (*RecordChange)(s.Records),
	}
	if w := s.Write; w != nil {
		step.Write = &Write{
			Resource: w.Resource, Method: Method(w.Method), Body: w.Body, Edit: (*ListEdit)(w.Edit), Expect: w.Expect, Unissued: w.Unissued,
			Changes: convert(w.Changes, func(c schedule.FieldChange) FieldChange { return FieldChange(c) }), Routes: w.Routes,
		}
	}
	if w := s.Wait; w != nil {
		step.Wait = &Wait{
			Until: Condition(w.Until), Duration: w.Duration, Resource: w.Resource, Groups: w.Groups, Names: w.Names, Addresses: w.Addresses,
			Rules: w.Rules, Among: convert(w.Among, func(s *schedule.Step) StepID { return StepID(s.ID) }), Count: w.Count,
		}
	}
	return step
}

func toOwnerRecords(records []diagnosis.OwnerRecord) []OwnerRecord {
	return convert(records, func(r diagnosis.OwnerRecord) OwnerRecord {
		return OwnerRecord{Domain: r.Domain, Name: r.Name, Type: r.Type, Data: r.Data, When: PublishTime(r.When)}
	})
}

func toReads(list []reads.Read) []Read {
	return convert(list, func(r reads.Read) Read { return Read(r) })
}

func toDomainStatus(d diagnosis.Domain) DomainStatus {
	return DomainStatus{
		Domain: d.Name, State: DomainState(d.State), Certificate: d.Certificate, Replacement: d.Replacement, Expires: d.Expires,
		Zone: d.Zone, Publish: toOwnerRecords(d.Publish), Problems: d.Problems, Next: d.Next,
		ProblemCodes: convert(d.ProblemCodes, func(c report.Code) Code { return Code(c) }), NextCode: Code(d.NextCode),
	}
}

// toSpec is for an imported spec, which has no uploads or zones.
func toSpec(s *intent.Spec) *Spec {
	if s == nil {
		return nil
	}
	c := s.Certificates
	return &Spec{
		Project: s.Project, Name: s.Name, Adopt: Adoption(s.Adopt), Type: s.Type, Region: s.Region, Domains: s.Domains,
		Formerly: s.Formerly, Omitted: Omitted(s.Omitted), Clear: s.Clear,
		Certificates: Certificates{
			Mode: CertificateMode(c.Mode), Map: c.Map, Authorization: Authorization(c.Authorization), IssuanceConfig: c.IssuanceConfig, Existing: c.Existing,
		},
		SSLPolicy: s.SSLPolicy, SSLPolicyRef: s.SSLPolicyRef, HTTPSProxy: s.HTTPSProxy, HTTPProxy: s.HTTPProxy, HTTPS: Listener(s.HTTPS), HTTP: Listener(s.HTTP),
		Frontends: convert(s.Frontends, func(f intent.FrontendSpec) Frontend { return Frontend(f) }),
		URLMap:    s.URLMap, HTTPURLMap: s.HTTPURLMap, BackendServices: s.BackendServices, BackendBuckets: s.BackendBuckets, HealthChecks: s.HealthChecks,
		NetworkEndpointGroups: convert(s.NetworkEndpointGroups, func(g intent.EndpointGroupSpec) EndpointGroup { return EndpointGroup(g) }),
	}
}

// toSpecError turns the planner's problems into a *SpecError, and leaves any other error as it is.
func toSpecError(err error) error {
	problems, ok := errors.AsType[report.Problems](err)
	if !ok {
		return err
	}
	refusal := &SpecError{}
	for _, p := range problems {
		refusal.Problems = append(refusal.Problems, toProblem(p))
		if p.Cause != nil {
			refusal.causes = append(refusal.causes, p.Cause)
		}
	}
	return refusal
}
