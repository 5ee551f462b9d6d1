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

// A slot is where the Intent holds one resource, which may be left out.
type slot struct {
	resource **Resource
	kind     refs.Kind
	path     string
}

// slotOf returns the resource that a path leads into, and the rest of the path.
func (in reader) slotOf(path string) (slot, string, error) {
	key, selector, rest := cutPath(path)
	if kind := refs.Kind(key); IsListedKind(kind) {
		i, err := pick(in.Listed[kind], selector, (*Resource).GivenName)
		if err != nil {
			return slot{}, "", err
		}
		return slot{&in.Listed[kind][i], kind, in.Listed[kind][i].Path}, rest, nil
	}
	slots := in.slots()
	if key == "frontends" {
		i, err := in.pickFrontend(selector)
		if err != nil {
			return slot{}, "", err
		}
		slots = in.Frontends[i].slots()
		key, selector, rest = cutPath(rest)
		key = in.Frontends[i].Path + "." + key
	}
	if i := slices.IndexFunc(slots, func(s slot) bool { return s.path == key }); i >= 0 && selector == "" {
		return slots[i], rest, nil
	}
	return slot{}, "", errNoSuchField
}

func (in reader) pickFrontend(selector string) (int, error) {
	return pick(in.Frontends, selector, func(f *Frontend) string { return f.Address.GivenName() })
}

// elementName is what a path calls an element of a message's list.
func elementName(e body.Object) string {
	return view.Backend(e).GroupSpelling() + view.Resource(e).Name()
}

// clear applies one path of Spec.Clear.
func (in reader) clear(spec *Spec, path string) error {
	key, selector, rest := cutPath(path)
	if selector == "" && in.clearWhole(path) {
		return nil
	}
	if key == HostsKey {
		return clearInHosts(spec.Hosts, path)
	}
	if key == "zones" {
		i, err := pick(in.Zones, selector, func(z dnszone.Zone) string { return z.Name })
		in.ZoneClears[i] = append(in.ZoneClears[i], rest)
		return err
	}
	if key == "frontends" && rest == "sslPolicy" {
		i, err := in.pickFrontend(selector)
		if err == nil && !in.Frontends[i].StatesSSLPolicy() {
			in.Frontends[i].ClearsSSLPolicy = true
			return nil
		}
	}
	s, rest, err := in.slotOf(path)
	switch {
	case err != nil:
		return err
	case rest == "endpoints" && s.kind == refs.NetworkEndpointGroups:
		(*s.resource).Endpoints = []view.Endpoint{}
		return nil
	}
	return clearIn(s.resource, s.kind, s.path, rest)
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
	case path == HostsKey && (in.Hosts == nil || len(in.Hosts.Stated) == 0):
		in.readHosts([]HostSpec{})
	case path == "zones" && len(in.Zones) == 0:
		in.Zones = []dnszone.Zone{}
	case path == "certificates.issuanceConfig" && c.IssuanceConfig == "":
		in.ClearsIssuanceConfig = true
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
		i, err := pick(list, selector, elementName)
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
