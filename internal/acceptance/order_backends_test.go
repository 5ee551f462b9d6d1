package acceptance

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcp"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/lbplan/specfile"
	"github.com/safelb/safelb/refs"
)

// wantHeldBack applies a spec that must not finish, and checks that no write matches a text, and nothing fails.
func (w *world) wantHeldBack(text, write string) {
	w.Helper()
	before, outages, plan := len(w.writes()), len(w.sim.Outages()), w.plan(w.spec(text))
	result, err := w.cloud.Apply(context.Background(), plan, gcp.Timeout(3*time.Hour), allowAll)
	writes := strings.Join(w.writes()[before:], "\n")
	if finished := err == nil && result.Complete(); finished || strings.Contains(writes, write) || len(w.sim.Outages()) > outages {
		w.Fatalf("%s was not held back: %v\n%s\n%s", write, err, writes, plan)
	}
}

// wantQuick checks that a spec takes one write, and under a minute.
func (w *world) wantQuick(text string) {
	w.Helper()
	before, began, plan := len(w.writes()), time.Now(), w.plan(w.spec(text))
	if result := w.run(plan); !result.Complete() || len(w.writes()) != before+1 || time.Since(began) > time.Minute {
		w.Fatalf("it took %s and %d writes:\n%s", time.Since(began), len(w.writes())-before, plan)
	}
	time.Sleep(time.Hour)
}

func (w *world) sicken(group string) { w.sim.SetUnhealthyGroups(must(refs.Parse(groups + group))) }

const webAndNext = `healthChecks: [{name: check, httpHealthCheck: {port: 80, requestPath: /ping}}]
backendServices:
  - {name: web, healthChecks: [check], backends: [{group: g1}]}
  - {name: next, healthChecks: [check], backends: [{group: g2}]}
`

func splitWithNext(percent int) string {
	return fmt.Sprintf("urlMap: {defaultRouteAction: {weightedBackendServices: [{backendService: web, weight: %d}, {backendService: next, weight: %d}]}}\n",
		100-percent, percent)
}

func TestOnlyAHealthyCanaryGetsMore(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + webAndNext + splitWithNext(1))
		w.wantQuick(splitWithNext(100))
		w.wantQuick(splitWithNext(10))
		w.sicken("g2")
		w.wantHeldBack(splitWithNext(100), "/urlMaps/")
		w.wantQuick(splitWithNext(1))
		// The plan that mends it may also give it everything.
		mended := w.plan(w.spec(strings.Replace(webAndNext, "g2", "g3", 1) + splitWithNext(100)))
		if !w.run(mended).Complete() {
			w.Fatalf("%s", mended)
		}
	})
}

func TestANewDomainWaitsForNoBackend(t *testing.T) {
	inProject(t, func(w *world) {
		const routes = "urlMap: {defaultService: web, hostRules: [{hosts: [%s], pathMatcher: m}], pathMatchers: [{name: m, defaultService: next}]}\n"
		w.apply(www + zone + webAndNext + fmt.Sprintf(routes, "www.example.com"))
		plan := w.plan(w.spec("domains: [www.example.com, new.example.com]\n" + zone + fmt.Sprintf(routes, "www.example.com, new.example.com")))
		for _, s := range plan.Steps {
			if s.Wait != nil && s.Wait.Until == lbplan.Healthy {
				w.Fatalf("a needless wait: %s", s.ID)
			}
		}
	})
}

func TestOnlyAHealthyGroupGetsMore(t *testing.T) {
	inProject(t, func(w *world) {
		scaled := func(first, second float64) string {
			return webWith(fmt.Sprintf("backends: [{group: g1, capacityScaler: %v}, {group: g2, capacityScaler: %v}]", first, second))
		}
		w.apply(www + zone + onGroups)
		w.apply(scaled(1, 0.1))
		w.wantQuick(scaled(1, 0.5))
		w.sicken("g2")
		w.wantHeldBack(scaled(1, 1), "/backendServices/web")
		w.wantHeldBack(scaled(0.1, 0.5), "/backendServices/web")
		w.wantQuick(scaled(1, 0.1))
		w.sicken("g3")
		w.wantHeldBack(webWith("backends: [{group: g1, capacityScaler: 0.2}, {group: g2, capacityScaler: 0.1}, {group: g3}]"), `"capacityScaler":0.2`)
	})
}

func TestOnlyAReadyCloudRunServiceGetsTraffic(t *testing.T) {
	const routed = `urlMap: {defaultService: next}
backendServices: [{name: web}, {name: next, backends: [{group: other}]}]
networkEndpointGroups: [{name: run}, {name: other, region: europe-west1, cloudRun: {service: sick}}]
`
	for name, c := range map[string]struct{ spec, write string }{
		"swap":  {strings.Replace(cloudRun, "service: web", "service: sick", 1), "/backendServices/web"},
		"route": {routed, `backendServices/next","fingerprint`},
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply(www + zone + cloudRun)
				w.sim.SetCloudRunServices("acme", region, gcpsim.CloudRunService{Name: "web"}, gcpsim.CloudRunService{Name: "sick", NotReady: true})
				w.wantHeldBack(c.spec, c.write)
				w.sim.SetCloudRunServices("acme", region, gcpsim.CloudRunService{Name: "web"}, gcpsim.CloudRunService{Name: "sick"})
				w.apply(c.spec)
			})
		})
	}
}

func TestANameIsTakenOverOnlyByAReadyCloudRunService(t *testing.T) {
	inProject(t, func(w *world) {
		w.sim.SetCloudRunServices("acme", region, gcpsim.CloudRunService{Name: "web", NotReady: true})
		w.wantHeldBack("domains: [blog.example.com]\ncertificates: {mode: map}\n"+zone+cloudRun, "198.51.100.7")
	})
}

func TestATrialProbesAsRequestsGo(t *testing.T) {
	const change = `PATCH \S*/backendServices/web[? ]`
	for name, c := range map[string]struct {
		spec   string
		probes []string
	}{
		"protocol": {webWith("protocol: HTTPS"), []string{`"httpsHealthCheck":{"portSpecification":"USE_SERVING_PORT".*"/ping"`}},
		"port":     {webWith("portName: alt"), []string{`"httpHealthCheck":{"portSpecification":"USE_SERVING_PORT".*"/ping"`}},
		"with the check": {
			webWith("protocol: HTTP2") + "healthChecks: [{name: check, httpHealthCheck: {requestPath: /up}}]\n",
			[]string{`"httpHealthCheck":{"port":80.*"/up"`, `"http2HealthCheck":{"portSpecification":"USE_SERVING_PORT".*"/up"`},
		},
		"its own check will do": {
			webWith("protocol: HTTPS, healthChecks: [tls]") + "healthChecks: [{name: tls, httpsHealthCheck: {portSpecification: USE_SERVING_PORT}}]\n",
			[]string{`"name":"tls"`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(w *world) {
				w.apply(www + zone + strings.Replace(onGroups, "requestPath: /", "port: 80, requestPath: /ping", 1))
				writes := w.apply(c.spec)
				for _, probe := range c.probes {
					w.wantOrder(writes, `POST \S*/healthChecks.*`+probe, change)
				}
				created := strings.Count(strings.Join(writes, "\n"), "POST /compute/v1/projects/acme/global/healthChecks")
				if left := w.dump("global/healthChecks") + w.dump("global/backendServices"); created != len(c.probes) || strings.Contains(left, "-trial") {
					w.Fatalf("%s\nleft %s", strings.Join(writes, "\n"), left)
				}
			})
		})
	}
}

func TestUnusableSecretsAreRefused(t *testing.T) {
	inProject(t, func(w *world) {
		w.apply(www + zone + onGroups)
		w.apply(webWith("iap: {enabled: true, oauth2ClientId: one, oauth2ClientSecret: s3cret}"))
		for _, blank := range []string{`""`, `" "`, `"\n"`} {
			for _, fields := range []string{"iap: {oauth2ClientSecret: %s}", "securitySettings: {awsV4Authentication: {accessKey: %s}}"} {
				_, err := specfile.Parse("spec.yaml", []byte("project: acme\nname: shop\n"+webWith(fmt.Sprintf(fields, blank))))
				w.wantText(fmt.Sprint(err), "(Secret|Key): it is empty")
			}
		}
		w.refuses(webWith("iap: {oauth2ClientId: two}"), "oauth2ClientSecret.*needs its secret")
		w.refuses(webWith("securitySettings: {awsV4Authentication: {accessKeyId: id}}"), "accessKey.*needs the key")
		w.wantEmpty(w.spec(webWith("iap: {oauth2ClientId: one}")))
	})
}
