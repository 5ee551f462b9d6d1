package gcpsim_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	compute "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/safelb/safelb/lbplan/gcpsim"
)

func TestFaultsHitOnceAndLeaveNoTrace(t *testing.T) {
	const insert, create = "POST " + global + "addresses", "POST " + manager + "certificateMaps?certificateMapId=x"
	for _, test := range []struct {
		fault   gcpsim.Fault
		request string
		status  int
		text    string
	}{
		{gcpsim.Fault{Kind: gcpsim.TooManyRequests}, insert, 429, "rateLimitExceeded"},
		{gcpsim.Fault{Kind: gcpsim.RateLimited}, insert, 403, "rateLimitExceeded"},
		{gcpsim.Fault{Kind: gcpsim.RateLimited}, create, 429, "RESOURCE_EXHAUSTED"},
		{gcpsim.Fault{Kind: gcpsim.ServerError, Status: 502}, insert, 502, "backendError"},
		{gcpsim.Fault{Kind: gcpsim.NotReady}, insert, 400, "resourceNotReady"},
		{gcpsim.Fault{Kind: gcpsim.FailedOperation}, insert, 200, "INTERNAL_ERROR"},
		{gcpsim.Fault{Kind: gcpsim.FailedOperation}, create, 200, `"code":13`},
		{gcpsim.Fault{Kind: gcpsim.FailedPoll}, "GET " + global + "operations", 503, "backendError"},
		{gcpsim.Fault{Kind: gcpsim.QuotaExhausted}, insert, 403, "Quota 'ADDRESSES' exceeded"},
		{gcpsim.Fault{Kind: gcpsim.PartialList}, "GET /compute/v1/projects/p/aggregated/urlMaps?returnPartialSuccess=true", 200, `"unreachables":["regions/eu-west1"]`},
		{gcpsim.Fault{Kind: gcpsim.PartialList}, "GET /compute/v1/projects/p/aggregated/urlMaps", 503, "backendError"},
		{gcpsim.Fault{Kind: gcpsim.PartialList}, "GET /v1/projects/p/locations/-/certificates", 200, `{"unreachable":["global"]}`},
		{gcpsim.Fault{Kind: gcpsim.PermissionDenied}, insert, 403, "'compute.globalAddresses.create'"},
		{gcpsim.Fault{Kind: gcpsim.PermissionDenied}, "GET " + regional + "urlMaps/app", 403, "'compute.regionUrlMaps.get'"},
		{gcpsim.Fault{Kind: gcpsim.PermissionDenied}, "GET " + entries, 403, "'certificatemanager.certmapentries.list'"},
		{gcpsim.Fault{Kind: gcpsim.PermissionDenied}, "GET " + zones + "/site/rrsets", 403, "'dns.resourceRecordSets.list'"},
		{gcpsim.Fault{Kind: gcpsim.APIDisabled}, "GET " + zones, 403, "SERVICE_DISABLED"},
	} {
		t.Run(string(test.fault.Kind), func(t *testing.T) {
			c := newSite(t, gcpsim.Instant())
			c.Inject(test.fault)
			method, path, _ := strings.Cut(test.request, " ")
			c.wantRefusal(c.send(method, path, "{'name':'x'}"), test.status, test.text)
			if again := c.write(method, path, "{'name':'x'}"); strings.Contains(again.text, test.text) {
				t.Errorf("the fault hit again: %s", again.text)
			}
			if log := c.Log(); log[0].Fault != test.fault.Kind || log[1].Fault != "" {
				t.Errorf("log = %+v", log)
			}
		})
	}
}

func TestFaultSelection(t *testing.T) {
	c := newSite(t)
	c.Inject(gcpsim.Fault{Kind: gcpsim.NotReady, Count: gcpsim.Forever})
	c.Inject(gcpsim.Fault{Kind: gcpsim.ServerError, Method: "GET", Path: regexp.MustCompile("/urlMaps$"), Nth: 2, Count: 2})
	var got []int
	for range 4 {
		c.want(c.get(global+"addresses"), "error", "")
		c.wantRefusal(c.send("POST", global+"urlMaps", "{}"), 400, "resourceNotReady")
		got = append(got, c.get(global+"urlMaps").status)
	}
	if want := []int{200, 503, 503, 200}; !slices.Equal(got, want) {
		t.Errorf("statuses = %v, want %v", got, want)
	}
	c.ClearFaults()
	c.post(global+"addresses", "{'name':'x'}")
}

func TestLostReplyTakesEffect(t *testing.T) {
	c := newSite(t)
	c.Inject(gcpsim.Fault{Kind: gcpsim.LostReply})
	if _, err := c.try("POST", global+"addresses", "{'name':'x'}"); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("error = %v, want a dropped connection", err)
	}
	c.want(c.get(global+"addresses/x"), "name", "x")
}

func TestGooglesClientSeesAFailedOperation(t *testing.T) {
	inBubble(t, func(ctx context.Context, c cloud) {
		c.Inject(gcpsim.Fault{Kind: gcpsim.FailedOperation})
		addresses := must(compute.NewGlobalAddressesRESTClient(ctx, c.ClientOptions()...))
		op := must(addresses.Insert(ctx, &computepb.InsertGlobalAddressRequest{Project: "p", AddressResource: &computepb.Address{Name: new("x")}}))
		if err := op.Wait(ctx); err == nil || !op.Done() {
			t.Errorf("Wait = %v, want the operation's error", err)
		}
		c.wantRefusal(c.get(global+"addresses/x"), 404, "notFound")
	})
}

func TestHookCanEditBeforeARequest(t *testing.T) {
	c := newSite(t)
	c.BeforeRequest(func(r gcpsim.Request) {
		if r.Method == http.MethodPatch {
			c.BeforeRequest(nil)
			c.patch(r.Path, "'description':'theirs'")
		}
	})
	c.wantRefusal(c.send("PATCH", global+"urlMaps/site", "{$FP,'description':'ours'}"), 412, "Invalid fingerprint")
}
