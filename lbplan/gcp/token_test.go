package gcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/oauth2"
	"google.golang.org/api/option"
)

// hurriedClock lets no time pass, and counts the pauses.
type hurriedClock struct{ pauses atomic.Int64 }

func (*hurriedClock) Now() time.Time { return time.Now() }

func (c *hurriedClock) Sleep(context.Context, time.Duration) error {
	c.pauses.Add(1)
	return nil
}

// federate points the default credentials at a token exchange and an impersonation on loopback. One of them fails.
func federate(t *testing.T, failing string, status int, answer string) (endpoint option.ClientOption) {
	t.Helper()
	endpoint = loopback(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, failing) {
			http.Error(w, answer, status)
			return
		}
		fmt.Fprint(w, `{"access_token": "federated", "expires_in": 3600, "token_type": "Bearer"}`)
	}))
	t.Cleanup(server.Close)
	subject, file := filepath.Join(t.TempDir(), "subject"), filepath.Join(t.TempDir(), "credentials.json")
	config := fmt.Sprintf(`{"type": "external_account", "audience": "pool", "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
		"token_url": "%[1]s/token", "service_account_impersonation_url": "%[1]s/v1/projects/-/serviceAccounts/ci@acme.example:generateAccessToken",
		"credential_source": {"file": %[2]q}}`, server.URL, subject)
	if err := errors.Join(os.WriteFile(subject, []byte("jwt"), 0o600), os.WriteFile(file, []byte(config), 0o600)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)
	return endpoint
}

func TestRefusedTokenIsACredentialsErrorAtOnce(t *testing.T) {
	for _, test := range []struct {
		failing, answer, says string
		status                int
	}{
		{"/token", `{"error_description":"The given credential is rejected by the attribute condition."}`, "workload identity provider", 400},
		{":generateAccessToken", `{"error":{"message":"Permission 'iam.serviceAccounts.getAccessToken' denied"}}`, "serviceAccountTokenCreator", 403},
		{"/token", "busy", "attempts", 503},
	} {
		for _, newLibrary := range []string{"false", "true"} {
			t.Setenv("GOOGLE_API_GO_EXPERIMENTAL_ENABLE_NEW_AUTH_LIB", newLibrary)
			clock := &hurriedClock{}
			c, err := Config{Clock: clock}.NewClient(t.Context(), federate(t, test.failing, test.status, test.answer))
			if err != nil {
				t.Fatal(err)
			}
			_, err = c.api.Get(t.Context(), Ref("global/urlMaps/m"))
			if !is[*CredentialsError](err) || !strings.Contains(err.Error(), test.says) || (clock.pauses.Load() > 0) != (test.status == 503) {
				t.Errorf("%s, new library %s: got %v after %d pauses", test.failing, newLibrary, err, clock.pauses.Load())
			}
		}
	}
}

type brokenTokenSource struct{}

func (brokenTokenSource) Token() (*oauth2.Token, error) {
	return nil, errors.New("the vault is sealed")
}

func TestAnyTokenSourceCanFail(t *testing.T) {
	clock := &hurriedClock{}
	c, err := Config{Clock: clock}.NewClient(t.Context(), loopback(t), option.WithTokenSource(brokenTokenSource{}))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := c.api.Get(t.Context(), Ref("managedZones/z")); !is[*CredentialsError](err) || clock.pauses.Load() > 0 {
		t.Errorf("got %v after %d pauses", err, clock.pauses.Load())
	}
}
