package conformance

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"log"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"

	"github.com/safelb/safelb/lbplan/gcpsim"
)

var (
	realProject = flag.String("project", "", "run on this real Google Cloud `project`, with Application Default Credentials")
	confirmed   = flag.String("confirm", "", "the same `project` again, to agree that resources are created and deleted in it")

	// untilInterrupt ends on Ctrl-C, so that a run on a real project still cleans up.
	untilInterrupt context.Context
)

func TestMain(m *testing.M) {
	flag.Parse()
	if err := checkConsent(*realProject, *confirmed); err != nil {
		log.Fatal(err)
	}
	if *realProject != "" {
		var stop func()
		untilInterrupt, stop = signal.NotifyContext(context.Background(), os.Interrupt)
		defer stop()
	}
	m.Run()
}

func checkConsent(project, confirmed string) error {
	if project != confirmed {
		return errors.New("to create and delete resources in a real project, give its ID to both -project and -confirm")
	}
	return nil
}

func TestARealProjectNeedsConsent(t *testing.T) {
	for flags, want := range map[[2]string]bool{
		{"", ""}: true, {"acme", "acme"}: true,
		{"acme", ""}: false, {"", "acme"}: false, {"acme", "true"}: false,
	} {
		if err := checkConsent(flags[0], flags[1]); (err == nil) != want {
			t.Errorf("%q: got %v", flags, err)
		}
	}
}

// project is where one test runs.
type project struct {
	*testing.T
	ctx     context.Context
	id      string
	options []option.ClientOption
	prefix  string // random, so that no test touches what it did not make
}

// probe runs a test on the real project, or on a simulator of its own that it must leave empty.
func probe(t *testing.T, test func(p *project)) {
	prefix := "safelb-test-simulated0" // fixed, because the simulator's delays depend on names
	if *realProject != "" {
		prefix = "safelb-test-" + strings.ToLower(rand.Text()[:10])
		test(&project{t, untilInterrupt, *realProject, nil, prefix})
		return
	}
	synctest.Test(t, func(t *testing.T) {
		sim, err := gcpsim.New()
		if err != nil {
			t.Fatal(err)
		}
		p := &project{t, t.Context(), "demo", sim.ClientOptions(), prefix}
		t.Cleanup(func() { p.wantEmpty(sim) })
		test(p)
	})
}

func (p *project) wantEmpty(sim *gcpsim.Server) {
	var snapshot map[string]any
	p.check(json.Unmarshal(sim.Snapshot(), &snapshot))
	for collection, value := range snapshot {
		if items, _ := value.([]any); len(items) > 0 {
			p.Errorf("left behind in %s: %v", collection, items)
		}
	}
}

func (p *project) name(suffix string) string { return p.prefix + "-" + suffix }

func (p *project) domain() string { return p.prefix + ".example.com" }

func (p *project) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func connect[C any](p *project, newClient func(context.Context, ...option.ClientOption) (C, error)) C {
	p.Helper()
	client, err := newClient(p.ctx, p.options...)
	p.check(err)
	return client
}

// removeLater is called before a resource is created, so that it goes even if the answer
// is lost, or a request that should be refused is not.
func (p *project) removeLater(name string, remove func(context.Context) error) {
	p.Cleanup(func() {
		if err := remove(context.Background()); err != nil && statusOf(err) != http.StatusNotFound {
			p.Errorf("%s is left behind: %v", name, err)
		}
	})
}

// wait and result see an operation through even after an interrupt: until it ends, its
// resource cannot be deleted.
func wait[O interface {
	Wait(context.Context, ...gax.CallOption) error
}](operation O, err error) error {
	if err != nil {
		return err
	}
	return operation.Wait(context.Background())
}

func result[R any, O interface {
	Wait(context.Context, ...gax.CallOption) (R, error)
}](operation O, err error) (resource R, _ error) {
	if err != nil {
		return resource, err
	}
	return operation.Wait(context.Background())
}

func statusOf(err error) int {
	if refusal, ok := errors.AsType[*googleapi.Error](err); ok {
		return refusal.Code
	}
	return 0
}

// wantRefusal takes an empty reason for Certificate Manager, which gives none.
func (p *project) wantRefusal(err error, status int, reason string) {
	p.Helper()
	refusal, ok := errors.AsType[*googleapi.Error](err)
	if !ok || refusal.Code != status || reason != "" && (len(refusal.Errors) == 0 || refusal.Errors[0].Reason != reason) {
		p.Errorf("got %v, want a refusal with %d %s", err, status, reason)
	}
}
