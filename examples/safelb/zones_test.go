package main

import (
	"testing"

	"github.com/safelb/safelb/lbplan/gcpsim"
)

func TestApplySaysWhatTheParentOfAZoneMustPublish(t *testing.T) {
	sh := newSite(t, gcpsim.Instant())
	apply := func(settings string) output {
		return sh.run(0, "apply", "--yes", sh.spec("{project: acme, name: dns, zones: [{name: org, dnsName: example.org"+settings+"}]}"))
	}
	const delegation, signature = `new zone org must delegate example\.org\. to the name servers ns-\S+ ns-`, `must publish: example\.org\. DS \d+`
	apply("").says(delegation).lacks(signature)
	apply(", dnssec: on").says(signature).lacks(delegation)
}
