//go:build peers && linux

package peers_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/internal/peers"
	"github.com/safelb/safelb/internal/seeded"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

var (
	rounds = flag.Int("rounds", 4, "how many times each site is changed at random")
	only   = flag.String("changes", "", "make only the random changes whose names match this `pattern`")
	record = flag.String("record", "", "save each random plan, with what applying it did, in this `folder`")
	replay = flag.String("replay", "", "judge the plans that -record saved in this `folder`, without OpenTofu")
)

// sitesAtOnce share each plan and apply, as starting OpenTofu costs more than a change does.
const sitesAtOnce = 12

// An applied is a plan with what applying it did.
type applied struct {
	Plan    json.RawMessage
	Changes map[string]string // by site
	Failed  map[string]string // Terraform's address to its error
	Outages []gcpsim.Outage   // those that began
	Down    []string          // the names that had one already
	Losses  []gcpsim.Loss
}

func TestCheckForeseesRandomChanges(t *testing.T) {
	if *replay != "" {
		judgeRecorded(t, *replay)
		return
	}
	r := seeded.Rand(t)
	// At this speed, an apply takes about as many simulated minutes as it would take real ones.
	inner, err := peers.NewLab(gcpsim.WithSpeed(10), gcpsim.WithSeed(r.Uint64()), gcpsim.WithSnapshot(instanceGroups()))
	if err != nil {
		t.Fatal(err)
	}
	defer inner.Close()
	l, sites := lab{t, inner}, make([]changingSite, sitesAtOnce)
	for i := range sites {
		sites[i] = newChangingSite(r, fmt.Sprintf("site%d", i))
	}
	l.check(l.Write("network.tf", proxySubnet))
	l.writeSites(nil)
	l.run(l.Tofu, "apply -auto-approve")
	l.writeSites(sites)
	l.run(l.Tofu, "get")

	run, count, previous := r.Uint32(), tally{}, slices.Clone(sites)
	described, names := map[string]string{}, lists.Filter(slices.Sorted(maps.Keys(changes)), regexp.MustCompile(*only).MatchString)
	for round := range *rounds + 1 { // the first creates the sites
		result := l.planAndApply(described)
		if round == 0 && len(result.Failed) > 0 {
			t.Fatalf("the sites could not be created: %v", result.Failed)
		}
		if round == 0 {
			l.wantEmptyPlansOfImport(sitesAtOnce)
		}
		if *record != "" {
			data, err := json.Marshal(result)
			l.check(errors.Join(err, os.MkdirAll(*record, 0o700), os.WriteFile(filepath.Join(*record, fmt.Sprintf("%08x-%02d.json", run, round)), data, 0o600)))
		}
		judge(t, result, count)
		described = map[string]string{}
		for i, site := range sites {
			// What was refused, or destroyed, is put back, which is a change too.
			hasFailed := slices.ContainsFunc(slices.Collect(maps.Keys(result.Failed)), func(address string) bool { return siteOf(address) == site.Name })
			if (hasFailed || site.Destroyed) && !reflect.DeepEqual(site, previous[i]) {
				sites[i], described[site.Name] = previous[i], "put back"
				continue
			}
			previous[i] = site
			for try := 0; try < 100 && reflect.DeepEqual(sites[i], site); try++ { // some do not apply to every site
				name := pick(r, names...)
				sites[i] = site.clone()
				if changes[name](&sites[i], r); !reflect.DeepEqual(sites[i], site) {
					described[site.Name] = name
				}
			}
		}
		l.writeSites(sites)
	}
	t.Log(count)
}

// instanceGroups returns a snapshot with every group that a site may come to use.
func instanceGroups() []byte {
	names := []string{"web", "api", "admin", "idle"}
	for i := range 3 + 2**rounds {
		names = append(names, fmt.Sprintf("g%d", i))
	}
	var groups []any
	for site := range sitesAtOnce {
		for _, name := range names {
			groups = append(groups, body.Object{"name": fmt.Sprintf("site%d-%s", site, name)})
		}
	}
	return []byte(body.Text(body.Object{"projects/demo/zones/us-central1-a/instanceGroups": groups}))
}

const proxySubnet = `
resource "google_compute_network" "main" {
  name                    = "main"
  auto_create_subnetworks = false
}

resource "google_compute_subnetwork" "proxies" {
  name          = "proxies"
  network       = google_compute_network.main.id
  ip_cidr_range = "10.2.0.0/23"
  purpose       = "REGIONAL_MANAGED_PROXY"
  role          = "ACTIVE"
}
`

func (l lab) writeSites(sites []changingSite) {
	l.Helper()
	for _, site := range sites {
		text, err := site.hcl()
		l.check(err)
		if site.InModule {
			l.check(errors.Join(os.MkdirAll(filepath.Join(l.Dir, site.Name), 0o700), l.Write(filepath.Join(site.Name, "main.tf"), text)))
			text = fmt.Sprintf("module %q {\n  source = \"./%[1]s\"\n}\n", site.Name)
		}
		l.check(l.Write(site.Name+".tf", text))
	}
}

var (
	siteName         = regexp.MustCompile(`site\d+`)
	inconsistentPlan = regexp.MustCompile(`When expanding the plan for (\S+)`)
	isFront          = regexp.MustCompile(`google_compute_\w*(forwarding_rule|proxy)\.`)
	quotedName       = regexp.MustCompile(`[/:][\w-]+'`)
)

// siteOf returns the site that an address or a domain belongs to.
func siteOf(text string) string { return siteName.FindString(text) }

func (l lab) planAndApply(described map[string]string) applied {
	l.Helper()
	l.run(l.Tofu, "plan -out plan.bin -parallelism 50")
	result := applied{Plan: []byte(l.run(l.Tofu, "show -json plan.bin")), Changes: described, Failed: map[string]string{}}
	outages, losses := l.Sim.Outages(), l.Sim.Losses()
	run, err := l.Tofu(l.Context(), "apply", "-json", "-parallelism=50", "plan.bin")
	for line := range strings.Lines(run.Output) {
		var event struct {
			Type       string
			Hook       struct{ Resource struct{ Addr string } }
			Diagnostic struct{ Severity, Summary, Detail, Address string }
		}
		l.check(json.Unmarshal([]byte(line), &event))
		if address := event.Hook.Resource.Addr; event.Type == "apply_errored" {
			result.Failed[address] = ""
		} else if event.Type == "diagnostic" && event.Diagnostic.Severity == "error" {
			if found := inconsistentPlan.FindStringSubmatch(event.Diagnostic.Detail); found != nil {
				event.Diagnostic.Address = found[1]
			}
			// The old object of a replacement has no address, so Google's name for it stands in.
			result.Failed[cmp.Or(event.Diagnostic.Address, strings.Trim(quotedName.FindString(event.Diagnostic.Summary), "/:'"))] = event.Diagnostic.Summary
		}
	}
	if len(result.Failed) == 0 {
		l.check(err)
	}
	l.settle()
	for _, outage := range outages {
		if outage.To == nil {
			result.Down = append(result.Down, outage.Host)
		}
	}
	result.Outages, result.Losses = l.Sim.Outages()[len(outages):], lists.OnlyIn(l.Sim.Losses(), losses)
	return result
}

func judgeRecorded(t *testing.T, folder string) {
	files, err := filepath.Glob(filepath.Join(folder, "*.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no plans in %s: %v", folder, err)
	}
	count := tally{}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			var result applied
			l := lab{T: t}
			l.check(json.Unmarshal([]byte(l.read(file)), &result))
			judge(t, result, count)
		})
	}
	t.Log(count)
}

// A tally counts the changes by what they did.
type tally map[string]int

// wantEmptyPlansOfImport imports the state into the folder specs, and plans each spec against the simulator.
func (l lab) wantEmptyPlansOfImport(count int) {
	l.Helper()
	l.run(l.Safelb, "terraform import terraform.tfstate --out specs")
	specs, err := filepath.Glob(filepath.Join(l.Dir, "specs", "*.yaml"))
	if err != nil || len(specs) != count {
		l.Fatalf("got the specs %v, want %d: %v", specs, count, err)
	}
	// Every rule and proxy is some spec's, so Terraform lets go of it.
	removed := l.read(filepath.Join(l.Dir, "specs", "removed.tf"))
	for _, address := range strings.Fields(l.run(l.Tofu, "state list")) {
		if isFront.MatchString(address) && !strings.Contains(removed, "from = "+address+"\n") {
			l.Errorf("%s is not removed", address)
		}
	}
	for _, spec := range specs {
		if run, err := l.Safelb(l.Context(), "plan", "-f", spec, "--detailed-exitcode"); err != nil {
			l.Errorf("%v\n%s\n%s", err, run.Output, l.read(spec))
		}
	}
}

func TestOpenTofuForgetsWhatIsImported(t *testing.T) {
	l := newLab(t)
	l.addTestdata("regional.tf")
	l.run(l.Tofu, "apply -auto-approve")
	l.settle()
	l.wantEmptyPlansOfImport(1)

	removed := l.read(filepath.Join(l.Dir, "specs", "removed.tf"))
	l.check(l.Write("regional.tf", removed))
	plan := l.run(l.Tofu, "plan")
	// The networks and the zonal group are only referred to, and this configuration has lost them too.
	if want := fmt.Sprintf("4 to destroy, %d to forget", strings.Count(removed, "removed {")); !strings.Contains(plan, want) {
		t.Errorf("no %q in:\n%s", want, plan)
	}
}
