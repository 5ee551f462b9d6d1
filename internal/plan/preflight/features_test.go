package preflight

import (
	"testing"

	"github.com/safelb/safelb/internal/kinds"
)

func TestFeaturesAreFieldsOfTheAPI(t *testing.T) {
	for kind, fields := range features {
		known := kinds.Of(kind).Message.ProtoReflect().Descriptor().Fields()
		for field := range fields {
			if known.ByJSONName(field) == nil {
				t.Errorf("%s have no field %q", kind, field)
			}
		}
	}
}
