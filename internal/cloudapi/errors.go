package cloudapi

import (
	"errors"
	"fmt"
	"strings"

	"github.com/safelb/safelb/refs"
)

// ErrStale means that something changed after the plan was made.
var ErrStale = errors.New("the plan is stale")

// ErrIssuedSince is the [ErrStale] that needs no other writer: a certificate that was pending has been issued.
var ErrIssuedSince = fmt.Errorf("%w", ErrStale)

func stalef(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrStale, fmt.Sprintf(format, args...))
}

// Cause says why Google refused a request, where that has a remedy of its own.
type Cause int

// The causes of a [Refusal].
const (
	OtherCause Cause = iota
	TokenRejected
	ScopeMissing
	BillingDisabled
	QuotaProjectDenied
	APIDisabled
	PermissionMissing
	QuotaExhausted
)

// Refusal is a request that Google refused, or an operation that ended in an error.
// It holds no secret that was sent.
type Refusal struct {
	Status  int // the HTTP status, or its equivalent for an operation
	Reason  string
	Message string

	Cause   Cause
	Service refs.Service
	Project string // where the remedy lies, which need not be the resource's project
	Lacking string // the permission or the quota, if that is the cause

	native error
}

// Error gives Google's text.
func (e *Refusal) Error() string { return e.Message }

// Unwrap returns the error that Google's own clients would give.
func (e *Refusal) Unwrap() error { return e.native }

func hasCause(err error, cause Cause) bool {
	refused, ok := errors.AsType[*Refusal](err)
	return ok && refused.Cause == cause
}

// IssuanceFailure means that Google has given up on a managed certificate.
type IssuanceFailure struct {
	Problem string // its state, and what went wrong for each domain
}

// Error gives the problem.
func (e *IssuanceFailure) Error() string { return e.Problem }

// maxListed is how many things a message names before it only counts the rest.
const maxListed = 10

// ListSome joins the first few items, and counts the rest.
func ListSome(items []string, separator string) string {
	if len(items) <= maxListed {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:maxListed], separator), separator, len(items)-maxListed)
}
