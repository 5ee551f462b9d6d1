package gcpsim_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/api/dns/v1"

	"github.com/safelb/safelb/lbplan/gcpsim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestBadOptions(t *testing.T) {
	for i, opt := range []gcpsim.Option{
		gcpsim.WithSpeed(0), gcpsim.WithSpeed(math.NaN()), gcpsim.WithLatency(-1), gcpsim.WithPageSize(-1),
		gcpsim.WithOperationTime(-1), gcpsim.WithQuota("SSL_CERTS", 1),
	} {
		if _, err := gcpsim.New(opt); err == nil {
			t.Errorf("option %d was accepted", i)
		}
	}
}

var badSnapshots = []string{
	``, `[]`, `null`, `{"things":[]}`, `{"_observedAt":"today"}`, `{"_projectNumber":"p"}`, `{"_sim":{"externalDNS":{"a.test":["x"]}}}`,
	`{"projects/p/global/urlMaps":{}}`, `{"projects/p/global/urlMaps":[{}]}`, `{"projects/p/global/urlMaps":[{"name":"a"},{"name":"a"}]}`,
	`{"projects/p/global/urlMaps":[{"name":"a","defaultService":"?"}]}`, `{"projects/p/managedZones":[{"name":"a"}]}`,
	`{"projects/p/global/urlMaps":[{"name":"a","defaultService":"global/urlMaps/a"}]}`, `{"projects/p/global/urlMaps":[{"name":"a b"}]}`,
	`{"projects/p/managedZones/a/rrsets":[{"name":"a.test.","type":"A"}]}`, `{"projects/p/global/sslCertificates":[{"name":"a","expireTime":"soon"}]}`,
}

func TestBadSnapshots(t *testing.T) {
	for _, snapshot := range badSnapshots {
		if _, err := gcpsim.New(gcpsim.WithSnapshot([]byte(snapshot))); !errors.Is(err, gcpsim.ErrInvalidSnapshot) {
			t.Errorf("%s: error = %v", snapshot, err)
		}
	}
}

func TestSnapshotReadsBackUnchanged(t *testing.T) {
	history := func() []byte {
		c := newSite(t, gcpsim.WithSeed(7))
		c.SetStuckDomains("slow.test")
		c.write("PATCH", zones+"/site", "{'dnssecConfig':{'state':'on'}}")
		changesThatNeedAWait["add an exact entry under a wildcard"].change(c, c.Advance)
		c.Advance(time.Hour)
		return c.Snapshot()
	}
	first := history()
	if !bytes.Equal(first, history()) {
		t.Error("the same seed and history gave another snapshot")
	}
	withNote := append([]byte(`{"_note":1,`), first[1:]...)
	if again := newSite(t, gcpsim.WithSnapshot(withNote)).Snapshot(); !bytes.Equal(first, again) {
		t.Errorf("seeded with\n%s\nit reads back as\n%s", first, again)
	}
}

func FuzzSnapshot(f *testing.F) {
	f.Add(site)
	for _, snapshot := range badSnapshots {
		f.Add([]byte(snapshot))
	}
	f.Fuzz(func(t *testing.T, snapshot []byte) {
		s, err := gcpsim.New(gcpsim.WithSnapshot(snapshot), gcpsim.WithClock(frozen{}))
		if err != nil {
			return
		}
		if outages := s.Outages(); len(outages) > 0 {
			t.Errorf("outages before any change: %+v", outages)
		}
		s.Advance(100 * day)
		if _, err := gcpsim.New(gcpsim.WithSnapshot(s.Snapshot())); err != nil {
			t.Errorf("its own snapshot is refused: %v", err)
		}
	})
}

func FuzzRequest(f *testing.F) {
	f.Add("PATCH", global+"urlMaps/site", "{$FP,'hostRules':[{'hosts':['*'],'pathMatcher':'m'}],'pathMatchers':[{'name':'m','defaultService':'global/backendServices/next'}]}")
	f.Add("POST", global+"forwardingRules", "{'name':'x','portRange':'1','IPAddress':'ip','target':'global/targetHttpProxies/front'}")
	f.Add("POST", entries+"?certificateMapEntryId=x", "{'matcher':1,'certificates':['"+managerName+"certificates/star']}")
	f.Add("POST", changes, swap(www, "203.0.113.1", "192.0.2.1"))
	f.Add("GET", global+"urlMaps?filter=name+eq+s.*&maxResults=1", "")
	f.Fuzz(func(t *testing.T, method, path, body string) {
		c := newSite(t)
		if _, err := http.NewRequest(method, c.Endpoint()+path, nil); err != nil || !strings.HasPrefix(path, "/") {
			return
		}
		before := c.Snapshot()
		if r := c.send(method, path, body); r.status != http.StatusOK && !bytes.Equal(before, c.Snapshot()) {
			t.Errorf("refused with %s, but the state changed", r.text)
		}
		c.Advance(2 * time.Hour)
		newSite(t, gcpsim.WithSnapshot(c.Snapshot()))
	})
}

func TestSpeedAndLatency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := start(t, gcpsim.WithSpeed(60), gcpsim.WithLatency(time.Second), gcpsim.WithOperationTime(10*time.Minute))
		began, simulated := time.Now(), c.Now()
		c.ok(c.Sleep(t.Context(), time.Hour))
		op := c.send("POST", global+"addresses", "{'name':'x'}")
		if real, passed := time.Since(began), c.Now().Sub(simulated); real != 61*time.Second || passed != 61*time.Minute {
			t.Errorf("%v of real time and %v of simulated time passed", real, passed)
		}
		c.want(c.send("POST", global+"operations/"+op.at("name")+"/wait", ""), "status", "RUNNING")
		c.want(c.get("/_sim/log"), "0.at", "3660", "0.body.name", "x", "1.at", "3840")

		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := c.Sleep(ctx, time.Hour); !errors.Is(err, context.Canceled) {
			t.Errorf("Sleep = %v", err)
		}
		c.Close()
		if _, err := c.try("GET", zones, ""); err == nil {
			t.Error("a closed server answered")
		}
	})
}

func TestRemote(t *testing.T) {
	c := start(t, gcpsim.WithSnapshot(site), gcpsim.WithSpeed(1e6))
	listener := httptest.NewServer(c)
	defer listener.Close()
	remote := must(gcpsim.Dial(t.Context(), listener.URL+"/"))
	defer remote.Close()

	before := c.Now()
	c.ok(remote.Sleep(t.Context(), time.Hour))
	if local := remote.Now(); c.Now().Sub(before) < time.Hour || local.After(c.Now()) || remote.Instant() || remote.CertificateManagerRate() != 300 {
		t.Errorf("the server went from %v to %v, and the remote reads %v", before, c.Now(), local)
	}
	if got := must(remote.LookupNetIP(t.Context(), "ip4", www)); fmt.Sprint(got) != "[203.0.113.1]" {
		t.Errorf("addresses = %v", got)
	}
	if _, err := remote.LookupNetIP(t.Context(), "ip6", www); err == nil {
		t.Error("found an IPv6 address")
	}
	client := must(dns.NewService(t.Context(), remote.ClientOptions()...))
	c.Inject(gcpsim.Fault{Kind: gcpsim.LostReply})
	if _, err := client.ManagedZones.Create("p", &dns.ManagedZone{Name: "x", DnsName: "x.test.", Description: "d"}).Do(); err == nil {
		t.Error("the reply was not lost")
	}
	must(client.ManagedZones.Get("p", "x").Do())
}

func TestDialRefusesWhatIsNotASimulator(t *testing.T) {
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	for _, url := range []string{"", "ftp://a", other.URL} {
		if _, err := gcpsim.Dial(t.Context(), url); err == nil {
			t.Errorf("Dial(%q) succeeded", url)
		}
	}
}

// addDomains gives each of n new names an authorization, two records, a certificate and an entry.
func (c cloud) addDomains(first, n int) {
	for i := first; i < first+n; i++ {
		name := fmt.Sprint("d", i)
		host := name + ".site.test"
		c.post(changes, "{'additions':["+c.authorize(name, host)+","+record(host+".", "A", "203.0.113.1")+"]}")
		c.orderByDNS(name, host)
		c.addEntry(name, host, name)
	}
}

func TestConcurrentUse(t *testing.T) {
	c := newSite(t, gcpsim.Instant())
	c.useMap()
	var wg sync.WaitGroup
	for i := range 4 {
		wg.Go(func() {
			c.addDomains(i*5, 5)
			c.wantPage(fmt.Sprintf("https://d%d.site.test/", i*5), "web")
			c.wantOutages()
			c.Snapshot()
			c.Log()
		})
	}
	wg.Wait()
	c.want(c.get(entries), "certificateMapEntries.#", "21")
}

func BenchmarkNewAndOneWrite(b *testing.B) {
	for b.Loop() {
		c := newSite(b)
		c.listCertificates("www", "bought")
		c.wantOutages()
	}
}

func thousandDomains(b *testing.B) cloud {
	c := newSite(b, gcpsim.Instant())
	c.useMap()
	c.addDomains(0, 1000)
	return c
}

func BenchmarkAddThousandDomains(b *testing.B) {
	for b.Loop() {
		thousandDomains(b).wantOutages()
	}
}

func BenchmarkSeedThousandDomains(b *testing.B) {
	snapshot := thousandDomains(b).Snapshot()
	for b.Loop() {
		newSite(b, gcpsim.WithSnapshot(snapshot))
	}
}

func BenchmarkListThousandCertificates(b *testing.B) {
	c := thousandDomains(b)
	c.get(manager + "certificates?pageSize=1000")
	for b.Loop() {
		c.get(manager + "certificates?pageSize=1000")
	}
}

func BenchmarkChangeRoutesOfThousandDomains(b *testing.B) {
	c := thousandDomains(b)
	for b.Loop() {
		c.patch(global+"urlMaps/site", "'description':'x'")
	}
}
