package acceptance

import (
	"encoding/json"
	"maps"
	"strings"
	"time"

	"github.com/safelb/safelb/lbplan"
	"github.com/safelb/safelb/lbplan/gcpsim"
)

const (
	region  = "europe-west1"
	groups  = "projects/acme/zones/europe-west1-b/instanceGroups/"
	subnet  = "projects/acme/regions/europe-west1/subnetworks/apps"
	network = "projects/acme/global/networks/main"
)

var start = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// projectSeed holds what specs only refer to, and a zone in which blog is served elsewhere.
var projectSeed = func() []byte {
	var instanceGroups []object
	for _, name := range []string{"g1", "g2", "g3"} {
		instanceGroups = append(instanceGroups, object{"name": name, "namedPorts": []object{{"name": "http", "port": 80}, {"name": "alt", "port": 8080}}})
	}
	proxyOnly := func(name, cidr, purpose string) object {
		return object{"name": name, "network": network, "ipCidrRange": cidr, "purpose": purpose, "role": "ACTIVE"}
	}
	armor := []object{{"name": "armor", "type": "CLOUD_ARMOR"}}
	return must(json.Marshal(object{
		"_projectNumber": "123456789012", "_observedAt": start,
		"projects/acme/global/networks":                       []object{{"name": "main"}},
		"projects/acme/global/securityPolicies":               armor,
		"projects/acme/regions/europe-west1/securityPolicies": armor,
		"projects/acme/zones/europe-west1-b/instanceGroups":   instanceGroups,
		"projects/acme/regions/europe-west1/subnetworks": []object{
			{"name": "apps", "network": network, "ipCidrRange": "10.0.0.0/24", "purpose": "PRIVATE"},
			proxyOnly("proxies", "10.0.2.0/23", "REGIONAL_MANAGED_PROXY"), proxyOnly("global-proxies", "10.0.4.0/23", "GLOBAL_MANAGED_PROXY"),
		},
		"projects/acme/managedZones": []object{{"name": "example", "dnsName": "example.com.", "visibility": "public", "description": "Made by hand"}},
		"projects/acme/managedZones/example/rrsets": []object{
			{"name": "example.com.", "type": "NS", "ttl": 21600, "rrdatas": []string{"ns-cloud-a1.googledomains.com."}},
			{"name": "example.com.", "type": "SOA", "ttl": 21600, "rrdatas": []string{"ns-cloud-a1.googledomains.com. cloud-dns-hostmaster.google.com. 1 21600 3600 259200 300"}},
			{"name": "example.com.", "type": "MX", "ttl": 300, "rrdatas": []string{"10 mail.example.org."}},
			{"name": "blog.example.com.", "type": "A", "ttl": 900, "rrdatas": []string{"198.51.100.7"}},
		},
	}))
}()

// seedWithoutZone leaves every name to its owner, who is taken to publish what it needs.
var seedWithoutZone = func() []byte {
	var seed object
	must(0, json.Unmarshal(projectSeed, &seed))
	maps.DeleteFunc(seed, func(key string, _ any) bool { return strings.Contains(key, "managedZones") })
	return must(json.Marshal(seed))
}()

// keyPair makes a publicly trusted certificate that is valid for the year around start.
func keyPair(domains ...string) lbplan.SelfManaged {
	return keyPairUntil(start.AddDate(1, 0, 0), domains...)
}

// keyPairUntil gives the same bytes for the same arguments. A resource's name derives from
// them, and the simulator's delays from that name.
func keyPairUntil(end time.Time, domains ...string) lbplan.SelfManaged {
	issued := must(gcpsim.IssueCertificate(gcpsim.CertificateOrder{Names: domains, NotBefore: start.AddDate(-1, 0, 0), NotAfter: end}))
	return lbplan.SelfManaged{Name: "bought", Certificate: issued.Leaf + issued.Intermediate, PrivateKey: lbplan.Secret(issued.PrivateKey)}
}
