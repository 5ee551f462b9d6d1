package cloudapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// script answers requests in process, for answers that the simulator never gives.
type script func(*http.Request) (status int, answer string)

func (s script) RoundTrip(r *http.Request) (*http.Response, error) {
	status, answer := s(r)
	recorder := httptest.NewRecorder()
	recorder.WriteHeader(status)
	_, err := recorder.WriteString(answer)
	return recorder.Result(), err
}

func (s script) client(t testing.TB, cfg Config) *Client {
	t.Helper()
	cfg.HTTP, cfg.Clock, cfg.Explain = &http.Client{Transport: s}, realClock{}, func(err error) error { return err }
	return New(cfg)
}

type realClock struct{}

func (realClock) Now() time.Time { return time.Now() }

func (realClock) Sleep(ctx context.Context, d time.Duration) error { return gax.Sleep(ctx, d) }

// ref reads a resource or a collection of project acme.
func ref(path string) (r refs.Ref) {
	if err := r.UnmarshalText([]byte("projects/acme/" + path)); err != nil {
		panic(err)
	}
	return r
}

func TestRequestsGoWhereGoogleExpects(t *testing.T) {
	const (
		compute      = "https://compute.googleapis.com/compute/v1/projects/acme/"
		certificates = "https://certificatemanager.googleapis.com/v1/projects/acme/locations/"
		dns          = "https://dns.googleapis.com/dns/v1/projects/acme"
	)
	everywhere := refs.Ref{Project: "acme", Region: lbplan.Any, Kind: refs.URLMaps}
	for want, r := range map[string]request{
		"PATCH " + compute + `regions/r/targetHttpsProxies/p?requestId=7 {"newer":[],"sslPolicy":null}`: {
			method: lbplan.Patch, target: ref("regions/r/targetHttpsProxies/p"), id: "7", body: body.Object{"sslPolicy": nil, "newer": []any{}},
		},
		"POST " + compute + "targetHttpProxies/p/setUrlMap {}":                                       {method: lbplan.SetURLMap, target: ref("global/targetHttpProxies/p"), body: body.Object{}},
		"POST " + compute + "global/addresses/a/setLabels {}":                                        {method: lbplan.SetLabels, target: ref("global/addresses/a"), body: body.Object{}},
		"POST " + compute + "regions/r/operations/op/wait ":                                          {method: getOperation, target: ref("regions/r/urlMaps/m"), id: "op"},
		"GET " + compute + "aggregated/urlMaps?includeAllScopes=true&maxResults=500&pageToken=a%2B ": {method: list, target: everywhere, pageToken: "a+"},
		"POST " + compute + "global/networkEndpointGroups/g/listNetworkEndpoints?maxResults=500 ": {
			method: list, target: ref("global/networkEndpointGroups/g/networkEndpoints"),
		},
		"GET " + certificates + "global/certificateMaps/-/certificateMapEntries?pageSize=1000 ": {
			method: list, target: ref("locations/global/certificateMaps/-/certificateMapEntries"),
		},
		"POST " + certificates + `r/certificates?certificateId=c {"scope":"DEFAULT"}`: {
			method: lbplan.Insert, target: ref("locations/r/certificates/c"), body: body.Object{"scope": "DEFAULT"},
		},
		"PATCH " + certificates + `global/certificates/c?updateMask=labels%2CselfManaged {"labels":null,"selfManaged":{}}`: {
			method: lbplan.Patch, target: ref("locations/global/certificates/c"), body: body.Object{"labels": nil, "selfManaged": body.Object{}},
		},
		"GET " + dns + "?alt=json&prettyPrint=false ": {method: getProject, target: refs.Ref{Project: "acme"}},
		"GET " + dns + "/managedZones/z/rrsets?alt=json&maxResults=1000&name=%2A.a.&prettyPrint=false ": {
			method: list, target: ref("managedZones/z/rrsets"), owner: "*.a.",
		},
	} {
		var got string
		c := script(func(sent *http.Request) (int, string) {
			var content []byte
			if sent.Body != nil {
				content, _ = io.ReadAll(sent.Body)
			}
			got = fmt.Sprintf("%s %s %s", sent.Method, sent.URL, content)
			return http.StatusOK, `{"newer": "kept"}`
		}).client(t, Config{})
		answer, err := c.send(t.Context(), &r)
		if got != want || err != nil || answer["newer"] != "kept" {
			t.Errorf("sent %s\nwant %s\nand got %v, %v", got, want, answer, err)
		}
	}
}

func TestEveryMethodCanBeCalled(t *testing.T) {
	c := script(func(*http.Request) (int, string) { return http.StatusOK, "{}" }).client(t, Config{})
	for at := range computeAPIs {
		target := refs.Ref{Project: "acme", Kind: at.kind, Name: "n"}
		target.Region = map[level]string{regional: "r", everywhere: lbplan.Any}[at.level]
		target.Zone = map[level]string{zonal: "z"}[at.level]
		supported := 0
		for _, method := range []lbplan.Method{
			get, list, getHealth, getOperation, listEndpoints, lbplan.Insert, lbplan.Update, lbplan.Patch, lbplan.Delete, lbplan.SetURLMap, lbplan.SetTarget,
			lbplan.SetLabels, lbplan.SetSecurityPolicy, lbplan.SetEdgeSecurityPolicy, lbplan.AttachEndpoints, lbplan.DetachEndpoints,
		} {
			if _, err := c.send(t.Context(), &request{method: method, target: target, id: "id"}); err == nil {
				supported++
			} else if !errors.Is(err, errors.ErrUnsupported) {
				t.Errorf("%s of %s: %v", method, target, err)
			}
		}
		if supported == 0 {
			t.Errorf("%s has no method", target)
		}
	}
}

func TestPassingFailuresAreToldFromLastingOnes(t *testing.T) {
	const urlMap, certificate = "global/urlMaps/m", "locations/global/certificates/c"
	for _, test := range []struct {
		target            string
		status            int
		answer            string
		transient, unsure bool
	}{
		{urlMap, 403, `{"errors":[{"reason":"rateLimitExceeded"}],"message":"Quota exceeded for quota metric 'Queries'"}`, true, false},
		{urlMap, 400, `{"errors":[{"reason":"resourceNotReady"}]}`, true, false},
		{urlMap, 502, `<html>`, true, true},
		{urlMap, 501, `{}`, false, false},
		{urlMap, 403, `{"errors":[{"reason":"quotaExceeded"}]}`, false, false},
		{certificate, 429, `{"status":"RESOURCE_EXHAUSTED","message":"Exhausted (e.g. check quota)."}`, true, false},
		{certificate, 429, `{"message":"Over limit 'Requests per minute'"}`, true, false},
		{certificate, 409, `{"status":"ABORTED"}`, true, false},
	} {
		c := script(func(*http.Request) (int, string) { return test.status, `{"error":` + test.answer + `}` }).client(t, Config{})
		_, err := c.send(t.Context(), &request{method: lbplan.Insert, target: ref(test.target)})
		if !hasStatus(err, test.status) || IsTransient(err) != test.transient || isUnsure(err) != test.unsure {
			t.Errorf("%d %s gave %T %v", test.status, test.answer, err, err)
		}
	}
}

func causedBy(cause Cause) func(error) bool {
	return func(err error) bool { return hasCause(err, cause) }
}

func TestOperationErrorsAreRead(t *testing.T) {
	for answer, want := range map[string]func(error) bool{
		`{"status":"DONE","error":{"errors":[{"code":"QUOTA_EXCEEDED","message":"Quota 'X' exceeded"}]}}`: causedBy(QuotaExhausted),
		`{"status":"DONE","httpErrorStatusCode":400,"error":{"errors":[{"code":"RESOURCE_NOT_READY"}]}}`:  IsTransient,
		`{"status":"DONE","httpErrorStatusCode":404}`:                                                     isNotFound,
		`{"status":"DONE","warnings":[{"code":"DEPRECATED"}]}`:                                            func(err error) bool { return err == nil },
	} {
		operation, _ := decode([]byte(answer))
		if err := script(nil).client(t, Config{}).outcome(&request{target: ref("global/urlMaps/m")}, operation); !want(err) {
			t.Errorf("%s gave %T %v", answer, err, err)
		}
	}
	for code, want := range map[float64]func(error) bool{5: isNotFound, 7: causedBy(PermissionMissing), 10: IsTransient, 13: isUnsure} {
		operation := body.Object{"done": true, "error": body.Object{"code": code}}
		if err := script(nil).client(t, Config{}).outcome(&request{target: ref("locations/global/certificates/c")}, operation); !want(err) {
			t.Errorf("code %v gave %T %v", code, err, err)
		}
	}
}

func TestSecretsReachNoErrorOrLog(t *testing.T) {
	const line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
	key := "-----BEGIN PRIVATE KEY-----\n" + line + "\n-----END PRIVATE KEY-----\n"
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		c := script(func(*http.Request) (int, string) {
			return 503, body.Text(body.Object{"error": body.Object{"message": fmt.Sprintf("bad key %q, starting %s...", key, line[:48])}})
		}).client(t, Config{Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
		w := &write{
			Write:    &lbplan.Write{Resource: ref("global/sslCertificates/c"), Method: lbplan.Insert},
			Contexts: Contexts{Running: t.Context(), Starting: t.Context()},
			client:   c, body: body.Object{"selfManaged": body.Object{"privateKey": key}},
		}
		all := fmt.Sprintf("%+v\n%s", w.do(), &log)
		if strings.Contains(all, line[:12]) || strings.Contains(all, line[32:44]) || !strings.Contains(all, "retrying") {
			t.Errorf("want retries and no key in:\n%s", all)
		}
	})
}

func TestIncompleteListsAreErrors(t *testing.T) {
	everywhere := refs.Ref{Project: "acme", Region: lbplan.Any, Kind: refs.URLMaps}
	for answer, collection := range map[string]refs.Ref{
		`{"unreachable":["europe-west1"]}`:                                 ref("locations/global/certificates"),
		`{"unreachables":["global"]}`:                                      everywhere,
		`{"items":{"elsewhere":{"warning":{"code":"UNREACHABLE"}}}}`:       everywhere,
		`{"items":[{"name":"a"}],"warning":{"code":"PARTIAL_SUCCESS"}}`:    ref("global/urlMaps"),
		`{"managedZones":[{"name":"a"}],"nextPageToken":"the same again"}`: ref("managedZones"),
	} {
		synctest.Test(t, func(t *testing.T) {
			c, start := script(func(*http.Request) (int, string) { return http.StatusOK, answer }).client(t, Config{}), time.Now()
			live, err := c.Observe(t.Context(), func(*lbplan.State) []lbplan.Read { return []lbplan.Read{{Collection: collection, Optional: true}} })
			if live != nil || !errors.Is(err, lbplan.ErrIncomplete) || time.Since(start) > retryLimit+time.Minute {
				t.Errorf("%s gave %v, %v after %s", answer, live, err, time.Since(start))
			}
		})
	}
}

func TestOptionalReadMayFailUntilItIsNeeded(t *testing.T) {
	c := script(func(*http.Request) (int, string) {
		return http.StatusForbidden, `{"error":{"errors":[{"reason":"accessNotConfigured"}]}}`
	}).client(t, Config{})
	for _, neededLater := range []bool{false, true} {
		round := 0
		live, err := c.Observe(t.Context(), func(*lbplan.State) []lbplan.Read {
			round++
			return []lbplan.Read{{Collection: ref("managedZones"), Optional: round == 1 || !neededLater}}
		})
		if hasCause(err, APIDisabled) != neededLater || (live == nil) != neededLater {
			t.Errorf("needed later: %t, but got %v, %v", neededLater, live, err)
		}
	}
}

func TestZoneThatExistsNeverLooksEmpty(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		misses := 2
		c := script(func(r *http.Request) (int, string) {
			switch {
			case strings.HasSuffix(r.URL.Path, "/managedZones"):
				return http.StatusOK, `{"managedZones":[{"name":"new"}]}`
			case !strings.HasSuffix(r.URL.Path, "/new/rrsets"):
				return http.StatusNotFound, "{}"
			case misses > 0:
				misses--
				return http.StatusNotFound, "{}"
			default:
				return http.StatusOK, `{"rrsets":[{"name":"www.example.com."}]}`
			}
		}).client(t, Config{})
		live, err := c.Observe(t.Context(), func(*lbplan.State) (reads []lbplan.Read) {
			for _, path := range []string{"", "/new/rrsets", "/new/dnsKeys", "/missing/rrsets"} {
				reads = append(reads, lbplan.Read{Collection: ref("managedZones" + path)})
			}
			return reads
		})
		if err != nil || !strings.Contains(body.Text(live), "www.example.com.") {
			t.Errorf("got %s, %v", body.Text(live), err)
		}
	})
}

func BenchmarkRequest(b *testing.B) {
	c := script(func(*http.Request) (int, string) { return http.StatusOK, "{}" }).client(b, Config{})
	for _, target := range []refs.Ref{ref("global/urlMaps/m"), ref("locations/global/certificates/c"), ref("managedZones/z")} {
		b.Run(string(target.Kind), func(b *testing.B) {
			for b.Loop() {
				if _, err := c.send(b.Context(), &request{method: get, target: target}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
