package gcp

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/api/option"
)

// loopback serves both the metadata server and the APIs, and hides the machine's own credentials.
func loopback(t *testing.T) (endpoint option.ClientOption) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/service-accounts/default/token"):
			fmt.Fprint(w, `{"access_token": "from-metadata", "expires_in": 3600, "token_type": "Bearer"}`)
		case strings.HasPrefix(r.URL.Path, "/computeMetadata/"):
			http.NotFound(w, r)
		default:
			fmt.Fprintf(w, `{"description": %q}`, r.Header.Get("Authorization"))
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv("GCE_METADATA_HOST", server.Listener.Addr().String())
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", "")
	for _, home := range []string{"HOME", "APPDATA", "CLOUDSDK_CONFIG"} {
		t.Setenv(home, t.TempDir())
	}
	return option.WithEndpoint(server.URL)
}

func TestDefaultCredentialsReachEveryAPI(t *testing.T) {
	c, err := NewClient(t.Context(), loopback(t))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	for _, path := range []string{"global/urlMaps/m", "locations/global/certificates/c", "managedZones/z"} {
		if live, err := c.api.Get(t.Context(), Ref(path)); err != nil || live["description"] != "Bearer from-metadata" {
			t.Errorf("%s: got %v, %v", path, live, err)
		}
	}
}

func TestMissingCredentialsSayWhatToRun(t *testing.T) {
	endpoint := loopback(t)
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", filepath.Join(t.TempDir(), "none.json"))
	_, err := NewClient(t.Context(), endpoint)
	if !is[*CredentialsError](err) || !strings.Contains(err.Error(), "gcloud auth application-default login") {
		t.Errorf("got %v", err)
	}
}
