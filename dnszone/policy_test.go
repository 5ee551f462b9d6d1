package dnszone_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/safelb/safelb/dnszone"
)

func routed(t *testing.T, recordType, policy string) dnszone.Zone {
	t.Helper()
	record := dnszone.Record{Name: "www", Type: recordType}
	if err := json.Unmarshal([]byte(policy), &record.RoutingPolicy); err != nil {
		t.Fatal(err)
	}
	return dnszone.Zone{Name: "example", DNSName: "example.com", Records: []dnszone.Record{record}}
}

const balancer = `{"loadBalancerType":"regionalL7ilb","ipAddress":"10.0.0.2","port":"443","ipProtocol":"tcp","networkUrl":"projects/p/global/networks/n","project":"p","region":"us-east1"}`

func failover(target string) string {
	return `{"primaryBackup":{"primaryTargets":{"internalLoadBalancers":[` + target + `]},"backupGeoTargets":{"items":[{"location":"us-east1","rrdatas":["10.0.0.3"]}]}}}`
}

func TestBadRoutingPoliciesAreRefused(t *testing.T) {
	for _, c := range []struct{ recordType, policy, want string }{
		{"A", `{}`, "routingPolicy: it needs exactly one"},
		{"A", `{"wrr":{},"geo":{}}`, "routingPolicy: it needs exactly one"},
		{"CAA", geo, "routingPolicy: only these types"},
		{"A", `{"wrr":{}}`, "wrr.items: it takes from 1 to 100"},
		{"A", `{"wrr":{"items":[{}` + strings.Repeat(`,{}`, 100) + `]}}`, "wrr.items: it takes from 1 to 100"},
		{"A", `{"wrr":{"items":[{"weight":1001}]}}`, "items[0].weight"},
		{"A", `{"wrr":{"items":[{"weight":1}]}}`, "items[0]: it needs rrdatas"},
		{"AAAA", geo, "items[0].rrdatas[0]"},
		{"CNAME", `{"wrr":{"items":[{"rrdatas":["a","b"]}]}}`, "exactly one value in each item"},
		{"A", `{"geo":{"items":[{"location":"Europe"}]}}`, "items[0].location"},
		{"A", `{"geo":{"items":[{"location":"us-east1"},{"location":"us-east1"}]}}`, "items[1].location"},
		{"A", `{"primaryBackup":{}}`, "backupGeoTargets: is required"},
		{"A", `{"primaryBackup":{"trickleTraffic":10}}`, "trickleTraffic"},
		{"A", failover(""), "primaryTargets: it needs"},
		{"A", failover(strings.Replace(balancer, "443", "https", 1)), "[0].port"},
		{"A", failover(strings.Replace(balancer, "projects/p/global/networks/", "", 1)), "[0].networkUrl"},
		{"A", failover(strings.Replace(balancer, "us-east1", "", 1)), "[0].region"},
		{"A", `{"wrr":{"items":[{"healthCheckedTargets":{"externalEndpoints":["192.0.2.1"]}}]}}`, "healthCheck: is required"},
	} {
		if err := routed(t, c.recordType, c.policy).Validate(); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%.200s: got %v, want %q", c.policy, err, c.want)
		}
	}
	for want, spoil := range map[string]func(*dnszone.Zone){
		"not both":            func(z *dnszone.Zone) { z.Records[0].Data = []string{"192.0.2.1"} },
		"only a private zone": func(z *dnszone.Zone) { z.Visibility = dnszone.Public },
		"NaN is not between":  func(z *dnszone.Zone) { z.Records[0].RoutingPolicy.PrimaryBackup.TrickleTraffic = math.NaN() },
	} {
		z := routed(t, "A", failover(balancer))
		if spoil(&z); !strings.Contains(fmt.Sprint(z.Validate()), want) {
			t.Errorf("got %v, want %q", z.Validate(), want)
		}
	}
}

func TestRoutingPoliciesAreComparedByMeaning(t *testing.T) {
	const listed = `{"wrr":{"items":[{"weight":1,"rrdatas":["192.0.2.2","192.0.2.1"]},{"rrdatas":["192.0.2.3"]}]}}`
	const served = `{"kind":"k","wrr":{"kind":"k","items":[{"kind":"k","weight":0,"rrdatas":["192.0.2.3"],"signatureRrdatas":["s"]},{"weight":1.0,"rrdatas":["192.0.2.1","192.0.2.2"]}]}}`
	withNewField := strings.Replace(served, `"weight":0`, `"weight":0,"newer":true`, 1)
	for name, c := range map[string]struct {
		live, listed  string
		changes, lost int
	}{
		"boilerplate and order":     {served, listed, 0, 0},
		"a newer field stays":       {withNewField, listed, 0, 0},
		"a weight":                  {served, strings.Replace(listed, `:1,`, `:2,`, 1), 1, 0},
		"a value":                   {served, strings.Replace(listed, `.3"`, `.4"`, 1), 1, 1},
		"a weight, and newer field": {withNewField, strings.Replace(listed, `:1,`, `:2,`, 1), 1, 1},
		"a link's spelling":         {strings.Replace(failover(balancer), "projects/", "https://www.googleapis.com/compute/v1/projects/", 1), failover(balancer), 0, 0},
		"a target's port":           {failover(balancer), strings.Replace(failover(balancer), "443", "80", 1), 1, 0},
	} {
		live := dnszone.RecordSet{Name: "www.example.com.", Type: "A", TTL: 60, RoutingPolicy: []byte(c.live)}
		changes, err := dnszone.Plan(routed(t, "A", c.listed), []dnszone.RecordSet{live}, false, dnszone.Site{})
		if err != nil || len(changes) != c.changes {
			t.Fatalf("%s: got %v, %v", name, changes, err)
		}
		for _, change := range changes {
			if len(change.Lost) != c.lost || string(change.Delete[0].RoutingPolicy) != c.live || change.Add[0].TTL != 60 {
				t.Errorf("%s: got %+v", name, change)
			}
		}
	}
}

func TestResolveFollowsEveryAliasOfAPolicy(t *testing.T) {
	const policy = `{"wrr":{"items":[{"rrdatas":["a.example.net."]},{"rrdatas":["b.example.net."]},{"rrdatas":["here.example.com."]},{"rrdatas":["www.example.com."]},{"rrdatas":["none.example.com."]}]}}`
	got := dnszone.NewIndex("example.com", []dnszone.RecordSet{
		{Name: "www.example.com.", Type: "CNAME", RoutingPolicy: []byte(policy)},
		{Name: "here.example.com.", Type: "A", Data: []string{"192.0.2.1"}},
	}).Resolve("www.example.com")
	if text := fmt.Sprintln(got.Addresses, got.Outside, got.AlsoOutside, got.Partial); text != "[192.0.2.1] a.example.net [b.example.net] true\n" {
		t.Errorf("got %s", text)
	}
}
