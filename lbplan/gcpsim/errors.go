package gcpsim

import (
	"fmt"
	"net/http"

	"github.com/safelb/safelb/refs"
)

// apiError is a refusal, in the terms of Compute and Cloud DNS.
type apiError struct {
	status  int
	reason  string
	message string
	details []any
}

func failure(status int, reason, format string, args ...any) *apiError {
	return &apiError{status: status, reason: reason, message: redactText(fmt.Sprintf(format, args...))}
}

func (e *apiError) with(detailType string, detail object) *apiError {
	detail["@type"] = "type.googleapis.com/google.rpc." + detailType
	e.details = append(e.details, detail)
	return e
}

func noSuchMethod() *apiError {
	return failure(http.StatusNotFound, "notFound", "The requested URL was not found on this server.")
}

func badRequest(format string, args ...any) *apiError {
	return failure(http.StatusBadRequest, "invalid", format, args...)
}

func invalidField(field string, value any, why string) *apiError {
	return badRequest("Invalid value for field '%s': '%.300s'. %s", field, redactText(fmt.Sprint(value)), why)
}

func missingField(field string) *apiError {
	return failure(http.StatusBadRequest, "required", "Required field 'resource.%s' not specified", field)
}

func notFound(ref refs.Ref) *apiError {
	if ref.Kind.Service() == refs.CertificateManager {
		return failure(http.StatusNotFound, "notFound", "Resource '%s' was not found", ref)
	}
	return failure(http.StatusNotFound, "notFound", "The resource '%s' was not found", ref)
}

func alreadyExists(name any) *apiError {
	return failure(http.StatusConflict, "alreadyExists", "The resource '%v' already exists", name)
}

func notReady(name any) *apiError {
	return failure(http.StatusBadRequest, "resourceNotReady", "The resource '%v' is not ready", name)
}

var statusNames = map[int]string{
	http.StatusForbidden:           "PERMISSION_DENIED",
	http.StatusNotFound:            "NOT_FOUND",
	http.StatusConflict:            "ALREADY_EXISTS",
	http.StatusTooManyRequests:     "RESOURCE_EXHAUSTED",
	http.StatusInternalServerError: "INTERNAL",
	http.StatusBadGateway:          "UNAVAILABLE",
	http.StatusServiceUnavailable:  "UNAVAILABLE",
	http.StatusGatewayTimeout:      "DEADLINE_EXCEEDED",
}

// reasonIn returns the reason or, since Certificate Manager and Cloud Run have none, the gRPC status.
func (e *apiError) reasonIn(service refs.Service) string {
	switch {
	case service != refs.CertificateManager && service != refs.CloudRun:
		return e.reason
	case e.reason == "failedPrecondition":
		return "FAILED_PRECONDITION"
	case e.reason == "aborted":
		return "ABORTED"
	case statusNames[e.status] != "":
		return statusNames[e.status]
	}
	return "INVALID_ARGUMENT"
}

func (e *apiError) encode(service refs.Service) []byte {
	body := object{"code": e.status, "message": e.message}
	if service == refs.CertificateManager || service == refs.CloudRun {
		body["status"] = e.reasonIn(service)
	} else {
		domain := "global"
		if e.reason == "rateLimitExceeded" || e.reason == "quotaExceeded" || e.reason == "accessNotConfigured" {
			domain = "usageLimits"
		}
		body["errors"] = []any{object{"domain": domain, "reason": e.reason, "message": e.message}}
	}
	if e.details != nil {
		body["details"] = e.details
	}
	return encode(object{"error": body})
}

// checker keeps the first refusal of a series of checks.
type checker struct{ err *apiError }

func (c *checker) fail(err *apiError) {
	if c.err == nil {
		c.err = err
	}
}

// require refuses the value of a field under resource unless ok.
func (c *checker) require(ok bool, field string, value any, why string) {
	if !ok && c.err == nil {
		if value == nil {
			value = ""
		}
		c.err = invalidField("resource."+field, value, why)
	}
}

func errorInfo(reason string, metadata object) object {
	return object{"reason": reason, "domain": "googleapis.com", "metadata": metadata}
}

func (c *checker) refuseUnless(ok bool, format string, args ...any) {
	if !ok {
		c.fail(badRequest(format, args...))
	}
}
