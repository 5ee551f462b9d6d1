package lbplan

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
func (in *intent) clear(path string) error {
	key, selector, rest := cutPath(path)
	if selector == "" && in.clearWhole(path) {
		return nil
	}
	switch key {
	case "sslPolicy":
		return clearPart(&in.sslPolicy, refs.SSLPolicies, key, rest)
	case "httpsProxy":
		return clearPart(&in.httpsProxy, refs.TargetHTTPSProxies, key, rest)
	case "httpProxy":
		return clearPart(&in.httpProxy, refs.TargetHTTPProxies, key, rest)
	case "urlMap":
		return clearPart(&in.urlMap, refs.URLMaps, key, rest)
	case "frontends":
		return in.clearFrontend(selector, rest)
	case "zones":
		i, err := pick(in.Zones, selector, func(z dnszone.Zone) string { return z.Name })
		in.zoneClear[i] = append(in.zoneClear[i], rest)
		return err
	}
	list := in.listed[refs.Kind(key)]
	if listKeys[refs.Kind(key)] == "" {
		return errNoSuchField
	}
	i, err := pick(list, selector, (*part).given)
	if err != nil {
		return err
	}
	if rest == "endpoints" && list[i].kind == refs.NetworkEndpointGroups {
		list[i].endpoints = []body.Object{}
		return nil
	}
	return clearPart(&list[i], list[i].kind, list[i].path, rest)
}

// clearWhole empties a list that the spec does not also fill.
func (in *intent) clearWhole(path string) bool {
	switch c := &in.Certificates; {
	case path == "sslPolicy" && in.sslPolicy == nil && in.SSLPolicyRef == "":
		in.clearPolicy = true
	case path == "domains" && len(in.Domains) == 0:
		in.Domains = []string{}
	case path == "frontends" && len(in.Frontends) == 0:
		in.Frontends = []Frontend{}
	case path == "zones" && len(in.Zones) == 0:
		in.Zones = []dnszone.Zone{}
	case path == "certificates.existing" && len(c.Existing) == 0:
		c.Existing = []string{}
	case path == "certificates.selfManaged" && len(c.SelfManaged) == 0:
		c.SelfManaged = []SelfManaged{}
	case listKeys[refs.Kind(path)] != "" && len(in.listed[refs.Kind(path)]) == 0:
		in.listed[refs.Kind(path)] = []*part{}
	default:
		return false
	}
	return true
}

func (in *intent) clearFrontend(selector, path string) error {
	i, err := pick(in.frontends, selector, func(f *frontendPart) string { return f.address.given() })
	if err != nil {
		return err
	}
	f := in.frontends[i]
	switch key, _, rest := cutPath(path); key {
	case "address":
		return clearPart(&f.address, refs.Addresses, f.path+".address", rest)
	case "https":
		return clearPart(&f.https, refs.ForwardingRules, f.path+".https", rest)
	case "http":
		return clearPart(&f.http, refs.ForwardingRules, f.path+".http", rest)
	}
	return errNoSuchField
}

func clearPart(p **part, kind refs.Kind, at, path string) error {
	if path == "name" {
		return errNoSuchField
	}
	if *p == nil {
		*p = emptyPart(kind, at)
	}
	k := kinds.Of(kind)
	err := clearField((*p).said, k.Message.ProtoReflect().Descriptor(), path)
	(*p).said = k.Writable((*p).said)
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
		i, err := pick(list, selector, func(e body.Object) string { return body.String(e, "group") + body.String(e, "name") })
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
