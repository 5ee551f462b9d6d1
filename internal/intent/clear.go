package intent

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

var errNoSuchField = errors.New("there is no such field, or it must have a value")

// cutPath splits "key[selector].rest".
func cutPath(path string) (key, selector, rest string) {
	i := strings.IndexAny(path, ".[")
	if i < 0 {
		return path, "", ""
	}
	key, rest = path[:i], path[i:]
	if rest[0] == '[' {
		selector, rest, _ = strings.Cut(rest[1:], "]")
	}
	return key, selector, strings.TrimPrefix(rest, ".")
}

// pick finds a list's element by its index or its name.
func pick[T any](list []T, selector string, name func(T) string) (int, error) {
	i, err := strconv.Atoi(selector)
	if err != nil {
		i = slices.IndexFunc(list, func(element T) bool { return name(element) == selector })
	}
	if selector == "" || i < 0 || i >= len(list) {
		return 0, fmt.Errorf("the spec has no element [%s] there", selector)
	}
	return i, nil
}

// clear applies one path of Spec.Clear.
func (in reader) clear(path string) error {
	key, selector, rest := cutPath(path)
	if selector == "" && in.clearWhole(path) {
		return nil
	}
	switch key {
	case "sslPolicy":
		return clearIn(&in.SSLPolicy, refs.SSLPolicies, key, rest)
	case "httpsProxy":
		return clearIn(&in.HTTPSProxy, refs.TargetHTTPSProxies, key, rest)
	case "httpProxy":
		return clearIn(&in.HTTPProxy, refs.TargetHTTPProxies, key, rest)
	case "urlMap":
		return clearIn(&in.URLMap, refs.URLMaps, key, rest)
	case "frontends":
		return in.clearFrontend(selector, rest)
	case "zones":
		i, err := pick(in.Zones, selector, func(z dnszone.Zone) string { return z.Name })
		in.ZoneClears[i] = append(in.ZoneClears[i], rest)
		return err
	}
	list := in.Listed[refs.Kind(key)]
	if !IsListedKind(refs.Kind(key)) {
		return errNoSuchField
	}
	i, err := pick(list, selector, (*Resource).GivenName)
	if err != nil {
		return err
	}
	if rest == "endpoints" && list[i].Kind == refs.NetworkEndpointGroups {
		list[i].Endpoints = []view.Endpoint{}
		return nil
	}
	return clearIn(&list[i], list[i].Kind, list[i].Path, rest)
}

// clearWhole empties a list that the spec does not also fill.
func (in reader) clearWhole(path string) bool {
	switch c := &in.Certificates; {
	case path == "sslPolicy" && in.SSLPolicy == nil && in.SSLPolicyRef == "":
		in.ClearsSSLPolicy = true
	case path == "domains" && len(in.Domains) == 0:
		in.Domains = []string{}
	case path == "frontends" && len(in.Frontends) == 0:
		in.Frontends = []*Frontend{}
	case path == "zones" && len(in.Zones) == 0:
		in.Zones = []dnszone.Zone{}
	case path == "certificates.existing" && len(c.Existing) == 0:
		c.Existing = []string{}
	case path == "certificates.selfManaged" && len(c.SelfManaged) == 0:
		c.SelfManaged = []SelfManaged{}
	case IsListedKind(refs.Kind(path)) && len(in.Listed[refs.Kind(path)]) == 0:
		in.Listed[refs.Kind(path)] = []*Resource{}
	default:
		return false
	}
	return true
}

func (in reader) clearFrontend(selector, path string) error {
	i, err := pick(in.Frontends, selector, func(f *Frontend) string { return f.Address.GivenName() })
	if err != nil {
		return err
	}
	f := in.Frontends[i]
	switch key, _, rest := cutPath(path); key {
	case "address":
		return clearIn(&f.Address, refs.Addresses, f.Path+".address", rest)
	case "https":
		return clearIn(&f.HTTPS, refs.ForwardingRules, f.Path+".https", rest)
	case "http":
		return clearIn(&f.HTTP, refs.ForwardingRules, f.Path+".http", rest)
	}
	return errNoSuchField
}

func clearIn(r **Resource, kind refs.Kind, at, path string) error {
	if path == view.NameField {
		return errNoSuchField
	}
	if *r == nil {
		*r = emptyResource(kind, at)
	}
	k := kinds.Of(kind)
	err := clearField((*r).Stated, k.Message.ProtoReflect().Descriptor(), path)
	(*r).Stated = k.Writable((*r).Stated)
	return err
}

func clearField(o body.Object, message protoreflect.MessageDescriptor, path string) error {
	key, selector, rest := cutPath(path)
	field := message.Fields().ByJSONName(key)
	switch {
	case field == nil || rest != "" && field.Message() == nil:
		return errNoSuchField
	case rest == "" && selector == "":
		if o[key] != nil {
			return errors.New("the spec also gives it a value")
		}
		o[key] = nil
		return nil
	case field.IsList():
		list := body.Elements[body.Object](o, key)
		i, err := pick(list, selector, func(e body.Object) string { return view.Backend(e).GroupSpelling() + view.Resource(e).Name() })
		if err != nil {
			return err
		}
		return clearField(list[i], field.Message(), rest)
	case selector != "":
		return errNoSuchField
	}
	inner, ok := o[key].(body.Object)
	if !ok {
		inner = body.Object{}
		o[key] = inner
	}
	if field.IsMap() {
		inner[rest] = nil
		return nil
	}
	return clearField(inner, field.Message(), rest)
}
