package graph_test

import (
	"fmt"
	"testing"

	"github.com/safelb/safelb/internal/graph"
)

func TestSort(t *testing.T) {
	follows := map[string][]string{"a": {"c"}, "c": {"d"}}
	sort := func() string {
		return fmt.Sprint(graph.Sort([]string{"a", "b", "c", "d"}, func(n string) []string { return follows[n] }))
	}
	if got := sort(); got != "[d c a b] <nil>" {
		t.Errorf("got %s", got)
	}
	follows["d"] = []string{"c"}
	if got := sort(); got != "[] these wait for each other: [c d c]" {
		t.Errorf("got %s", got)
	}
}
