package kinds

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

func object(t *testing.T, text string) (o body.Object) {
	t.Helper()
	if err := json.Unmarshal([]byte(strings.ReplaceAll(text, "'", `"`)), &o); err != nil {
		t.Fatal(err)
	}
	return o
}

func TestMerge(t *testing.T) {
	for _, c := range []struct{ live, said, want string }{
		{`{'a':1,'new':{'x':1}}`, `{'a':0}`, `{'a':0,'new':{'x':1}}`},
		{`{'cdnPolicy':{'maxTtl':1,'clientTtl':2}}`, `{'cdnPolicy':{'maxTtl':null}}`, `{'cdnPolicy':{'clientTtl':2}}`},
		{`{}`, `{'cdnPolicy':{'maxTtl':null}}`, `{}`},
		{`{'iap':{'enabled':true,'oauth2ClientId':'x'}}`, `{'iap':null}`, `{'iap':{'enabled':false,'oauth2ClientId':'x'}}`},
		{
			`{'backends':[{'group':'a','maxRate':1,'new':1},{'group':'b'}]}`, `{'backends':[{'group':'c'},{'group':'a','maxRatePerInstance':2}]}`,
			`{'backends':[{'group':'c'},{'group':'a','maxRatePerInstance':2,'new':1}]}`,
		},
		{`{'logConfig':{'enable':true,'sampleRate':0.5}}`, `{'logConfig':{'enable':null}}`, `{'logConfig':{}}`},
	} {
		live := object(t, c.live)
		got := Of(refs.BackendServices).Merge(live, object(t, c.said))
		if !body.Equal(got, object(t, c.want)) || !body.Equal(live, object(t, c.live)) || !body.Equal(body.Apply(live, body.Patch(live, got)), got) {
			t.Errorf("%s over %s = %s, want %s", c.said, c.live, body.Text(got), c.want)
		}
	}
}

func TestChangedIgnoresSpelling(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{`{'timeoutSec':30,'enableCDN':false,'description':'','iap':{'enabled':false}}`, `{}`, ""},
		{`{'backends':[{'group':'a'},{'group':'b','capacityScaler':0.800000011920929}]}`, `{'backends':[{'group':'b','capacityScaler':0.8},{'group':'a','capacityScaler':1}]}`, ""},
		{`{'maxStreamDuration':{'seconds':5,'nanos':0}}`, `{'maxStreamDuration':{'seconds':'5'}}`, ""},
		{`{'cdnPolicy':{}}`, `{'cdnPolicy':{'clientTtl':0}}`, "cdnPolicy"},
		{`{}`, `{'cdnPolicy':{'negativeCaching':false},'circuitBreakers':{'maxRetries':0}}`, "cdnPolicy circuitBreakers"},
	} {
		if got := strings.Join(Of(refs.BackendServices).Changed(object(t, c.from), object(t, c.to)), " "); got != c.want {
			t.Errorf("%s to %s changes %q, want %q", c.from, c.to, got, c.want)
		}
	}
}

// A mistyped path would silently do nothing.
func TestEveryPathInTheTableIsAField(t *testing.T) {
	newerThanTheClient := []string{"status", "availabilityGroup", "childForwardingRules", "parentForwardingRule", "attachedExtensions"}
	for kind, k := range table {
		paths := slices.Concat(k.Output, k.InputOnly, k.Assigned, k.Wiring, k.SetAfterInsert, k.Immutable, k.Sets,
			slices.Collect(maps.Keys(k.Defaults)), slices.Collect(maps.Keys(k.ClearedAs)), slices.Collect(maps.Keys(k.Secrets)),
			slices.Collect(maps.Keys(k.Setters)), slices.Collect(maps.Keys(k.ListKeys)))
		for _, reference := range k.References {
			paths = append(paths, reference.Path)
		}
		for _, exclusion := range k.Exclusive {
			for _, field := range exclusion.Fields {
				paths = append(paths, exclusion.When, exclusion.When[:strings.LastIndex(exclusion.When, ".")+1]+field)
			}
		}
		for _, path := range paths {
			var nested any
			for _, key := range slices.Backward(strings.Split(path, ".")) {
				nested = body.Object{key: nested}
			}
			if k.Message != nil && len(body.Unknown(nested.(body.Object), k.Message.ProtoReflect().Descriptor())) > 0 && !slices.Contains(newerThanTheClient, path) {
				t.Errorf("%s has no field %s", kind, path)
			}
		}
	}
}
