//go:build peers && linux

package peers_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/internal/peers"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

func TestMain(m *testing.M) { peers.Main(m.Run) }

// lab ends its test at the first failure.
type lab struct {
	*testing.T
	*peers.Lab
}

// newLab has every delay and quota of the simulator, at ten minutes a second.
func newLab(t *testing.T) lab {
	t.Parallel()
	inner, err := peers.NewLab(gcpsim.WithSpeed(600))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(inner.Close)
	return lab{t, inner}
}

func (l lab) check(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

type client func(context.Context, ...string) (peers.Run, error)

func (l lab) run(c client, command string) string {
	l.Helper()
	run, err := c(l.Context(), strings.Fields(command)...)
	l.check(err)
	return run.Output
}

func (l lab) read(path string) string {
	l.Helper()
	data, err := os.ReadFile(path)
	l.check(err)
	return string(data)
}

func (l lab) addTestdata(name string) {
	l.Helper()
	l.check(l.Write(name, l.read(filepath.Join("testdata", name))))
}

// settle lets certificates be issued and changes spread.
func (l lab) settle() { l.Sim.Advance(3 * time.Hour) }

// tofuApply wants an empty second plan.
func (l lab) tofuApply() {
	l.Helper()
	l.run(l.Tofu, "apply -auto-approve")
	l.settle()
	l.run(l.Tofu, "plan -detailed-exitcode")
}

func (l lab) tofuDestroy() {
	l.Helper()
	l.run(l.Tofu, "destroy -auto-approve")
	var snapshot map[string]any
	l.check(json.Unmarshal(l.Sim.Snapshot(), &snapshot))
	for collection, value := range snapshot {
		if items, _ := value.([]any); len(items) > 0 {
			l.Errorf("%s still holds %v", collection, items)
		}
	}
}

const importedFile = "imported.yaml"

// safelbImport wants the imported spec to plan no change.
func (l lab) safelbImport(rule string) {
	l.Helper()
	l.check(l.Write(importedFile, l.run(l.Safelb, "import --project "+peers.Project+" "+rule)))
	l.wantChanges(importedFile, false)
}

func (l lab) wantChanges(spec string, want bool) {
	l.Helper()
	run, err := l.Safelb(l.Context(), "plan", "-f", spec, "--detailed-exitcode")
	exit, changes := errors.AsType[*exec.ExitError](err)
	if !changes || exit.ExitCode() != 2 {
		l.check(err)
	}
	if changes != want {
		l.Fatalf("changes: got %t, want %t\n%s", changes, want, run.Output)
	}
}

// wantStatus makes an HTTPS request through the load balancer, and follows no redirect.
func (l lab) wantStatus(hostAndPath string, want int) {
	l.Helper()
	visitor := l.Sim.HTTPClient()
	visitor.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := visitor.Get("https://" + hostAndPath)
	l.check(err)
	defer response.Body.Close()
	if response.StatusCode != want {
		l.Errorf("%s: got status %d, want %d", hostAndPath, response.StatusCode, want)
	}
}
