package acceptance

import (
	"pgregory.net/rapid"

	"github.com/safelb/safelb/lbplan"
)

// A siteFront is the choices of a site that are about what its spec says, and about second proxies and maps.
type siteFront struct {
	Omitted    lbplan.Omitted
	Renamed    bool
	Tuned      bool   // it states settings that a later spec leaves out
	OwnProxy   string // what a frontend on port 8443 has of its own: "policy" or "mutual"
	HTTPRoutes string // "redirect" or "serve"
}

func (s *site) changeFront(t *rapid.T) {
	switch oneOf(t, "front", "omitted", "tuned", "rename", "own proxy", "http routes") {
	case "omitted":
		s.Omitted = oneOf(t, "omitted", lbplan.Reset, "")
	case "tuned":
		s.Tuned = !s.Tuned
	case "rename":
		s.Renamed = true
	case "own proxy":
		s.OwnProxy = oneOf(t, "own proxy", "", "policy", "mutual")
	case "http routes":
		s.HTTPRoutes = oneOf(t, "http routes", "", "redirect", "serve")
	}
}

// addFront adds those choices to a spec.
func (s *site) addFront(doc object) {
	if s.Renamed {
		doc["name"], doc["formerly"] = "store", []string{"shop"}
	}
	if s.Tuned {
		doc["backendServices"].([]object)[0]["logConfig"] = object{"enable": true, "sampleRate": 0.5}
		doc["healthChecks"].([]object)[0]["checkIntervalSec"] = 9
	}
	if s.HTTP == "only" || s.Mirrored {
		return
	}
	if s.OwnProxy != "" {
		frontend := object{"address": object{"name": s.Address}, "https": object{"name": "partners-https", "portRange": "8443"}, "sslPolicy": object{"profile": "RESTRICTED"}}
		if s.OwnProxy == "mutual" {
			frontend["httpsProxy"] = object{"serverTlsPolicy": "clients"}
		}
		doc["frontends"] = append(doc["frontends"].([]object), frontend)
	}
	if s.HTTPRoutes != "" && s.HTTP != "none" {
		delete(doc, "http")
		doc["httpUrlMap"] = object{"defaultService": serviceName(s.Default)}
		if s.HTTPRoutes == "redirect" {
			doc["httpUrlMap"] = object{"defaultUrlRedirect": object{"httpsRedirect": true, "redirectResponseCode": "FOUND"}}
		}
	}
}
