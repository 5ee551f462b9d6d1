package gcpsim_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	_ "embed"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/safelb/safelb/lbplan/gcpsim"
	"github.com/safelb/safelb/refs"
)

// site holds a global external load balancer for www.site.test, a regional internal one
// for app.corp.test, their zones, and spare parts.
//
//go:embed testdata/site.json
var site []byte

const (
	global   = "/compute/v1/projects/p/global/"
	regional = "/compute/v1/projects/p/regions/eu-west1/"
	manager  = "/v1/projects/p/locations/global/"
	zones    = "/dns/v1/projects/p/managedZones"

	setCertificates = "/compute/v1/projects/p/targetHttpsProxies/front/setSslCertificates"
	setMap          = global + "targetHttpsProxies/front/setCertificateMap"
	entries         = manager + "certificateMaps/all/certificateMapEntries"
	changes         = zones + "/site/changes"

	computeLink = "https://www.googleapis.com/compute/v1/projects/p/"
	managerLink = "//certificatemanager.googleapis.com/projects/p/locations/global/"
	managerName = "projects/p/locations/global/"
	blue        = computeLink + "zones/eu-west1-b/instanceGroups/blue"
	green       = computeLink + "zones/eu-west1-b/instanceGroups/green"
	run         = computeLink + "regions/eu-west1/networkEndpointGroups/run"

	day = 24 * time.Hour
)

// frozen is a clock that only Advance moves.
type frozen struct{}

func (frozen) Now() time.Time                             { return time.Date(2030, 5, 1, 0, 0, 0, 0, time.UTC) }
func (frozen) Sleep(context.Context, time.Duration) error { return nil }

type cloud struct {
	*gcpsim.Server
	t testing.TB
}

func start(t testing.TB, opts ...gcpsim.Option) cloud {
	t.Helper()
	return cloud{must(gcpsim.New(opts...)), t}
}

func newSite(t testing.TB, opts ...gcpsim.Option) cloud {
	t.Helper()
	return start(t, append([]gcpsim.Option{gcpsim.WithSnapshot(site), gcpsim.WithClock(frozen{})}, opts...)...)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type reply struct {
	status int
	text   string
}

// at returns the value at a dotted path, as text.
func (r reply) at(path string) string {
	var value any
	if err := json.Unmarshal([]byte(r.text), &value); err != nil {
		panic(err)
	}
	for key := range strings.SplitSeq(path, ".") {
		switch v := value.(type) {
		case map[string]any:
			value = v[key]
		case []any:
			if key == "#" {
				return strconv.Itoa(len(v))
			}
			value = v[must(strconv.Atoi(key))]
		}
	}
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

// try sends JSON written with single quotes. $FP stands for the resource's fingerprint.
func (c cloud) try(method, path, body string) (reply, error) {
	if strings.Contains(body, "$FP") {
		body = strings.ReplaceAll(body, "$FP", "'fingerprint':'"+c.get(path).at("fingerprint")+"'")
	}
	request := must(http.NewRequest(method, c.Endpoint()+path, strings.NewReader(strings.ReplaceAll(body, "'", `"`))))
	response, err := c.APIClient().Do(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	return reply{response.StatusCode, string(must(io.ReadAll(response.Body)))}, nil
}

func (c cloud) send(method, path, body string) reply { return must(c.try(method, path, body)) }

func (c cloud) get(path string) reply { return c.send(http.MethodGet, path, "") }

// write sends a request that must succeed, and lets its operation end.
func (c cloud) write(method, path, body string) reply {
	c.t.Helper()
	r := c.send(method, path, body)
	if r.status != http.StatusOK {
		c.t.Fatalf("%s %s: %s", method, path, r.text)
	}
	c.Advance(5 * time.Second)
	return r
}

func (c cloud) post(path, body string) reply {
	c.t.Helper()
	return c.write(http.MethodPost, path, body)
}

func (c cloud) patch(path, fields string) {
	c.t.Helper()
	c.write(http.MethodPatch, path, "{$FP,"+fields+"}")
}

func (c cloud) delete(path string) {
	c.t.Helper()
	c.write(http.MethodDelete, path, "")
}

func (c cloud) want(r reply, pathsAndValues ...string) {
	c.t.Helper()
	for pair := range slices.Chunk(pathsAndValues, 2) {
		if got := r.at(pair[0]); got != pair[1] {
			c.t.Errorf("%s = %q, want %q in %.600s", pair[0], got, pair[1], r.text)
		}
	}
}

func (c cloud) wantRefusal(r reply, status int, text string) {
	c.t.Helper()
	if r.status != status || !strings.Contains(r.text, text) {
		c.t.Errorf("got %d %.600s, want %d with %q", r.status, r.text, status, text)
	}
}

func (c cloud) wantOutages(hosts ...string) {
	c.t.Helper()
	var got []string
	for _, o := range c.Outages() {
		got = append(got, o.Host)
	}
	if slices.Sort(got); !slices.Equal(slices.Compact(got), hosts) {
		c.t.Errorf("outages = %+v, want them for %q", c.Outages(), hosts)
	}
}

// browse returns the backend that answers, or else the status or the error.
func (c cloud) browse(url string) string {
	response, err := c.HTTPClient().Get(url)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	if backend, err := refs.Parse(response.Header.Get(gcpsim.BackendHeader)); err == nil && response.StatusCode == http.StatusOK {
		return backend.Name
	}
	return response.Status
}

func (c cloud) wantPage(url, want string) {
	c.t.Helper()
	if got := c.browse(url); !strings.Contains(got, want) {
		c.t.Errorf("GET %s: %s, want %s", url, got, want)
	}
}

// useMap moves the site to its wildcard certificate map, safely.
func (c cloud) useMap() {
	c.post(setMap, "{'certificateMap':'"+managerLink+"certificateMaps/all'}")
	c.Advance(30 * time.Minute)
}

// authorize creates a DNS authorization, and returns the CNAME set that it needs.
func (c cloud) authorize(name, domain string) string {
	c.post(manager+"dnsAuthorizations?dnsAuthorizationId="+name, "{'domain':'"+domain+"'}")
	r := c.get(manager + "dnsAuthorizations/" + name)
	return record(r.at("dnsResourceRecord.name"), "CNAME", r.at("dnsResourceRecord.data"))
}

func (c cloud) orderByDNS(name, domain string) {
	c.post(manager+"certificates?certificateId="+name,
		"{'managed':{'domains':['"+domain+"'],'dnsAuthorizations':['"+managerName+"dnsAuthorizations/"+name+"']}}")
}

func (c cloud) addEntry(name, host, certificate string) {
	c.post(entries+"?certificateMapEntryId="+name, "{'hostname':'"+host+"','certificates':['"+managerName+"certificates/"+certificate+"']}")
}

func (c cloud) listCertificates(names ...string) {
	c.post(setCertificates, "{'sslCertificates':['global/sslCertificates/"+strings.Join(names, "','global/sslCertificates/")+"']}")
}

func record(name, kind, data string) string {
	return fmt.Sprintf("{'name':'%s','type':'%s','ttl':600,'rrdatas':['%s']}", name, kind, data)
}

// selfSigned returns a certificate and its key as PEM, escaped for a JSON string.
func selfSigned(curve elliptic.Curve, notAfter time.Time, names ...string) (certificate, key string) {
	return sign(curve, &x509.Certificate{DNSNames: names, NotAfter: notAfter})
}

func sign(curve elliptic.Curve, template *x509.Certificate) (certificate, key string) {
	private := must(ecdsa.GenerateKey(curve, rand.Reader))
	escape := func(kind string, der []byte) string {
		return strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})), "\n", `\n`)
	}
	return escape("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, private.Public(), private))),
		escape("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private)))
}
