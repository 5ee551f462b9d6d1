package dnszone

import "github.com/safelb/safelb/internal/body"

// maxSetsToSwitch is the size of the largest zone that can be signed or unsigned.
const maxSetsToSwitch = 3000

func (d DNSSEC) signed() bool { return d == On || d == Transfer }

// liveDNSSEC reads a missing dnssecConfig as off.
func liveDNSSEC(live map[string]any) DNSSEC {
	if state := body.String(live, "dnssecConfig.state"); state != "" {
		return DNSSEC(state)
	}
	return Off
}
