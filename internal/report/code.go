package report

import (
	"errors"

	"github.com/safelb/safelb/certset"
)

// Code says what kind of thing a message is about. Package lbplan documents each.
type Code string

// The codes of a [Problem]. Those from InvalidDomain on can concern one domain.
const (
	InvalidSpec    Code = "invalid-spec"
	NoLoadBalancer Code = "no-load-balancer"
	NotOwned       Code = "not-owned"
	InvalidDomain  Code = "invalid-domain"
	DomainTaken    Code = "domain-taken"
	LeavesGap      Code = "leaves-gap"
	NoSlot         Code = "no-slot"
	NoQuota        Code = "no-quota"
)

// The codes of what keeps a certificate from being issued, in a domain's status or a [Note].
const (
	ChallengeMissing  Code = "challenge-missing"
	PointsElsewhere   Code = "points-elsewhere"
	CAAForbids        Code = "caa-forbids"
	NotDelegated      Code = "not-delegated"
	RateLimited       Code = "rate-limited"
	SharesCertificate Code = "shares-certificate"
	Expired           Code = "expired"
	IssuanceFailed    Code = "issuance-failed"
)

// The codes of a [Note] that has none of its own.
const (
	Information Code = "information"
	Warning     Code = "warning"
)

// The codes of what to do next, in a domain's status.
const (
	RunApply          Code = "run-apply"
	PublishRecords    Code = "publish-records"
	FixDNS            Code = "fix-dns"
	UploadCertificate Code = "upload-certificate"
	DeleteCertificate Code = "delete-certificate"
	ChangeSpec        Code = "change-spec"
	AllowHazard       Code = "allow-hazard"
	AwaitIssuance     Code = "await-issuance"
	AwaitSpread       Code = "await-spread"
)

// codeOf returns the code that goes with a cause, or "".
func codeOf(cause error) Code {
	switch {
	case errors.Is(cause, ErrGap):
		return LeavesGap
	case errors.Is(cause, certset.ErrNoSlot):
		return NoSlot
	case errors.Is(cause, certset.ErrLongName):
		return InvalidDomain
	}
	return ""
}
