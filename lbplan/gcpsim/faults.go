package gcpsim

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/safelb/safelb/refs"
)

// FaultKind is a way for a request to go wrong.
type FaultKind string

// The kinds of fault. Some fit only certain requests, and let all others pass.
const (
	TooManyRequests    FaultKind = "tooManyRequests"    // 429
	RateLimited        FaultKind = "rateLimited"        // 403 rateLimitExceeded; 429 from Certificate Manager
	ServerError        FaultKind = "serverError"        // 503, or the fault's Status
	NotReady           FaultKind = "notReady"           // a Compute write gets 400 resourceNotReady
	LostReply          FaultKind = "lostReply"          // the request takes effect, then the connection drops
	FailedOperation    FaultKind = "failedOperation"    // a write's operation ends in an error, with no effect; not in Cloud DNS
	FailedPoll         FaultKind = "failedPoll"         // a read of operations or changes gets 503, or the fault's Status
	QuotaExhausted     FaultKind = "quotaExhausted"     // a request that creates something is over quota
	PartialList        FaultKind = "partialList"        // an aggregated or Certificate Manager list misses a place
	PermissionDenied   FaultKind = "permissionDenied"   // 403, naming the permission
	APIDisabled        FaultKind = "apiDisabled"        // 403 SERVICE_DISABLED
	BillingDisabled    FaultKind = "billingDisabled"    // 403 BILLING_DISABLED
	MissingScope       FaultKind = "missingScope"       // 403 ACCESS_TOKEN_SCOPE_INSUFFICIENT
	QuotaProjectDenied FaultKind = "quotaProjectDenied" // 403 USER_PROJECT_DENIED, for a quota project named billing
)

// Forever, as a fault's Count, makes it hit until [Server.ClearFaults].
const Forever = -1

// Fault makes requests fail.
type Fault struct {
	Kind   FaultKind
	Method string         // matches any method if empty
	Path   *regexp.Regexp // searched in the path and query; matches any if nil
	Nth    int            // start at the nth matching request from now; 0 is the next
	Count  int            // how many requests to hit; 0 is one
	Status int            // for ServerError and FailedPoll
}

type armedFault struct {
	Fault
	seen, hits int
}

// Inject adds a fault. Of several that fit a request, the earliest injected hits.
func (s *Server) Inject(f Fault) {
	s.lock()
	defer s.unlock()
	s.faults = append(s.faults, &armedFault{Fault: f})
}

// ClearFaults removes every injected fault.
func (s *Server) ClearFaults() {
	s.lock()
	defer s.unlock()
	s.faults = nil
}

// BeforeRequest sets a function that runs before each API request, on that request's
// goroutine; nil removes it. It may use the server, and sees its own API requests too.
func (s *Server) BeforeRequest(hook func(Request)) {
	if hook == nil {
		s.hook.Store(nil)
		return
	}
	s.hook.Store(&hook)
}

func (s *Server) drawFault(c *call, uri string) (hit Fault) {
	for _, f := range s.faults {
		if f.Method != "" && f.Method != c.method || f.Path != nil && !f.Path.MatchString(uri) {
			continue
		}
		f.seen++
		if hit.Kind == "" && f.seen >= f.Nth && (f.Count < 0 || f.hits < max(f.Count, 1)) && f.fits(c) {
			f.hits++
			hit = f.Fault
		}
	}
	return hit
}

func (f Fault) fits(c *call) bool {
	kind, verb := c.action()
	switch f.Kind {
	case NotReady:
		return c.isWrite() && c.service == refs.Compute
	case FailedOperation:
		return c.isWrite() && c.service != refs.DNS
	case FailedPoll:
		return !c.isWrite() && (kind == "operations" || kind == "changes")
	case QuotaExhausted:
		return verb == "create"
	case PartialList:
		return verb == "list" && kind != "operations" &&
			(c.service == refs.CertificateManager || slices.Contains(c.path, "aggregated"))
	}
	return true
}

// refusal returns the error of a fault that stops a request before it is read.
func (f Fault) refusal(c *call) *apiError {
	switch f.Kind {
	case TooManyRequests:
		return failure(http.StatusTooManyRequests, "rateLimitExceeded", "Too many requests.")
	case RateLimited:
		return rateLimited(c)
	case ServerError, FailedPoll:
		status := http.StatusServiceUnavailable
		if f.Status >= http.StatusBadRequest && f.Status < 600 {
			status = f.Status
		}
		return failure(status, "backendError", "The service is currently unavailable.")
	case NotReady:
		return notReady("projects/" + c.project + "/" + strings.Join(c.path, "/"))
	case QuotaExhausted:
		kind, _ := c.action()
		return quotaExceeded(c.service, metricOf(refs.Kind(kind)), 0, "")
	case PermissionDenied:
		return permissionDenied(c)
	case BillingDisabled:
		return failure(http.StatusForbidden, "forbidden", "This API method requires billing to be enabled. Please enable billing on project #%s.", c.project).
			with("ErrorInfo", errorInfo("BILLING_DISABLED", object{"service": c.service, "consumer": "projects/" + c.project}))
	case MissingScope:
		return failure(http.StatusForbidden, "insufficientPermissions", "Request had insufficient authentication scopes.").
			with("ErrorInfo", errorInfo("ACCESS_TOKEN_SCOPE_INSUFFICIENT", object{"service": c.service}))
	case QuotaProjectDenied:
		return failure(http.StatusForbidden, "forbidden", "Caller does not have required permission to use project billing. "+
			"Grant the caller the roles/serviceusage.serviceUsageConsumer role, or a custom role with the serviceusage.services.use permission.").
			with("ErrorInfo", errorInfo("USER_PROJECT_DENIED", object{"service": c.service, "consumer": "projects/billing"}))
	case APIDisabled:
		return failure(http.StatusForbidden, "accessNotConfigured",
			"%s has not been used in project %s before or it is disabled.", c.service, c.project).
			with("ErrorInfo", errorInfo("SERVICE_DISABLED", object{"service": c.service, "consumer": "projects/" + c.project}))
	}
	return nil
}
