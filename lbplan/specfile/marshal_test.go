package specfile

import (
	"strings"
	"testing"

	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"pgregory.net/rapid"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/seeded"
	"github.com/safelb/safelb/lbplan"
)

func mustMarshal(t *testing.T, spec *lbplan.Spec) string {
	t.Helper()
	data, err := Marshal(spec)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestMarshalWritesTheSampleAsItIs(t *testing.T) {
	source := sample(t, "shop.yaml")
	if diff := cmp.Diff(source, mustMarshal(t, mustDecode(t, source))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// filled sets every field of a message, at every depth, except its secrets.
func filled[M proto.Message](m M) M {
	r := m.ProtoReflect()
	for i := range r.Descriptor().Fields().Len() {
		switch fd := r.Descriptor().Fields().Get(i); {
		case fd.JSONName() == "oauth2ClientSecret" || fd.JSONName() == "accessKey":
		case fd.IsMap():
			setMap(r, fd, map[string]string{"a.b/c": "1"})
		case fd.IsList():
			setList(r, fd, []protoreflect.Value{filledValue(fd, r.NewField(fd).List().NewElement())})
		default:
			r.Set(fd, filledValue(fd, r.NewField(fd)))
		}
	}
	return m
}

func filledValue(fd protoreflect.FieldDescriptor, zero protoreflect.Value) protoreflect.Value {
	if fd.Message() != nil {
		filled(zero.Message().Interface())
	} else if words := enumWords(fd); words != nil {
		return protoreflect.ValueOfString(words[0])
	}
	return zero
}

func everyField() *lbplan.Spec {
	return &lbplan.Spec{
		Project: "acme", Name: "shop", Adopt: lbplan.Adoption{All: true}, Region: "europe-west1", HTTPS: lbplan.Serve,
		SSLPolicy: filled(&computepb.SslPolicy{}), URLMap: filled(&computepb.UrlMap{}),
		HTTPSProxy: filled(&computepb.TargetHttpsProxy{}), HTTPProxy: filled(&computepb.TargetHttpProxy{}),
		Frontends:       []lbplan.Frontend{{Address: filled(&computepb.Address{}), HTTP: filled(&computepb.ForwardingRule{})}, {AddressRef: "ip"}},
		BackendServices: []*computepb.BackendService{filled(&computepb.BackendService{})},
		BackendBuckets:  []*computepb.BackendBucket{filled(&computepb.BackendBucket{})},
		HealthChecks:    []*computepb.HealthCheck{filled(&computepb.HealthCheck{})},
		NetworkEndpointGroups: []lbplan.EndpointGroup{
			{Group: filled(&computepb.NetworkEndpointGroup{}), Endpoints: []*computepb.NetworkEndpoint{filled(&computepb.NetworkEndpoint{})}},
		},
		Zones: []dnszone.Zone{{Visibility: dnszone.Private, Networks: []string{"default"}, Labels: map[string]string{}}},
	}
}

func TestEveryFieldSurvives(t *testing.T) {
	want := everyField()
	if diff := specDiff(want, mustDecode(t, mustMarshal(t, want))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAnyTextSurvives(t *testing.T) {
	tricky := rapid.SampledFrom([]string{"", "null", "~", "<<", "[]", "no", "010", "1e3", "2026-01-01", "a: b", "a #b", " a", "a\n\n", "*"})
	texts := rapid.OneOf(tricky, rapid.String())
	seeded.Check(t, func(r *rapid.T) {
		want := &lbplan.Spec{Name: texts.Draw(r, "name"), Zones: []dnszone.Zone{{
			Labels: rapid.MapOf(texts, texts).Draw(r, "labels"), Networks: rapid.SliceOf(texts).Draw(r, "networks"),
		}}}
		if diff := specDiff(want, mustDecode(t, mustMarshal(t, want))); diff != "" {
			r.Errorf("(-want +got):\n%s", diff)
		}
	})
}

func TestMarshalSpellsOutHiddenCharacters(t *testing.T) {
	const name = "é\u202e\u200b\\\u2066"
	got := mustMarshal(t, &lbplan.Spec{Name: name})
	if !strings.Contains(got, `name: "é\u202e\u200b\\\u2066"`) || mustDecode(t, got).Name != name {
		t.Errorf("got %q", got)
	}
}

func TestMarshalClears(t *testing.T) {
	const group = "https://example.com/zones/z/instanceGroups/g"
	spec := &lbplan.Spec{
		BackendServices: []*computepb.BackendService{{Name: new("web"), Backends: []*computepb.Backend{{Group: new(group)}}}},
		Frontends:       []lbplan.Frontend{{Address: &computepb.Address{Name: new("ip")}}},
		Clear: []string{
			"frontends[ip].https.labels", "sslPolicy", "backendServices[web].cdnPolicy.maxTtl", "backendServices[0].healthChecks",
			"backendServices[web].backends[" + group + "].maxRate", "backendServices[0].metadatas.a.b",
		},
	}
	want := []string{
		"sslPolicy", "frontends[0].https.labels", "backendServices[0].backends[0].maxRate", "backendServices[0].cdnPolicy.maxTtl",
		"backendServices[0].healthChecks", "backendServices[0].metadatas.a.b",
	}
	if diff := cmp.Diff(want, mustDecode(t, mustMarshal(t, spec)).Clear); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	for _, path := range []string{"", "project", "bogus", "backendServices[1].iap", "backendServices[0].name", "backendServices[", "zones[0]"} {
		spec.Clear = []string{path}
		if _, err := Marshal(spec); len(problemsOf(t, err)) != 1 {
			t.Errorf("Clear %q: got %v", path, err)
		}
	}
}

func TestMarshalWritesNoSecret(t *testing.T) {
	got := mustMarshal(t, &lbplan.Spec{
		Certificates: lbplan.Certificates{SelfManaged: []lbplan.SelfManaged{{Name: "old", PrivateKey: "hunter2"}}},
		BackendServices: []*computepb.BackendService{{
			Iap:              &computepb.BackendServiceIAP{Oauth2ClientSecret: new("hunter2")},
			SecuritySettings: &computepb.SecuritySettings{AwsV4Authentication: &computepb.AWSV4Signature{AccessKey: new("hunter2")}},
		}},
	})
	if strings.Contains(got, "hunter2") || !strings.Contains(got, "keyFile: old.key") {
		t.Errorf("got:\n%s", got)
	}
}
