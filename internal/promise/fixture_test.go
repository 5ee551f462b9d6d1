package promise

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

const (
	oldIP   = "203.0.113.10"
	newIP   = "203.0.113.20"
	theirIP = "198.51.100.7"
	www     = "www.example.com"
)

// fixture builds an Input. A resource is spelled kind/name, and a body as JSON with single quotes.
type fixture struct{ Input }

func emptyProject() *fixture {
	return &fixture{Input{
		Outages: map[string]bool{}, Drops: map[string]bool{}, Weakenings: map[string]bool{}, DeletedZones: map[string]bool{},
		Now:       time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
		Resources: map[refs.Ref]body.Object{}, Collections: map[refs.Ref][]body.Object{},
		WasRead: func(c refs.Ref) bool {
			return c.Project == "acme" && c.Kind != refs.SecurityPolicies && c.Kind != refs.InstanceGroups
		},
		Resolve: func(from refs.Ref, kind refs.Kind, spelling string) refs.Ref {
			r, _ := refs.Resolve(spelling, refs.Ref{Project: from.Project, Kind: kind})
			return r
		},
		Placeholder: func(value string) (refs.Ref, bool) {
			if short, ok := strings.CutPrefix(value, "<"); ok {
				return ref(strings.TrimSuffix(short, ">")), true
			}
			return refs.Ref{}, false
		},
	}}
}

// site is a load balancer that serves www with a Compute certificate and a redirect.
func site() *fixture {
	f := emptyProject()
	f.has("addresses/ip", `{'address': '%s'}`, oldIP)
	f.has("forwardingRules/https", "%s", httpsRule(oldIP))
	f.has("forwardingRules/http", "%s", httpRule(oldIP))
	f.has("targetHttpsProxies/proxy", `{'urlMap': 'main', 'sslCertificates': ['old'], 'sslPolicy': 'tls'}`)
	f.has("targetHttpProxies/plain", `{'urlMap': 'redirect'}`)
	f.has("sslPolicies/tls", `{'profile': 'MODERN', 'minTlsVersion': 'TLS_1_2'}`)
	f.has("sslCertificates/old", `{'managed': {'domains': ['%s'], 'status': 'ACTIVE'}}`, www)
	f.has("urlMaps/main", `{'defaultService': 'web'}`)
	f.has("urlMaps/redirect", `{'defaultUrlRedirect': {'httpsRedirect': true}}`)
	f.has("backendServices/web", "%s", serviceOf("blue"))
	f.has("healthChecks/check", `{}`)
	return f
}

// mappedSite is like site, but serves each name from an entry of a certificate map.
func mappedSite(names ...string) *fixture {
	f := site()
	f.has("targetHttpsProxies/proxy", `{'urlMap': 'main', 'certificateMap': 'certs', 'sslPolicy': 'tls'}`)
	f.has("certificateMaps/certs", `{}`)
	for i, name := range names {
		f.has(fmt.Sprint("certificates/c", i), `{'managed': {'domains': ['%s'], 'state': 'ACTIVE'}}`, name)
		f.has(fmt.Sprint("certificateMapEntries/e", i), `{'hostname': '%s', 'certificates': ['c%d']}`, name, i)
	}
	return f
}

func httpsRule(address string) string {
	return fmt.Sprintf(`{'IPAddress': '%s', 'portRange': '443-443', 'target': 'proxy'}`, address)
}

func httpRule(address string) string {
	return fmt.Sprintf(`{'IPAddress': '%s', 'portRange': '80', 'target': 'global/targetHttpProxies/plain'}`, address)
}

func serviceOf(groups ...string) string {
	var backends []string
	for _, group := range groups {
		backends = append(backends, fmt.Sprintf(`{'group': 'zones/z/instanceGroups/%s'}`, group))
	}
	return fmt.Sprintf(`{'healthChecks': ['check'], 'backends': [%s]}`, strings.Join(backends, ","))
}

// warming returns a URL map that sends requests to web, and only refers to another.
func warming(next string) string {
	return fmt.Sprintf(`{'defaultService': '%s', 'hostRules': [{'hosts': ['warm.invalid'], 'pathMatcher': 'warm'}],
		'pathMatchers': [{'name': 'warm', 'defaultService': '%s'}]}`, "web", next)
}

func ref(short string) refs.Ref {
	kind, name, _ := strings.Cut(short, "/")
	r := refs.Ref{Project: "acme", Kind: refs.Kind(kind), Name: name}
	if r.Kind == refs.CertificateMapEntries {
		r.Parent = "certs"
	}
	return r
}

func object(format string, args ...any) (o body.Object) {
	if err := json.Unmarshal([]byte(strings.ReplaceAll(fmt.Sprintf(format, args...), "'", `"`)), &o); err != nil {
		panic(err)
	}
	return o
}

func (f *fixture) has(short, format string, args ...any) {
	f.Resources[ref(short)] = object(format, args...)
}

var exampleZone = ref("managedZones/example")

func record(name, kind string, data ...string) dnszone.RecordSet {
	return dnszone.RecordSet{Name: name, Type: kind, TTL: 600, Data: data}
}

func (f *fixture) hasRecords(sets ...dnszone.RecordSet) *fixture {
	f.has("managedZones/example", `{'dnsName': 'example.com.'}`)
	collection := exampleZone.Children(refs.RecordSets)
	for _, set := range sets {
		set.Name += "."
		f.Collections[collection] = append(f.Collections[collection], object("%s", body.Text(set)))
	}
	return f
}

func (f *fixture) step(s Step, after []int) int {
	s.After = after
	f.Steps = append(f.Steps, s)
	return len(f.Steps) - 1
}

func (f *fixture) write(op Op, short, text string, after ...int) int {
	return f.step(Step{Op: op, Resource: ref(short), Body: object("%s", text)}, after)
}

func (f *fixture) remove(short string, after ...int) int { return f.await(Remove, short, after...) }

func (f *fixture) await(op Op, short string, after ...int) int {
	return f.step(Step{Op: op, Resource: ref(short)}, after)
}

func (f *fixture) wait(minutes int, after ...int) int {
	return f.step(Step{Duration: time.Duration(minutes) * time.Minute}, after)
}

func (f *fixture) enough(count int, among ...int) int {
	return f.step(Step{Op: AwaitEnough, Count: count, Among: among}, nil)
}

func (f *fixture) editList(short string, edit ListEdit, after ...int) int {
	return f.step(Step{Op: EditList, Resource: ref(short), Edit: edit}, after)
}

func attach(name string) ListEdit {
	return ListEdit{Attach: []refs.Ref{ref("sslCertificates/" + name)}}
}
func detach(name string) ListEdit {
	return ListEdit{Detach: []refs.Ref{ref("sslCertificates/" + name)}}
}

func (f *fixture) healthy(service, group string, after ...int) int {
	groups := []refs.Ref{{Project: "acme", Zone: "z", Kind: refs.InstanceGroups, Name: group}}
	return f.step(Step{Op: AwaitHealthy, Resource: ref("backendServices/" + service), Groups: groups}, after)
}

func (f *fixture) edit(remove, add []dnszone.RecordSet, after ...int) int {
	return f.step(Step{Op: EditRecords, Resource: exampleZone, Delete: remove, Add: add}, after)
}

func sets(all ...dnszone.RecordSet) []dnszone.RecordSet { return all }

func (f *fixture) repoint(name, from, to string, after ...int) int {
	return f.edit(sets(record(name, "A", from)), sets(record(name, "A", to)), after...)
}

// with returns the input with one step changed.
func (f *fixture) with(step int, change func(*Step)) *Input {
	in := f.Input
	in.Steps = slices.Clone(in.Steps)
	change(&in.Steps[step])
	return &in
}

const holds Guarantee = 0

// verdict returns the guarantee that fails, or holds.
func verdict(tb testing.TB, in *Input) (Guarantee, error) {
	tb.Helper()
	err := Check(in)
	if v, ok := errors.AsType[*Violation](err); ok {
		return v.Guarantee, err
	}
	if err != nil {
		tb.Fatal(err)
	}
	return holds, nil
}
