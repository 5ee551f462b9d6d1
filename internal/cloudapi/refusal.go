package cloudapi

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// transientError is a failure that may pass by itself.
type transientError struct {
	error
	// unsure says that a write may have taken effect all the same.
	unsure bool
}

func (e *transientError) Unwrap() error { return e.error }

// IsTransient reports whether a failure may pass by itself.
func IsTransient(err error) bool { return is[*transientError](err) }

func isUnsure(err error) bool {
	transient, ok := errors.AsType[*transientError](err)
	return ok && transient.unsure
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// hasStatus reports whether err is a *Refusal with one of the statuses.
func hasStatus(err error, statuses ...int) bool {
	refused, ok := errors.AsType[*Refusal](err)
	return ok && slices.Contains(statuses, refused.Status)
}

func isNotFound(err error) bool { return hasStatus(err, http.StatusNotFound) }

// noAnswer types the failure of a request that got no whole answer.
func (c *Client) noAnswer(err error) error {
	switch {
	case !isTokenError(err):
		return &transientError{error: err, unsure: true}
	case tokenMayComeLater(err):
		return &transientError{error: c.explain(&TokenError{err})}
	default:
		return c.explain(&TokenError{err})
	}
}

// report is what the three APIs' shapes of error have in common.
type report struct {
	status       int
	message      string
	violations   []string // what is wrong with each field
	reasons      []string // the most specific first
	metadata     body.Object
	quotaFailure bool
}

// readReport reads the error object of an HTTP answer or of an operation.
func readReport(o body.Object) report {
	var r report
	var messages []string
	details := body.Elements[body.Object](o, "details")
	for _, item := range body.Elements[body.Object](o, "errors") {
		messages = append(messages, body.String(item, "message"))
		r.reasons = append(r.reasons, body.String(item, "reason"), body.String(item, "code"))
	}
	for _, detail := range details {
		r.reasons = append(r.reasons, body.String(detail, "reason"))
		r.quotaFailure = r.quotaFailure || strings.HasSuffix(body.String(detail, "@type"), ".QuotaFailure")
		for _, violation := range body.Elements[body.Object](detail, "fieldViolations") {
			text := body.String(violation, "field") + ": " + body.String(violation, "description")
			r.violations = append(r.violations, strings.Trim(text, ": "))
		}
		if metadata := body.As[body.Object](detail, "metadata"); metadata != nil {
			r.metadata = metadata
		}
	}
	r.reasons = append(r.reasons, body.String(o, "status"))
	r.message = cmp.Or(body.String(o, "message"), strings.Join(messages, "; "))
	return r
}

// says reports whether one of the reasons is given, as rateLimitExceeded or as RATE_LIMIT_EXCEEDED.
func (r report) says(reasons ...string) bool {
	for _, given := range r.reasons {
		given = strings.ReplaceAll(given, "_", "")
		if slices.ContainsFunc(reasons, func(reason string) bool { return strings.EqualFold(reason, given) }) {
			return true
		}
	}
	return false
}

var (
	quotaPattern      = regexp.MustCompile(`(?i)(?:quota|limit) (?:for )?'([^']+)'`)
	permissionPattern = regexp.MustCompile(`'((?:compute|certificatemanager|dns)\.\w+\.\w+)'`)
	// deniedProjectPattern finds the project of the resource for which Compute asks a permission.
	// With Shared VPC, that can be the host's.
	deniedProjectPattern = regexp.MustCompile(`permission for '(?:\S*/)?projects/([-a-z0-9.:]+)[/']`)
	quotaProjectPattern  = regexp.MustCompile(`permission to use project ([-:.\w]*\w)`)
)

func firstMatch(pattern *regexp.Regexp, text string) string {
	if groups := pattern.FindStringSubmatch(text); groups != nil {
		return cmp.Or(groups[1:]...)
	}
	return ""
}

// refusal types the error that a request or its operation ended in.
func (c *Client) refusal(r *request, status int, header http.Header, o body.Object) error {
	o, _ = scrubAll(o, r.secrets).(body.Object)
	said := readReport(o)
	said.status, said.message = status, cmp.Or(said.message, http.StatusText(status))
	refused := &Refusal{
		Status: status, Reason: cmp.Or(said.reasons...), Message: said.message, Cause: said.cause(),
		Service: r.service(), Project: r.target.Project, native: nativeError(status, header, o, said.message),
	}
	if len(said.violations) > 0 {
		refused.Message += " [" + ListSome(said.violations, "; ") + "]"
	}
	// The project that is billed for the call need not be the one that holds the resource.
	billed := cmp.Or(strings.TrimPrefix(body.String(said.metadata, "consumer"), "projects/"), r.target.Project)
	switch refused.Cause {
	case BillingDisabled, APIDisabled:
		refused.Project = billed
	case QuotaProjectDenied:
		if refused.Project = cmp.Or(firstMatch(quotaProjectPattern, said.message), billed); said.forbids(noQuotaProject) {
			refused.Project = ""
		}
	case QuotaExhausted:
		refused.Lacking = cmp.Or(firstMatch(quotaPattern, said.message), body.String(said.metadata, "quota_limit"), string(r.target.Kind))
	case PermissionMissing:
		refused.Project = cmp.Or(firstMatch(deniedProjectPattern, said.message), r.target.Project)
		refused.Lacking = cmp.Or(body.String(said.metadata, "permission"), firstMatch(permissionPattern, said.message), r.permission())
	case OtherCause:
		if said.isBusy() || status == http.StatusTooManyRequests {
			return &transientError{error: c.explain(refused)}
		}
		if said.isServerFailure() {
			return &transientError{error: c.explain(refused), unsure: true}
		}
	}
	return c.explain(refused)
}

const noQuotaProject = "requires a quota project"

// cause sorts an error. Google gives several reasons at once, so the more specific ones are tried first.
func (r report) cause() Cause {
	isForbidden := r.status == http.StatusForbidden
	lacksScope := isForbidden && r.says("insufficientPermissions") && !permissionPattern.MatchString(r.message)
	namesQuota := r.status == http.StatusTooManyRequests && (r.quotaFailure || quotaPattern.MatchString(r.message))
	lacksPermission := cmp.Or(r.reasons...) == "" || r.says("forbidden", "permissionDenied", "iamPermissionDenied", "insufficientPermissions")
	switch {
	case r.says("billingDisabled", "billingNotEnabled"), r.forbids("requires billing to be enabled"):
		return BillingDisabled
	case r.says("userProjectDenied"), r.forbids(noQuotaProject), r.forbids("serviceusage.services.use"):
		return QuotaProjectDenied
	case r.says("accessTokenScopeInsufficient"), lacksScope:
		return ScopeMissing
	case r.isBusy():
		return OtherCause
	case r.says("quotaExceeded", "resourceQuotaExceeded"), namesQuota:
		return QuotaExhausted
	case r.status == http.StatusTooManyRequests, r.isServerFailure():
		return OtherCause
	case r.status == http.StatusUnauthorized:
		return TokenRejected
	case r.says("accessNotConfigured", "serviceDisabled"):
		return APIDisabled
	case isForbidden && lacksPermission:
		return PermissionMissing
	default:
		return OtherCause
	}
}

func (r report) forbids(text string) bool {
	return r.status == http.StatusForbidden && strings.Contains(r.message, text)
}

// isBusy reports whether the request came too soon after others.
func (r report) isBusy() bool {
	isOverRate := r.status == http.StatusTooManyRequests && strings.Contains(r.message, "per minute")
	return isOverRate || r.says("rateLimitExceeded", "userRateLimitExceeded", "resourceOperationRateExceeded", "resourceNotReady", "aborted")
}

func (r report) isServerFailure() bool {
	return r.status >= http.StatusInternalServerError && r.status != http.StatusNotImplemented || r.status == http.StatusRequestTimeout
}

// scrub takes secrets out of a message. It goes line by line, because a message
// may quote a key with its line breaks escaped, or only the start of one.
func scrub(message string, secrets []string) string {
	const piece = 16
	for _, secret := range secrets {
		for _, line := range strings.Fields(secret) {
			message = strings.ReplaceAll(message, line, "[redacted]")
			for ; len(line) >= piece; line = line[piece:] {
				message = strings.ReplaceAll(message, line[:piece], "[redacted]")
			}
		}
	}
	return message
}

var permissionNouns = map[refs.Kind]string{
	refs.Certificates:          "certs",
	refs.CertificateMaps:       "certmaps",
	refs.CertificateMapEntries: "certmapentries",
	refs.DNSAuthorizations:     "dnsauthorizations",
	refs.RecordSets:            "resourceRecordSets",
}

// permission names what a request needs, for when the refusal does not, as Cloud DNS's never do.
func (r *request) permission() string {
	service, _, _ := strings.Cut(string(r.service()), ".")
	noun, verb := cmp.Or(permissionNouns[r.target.Kind], string(r.target.Kind)), string(r.method)
	switch r.method {
	case lbplan.Insert:
		verb = "create"
	case lbplan.Patch:
		verb = "update"
	case getHealth:
		verb = "get"
	case getProject:
		noun, verb = "projects", "get"
	case createChange:
		noun, verb = "changes", "create"
	case getChange:
		noun, verb = "changes", "get"
	case listOperations:
		noun, verb = "operations", "list"
	case getOperation:
		noun, verb = operationNoun(r.target), "get"
	}
	return service + "." + noun + "." + verb
}

func operationNoun(target refs.Ref) string {
	switch service := target.Kind.Service(); {
	case service == refs.DNS:
		return "managedZoneOperations"
	case service == refs.CertificateManager:
		return "operations"
	case target.IsGlobal():
		return "globalOperations"
	case target.Zone != "":
		return "zoneOperations"
	default:
		return "regionOperations"
	}
}
