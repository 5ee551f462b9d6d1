package lbplan_test

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// Each field, set alone, comes back from JSON or gives an error. In a spec, empty must not come back as nil.
func TestEveryFieldSurvivesJSON(t *testing.T) {
	wantEachFieldBack[lbplan.Spec](t, protocmp.Transform(), cmp.Transformer("policy", (*dnszone.RoutingPolicy).String))
	wantEachFieldBack[lbplan.Plan](t, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(lbplan.Plan{}))
	wantEachFieldBack[lbplan.State](t, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(lbplan.State{}))
	wantEachFieldBack[lbplan.DomainStatus](t, cmpopts.EquateEmpty())
	wantEachFieldBack[lbplan.Problem](t)
}

func wantEachFieldBack[T any](t *testing.T, opts ...cmp.Option) {
	var value T
	compared := 0
	setEachField(reflect.ValueOf(&value).Elem(), reflect.TypeOf(value).Name(), func(path string) {
		var back T
		if data, err := json.Marshal(value); err != nil || json.Unmarshal(data, &back) != nil {
			return
		}
		if compared++; !cmp.Equal(value, back, opts...) {
			t.Errorf("%s is lost", path)
		}
	})
	if compared < reflect.TypeOf(value).NumField() {
		t.Errorf("only %d fields of a %T were compared", compared, value)
	}
}

var samples = []any{
	time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), json.RawMessage(`{"a":1}`),
	refs.Ref{Project: "acme", Kind: refs.URLMaps, Name: "shop"},
}

// setEachField gives each part of v a value in turn, and calls check. It does not go into Google's messages.
func setEachField(v reflect.Value, path string, check func(path string)) {
	defer v.SetZero()
	for _, sample := range samples {
		if reflect.TypeOf(sample) == v.Type() {
			v.Set(reflect.ValueOf(sample))
			check(path)
			return
		}
	}
	switch v.Kind() {
	case reflect.Struct:
		for field, inner := range v.Fields() {
			if field.IsExported() {
				setEachField(inner, path+"."+field.Name, check)
			}
		}
		return
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		setEachField(v.Index(0), path+"[0]", check)
		v.SetLen(0)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		if _, isMessage := v.Interface().(proto.Message); !isMessage {
			setEachField(v.Elem(), path, check)
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
	case reflect.String:
		v.SetString("1")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Interface:
		v.Set(reflect.ValueOf("1"))
	default:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
	check(path)
}
