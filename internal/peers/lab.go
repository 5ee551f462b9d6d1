//go:build peers && linux

package peers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/safelb/safelb/lbplan/gcpsim"
)

// Project is the project that every client works in.
const Project = "demo"

// providerVariable names the folder of the Google provider, if conda-forge did not install it.
const providerVariable = "SAFELB_PEERS_PROVIDER"

// Lab is one simulator on loopback, and a folder in which clients run against it.
type Lab struct {
	Sim *gcpsim.Server
	Dir string

	api      *httptest.Server
	outside  *httptest.Server // stands in for the proxy and the metadata server, and refuses all
	requests atomic.Int64
}

// NewLab starts a simulator with the given options.
func NewLab(options ...gcpsim.Option) (*Lab, error) {
	sim, err := gcpsim.New(options...)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(os.Getenv(workVariable), "")
	if err != nil {
		return nil, err
	}
	l := &Lab{Sim: sim, Dir: dir}
	l.api = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/_sim/") {
			l.requests.Add(1)
		}
		sim.ServeHTTP(w, r)
	}))
	l.outside = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
	}))
	return l, nil
}

// Close stops the simulator. [Main] removes the files.
func (l *Lab) Close() {
	l.api.Close()
	l.outside.Close()
}

// Write puts a file in the lab's folder.
func (l *Lab) Write(name, content string) error {
	return os.WriteFile(filepath.Join(l.Dir, name), []byte(content), 0o600)
}

// Run is what one process printed and what it cost.
type Run struct {
	Output   string // standard output
	Wall     time.Duration
	Requests int   // to the three APIs
	Memory   int64 // the most bytes that it and its descendants had resident at one time
}

// Safelb runs the safelb command. Like the other clients, it gives an error that wraps
// an [*exec.ExitError] for any status but 0.
func (l *Lab) Safelb(ctx context.Context, args ...string) (Run, error) {
	return l.run(ctx, cliPath(), append([]string{"--sim", l.api.URL}, args...))
}

// Tofu runs OpenTofu, which must be on PATH, on the .tf files in the lab's folder.
func (l *Lab) Tofu(ctx context.Context, args ...string) (Run, error) {
	provider, err := providerDir()
	if err != nil {
		return Run{}, err
	}
	installation := fmt.Sprintf("provider_installation {\n  dev_overrides { \"hashicorp/google\" = %q }\n}\n", provider)
	if err := errors.Join(l.Write("tofurc", installation), l.render("provider.tf", l.api.URL)); err != nil {
		return Run{}, err
	}
	return l.run(ctx, "tofu", args,
		"TF_CLI_CONFIG_FILE="+filepath.Join(l.Dir, "tofurc"), "TF_CLI_ARGS=-no-color", "TF_INPUT=0", "CHECKPOINT_DISABLE=1")
}

func providerDir() (string, error) {
	if dir := os.Getenv(providerVariable); dir != "" {
		return filepath.Abs(dir)
	}
	tofu, err := exec.LookPath("tofu")
	if err != nil {
		return "", err
	}
	found, err := filepath.Glob(filepath.Join(filepath.Dir(tofu), "../plugins/*/hashicorp/google/*/linux_*"))
	if err != nil || len(found) != 1 {
		return "", fmt.Errorf("found %d Google providers beside %s; set %s to the folder of one", len(found), tofu, providerVariable)
	}
	return found[0], nil
}

// Gcloud runs gcloud, which must be on PATH.
func (l *Lab) Gcloud(ctx context.Context, args ...string) (Run, error) {
	if err := l.Write("token", "unused"); err != nil {
		return Run{}, err
	}
	return l.run(ctx, "gcloud", args,
		"CLOUDSDK_AUTH_ACCESS_TOKEN_FILE="+filepath.Join(l.Dir, "token"),
		"CLOUDSDK_CORE_PROJECT="+Project,
		"CLOUDSDK_CORE_CHECK_GCE_METADATA=false",
		"CLOUDSDK_CORE_DISABLE_USAGE_REPORTING=true",
		"CLOUDSDK_CORE_DISABLE_PROMPTS=true",
		"CLOUDSDK_SURVEY_DISABLE_PROMPTS=true",
		"CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK=true",
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE="+l.api.URL+"/compute/v1/",
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_DNS="+l.api.URL+"/dns/v1/",
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_CERTIFICATEMANAGER="+l.api.URL+"/",
	)
}

// environment inherits only PATH, so that no client finds the user's credentials.
func (l *Lab) environment() []string {
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + l.Dir, "TMPDIR=" + l.Dir, "NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1"}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		env = append(env, name+"="+l.outside.URL)
	}
	for _, name := range []string{"GCE_METADATA_HOST", "GCE_METADATA_ROOT", "GCE_METADATA_IP"} {
		env = append(env, name+"="+l.outside.Listener.Addr().String())
	}
	return env
}

func (l *Lab) run(ctx context.Context, program string, args []string, env ...string) (Run, error) {
	if err := checkIsolated(); err != nil {
		return Run{}, err
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = l.Dir, append(l.environment(), env...), &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}

	meter, requests, start := newMemoryMeter(), l.requests.Load(), time.Now()
	if err := cmd.Start(); err != nil {
		return Run{}, err
	}
	stop := meter.watch(cmd.Process.Pid)
	err := cmd.Wait()
	run := Run{Wall: time.Since(start), Memory: stop(), Requests: int(l.requests.Load() - requests), Output: stdout.String()}
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s%s", filepath.Base(program), strings.Join(args, " "), err, tail(run.Output), tail(stderr.String()))
	}
	return run, err
}

func tail(output string) string { return output[max(0, len(output)-2500):] }
