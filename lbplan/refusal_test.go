package lbplan

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestEachRefusalHasAWayOut(t *testing.T) {
	causes := map[error]string{fmt.Errorf("%w: a detail", ErrUndecided): "smaller parts"}
	for _, g := range []Guarantee{NameServed, RequestRouted, ProtectionKept, ResourcesConsistent} {
		causes[&Violation{Guarantee: g, Name: "example.com", Detail: "a detail"}] = "in parts: first "
	}
	for cause, wayOut := range causes {
		err := refusePlan(cause)
		if text := err.Error(); !errors.Is(err, cause) || !strings.Contains(text, "a detail") || !strings.Contains(text, wayOut) || strings.Contains(text, "guarantee") {
			t.Error(text)
		}
	}
}
