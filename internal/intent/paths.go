package intent

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/view"
	"github.com/safelb/safelb/refs"
)

// Spec.Clear and Spec.Keep name fields by paths such as backendServices[web].cdnPolicy.maxTtl.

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

func (in reader) pickZone(selector string) (int, error) {
	return pick(in.Zones, selector, func(z dnszone.Zone) string { return z.Name })
}

// elementName is what a path calls an element of a message's list.
func elementName(e body.Object) string {
	return view.Backend(e).GroupSpelling() + view.Resource(e).Name()
}

func (in *Intent) slots() []slot {
	return []slot{
		{&in.SSLPolicy, refs.SSLPolicies, "sslPolicy"}, {&in.HTTPSProxy, refs.TargetHTTPSProxies, "httpsProxy"},
		{&in.HTTPProxy, refs.TargetHTTPProxies, "httpProxy"}, {&in.URLMap, refs.URLMaps, "urlMap"},
		{&in.HTTPURLMap, refs.URLMaps, "httpUrlMap"},
	}
}

func (f *Frontend) slots() []slot {
	return []slot{
		{&f.Address, refs.Addresses, f.Path + ".address"},
		{&f.HTTPS, refs.ForwardingRules, f.Path + ".https"}, {&f.HTTP, refs.ForwardingRules, f.Path + ".http"},
		{&f.HTTPSProxy, refs.TargetHTTPSProxies, f.Path + ".httpsProxy"}, {&f.SSLPolicy, refs.SSLPolicies, f.Path + ".sslPolicy"},
	}
}
