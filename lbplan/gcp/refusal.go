package gcp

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

func isTransient(err error) bool { return is[*transientError](err) }

func isUnsure(err error) bool {
	transient, ok := errors.AsType[*transientError](err)
	return ok && transient.unsure
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// hasStatus reports whether err is an *APIError with one of the statuses.
func hasStatus(err error, statuses ...int) bool {
	refused, ok := errors.AsType[*APIError](err)
	return ok && slices.Contains(statuses, refused.Status)
}

func isNotFound(err error) bool { return hasStatus(err, http.StatusNotFound) }

// noAnswer types the failure of a request that got no whole answer.
func noAnswer(err error) error {
	switch {
	case !isTokenError(err):
		return &transientError{error: err, unsure: true}
	case tokenMayComeLater(err):
		return &transientError{error: &CredentialsError{Err: err}}
	default:
		return &CredentialsError{Err: err}
	}
}

// report is what the three APIs' shapes of error have in common.
type report struct {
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
	quotaPattern        = regexp.MustCompile(`(?i)(?:quota|limit) (?:for )?'([^']+)'`)
	permissionPattern   = regexp.MustCompile(`'((?:compute|certificatemanager|dns)\.\w+\.\w+)'`)
	quotaProjectPattern = regexp.MustCompile(`permission to use project ([-:.\w]*\w)`)
)

func firstMatch(pattern *regexp.Regexp, text string) string {
	if groups := pattern.FindStringSubmatch(text); groups != nil {
		return cmp.Or(groups[1:]...)
	}
	return ""
}

// refusal types the error that a request or its operation ended in.
func refusal(r *request, status int, header http.Header, o body.Object) error {
	o, _ = scrubAll(o, r.secrets).(body.Object)
	said := readReport(o)
	message := cmp.Or(said.message, http.StatusText(status))
	err := &APIError{Status: status, Reason: cmp.Or(said.reasons...), Message: message, native: nativeError(status, header, o, message)}
	if len(said.violations) > 0 {
		err.Message += " [" + listSome(said.violations, "; ") + "]"
	}
	// The project that is billed for the call need not be the one that holds the resource.
	consumer := strings.TrimPrefix(body.String(said.metadata, "consumer"), "projects/")
	project, quota := r.target.Project, firstMatch(quotaPattern, message)
	exhausted := status == http.StatusTooManyRequests
	forbidden := status == http.StatusForbidden
	switch {
	case said.says("billingDisabled", "billingNotEnabled"), forbidden && strings.Contains(message, "requires billing to be enabled"):
		return &BillingError{Project: cmp.Or(consumer, project), Err: err}
	case forbidden && strings.Contains(message, "requires a quota project"):
		return &QuotaProjectError{Err: err}
	case said.says("userProjectDenied"), forbidden && strings.Contains(message, "serviceusage.services.use"):
		return &QuotaProjectError{Project: cmp.Or(firstMatch(quotaProjectPattern, message), consumer, project), Err: err}
	case said.says("accessTokenScopeInsufficient"), forbidden && said.says("insufficientPermissions") && !permissionPattern.MatchString(message):
		return &CredentialsError{Err: err, lacksScope: true}
	case said.says("rateLimitExceeded", "userRateLimitExceeded", "resourceOperationRateExceeded", "resourceNotReady", "aborted"),
		exhausted && strings.Contains(message, "per minute"):
		return &transientError{error: err}
	case said.says("quotaExceeded", "resourceQuotaExceeded"), exhausted && (said.quotaFailure || quota != ""):
		return &QuotaError{Project: project, Quota: cmp.Or(quota, body.String(said.metadata, "quota_limit"), string(r.target.Kind)), Err: err}
	case exhausted:
		return &transientError{error: err}
	case status >= http.StatusInternalServerError && status != http.StatusNotImplemented, status == http.StatusRequestTimeout:
		return &transientError{error: err, unsure: true}
	case status == http.StatusUnauthorized:
		return &CredentialsError{Err: err}
	case said.says("accessNotConfigured", "serviceDisabled"):
		return &DisabledError{Project: cmp.Or(consumer, project), Service: r.service(), Err: err}
	case forbidden && (err.Reason == "" || said.says("forbidden", "permissionDenied", "iamPermissionDenied", "insufficientPermissions")):
		permission := cmp.Or(body.String(said.metadata, "permission"), firstMatch(permissionPattern, message), r.permission())
		return &PermissionError{Project: cmp.Or(firstMatch(deniedProjectPattern, message), project), Permission: permission, Err: err}
	default:
		return err
	}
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
