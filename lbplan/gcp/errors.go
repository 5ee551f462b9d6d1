package gcp

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/safelb/safelb/internal/cloudapi"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

var (
	// ErrStale means that something changed after the plan was made. Plan again.
	ErrStale = cloudapi.ErrStale
	// ErrUnsafe means that a plan which was built or edited by hand fails [lbplan.Verify].
	// Waiting does not help. The error also holds the [*lbplan.Violation], if there is one.
	ErrUnsafe = errors.New("the plan cannot be shown to be safe")
	// ErrVetoed means that a [BeforeStep] function refused a step.
	ErrVetoed = errors.New("the caller vetoed it")
	// ErrIncomplete means that an API kept answering with only part of a list.
	// It is the same value as [lbplan.ErrIncomplete].
	ErrIncomplete = lbplan.ErrIncomplete
)

// explain wraps a refusal or a failure to get a token in the public type that has its remedy.
func explain(err error) error {
	refused, ok := errors.AsType[*cloudapi.Refusal](err)
	if !ok {
		return &CredentialsError{Err: err}
	}
	answer := &APIError{Status: refused.Status, Reason: refused.Reason, Message: refused.Message, native: refused}
	switch refused.Cause {
	case cloudapi.TokenRejected, cloudapi.ScopeMissing:
		return &CredentialsError{Err: answer}
	case cloudapi.BillingDisabled:
		return &BillingError{Project: refused.Project, Err: answer}
	case cloudapi.QuotaProjectDenied:
		return &QuotaProjectError{Project: refused.Project, Err: answer}
	case cloudapi.APIDisabled:
		return &DisabledError{Project: refused.Project, Service: refused.Service, Err: answer}
	case cloudapi.PermissionMissing:
		return &PermissionError{Project: refused.Project, Permission: refused.Lacking, Err: answer}
	case cloudapi.QuotaExhausted:
		return &QuotaError{Project: refused.Project, Quota: refused.Lacking, Err: answer}
	default:
		return answer
	}
}

// HazardError holds the hazards of a plan that were not allowed. Nothing was written.
type HazardError struct {
	Hazards []lbplan.Hazard
}

// Error gives one line for each hazard.
func (e *HazardError) Error() string {
	e = cmp.Or(e, &HazardError{})
	lines := make([]string, len(e.Hazards))
	for i, h := range e.Hazards {
		lines[i] = fmt.Sprintf("%s=%s: %s", h.Kind, h.Name(), h.Message)
	}
	return "nothing was written, because the plan has hazards that were not allowed:\n  " + cloudapi.ListSome(lines, "\n  ")
}

// APIError is a request that Google refused, or an operation that ended in an error.
type APIError struct {
	Status  int    // the HTTP status, or its equivalent for an operation
	Reason  string // such as resourceNotReady or FAILED_PRECONDITION; may be empty
	Message string // Google's text, with what is wrong in each field, less any secret that was sent

	native error
}

// Unwrap leads to the same answer, also less any secret, as Google's clients give it:
// an *apierror.APIError around a *googleapi.Error.
func (e *APIError) Unwrap() error { return cmp.Or(e, &APIError{}).native }

// Error gives Google's text with the status and the reason.
func (e *APIError) Error() string {
	e = cmp.Or(e, &APIError{})
	return fmt.Sprintf("%s (%s)", e.Message, strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.Status, e.Reason)))
}

// remedy is an error that can say what to do about it. Its text ends with that advice.
type remedy interface {
	error
	advice() string
}

// CredentialsError means that there are no credentials, that they could not be exchanged
// for a token, or that Google rejected the token or its scopes.
type CredentialsError struct {
	Err error
}

// Error gives the cause and what to run.
func (e *CredentialsError) Error() string {
	e = cmp.Or(e, &CredentialsError{})
	return fmt.Sprintf("no usable Google Cloud credentials: %v; %s", e.Err, e.advice())
}

// Unwrap returns the cause.
func (e *CredentialsError) Unwrap() error { return cmp.Or(e, &CredentialsError{}).Err }

func (e *CredentialsError) advice() string {
	if refused, ok := errors.AsType[*cloudapi.Refusal](e.Err); ok && refused.Cause == cloudapi.ScopeMissing {
		return "get a token with the scope " + scope + ": on a VM or a node pool, set the access scope cloud-platform; " +
			"elsewhere run `gcloud auth application-default login` without --scopes"
	}
	switch cause := fmt.Sprint(e.Err); {
	case strings.Contains(cause, "iam.serviceAccounts.getAccessToken"):
		return "grant the caller roles/iam.serviceAccountTokenCreator on the service account that it impersonates, " +
			"or roles/iam.workloadIdentityUser if the caller is federated"
	case strings.Contains(cause, "attribute condition"), strings.Contains(cause, "invalid_target"):
		return "check the audience and the attribute condition of the workload identity provider"
	}
	return "run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS to a credentials file"
}

// PermissionError means that the caller lacks an IAM permission.
type PermissionError struct {
	Project    string // where to grant it; with Shared VPC, that can be the host project
	Permission string // such as compute.urlMaps.update
	Err        *APIError
}

// Error names the permission and says how to grant it.
func (e *PermissionError) Error() string {
	e = cmp.Or(e, &PermissionError{})
	return fmt.Sprintf("permission %s is missing: %v; %s", e.Permission, e.Err, e.advice())
}

// Unwrap returns Google's answer.
func (e *PermissionError) Unwrap() error { return cmp.Or(e, &PermissionError{}).Err }

func (e *PermissionError) advice() string {
	return fmt.Sprintf("grant a role that has it: `gcloud projects add-iam-policy-binding %s --member=PRINCIPAL --role=%s`",
		e.Project, roleWith(e.Permission))
}

// DisabledError means that an API is not enabled in a project.
type DisabledError struct {
	Project string
	Service refs.Service
	Err     *APIError
}

// Error names the API and says how to enable it.
func (e *DisabledError) Error() string {
	e = cmp.Or(e, &DisabledError{})
	return fmt.Sprintf("%s is not enabled in project %s; %s", e.Service, e.Project, e.advice())
}

// Unwrap returns Google's answer.
func (e *DisabledError) Unwrap() error { return cmp.Or(e, &DisabledError{}).Err }

func (e *DisabledError) advice() string {
	enable := fmt.Sprintf("run `gcloud services enable %s --project=%s`", e.Service, e.Project)
	if e.Service == refs.CloudRun {
		return enable + ", and see that the caller has roles/run.viewer"
	}
	return enable
}

// BillingError means that a project has no open billing account.
type BillingError struct {
	Project string
	Err     *APIError
}

// Error names the project and says how to enable billing.
func (e *BillingError) Error() string {
	e = cmp.Or(e, &BillingError{})
	return fmt.Sprintf("billing is not enabled for project %s: %v; %s", e.Project, e.Err, e.advice())
}

// Unwrap returns Google's answer.
func (e *BillingError) Unwrap() error { return cmp.Or(e, &BillingError{}).Err }

func (e *BillingError) advice() string {
	return fmt.Sprintf("link an open billing account: `gcloud billing projects link %s --billing-account=ACCOUNT`", e.Project)
}

// QuotaProjectError means that the credentials name no project to charge requests to,
// or one that the caller may not use.
type QuotaProjectError struct {
	Project string // the quota project; empty if there is none
	Err     *APIError
}

// Error says how to get a quota project that Google takes.
func (e *QuotaProjectError) Error() string {
	e = cmp.Or(e, &QuotaProjectError{})
	return fmt.Sprintf("the credentials have no usable quota project: %v; %s", e.Err, e.advice())
}

// Unwrap returns Google's answer.
func (e *QuotaProjectError) Unwrap() error { return cmp.Or(e, &QuotaProjectError{}).Err }

func (e *QuotaProjectError) advice() string {
	const choose = "choose one that you may use: `gcloud auth application-default set-quota-project PROJECT`"
	if e.Project == "" {
		return choose
	}
	return fmt.Sprintf("grant the caller roles/serviceusage.serviceUsageConsumer on the quota project %s, or %s", e.Project, choose)
}

// QuotaError means that a quota on resources has run out, so that retrying does not help.
type QuotaError struct {
	Project string
	Quota   string // such as SSL_CERTIFICATES; the kind of resource if Google names no quota
	Err     *APIError
}

// Error names the quota and says where to raise it.
func (e *QuotaError) Error() string {
	e = cmp.Or(e, &QuotaError{})
	return fmt.Sprintf("quota %s has run out: %v; %s", e.Quota, e.Err, e.advice())
}

// Unwrap returns Google's answer.
func (e *QuotaError) Unwrap() error { return cmp.Or(e, &QuotaError{}).Err }

func (e *QuotaError) advice() string {
	return "delete what is unused or ask for more at https://console.cloud.google.com/iam-admin/quotas?project=" + e.Project + ", then apply again"
}

// IssuanceError means that Google has given up on a managed certificate.
type IssuanceError struct {
	Problem string // its state, and what went wrong for each domain
}

// Error gives the problem and what to do.
func (e *IssuanceError) Error() string {
	e = cmp.Or(e, &IssuanceError{})
	return "the certificate will never be issued: " + e.Problem + "; " + e.advice()
}

func (e *IssuanceError) advice() string {
	return "fix the cause and plan again, which replaces the certificate"
}
