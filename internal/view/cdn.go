package view

import (
	"cmp"

	"github.com/safelb/safelb/internal/body"
	"github.com/safelb/safelb/internal/kinds"
	"github.com/safelb/safelb/refs"
)

// HasCDN reports whether Cloud CDN is on. Services and buckets spell the field differently.
func (s Service) HasCDN() bool { return s["enableCDN"] == true || s["enableCdn"] == true }

// CDNPolicy returns the caching settings, or nil.
func (s Service) CDNPolicy() CDNPolicy { return body.As[body.Object](s, ServiceCDNPolicyField) }

// SetDefaultCDNPolicy sets each of live's caching settings to its default. kind is a service's or a bucket's.
func (s Service) SetDefaultCDNPolicy(kind refs.Kind, live Service) {
	cleared := body.Object{}
	for field := range live.CDNPolicy() {
		cleared[field] = nil
	}
	body.SetFields(s, kinds.Of(kind).Merge(live, body.Object{ServiceCDNPolicyField: cleared}), ServiceCDNPolicyField)
}

// SignedURLKeys returns the names of the keys, which only the server sets.
func (s Service) SignedURLKeys() []string {
	return body.Elements[string](s, "cdnPolicy.signedUrlKeyNames")
}

// CacheTTLs returns the default and the longest time in the cache, in seconds.
func (s Service) CacheTTLs() (byDefault, most float64) {
	k := kinds.Of(refs.BackendServices)
	return k.Number(s, "cdnPolicy.defaultTtl"), k.Number(s, "cdnPolicy.maxTtl")
}

// CDNPolicy says what Cloud CDN caches, and for how long.
type CDNPolicy body.Object

// The cache modes.
const (
	CacheStatic      = "CACHE_ALL_STATIC"
	CacheAll         = "FORCE_CACHE_ALL"
	UseOriginHeaders = "USE_ORIGIN_HEADERS"
)

// Mode returns the cache mode.
func (p CDNPolicy) Mode() string { return cmp.Or(body.String(p, "cacheMode"), CacheStatic) }

// StatesTTL reports whether any of the three times is stated.
func (p CDNPolicy) StatesTTL() bool { return countSet(p, "clientTtl", "defaultTtl", "maxTtl") > 0 }

// StatesMaxTTL reports whether the longest time is stated.
func (p CDNPolicy) StatesMaxTTL() bool { return has(p, "maxTtl") }
