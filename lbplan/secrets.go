package lbplan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/placeholder"
	"github.com/safelb/safelb/refs"
)

// Bind gives a saved plan the secrets of the spec that it was made from.
func (p *Plan) Bind(spec *Spec) error {
	if p == nil {
		return errNoPlan
	}
	if spec == nil {
		return errors.New("there is no spec to take the secrets from")
	}
	if spec.Project != p.Project || spec.Name != p.Name {
		return fmt.Errorf("the plan is for %q in project %q, but the spec is %q in project %q", p.Name, p.Project, spec.Name, spec.Project)
	}
	secrets := map[string]string{}
	for _, secret := range spec.secrets() {
		secrets[placeholder.Secret(secret.value)] = secret.value
	}
	p.secret = func(placeholder string) (string, bool) {
		value, ok := secrets[placeholder]
		return value, ok
	}
	return nil
}

// Request returns a copy of a write's body with its secrets filled in.
// The result is for the API alone, and must not be logged.
func (p *Plan) Request(w *Write) (request map[string]any, err error) {
	if p == nil {
		return nil, errNoPlan
	}
	if w == nil {
		return nil, errors.New("the step has no write")
	}
	request = body.Clone(w.Body)
	for path := range kinds.Of(w.Resource.Kind).Secrets {
		body.Visit(request, path, func(holder body.Object, field string) {
			placeholder, isSet := holder[field].(string)
			known := false
			if isSet && p.secret != nil {
				holder[field], known = p.secret(placeholder)
			}
			if isSet && !known {
				err = fmt.Errorf("%s needs the secret in %s that the plan was made with, and the spec does not supply it", w.Resource.Short(), path)
			}
		})
	}
	return request, err
}

// A statedSecret is a write-only value, with its place in the spec.
type statedSecret struct{ path, value string }

func (s *Spec) secrets() (all []statedSecret) {
	for i, uploaded := range s.Certificates.SelfManaged {
		all = append(all, statedSecret{fmt.Sprintf("certificates.selfManaged[%d]", i), string(uploaded.PrivateKey)})
	}
	paths := slices.Sorted(maps.Keys(kinds.Of(refs.BackendServices).Secrets))
	for i, service := range s.BackendServices {
		for _, path := range paths {
			all = append(all, statedSecret{fmt.Sprintf("backendServices[%d].%s", i, path), textAt(service.ProtoReflect(), path)})
		}
	}
	return slices.DeleteFunc(all, func(secret statedSecret) bool { return secret.value == "" })
}

// textAt returns the string at a dotted path of JSON keys.
func textAt(message protoreflect.Message, path string) string {
	key, rest, isNested := strings.Cut(path, ".")
	value := message.Get(message.Descriptor().Fields().ByJSONName(key))
	if isNested {
		return textAt(value.Message(), rest)
	}
	return value.String()
}
