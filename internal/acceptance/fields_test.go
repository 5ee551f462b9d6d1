package acceptance

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/safelb/safelb/lbplan"
)

// outputOnly is stated here, apart from the planner's table, from the API's reference.
var outputOnly = strings.Fields(`id kind selfLink selfLinkWithId region zone creationTimestamp fingerprint labelFingerprint
	status users usedBy size warnings enabledFeatures serviceName pscConnectionId pscConnectionStatus consumerPscAddress
	baseForwardingRule parentForwardingRule childForwardingRules attachedExtensions availabilityGroup
	signedUrlKeyNames oauth2ClientSecretSha256`)

// TestNoFieldIsIgnored sets each writable field of each message, at every depth. It must be
// written in place, go into a replacement, be refused, or be named in a note.
func TestNoFieldIsIgnored(t *testing.T) {
	parts := map[string]func(*lbplan.Spec) proto.Message{
		"service": func(s *lbplan.Spec) proto.Message { return s.BackendServices[0] },
		"bucket":  func(s *lbplan.Spec) proto.Message { return s.BackendBuckets[0] },
		"check":   func(s *lbplan.Spec) proto.Message { return s.HealthChecks[0] },
		"group":   func(s *lbplan.Spec) proto.Message { return s.NetworkEndpointGroups[0].Group },
		"policy":  func(s *lbplan.Spec) proto.Message { s.SSLPolicy = &computepb.SslPolicy{}; return s.SSLPolicy },
		"https":   func(s *lbplan.Spec) proto.Message { s.HTTPSProxy = &computepb.TargetHttpsProxy{}; return s.HTTPSProxy },
		"http":    func(s *lbplan.Spec) proto.Message { s.HTTPProxy = &computepb.TargetHttpProxy{}; return s.HTTPProxy },
		"address": func(s *lbplan.Spec) proto.Message { return s.Frontends[0].Address },
		"rule":    func(s *lbplan.Spec) proto.Message { return s.Frontends[0].HTTPS },
		"map":     func(s *lbplan.Spec) proto.Message { return s.URLMap },
	}
	for _, typ := range []string{"", regional} {
		t.Run(strings.Fields(typ + " x global")[1], func(t *testing.T) {
			inProject(t, func(w *world) {
				text := typ + www + onGroups + "frontends: [{address: {name: ip}, https: {name: rule}}]\nbackendBuckets: [{name: files, bucketName: files}]\n" +
					"networkEndpointGroups: [{name: run, region: europe-west1, cloudRun: {service: web}}]\n"
				w.apply(text + zone)
				live := w.observe(w.spec(text))
				checked := 0
				for name, part := range parts {
					for _, path := range leaves(part(w.spec(text)).ProtoReflect().Descriptor(), nil) {
						spec := w.spec(text)
						setLeaf(part(spec).ProtoReflect(), path)
						if checked++; isIgnored(spec, live, path[len(path)-1].JSONName(), path[0].JSONName()) {
							t.Errorf("%s: %v is ignored", name, jsonNames(path))
						}
					}
				}
				if checked < 400 {
					t.Errorf("only %d fields were walked", checked)
				}
			})
		})
	}
}

type fieldPath = []protoreflect.FieldDescriptor

func jsonNames(path fieldPath) (names []string) {
	for _, field := range path {
		names = append(names, field.JSONName())
	}
	return names
}

func leaves(message protoreflect.MessageDescriptor, prefix fieldPath) (paths []fieldPath) {
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		path := append(slices.Clone(prefix), field)
		switch {
		case slices.Contains(outputOnly, field.JSONName()):
		case field.Message() != nil && !field.IsMap():
			paths = append(paths, leaves(field.Message(), path)...)
		default:
			paths = append(paths, path)
		}
	}
	return paths
}

// setLeaf gives a field a value that no server default has.
func setLeaf(m protoreflect.Message, path fieldPath) {
	field := path[0]
	switch {
	case len(path) > 1 && field.IsList():
		if m.Get(field).List().Len() == 0 {
			m.Mutable(field).List().AppendMutable()
		}
		setLeaf(m.Get(field).List().Get(0).Message(), path[1:])
	case len(path) > 1:
		setLeaf(m.Mutable(field).Message(), path[1:])
	case field.IsMap():
		m.Mutable(field).Map().Set(protoreflect.ValueOfString("key").MapKey(), sample(field.MapValue()))
	case field.IsList():
		m.Mutable(field).List().Append(sample(field))
	default:
		m.Set(field, sample(field))
	}
}

func sample(field protoreflect.FieldDescriptor) protoreflect.Value {
	trueByDefault := slices.Contains([]string{"requestCoalescing", "includeHost", "includeProtocol", "includeQueryString"}, field.JSONName())
	return protoreflect.ValueOf(map[protoreflect.Kind]any{
		protoreflect.StringKind: "sample", protoreflect.BoolKind: !trueByDefault, protoreflect.FloatKind: float32(0.25), protoreflect.DoubleKind: 0.25,
		protoreflect.Int32Kind: int32(7), protoreflect.Uint32Kind: uint32(7), protoreflect.Int64Kind: int64(7), protoreflect.Uint64Kind: uint64(7),
	}[field.Kind()])
}

func isIgnored(spec *lbplan.Spec, live *lbplan.State, leaf, top string) bool {
	plan, err := lbplan.New(spec, live)
	if _, refused := errors.AsType[*lbplan.SpecError](err); err != nil {
		return !refused
	}
	return !strings.Contains(fmt.Sprint(plan.Notes), top+" of ") && !slices.ContainsFunc(plan.Steps, func(s lbplan.Step) bool {
		return s.Write != nil && strings.Contains(string(must(json.Marshal(s.Write.Body))), `"`+leaf+`":`)
	})
}
