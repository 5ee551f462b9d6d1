// Package seeded gives tests their randomness. It is the same in every run, so that no
// test fails by chance, unless a run asks for other cases:
//
//	go test ./routes -fresh                     # new seeds in one package
//	SAFELB_FRESH=1 go test -count=1 ./...       # new seeds everywhere
//	go test ./routes -run NAME -rapid.seed N    # the seed that a failure printed
//
// The variable is there because a package without random tests would refuse the flag.
package seeded

import (
	"flag"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

const defaultSeed = 1

var fresh = flag.Bool("fresh", os.Getenv("SAFELB_FRESH") != "", "give random tests new seeds; for ./..., set SAFELB_FRESH=1")

// A setting is one of rapid's, which it reads from a flag or else from the environment.
type setting struct{ flag, variable string }

var (
	seedSetting   = setting{"rapid.seed", "RAPID_SEED"}
	checksSetting = setting{"rapid.checks", "RAPID_CHECKS"}
)

func (s setting) isGiven() bool {
	_, given := os.LookupEnv(s.variable)
	flag.Visit(func(f *flag.Flag) { given = given || f.Name == s.flag })
	return given
}

// setDefault applies until the test ends, unless the run has given a value.
func (s setting) setDefault(t *testing.T, n int) {
	if s.isGiven() {
		return
	}
	value := flag.Lookup(s.flag).Value
	set := func(text string) {
		if err := value.Set(text); err != nil {
			t.Fatal(err)
		}
	}
	previous := value.String()
	set(strconv.Itoa(n))
	t.Cleanup(func() { set(previous) })
}

// Check is [rapid.Check] with the run's seed. Rapid's settings are global, so t must not be parallel.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if !*fresh {
		seedSetting.setDefault(t, defaultSeed)
	}
	rapid.Check(t, property)
}

// CheckN is [Check] for a slow property: it tries n cases, unless -rapid.checks says otherwise.
func CheckN(t *testing.T, n int, property func(*rapid.T)) {
	t.Helper()
	checksSetting.setDefault(t, n)
	Check(t, property)
}

// Rand returns a generator with the run's seed, for a test that does not use rapid.
func Rand(t *testing.T) *rand.Rand {
	t.Helper()
	seed := uint64(defaultSeed)
	if seedSetting.isGiven() {
		seed, _ = flag.Lookup(seedSetting.flag).Value.(flag.Getter).Get().(uint64)
	} else if *fresh {
		seed = 0
	}
	if seed == 0 { // as in rapid
		seed = rand.Uint64()
	}
	t.Logf("to repeat this test, pass -rapid.seed=%d", seed)
	return rand.New(rand.NewPCG(seed, 0))
}
