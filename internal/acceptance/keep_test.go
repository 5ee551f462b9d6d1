package acceptance

import (
	"strings"
	"testing"

	"github.com/safelb/safelb/lbplan/specfile"
)

func TestBadKeepsNamesAndProxiesAreRefused(t *testing.T) {
	const head = "project: acme\nname: shop\nbackendServices: [{name: web, timeoutSec: 9, backends: [{group: g}]}]\n"
	for text, want := range map[string]string{
		"keep: ['backendServices[web].backends[g].capacityScaler', 'backendServices[0].cdnPolicy', httpsProxy.quicOverride]": "",
		"keep: ['backendServices[api].port']":                                 "no element [api]",
		"keep: ['backendServices[web].timeout']":                              "no such field",
		"keep: ['backendServices[web].backends.capacityScaler']":              "no element []",
		"keep: ['backendServices[web].timeoutSec']":                           "also sets it",
		"keep: ['backendServices[web']":                                       "no such field",
		"omitted: drop":                                                       "reset",
		"formerly: [shop]":                                                    "name now",
		"formerly: [Old]":                                                     "not a valid name",
		"frontends: [{httpsProxy: {}}]":                                       "must use the main HTTPS proxy",
		"frontends: [{}, {http: {name: a}, sslPolicy: null}]":                 "only an HTTP rule",
		"frontends: [{}, {address: a, httpsProxy: {urlMap: other}}]":          "sets this field itself",
		"frontends: [{}, {address: a, httpsProxy: {name: shop-https-proxy}}]": "main proxy's name",
		"http: none\nhttpUrlMap: {defaultService: web}":                       "http: none",
		"http: redirect\nhttpUrlMap: {defaultService: web}":                   "no redirect to HTTPS",
	} {
		_, err := specfile.Parse("spec.yaml", []byte(head+text))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
