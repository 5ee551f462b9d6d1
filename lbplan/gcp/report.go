package gcp

import (
	"cmp"
	"errors"
	"strings"

	"github.com/safelb/safelb/internal/cloudapi"
	"github.com/safelb/safelb/internal/runner"
	"github.com/safelb/safelb/lbplan"
)

// resultOf puts the runner's report in the form that callers keep.
func resultOf(plan *lbplan.Plan, report runner.Report) *Result {
	result := &Result{Project: plan.Project, Name: plan.Name, Publish: report.Publish}
	for _, s := range report.Steps {
		switch s.Status {
		case runner.NotStarted:
			result.NotStarted = append(result.NotStarted, s.ID)
		case runner.Started, runner.Waiting, runner.Held:
			why := cmp.Or(s.Remark, "the run ended before it was checked")
			result.Waiting = append(result.Waiting, Waiting{
				Step: s.ID, Action: s.Action, Subject: s.Subject, Code: awaitedBy(s), Why: why, Until: s.Until, Held: s.Status == runner.Held, Needs: s.Needs,
			})
		case runner.Done, runner.Skipped:
			result.Done = append(result.Done, s.ID)
			if s.Remark != "" {
				result.Unconfirmed = append(result.Unconfirmed, Unconfirmed{Step: s.ID, Action: s.Action, Subject: s.Subject, Why: s.Remark})
			}
		case runner.Failed:
			result.Failed = append(result.Failed, failureOf(s))
		}
	}
	return result
}

var conditionCodes = map[lbplan.Condition]lbplan.Code{
	lbplan.Issued: lbplan.AwaitIssuance, lbplan.Healthy: lbplan.AwaitBackend, lbplan.Ready: lbplan.AwaitBackend, lbplan.Moved: lbplan.PublishRecords,
}

// awaitedBy returns the code of what a step that has not ended waits for.
func awaitedBy(s runner.StepState) lbplan.Code {
	switch {
	case s.Status == runner.Held:
		return lbplan.AllowHazard
	case s.Needs != "":
		return lbplan.PublishRecords
	case s.Wait == nil:
		return lbplan.AwaitWrite
	}
	return cmp.Or(conditionCodes[s.Wait.Until], lbplan.AwaitSpread)
}

var eventKinds = map[runner.Status]EventKind{
	runner.Started: StepStarted, runner.Waiting: StepWaiting, runner.Held: StepWaiting,
	runner.Done: StepDone, runner.Skipped: StepSkipped, runner.Failed: StepFailed,
}

func eventOf(s runner.StepState) Event {
	event := Event{Kind: eventKinds[s.Status], Step: s.ID, Action: s.Action, Subject: s.Subject, Message: s.Remark, Until: s.Until, Needs: s.Needs}
	if event.Kind == StepWaiting {
		event.Code = awaitedBy(s)
	}
	if s.Status == runner.Failed {
		failure := failureOf(s)
		event.Message = failure.Cause + "; " + failure.Advice
	}
	return event
}

func failureOf(s runner.StepState) Failure {
	advice := adviceFor(s.Err)
	return Failure{
		Step: s.ID, Action: s.Action, Subject: s.Subject,
		Cause: strings.TrimSuffix(s.Err.Error(), "; "+advice), Advice: advice, Err: s.Err,
	}
}

func adviceFor(err error) string {
	if known, ok := errors.AsType[remedy](err); ok {
		return known.advice()
	}
	switch {
	case errors.Is(err, ErrVetoed):
		return "apply again once the step may run; what is done stays done"
	case errors.Is(err, ErrStale):
		return "plan again, and review what has changed"
	case cloudapi.IsTransient(err):
		return "apply again once the API answers"
	default:
		return "fix the cause and apply again; what is done stays done"
	}
}
