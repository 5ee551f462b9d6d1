package gcp_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/safelb/safelb/dnszone"
	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/refs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// world is a simulator and a client of it, in a bubble that also fails on a leaked goroutine.
type world struct {
	*testing.T
	sim   *gcpsim.Server
	cloud *gcp.Client
}

func inWorld(t *testing.T, test func(w *world), opts ...gcpsim.Option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, sim: must(gcpsim.New(opts...))}
		defer w.sim.Close()
		w.restart()
		test(w)
	})
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// restart replaces the client, as a new process would.
func (w *world) restart() { w.cloud = must(gcp.NewSimClient(w.Context(), w.sim)) }

func (w *world) live(r refs.Ref) body.Object {
	return must(lbplan.ReadSnapshot(bytes.NewReader(w.sim.Snapshot()))).Get(r)
}

// meddle makes a request as another writer would.
func (w *world) meddle(method, path, content string) {
	w.Helper()
	response := httptest.NewRecorder()
	w.sim.ServeHTTP(response, httptest.NewRequestWithContext(w.Context(), method, path, strings.NewReader(content)))
	if response.Code >= http.StatusMultipleChoices {
		w.Errorf("the other writer's %s %s gave %s", method, path, response.Body)
	}
}

// patch changes a Compute resource as another writer would.
func (w *world) patch(r refs.Ref, fields body.Object) {
	w.Helper()
	fields = body.Apply(fields, body.Object{"fingerprint": w.live(r)["fingerprint"]})
	w.meddle(http.MethodPatch, "/compute/v1/"+r.String(), body.Text(fields))
}

var readByPost = regexp.MustCompile(`/(wait|getHealth|listNetworkEndpoints)(\?|$)`)

func isWrite(r gcpsim.Request) bool {
	return r.Method != http.MethodGet && !readByPost.MatchString(r.Path)
}

// writes returns the writes so far whose path holds the text.
func (w *world) writes(text string) []gcpsim.Request {
	return slices.DeleteFunc(w.sim.Log(), func(r gcpsim.Request) bool { return !isWrite(r) || !strings.Contains(r.Path, text) })
}

// refusedWrites returns the writes that the APIs turned down for good, with no fault injected.
func (w *world) refusedWrites() []gcpsim.Request {
	return slices.DeleteFunc(w.writes(""), func(r gcpsim.Request) bool {
		return r.Status < http.StatusBadRequest || r.Fault != "" || r.Reason == "resourceNotReady"
	})
}

// mustComplete applies a plan, and returns how long that took.
func (w *world) mustComplete(plan *lbplan.Plan, opts ...gcp.ApplyOption) time.Duration {
	w.Helper()
	start := w.sim.Now()
	if result, err := w.cloud.Apply(w.Context(), plan, opts...); err != nil || !result.Complete() {
		w.Fatalf("got %v, with %+v waiting and %d not started", err, result.Waiting, len(result.NotStarted))
	}
	return w.sim.Now().Sub(start)
}

// mustWait applies a plan that must end with one step waiting, for a reason that holds the text.
func (w *world) mustWait(plan *lbplan.Plan, text string, opts ...gcp.ApplyOption) *gcp.Result {
	w.Helper()
	result, err := w.cloud.Apply(w.Context(), plan, opts...)
	if err != nil || len(result.Waiting) != 1 || !strings.Contains(result.Waiting[0].Why, text) {
		w.Fatalf("got %v and %+v, want one step that waits for %q", err, result, text)
	}
	return result
}

// The rest builds plans by hand.

func planOf(steps ...lbplan.Step) *lbplan.Plan {
	plan := &lbplan.Plan{Project: "acme", Name: "shop", Steps: steps}
	return must(plan, plan.Seal())
}

func step(id string, work any, after ...lbplan.StepID) lbplan.Step {
	s := lbplan.Step{ID: lbplan.StepID(id), Action: "do", Subject: id, After: after}
	s.Write, _ = work.(*lbplan.Write)
	s.Records, _ = work.(*lbplan.RecordChange)
	s.Wait, _ = work.(*lbplan.Wait)
	return s
}

func insert(r refs.Ref, fields body.Object) *lbplan.Write {
	if r.Kind.Service() != refs.CertificateManager {
		fields = body.Apply(fields, body.Object{"name": r.Name})
	}
	return &lbplan.Write{Resource: r, Method: lbplan.Insert, Body: fields}
}

func insertCheck(name string) *lbplan.Write {
	return insert(gcp.Ref("global/healthChecks/"+name), body.Object{"type": "TCP", "tcpHealthCheck": body.Object{"port": 80.0}})
}

func (w *world) change(r refs.Ref, method lbplan.Method, fields body.Object) *lbplan.Write {
	return &lbplan.Write{Resource: r, Method: method, Body: fields, Expect: kinds.Digest(r.Kind, w.live(r))}
}

func pause(d time.Duration) *lbplan.Wait { return &lbplan.Wait{Until: lbplan.Elapsed, Duration: d} }

func addRecord(name, recordType, data string) *lbplan.RecordChange {
	return &lbplan.RecordChange{Zone: zone, Add: []dnszone.RecordSet{{Name: name, Type: recordType, TTL: 300, Data: []string{data}}}}
}

var (
	zone    = gcp.Ref("managedZones/example")
	service = gcp.Ref("global/backendServices/web")
	group   = gcp.Ref("zones/europe-west1-b/instanceGroups/web")
	certMap = gcp.Ref("locations/global/certificateMaps/edge")
)

// site is a plain HTTP load balancer, a zone and an empty certificate map.
var site = gcpsim.WithSnapshot([]byte(`{
	"_projectNumber": "123456789012",
	"projects/acme/managedZones": [{"name": "example", "dnsName": "example.com.", "description": "d"}],
	"projects/acme/locations/global/certificateMaps": [{"name": "projects/acme/locations/global/certificateMaps/edge"}],
	"projects/acme/zones/europe-west1-b/instanceGroups": [{"name": "web"}],
	"projects/acme/global/healthChecks": [{"name": "web", "type": "HTTP", "httpHealthCheck": {"port": 80}}],
	"projects/acme/global/backendServices": [{
		"name": "web", "loadBalancingScheme": "EXTERNAL_MANAGED", "protocol": "HTTP", "portName": "http", "timeoutSec": 30,
		"healthChecks": ["https://www.googleapis.com/compute/v1/projects/acme/global/healthChecks/web"],
		"backends": [{"group": "https://www.googleapis.com/compute/v1/projects/acme/zones/europe-west1-b/instanceGroups/web", "capacityScaler": 1}]
	}],
	"projects/acme/global/urlMaps": [{"name": "web", "defaultService": "https://www.googleapis.com/compute/v1/projects/acme/global/backendServices/web"}],
	"projects/acme/global/targetHttpProxies": [{"name": "web", "urlMap": "https://www.googleapis.com/compute/v1/projects/acme/global/urlMaps/web"}],
	"projects/acme/global/forwardingRules": [{
		"name": "web", "IPAddress": "203.0.113.10", "portRange": "80-80", "loadBalancingScheme": "EXTERNAL_MANAGED",
		"target": "https://www.googleapis.com/compute/v1/projects/acme/global/targetHttpProxies/web"
	}]
}`))

// domainSteps gives a domain its authorization, CNAME, certificate and entry, and waits for the last two.
func domainSteps(name string) []lbplan.Step {
	domain := name + ".example.com"
	authorization, certificate := gcp.Ref("locations/global/dnsAuthorizations/"+name), gcp.Ref("locations/global/certificates/"+name)
	entry := certMap.Children(refs.CertificateMapEntries).Named(name)
	value := func(field string) string { return fmt.Sprintf("<%s#dnsResourceRecord.%s>", authorization, field) }
	id := func(what string) lbplan.StepID { return lbplan.StepID(what + " " + name) }
	return []lbplan.Step{
		step("authorize "+name, insert(authorization, body.Object{"domain": domain})),
		step("cname "+name, addRecord(value("name"), "CNAME", value("data")), id("authorize")),
		step("certificate "+name, insert(certificate, body.Object{
			"managed": body.Object{"domains": []any{domain}, "dnsAuthorizations": []any{authorization.String()}},
		}), id("authorize")),
		step("entry "+name, insert(entry, body.Object{"hostname": domain, "certificates": []any{certificate.String()}}), id("certificate")),
		step("issued "+name, &lbplan.Wait{Until: lbplan.Issued, Resource: certificate}, id("certificate"), id("cname")),
		step("active "+name, &lbplan.Wait{Until: lbplan.Active, Resource: entry}, id("entry")),
	}
}

func domainsPlan(n int) *lbplan.Plan {
	var steps []lbplan.Step
	for i := range n {
		steps = append(steps, domainSteps(fmt.Sprintf("d%d", i))...)
	}
	return planOf(steps...)
}
