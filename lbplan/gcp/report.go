package gcp

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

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

// How soon it is worth looking again at what no clock predicts.
const (
	recheckCloud  = time.Minute
	recheckPerson = 5 * time.Minute
)

// nextPass returns the earliest time at which a step may be able to move on, or zero.
func nextPass(report runner.Report, now time.Time) (next time.Time) {
	ended := map[lbplan.StepID]bool{}
	for _, s := range report.Steps {
		ended[s.ID] = s.Status == runner.Done || s.Status == runner.Skipped
		isDue := !slices.ContainsFunc(s.After, func(id lbplan.StepID) bool { return !ended[id] }) && (s.Wait == nil || len(s.Wait.Among) == 0)
		var at time.Time
		switch {
		case s.Status == runner.NotStarted && isDue, errors.Is(s.Err, ErrStale):
			at = now
		case s.Needs != "":
			at = now.Add(recheckPerson)
		case !s.Until.IsZero():
			at = s.Until
		case s.Status == runner.Started, s.Status == runner.Waiting, s.Status == runner.Failed && cloudapi.IsTransient(s.Err):
			at = now.Add(recheckCloud)
		default:
			continue
		}
		if next.IsZero() || at.Before(next) {
			next = at
		}
	}
	return next.UTC()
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
