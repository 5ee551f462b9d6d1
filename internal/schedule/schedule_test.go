package schedule_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/schedule"
	"github.com/safelb/safelb/refs"
)

func pause(s *schedule.Schedule, id string, after ...*schedule.Step) *schedule.Step {
	return s.Pause(schedule.Label{ID: id}, time.Minute, after...)
}

func wantSorted(t *testing.T, s *schedule.Schedule, want ...string) {
	t.Helper()
	steps, err := s.Sorted()
	if got := lists.Map(steps, (*schedule.Step).String); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestMistakesAreErrors(t *testing.T) {
	for _, c := range []struct {
		name  string
		build func(*schedule.Schedule)
		want  error
	}{
		{"no provider", func(s *schedule.Schedule) { pause(s, "a").Require(schedule.Routed{}) }, schedule.ErrNoProvider},
		{"a provider that comes too late", func(s *schedule.Schedule) {
			s.StepsFor(schedule.Routed{})
			schedule.Provide(s, alreadyRouted)
		}, schedule.ErrNoProvider},
		{"two providers", func(s *schedule.Schedule) {
			schedule.Provide(s, alreadyRouted)
			schedule.Provide(s, alreadyRouted)
		}, schedule.ErrTwoProviders},
		{"two waits under one ID", func(s *schedule.Schedule) {
			pause(s, "a")
			s.Pause(schedule.Label{ID: "a"}, time.Hour)
		}, schedule.ErrWaitClash},
		{"a wait under a write's ID", func(s *schedule.Schedule) {
			s.AddWrite(schedule.Label{ID: "a"}, &schedule.Write{})
			pause(s, "a")
		}, schedule.ErrWaitClash},
	} {
		s := schedule.New("acme")
		c.build(s)
		if _, err := s.Sorted(); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, err, c.want)
		}
	}
}

func TestCycleIsAnError(t *testing.T) {
	s := schedule.New("acme")
	a := pause(s, "a")
	a.Follow(pause(s, "b", a))
	if steps, err := s.Sorted(); err == nil {
		t.Errorf("sorted a cycle as %q", steps)
	}
}

func TestMilestoneMayBeRequiredBeforeItIsProvided(t *testing.T) {
	s := schedule.New("acme")
	early := pause(s, "early").Require(schedule.Serves{Name: "a"})
	schedule.Provide(s, func(m schedule.Serves) []*schedule.Step { return []*schedule.Step{pause(s, "serve "+m.Name)} })
	late := pause(s, "late").Require(schedule.Serves{Name: "b"})
	if got := slices.Concat(early.After(), late.After()); !slices.Equal(got, []string{"serve a", "serve b"}) {
		t.Errorf("they follow %q", got)
	}
}

func TestSameWaitIsShared(t *testing.T) {
	s := schedule.New("acme")
	first := pause(s, "wait", pause(s, "a"))
	if again := pause(s, "wait", pause(s, "b")); again != first {
		t.Error("the wait was added twice")
	}
	wantSorted(t, s, "a", "b", "wait")
}

func TestSecondWriteIsNumbered(t *testing.T) {
	s := schedule.New("acme")
	s.AddWrite(schedule.Label{ID: "change"}, &schedule.Write{})
	s.AddWrite(schedule.Label{ID: "change"}, &schedule.Write{})
	wantSorted(t, s, "change", "change #2")
}

func TestWorkThatIsNotNeededHasNoEdges(t *testing.T) {
	s := schedule.New("acme")
	var unneeded *schedule.Step
	unneeded.Follow(pause(s, "a", unneeded)).Require(schedule.Routed{})
	wantSorted(t, s, "a")
}

func TestIDsTellProjectsApart(t *testing.T) {
	s := schedule.New("acme")
	for project, want := range map[string][2]string{
		"acme":  {"warm global/backendServices/web", "point main/www"},
		"other": {"warm projects/other/global/backendServices/web", "point projects/other/managedZones/main/www"},
	} {
		service := refs.Ref{Project: project, Kind: refs.BackendServices, Name: "web"}
		zone := refs.Ref{Project: project, Kind: refs.ManagedZones, Name: "main"}
		if got := [2]string{s.ID("warm", service), s.RecordID("point", zone, "www")}; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func alreadyRouted(schedule.Routed) []*schedule.Step { return nil }
