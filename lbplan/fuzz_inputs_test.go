package lbplan_test

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/lbplan/specfile"
)

// wantPlanOrRefusal fails on any other error, and on text that would steer a terminal.
func wantPlanOrRefusal(t *testing.T, spec *lbplan.Spec, live *lbplan.State) (text string) {
	t.Helper()
	plan, err := lbplan.New(spec, live)
	if _, isRefusal := errors.AsType[*lbplan.SpecError](err); isRefusal {
		text = err.Error()
	} else if err != nil || plan.Check() != nil {
		t.Fatalf("got %v, and the plan:\n%v", err, plan)
	} else {
		text = plan.String()
	}
	if strings.ContainsRune(text, '\x1b') {
		t.Errorf("an escape reached the terminal: %q", text)
	}
	return text
}

// wantStableJSON checks that what a value writes can be read, and is then written alike.
func wantStableJSON[T any](t *testing.T, written []byte) {
	t.Helper()
	var read T
	if err := json.Unmarshal(written, &read); err != nil {
		t.Fatalf("%s is refused: %v", written, err)
	}
	if again := orPanic(json.Marshal(&read)); !bytes.Equal(written, again) {
		t.Errorf("it wrote\n%s\nand then\n%s", written, again)
	}
}

// FuzzSpecJSON plans any spec that a program could have stored, against the scenarios' states.
func FuzzSpecJSON(f *testing.F) {
	var states []*lbplan.State
	eachScenario(func(spec *lbplan.Spec, snapshot []byte) {
		if stored, err := json.Marshal(spec); err == nil {
			f.Add(stored, uint8(len(states)))
			states = append(states, orPanic(lbplan.ReadSnapshot(bytes.NewReader(snapshot))))
		}
	})
	f.Add([]byte(`{"Project":"acme","Name":"a","BackendServices":[null],"Hosts":[{}],"Zones":[{}],"Frontends":[{}]}`), uint8(0))
	f.Fuzz(func(t *testing.T, stored []byte, which uint8) {
		var spec lbplan.Spec
		if json.Unmarshal(stored, &spec) != nil {
			return
		}
		wantPlanOrRefusal(t, &spec, states[int(which)%len(states)])
		if written, err := json.Marshal(spec); err == nil { // it may hold a secret
			wantStableJSON[lbplan.Spec](t, written)
		}
	})
}

// FuzzStateJSON varies what a state holds beside its resources, and a routing policy.
func FuzzStateJSON(f *testing.F) {
	f.Add([]byte(`{"_observedAt":"2027-01-01T00:00:00Z","_projectNumber":"12","_unreachable":["projects/acme/regions/us-east1/backendServices"],
		"_absent":["projects/hub/global/backendServices/a"],"_denied":["projects/hub/global/backendServices/b"]}`))
	f.Add([]byte(`{"projects/acme/managedZones":[{"name":"example","dnsName":"example.com."}],"projects/acme/managedZones/example/rrsets":[
		{"name":"www.example.com.","type":"A","ttl":60,"routingPolicy":{"wrr":{"items":[{"weight":1,"rrdatas":["192.0.2.1"]}]}}},
		{"name":"geo.example.com.","type":"CNAME","routingPolicy":{"geo":{"items":[{"location":"us-east1","rrdatas":["www.example.com."]}]}}}]}`))
	f.Add([]byte(`{"_quotas":[{"metric":"URL_MAPS","limit":2,"usage":1}],"_history":{"readAt":"2027-01-01T00:00:00Z",
		"since":{"projects/acme/managedZones/example":"2026-12-25T00:00:00Z"},"writes":{"projects/acme/global/urlMaps/shop":"2026-12-31T23:59:00Z"},
		"writers":{"projects/acme/global/urlMaps/shop":{"":"2026-12-31T23:59:00Z"}},"zones":{"projects/acme/managedZones/example":[
		{"at":"2026-12-31T23:59:00Z","deleted":[{"name":"www.example.com.","type":"A","ttl":900,"rrdatas":["192.0.2.1"]}]}]}}}`))
	spec := siteSpec("www.example.com", "geo.example.com")
	f.Fuzz(func(t *testing.T, stored []byte) {
		var live lbplan.State
		if json.Unmarshal(stored, &live) != nil {
			return
		}
		if plan, err := lbplan.New(spec, &live); err == nil && plan.Check() != nil {
			t.Errorf("a malformed plan:\n%s", plan)
		}
		wantStableJSON[lbplan.State](t, orPanic(json.Marshal(&live)))
	})
}

// FuzzChain replaces an uploaded certificate with any two. It varies their DER, since damaged PEM gets nowhere.
func FuzzChain(f *testing.F) {
	now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	issue := func(years int) gcpsim.IssuedCertificate {
		return orPanic(gcpsim.IssueCertificate(gcpsim.CertificateOrder{Names: []string{"www.example.com"}, NotBefore: now.AddDate(-1, 0, 0), NotAfter: now.AddDate(years, 0, 0)}))
	}
	der := func(text string) []byte {
		block, _ := pem.Decode([]byte(text))
		return block.Bytes
	}
	old, next := issue(1), issue(2)
	f.Add(der(next.Leaf), der(next.Intermediate))
	f.Add(der(next.Leaf), der(next.Root))
	live := orPanic(lbplan.ReadSnapshot(strings.NewReader(fmt.Sprintf(uploadedSite, old.Leaf+old.Intermediate))))
	f.Fuzz(func(t *testing.T, leaf, intermediate []byte) {
		spec := orPanic(specfile.Parse("spec.yaml", []byte("{project: acme, name: shop, omitted: keep, domains: [www.example.com]}"))).Spec
		chain := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: leaf}), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: intermediate})...)
		spec.Certificates.SelfManaged = []lbplan.SelfManaged{{Name: "bought", Certificate: string(chain), PrivateKey: lbplan.Secret(next.PrivateKey)}}
		text := wantPlanOrRefusal(t, spec, live)
		if isSound := string(chain) == next.Leaf+next.Intermediate; isSound && (!strings.Contains(text, "delete") || strings.Contains(text, "--allow")) {
			t.Errorf("a sound chain gives:\n%s", text)
		}
		if strings.Contains(text, strings.Split(next.PrivateKey, "\n")[1]) {
			t.Errorf("the key is shown:\n%s", text)
		}
	})
}

const uploadedSite = `{"_observedAt": "2027-01-01T00:00:00Z",
	"projects/acme/global/sslCertificates": [{"name": "bought", "description": "[safelb:shop]", "type": "SELF_MANAGED", "certificate": %q,
		"subjectAlternativeNames": ["www.example.com"], "expireTime": "2028-01-01T00:00:00Z"}],
	"projects/acme/global/urlMaps": [{"name": "shop", "description": "[safelb:shop]", "defaultUrlRedirect": {"hostRedirect": "example.org"}}],
	"projects/acme/global/targetHttpsProxies": [{"name": "shop-https-proxy", "description": "[safelb:shop]",
		"urlMap": "projects/acme/global/urlMaps/shop", "sslCertificates": ["projects/acme/global/sslCertificates/bought"]}],
	"projects/acme/global/forwardingRules": [{"name": "shop-https", "description": "[safelb:shop]", "IPAddress": "203.0.113.1", "portRange": "443-443",
		"loadBalancingScheme": "EXTERNAL_MANAGED", "target": "projects/acme/global/targetHttpsProxies/shop-https-proxy"}]}`
