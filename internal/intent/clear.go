package intent

import (
	"errors"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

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
		i, err := in.pickZone(selector)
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
	return s.clear(rest)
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

// clear clears a field of the resource, which the spec need not state otherwise.
func (s slot) clear(path string) error {
	if path == view.NameField {
		return errNoSuchField
	}
	if *s.resource == nil {
		*s.resource = emptyResource(s.kind, s.path)
	}
	r, k := *s.resource, kinds.Of(s.kind)
	err := clearField(r.Stated, k.Message.ProtoReflect().Descriptor(), path)
	r.Stated = k.Writable(r.Stated)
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
		if _, isCleared := o[key]; !isCleared { // else the rest of the path is only checked
			o[key] = inner
		}
	}
	if field.IsMap() {
		inner[rest] = nil
		return nil
	}
	return clearField(inner, field.Message(), rest)
}
