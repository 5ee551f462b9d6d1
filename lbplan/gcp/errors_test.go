package gcp

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"google.golang.org/api/option"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/cloudapi"
	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/refs"
)

// Ref reads a resource or a collection of project acme.
func Ref(path string) (r refs.Ref) {
	if err := r.UnmarshalText([]byte("projects/acme/" + path)); err != nil {
		panic(err)
	}
	return r
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// refusedInsert returns the error of an insert that an API answers with this error object.
func refusedInsert(t *testing.T, target refs.Ref, status int, answer string) error {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"error":%s}`, answer)
	}))
	defer server.Close()
	c, err := NewClient(t.Context(), option.WithEndpoint(server.URL), option.WithHTTPClient(server.Client()))
	if err != nil {
		t.Fatal(err)
	}
	order := cloudapi.WriteOrder{Write: &lbplan.Write{Resource: target, Method: lbplan.Insert}, Body: body.Object{}}
	return c.api.NewSession().Write(cloudapi.Contexts{Running: t.Context(), Starting: t.Context()}, order).Err
}

func TestRefusalsAreTyped(t *testing.T) {
	const urlMap, certificate, zone = "global/urlMaps/m", "locations/global/certificates/c", "managedZones/z"
	for _, test := range []struct {
		target string
		status int
		answer string
		is     func(error) bool
		says   string
	}{
		{urlMap, 403, `{"errors":[{"reason":"quotaExceeded","message":"Quota 'URL_MAPS' exceeded."}]}`, is[*QuotaError], "quota URL_MAPS has run out"},
		{urlMap, 403, `{"errors":[{"reason":"forbidden"}],"message":"Required 'compute.backendServices.use' permission"}`, is[*PermissionError], "permission compute.backendServices.use is"},
		{urlMap, 403, `{"errors":[{"reason":"accessNotConfigured"}]}`, is[*DisabledError], "gcloud services enable compute.googleapis.com --project=acme"},
		{urlMap, 401, `{}`, is[*CredentialsError], "gcloud auth application-default login"},
		{certificate, 429, `{"message":"Quota limit 'Certs' has been exceeded."}`, is[*QuotaError], "quota Certs has run out"},
		{certificate, 403, `{"status":"PERMISSION_DENIED","details":[{"reason":"SERVICE_DISABLED","metadata":{"consumer":"projects/7"}}]}`, is[*DisabledError], "--project=7"},
		{certificate, 403, `{"status":"PERMISSION_DENIED"}`, is[*PermissionError], "certificatemanager.certs.create"},
		{certificate, 403, `{"message":"The API requires a quota project","details":[{"reason":"SERVICE_DISABLED"}]}`, is[*QuotaProjectError], "; choose one that you may use"},
		{zone, 403, `{"errors":[{"reason":"forbidden"}],"message":"Forbidden"}`, is[*PermissionError], "dns.managedZones.create"},
		{zone, 403, `{"errors":[{"reason":"verifyManagedZoneDnsNameOwnership"}]}`, func(err error) bool { return !is[*PermissionError](err) }, "verifyManagedZone"},
	} {
		err := refusedInsert(t, Ref(test.target), test.status, test.answer)
		if err == nil || !test.is(err) || !strings.Contains(err.Error(), test.says) {
			t.Errorf("%d %s gave %T %v, want it to say %q", test.status, test.answer, err, err, test.says)
		}
	}
}
