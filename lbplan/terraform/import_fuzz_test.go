package terraform_test

import (
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan/specfile"
	"github.com/safelb/safelb/lbplan/terraform"
)

// FuzzImport reads states in both of their forms. Each spec that it gives must make a spec file that can be read.
func FuzzImport(f *testing.F) {
	for _, name := range []string{"unused-backend-deleted", "weights-shifted"} {
		f.Add(load(f, name).shown())
		f.Add(load(f, name).stored())
	}
	f.Fuzz(func(t *testing.T, state string) {
		handover, err := terraform.Import(strings.NewReader(state))
		if err != nil {
			return
		}
		if len(handover.Specs) == 0 {
			t.Error("no spec and no error")
		}
		for _, spec := range handover.Specs {
			text, err := specfile.Marshal(spec)
			if err == nil {
				_, err = specfile.Reader{}.Parse("imported.yaml", text)
			}
			if err != nil {
				t.Errorf("%v\n%s", err, text)
			}
		}
	})
}
