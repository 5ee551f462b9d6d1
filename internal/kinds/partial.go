package kinds

import (
	"strings"

	"github.com/safelb/safelb/internal/body"
)

// FieldsSetBy returns the top-level fields, with their values, that the request of a setter or a patch writes.
func (k *Kind) FieldsSetBy(method string, request body.Object) body.Object {
	for field, setter := range k.Setters {
		if setter == method {
			// The body of setEdgeSecurityPolicy says securityPolicy.
			return body.Object{field: request[strings.Replace(field, "edgeSecurity", "security", 1)]}
		}
	}
	return request
}

// DigestWithout identifies the meaning of a resource's writable fields, other than some top-level ones.
// Unlike [Digest], it stays the same when the server fills in a default.
func (k *Kind) DigestWithout(o body.Object, fields []string) string {
	o = k.Writable(o)
	body.Delete(o, fields...)
	return body.Hash(body.Text(k.Normal(o)))[:32]
}
