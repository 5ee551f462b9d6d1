package promise

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/refs"
)

// scramble gives some steps the operation, resource or body of others, and points some references anywhere.
func scramble(random *rand.Rand, f *fixture) {
	resources := append(slices.SortedFunc(maps.Keys(f.Resources), refs.Compare), exampleZone)
	anyResource := func() refs.Ref { return resources[random.IntN(len(resources))] }
	for range 1 + random.IntN(3) {
		step := &f.Steps[random.IntN(len(f.Steps))]
		switch random.IntN(6) {
		case 0:
			step.Op = Op(random.IntN(int(Remove) + 1))
		case 1:
			step.Resource = anyResource()
		case 2:
			step.Body = f.Resources[anyResource()]
		case 3:
			delete(f.Resources, anyResource())
		default:
			o := f.Resources[anyResource()]
			if random.IntN(2) == 0 {
				o = step.Body
			}
			if fields := body.Keys(o); len(fields) > 0 {
				link := anyResource().String()
				o[fields[random.IntN(len(fields))]] = []any{link, []any{link}, nil, 1.0, body.Object{}}[random.IntN(5)]
			}
		}
	}
}

func FuzzCheck(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		for _, name := range slices.Sorted(maps.Keys(tightPlans)) {
			plan := tightPlans[name]()
			scramble(random, plan)
			given := body.Text([]any{plan.Steps, plan.Resources})
			first, second := Check(&plan.Input), Check(&plan.Input)
			if _, isViolation := errors.AsType[*Violation](first); first != nil && !isViolation {
				t.Errorf("%s: %v", name, first)
			}
			if (first == nil) != (second == nil) || first != nil && first.Error() != second.Error() {
				t.Errorf("%s: first %v, then %v", name, first, second)
			}
			if body.Text([]any{plan.Steps, plan.Resources}) != given {
				t.Errorf("%s: the input was changed", name)
			}
		}
	})
}
