package cloudapi

import (
	"context"
	"errors"
	"slices"

	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/safelb/safelb/lbplan"
)

// rpc is one method of one of Google's generated clients. It makes the method's request
// message, has fill address it, and sends it.
type rpc func(ctx context.Context, fill func(protoreflect.Message)) error

type methods map[lbplan.Method]rpc

// api calls one of a client's methods through an exchange.
type api func(x *exchange, method lbplan.Method, fill func(protoreflect.Message)) error

// bind makes an api of a client's constructor and those of its methods that are used.
// Naming them here, and not by reflection, lets the linker drop all the others.
func bind[C any](open func(context.Context, ...option.ClientOption) (C, error), used func(C) methods) api {
	return func(x *exchange, method lbplan.Method, fill func(protoreflect.Message)) error {
		client, err := open(x.ctx, x.options()...)
		if err != nil {
			return err
		}
		call := used(client)[method]
		if call == nil {
			return x.request.unsupported()
		}
		return call(x.ctx, fill)
	}
}

// noRetry leaves retrying to this package, which knows what is safe and has the clock.
var noRetry = gax.WithRetry(func() gax.Retryer { return nil })

func one[M proto.Message, R any](call func(context.Context, M, ...gax.CallOption) (R, error)) rpc {
	return func(ctx context.Context, fill func(protoreflect.Message)) error {
		_, err := call(ctx, filled[M](fill), noRetry)
		return err
	}
}

// page fetches a single page of a list.
func page[M proto.Message, T any, I interface{ Next() (T, error) }](call func(context.Context, M, ...gax.CallOption) I) rpc {
	return func(ctx context.Context, fill func(protoreflect.Message)) error {
		if _, err := call(ctx, filled[M](fill), noRetry).Next(); !errors.Is(err, iterator.Done) {
			return err
		}
		return nil
	}
}

func filled[M proto.Message](fill func(protoreflect.Message)) M {
	var none M
	message := none.ProtoReflect().New()
	fill(message)
	return message.Interface().(M)
}

// set gives a field its value, unless that is zero or the message has no such field.
func set[T comparable](m protoreflect.Message, name protoreflect.Name, value T) {
	var zero T
	if field := m.Descriptor().Fields().ByName(name); field != nil && value != zero {
		m.Set(field, protoreflect.ValueOf(value))
	}
}

// setName fills the field that each kind names after itself, such as url_map or
// certificate_id: the required string that is not among the others.
func setName(m protoreflect.Message, name string, others ...protoreflect.Name) {
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		if field := fields.Get(i); field.Kind() == protoreflect.StringKind && !field.HasPresence() && !slices.Contains(others, field.Name()) {
			set(m, field.Name(), name)
		}
	}
}
