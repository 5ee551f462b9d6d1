package reads

import "github.com/safelb/safelb/refs"

// Health, as the Kind of a Read, asks whether the backend service of that name is down.
const Health refs.Kind = "backendHealth"

// OfHealth returns the read of a backend service's health.
func OfHealth(service refs.Ref) Read {
	service.Kind = Health
	return Read{Collection: service, Optional: true}
}
