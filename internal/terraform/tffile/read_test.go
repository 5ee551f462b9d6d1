package tffile

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat("{", len(p))), nil }

func TestAnEndlessFileIsRefused(t *testing.T) {
	if _, err := decode(endless{}, 1<<20); !strings.Contains(fmt.Sprint(err), "limit of 1 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestKeysMayHoldAnyCharacter(t *testing.T) {
	want := []part{{"module", false}, {"a", false}, {`b."].c`, true}, {"d", false}, {"0", true}}
	if got := split(`module.a["b.\"].c"].d[0]`); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEachValueLeadsToItsOwnElement(t *testing.T) {
	file, err := ReadPlan(strings.NewReader(`{"format_version": "1.2",
		"variables": {"sites": {"value": {"a": {"pool": "x"}, "b": {"pool": "y"}}}},
		"resource_changes": [
			{"address": "module.site[\"b\"].t.user", "module_address": "module.site[\"b\"]", "type": "t", "name": "user", "change": {"actions": ["create"]}},
			{"address": "t.pool[\"x\"]", "type": "t", "name": "pool", "index": "x", "change": {"actions": ["create"]}},
			{"address": "t.pool[\"y\"]", "type": "t", "name": "pool", "index": "y", "change": {"actions": ["create"]}}],
		"configuration": {"root_module": {"module_calls": {"site": {
			"for_each_expression": {"references": ["var.sites"]},
			"expressions": {"pool": {"references": ["t.pool", "each.value.pool", "each.value"]}},
			"module": {"resources": [{"address": "t.user", "expressions": {"pool": {"references": ["var.pool"]}}}]}}}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	got := file.Instances[0].Sources([]Step{{Name: "pool"}})
	if got.IsHidden || len(got.Attributes) != 1 || !slices.Equal(got.Attributes[0].Of, file.Instances[2:]) {
		t.Errorf("got %+v", got)
	}
}
