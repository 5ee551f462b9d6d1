//go:build peers && linux

package peers_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/safelb/safelb/internal/peers"
)

// newSite is a lab in which safelb has made a site of one domain.
func newSite(t *testing.T) lab {
	l := newLab(t)
	l.check(l.WriteSite(peers.Site{Domains: 1}))
	l.run(l.Safelb, "apply --yes -f "+peers.SpecFile)
	l.settle()
	return l
}

// wantFields has gcloud print some fields of what a command describes or lists.
func (l lab) wantFields(command, fields, want string) {
	l.Helper()
	if got := strings.Join(strings.Fields(l.run(l.Gcloud, command+" --format=value("+fields+")")), " "); got != want {
		l.Errorf("gcloud %s: got %q, want %q", command, got, want)
	}
}

func TestGcloudDescribes(t *testing.T) {
	l := newSite(t)
	l.wantFields("compute forwarding-rules list", "name,portRange", "site-http 80-80 site-https 443-443")
	l.wantFields("compute backend-services describe web --global", "loadBalancingScheme,timeoutSec", "EXTERNAL_MANAGED 30")
	l.wantFields("certificate-manager certificates list", "managed.domains,managed.state", "d0.example.com ACTIVE")
	l.wantFields("certificate-manager maps entries list --map site-certs --filter hostname:*", "hostname,state", "d0.example.com ACTIVE")
	l.wantFields("dns record-sets list --zone example --name d0.example.com.", "type", "A")
}

func TestGcloudImportsAURLMap(t *testing.T) {
	l := newSite(t)
	exported := l.run(l.Gcloud, "compute url-maps export site --global")
	l.check(l.Write("map.yaml", exported+`
hostRules: [{hosts: ['*'], pathMatcher: moved}]
pathMatchers: [{name: moved, defaultUrlRedirect: {hostRedirect: example.org, redirectResponseCode: FOUND}}]
`))
	l.run(l.Gcloud, "compute url-maps import site --global --source map.yaml")
	l.settle()
	l.wantStatus(peers.Domain(0), http.StatusFound)
	l.wantChanges(peers.SpecFile, true)

	// This import clears the two lists.
	l.check(l.Write("map.yaml", exported))
	l.run(l.Gcloud, "compute url-maps import site --global --source map.yaml")
	l.wantChanges(peers.SpecFile, false)
}

func TestGcloudUpdates(t *testing.T) {
	l := newSite(t)
	const proxy = "compute target-https-proxies describe site-https-proxy --global"
	l.run(l.Gcloud, "compute target-https-proxies update site-https-proxy --global --clear-ssl-policy")
	l.wantFields(proxy, "sslPolicy", "")
	l.run(l.Gcloud, "compute target-https-proxies update site-https-proxy --global --ssl-policy site-tls --global-ssl-policy")
	l.wantFields(proxy, "sslPolicy.basename()", "site-tls")

	l.run(l.Gcloud, "compute backend-services update web --global --enable-cdn")
	l.wantFields("compute backend-services describe web --global", "enableCDN", "True")
	l.run(l.Gcloud, "certificate-manager maps update site-certs --update-labels team=web")
	l.wantFields("certificate-manager maps describe site-certs", "labels.team", "web")
	l.run(l.Gcloud, "dns managed-zones update example --dnssec-state on")
	l.wantFields("dns managed-zones describe example", "dnssecConfig.state", "on")

	// The spec mentions none of these settings, so they are drift unless it keeps what it omits.
	l.wantChanges(peers.SpecFile, true)
	l.check(l.Write(peers.SpecFile, l.read(filepath.Join(l.Dir, peers.SpecFile))+"omitted: keep\n"))
	l.wantChanges(peers.SpecFile, false)
}
