package kinds

import (
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

// Digest identifies the writable content of a resource as the API returned it.
// It changes when someone edits the resource, and not when only its status does.
func Digest(kind refs.Kind, o body.Object) string {
	return digest(Of(kind).Writable(o))
}

// DigestWithout identifies the meaning of a resource's writable fields, other than some top-level ones.
// Unlike [Digest], it stays the same when the server fills in a default.
func (k *Kind) DigestWithout(o body.Object, fields []string) string {
	o = k.Writable(o)
	body.Delete(o, fields...)
	return digest(k.Normal(o))
}

func digest(o body.Object) string { return body.Hash(body.Text(o))[:32] }
