package cloudapi

import (
	"cmp"
	"net/http"

	"github.com/googleapis/gax-go/v2/apierror"
	"google.golang.org/api/googleapi"

	"github.com/safelb/safelb/internal/body"
)

// nativeError returns an error object as Google's own clients would: an *apierror.APIError
// around a *googleapi.Error. Theirs cannot be handed on, since it may quote a secret.
func nativeError(status int, header http.Header, o body.Object, message string) error {
	native := &googleapi.Error{
		Code: status, Message: message, Header: header,
		Details: body.As[[]any](o, "details"), Body: body.Text(body.Object{"error": o}),
	}
	for _, item := range body.Elements[body.Object](o, "errors") {
		reason := cmp.Or(body.String(item, "reason"), body.String(item, "code"))
		native.Errors = append(native.Errors, googleapi.ErrorItem{Reason: reason, Message: body.String(item, "message")})
	}
	if wrapped, ok := apierror.FromError(native); ok {
		return wrapped
	}
	return native
}

// scrubAll returns a copy of a JSON value with the secrets taken out of each of its strings.
func scrubAll(v any, secrets []string) any {
	switch v := v.(type) {
	case string:
		return scrub(v, secrets)
	case []any:
		clean := make([]any, len(v))
		for i := range v {
			clean[i] = scrubAll(v[i], secrets)
		}
		return clean
	case body.Object:
		clean := make(body.Object, len(v))
		for key := range v {
			clean[key] = scrubAll(v[key], secrets)
		}
		return clean
	}
	return v
}
