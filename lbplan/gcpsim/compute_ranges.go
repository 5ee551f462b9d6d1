package gcpsim

import "fmt"

// checkRange refuses a number in one of the holder's fields that is outside its bounds.
func (w *write) checkRange(holder object, prefix, fields string, least, most float64) {
	for _, field := range words(fields) {
		n := holder.number(field)
		w.require(!holder.has(field) || n >= least && n <= most, prefix+field, holder[field], fmt.Sprintf("Must be between %.0f and %.0f.", least, most))
	}
}

func (w *write) checkServiceRanges() {
	w.checkRange(w.body, "", "affinityCookieTtlSec", 0, 1209600)
	w.checkRange(w.body.object("connectionDraining"), "connectionDraining.", "drainingTimeoutSec", 0, 3600)
	for i, backend := range w.body.objects("backends") {
		w.checkRange(backend, indexed("backends", i)+".", "maxUtilization", 0, 1)
	}
}

func (w *write) checkCDNRanges(policy object) {
	w.checkRange(policy, "cdnPolicy.", "clientTtl defaultTtl maxTtl", 0, 31622400)
	w.checkRange(policy, "cdnPolicy.", "serveWhileStale", 0, 604800)
	for i, rule := range policy.objects("negativeCachingPolicy") {
		w.checkRange(rule, indexed("cdnPolicy.negativeCachingPolicy", i)+".", "ttl", 0, 1800)
	}
}
