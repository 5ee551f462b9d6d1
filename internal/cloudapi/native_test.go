package cloudapi

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/googleapis/gax-go/v2/apierror"
	"google.golang.org/api/googleapi"

	"github.com/safelb/safelb/lbplan"
)

func TestRefusalsUnwrapToGooglesTypesWithoutSecrets(t *testing.T) {
	const secret = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"
	c := script(func(*http.Request) (int, string) {
		return http.StatusBadRequest, strings.ReplaceAll(`{"error":{"message":"Validation failed","errors":[{"reason":"invalid","message":"bad KEY"}],"details":[
			{"@type":"type.googleapis.com/google.rpc.BadRequest","fieldViolations":[{"field":"pem_private_key","description":"cannot parse KEY"}]}]}}`, "KEY", secret)
	}).client(t, Config{})
	for _, path := range []string{"global/sslCertificates/c", "locations/global/certificates/c", "managedZones/z"} {
		_, err := c.send(t.Context(), &request{method: lbplan.Insert, target: ref(path), secrets: []string{secret}})
		plain, isPlain := errors.AsType[*googleapi.Error](err)
		rich, isRich := errors.AsType[*apierror.APIError](err)
		if !isPlain || !isRich || !strings.Contains(err.Error(), "Validation failed [pem_private_key: cannot parse [redacted]]") {
			t.Fatalf("%s: got %T %v", path, err, err)
		}
		if plain.Code != http.StatusBadRequest || plain.Errors[0].Reason != "invalid" || len(rich.Details().BadRequest.GetFieldViolations()) != 1 {
			t.Errorf("%s: got %#v and %v", path, plain, rich)
		}
		if all := fmt.Sprintf("%#v %v %v", *plain, rich, rich.Details()); strings.Contains(all, secret[:16]) {
			t.Errorf("%s: the secret is in %s", path, all)
		}
	}
}
