// Package lbtype holds what differs between the five types of Application Load Balancer.
package lbtype

import (
	"cmp"
	"slices"
	"strings"

	"github.com/safelb/safelb/internal/lists"
	"github.com/safelb/safelb/routes"
)

// Scheme is a value of loadBalancingScheme.
type Scheme string

// The schemes of Application Load Balancers.
const (
	ClassicScheme  Scheme = "EXTERNAL"
	ExternalScheme Scheme = "EXTERNAL_MANAGED"
	InternalScheme Scheme = "INTERNAL_MANAGED"
)

// Groups of types that share features.
var (
	// Edge types run on Google's front ends, and need no network.
	Edge = []routes.Type{routes.GlobalExternal, routes.Classic}
	// Managed types run on Envoy.
	Managed = []routes.Type{routes.GlobalExternal, routes.RegionalExternal, routes.RegionalInternal, routes.CrossRegionInternal}
	// Internal types answer on private addresses.
	Internal = []routes.Type{routes.RegionalInternal, routes.CrossRegionInternal}
)

// IsEdge reports whether t is one of [Edge].
func IsEdge(t routes.Type) bool { return slices.Contains(Edge, t) }

// IsInternal reports whether t is one of [Internal].
func IsInternal(t routes.Type) bool { return slices.Contains(Internal, t) }

// IsRegional reports whether t's proxies, URL map and services are in a region.
func IsRegional(t routes.Type) bool {
	return t == routes.RegionalExternal || t == routes.RegionalInternal
}

// NeedsProxySubnet reports whether t's proxies run in a proxy-only subnet.
func NeedsProxySubnet(t routes.Type) bool { return IsRegional(t) || IsInternal(t) }

// SchemeOf returns the scheme of t's rules and services.
func SchemeOf(t routes.Type) Scheme {
	switch {
	case t == routes.Classic:
		return ClassicScheme
	case IsInternal(t):
		return InternalScheme
	}
	return ExternalScheme
}

// Of returns the type that has a scheme and a scope, or "" if none does.
func Of(scheme Scheme, regional bool) routes.Type {
	return cmp.Or(lists.Filter(routes.Types(), func(t routes.Type) bool { return SchemeOf(t) == scheme && IsRegional(t) == regional })...)
}

// RoutesTo reports whether t can route to a service with that scheme.
// Classic can reach services that have been migrated ahead of it.
func RoutesTo(t routes.Type, scheme Scheme) bool {
	return scheme == SchemeOf(t) || t == routes.Classic && scheme == ExternalScheme
}

// WhoCan ends a refusal with the types that have what was asked for.
func WhoCan(types []routes.Type) string {
	if len(types) == 0 {
		return "no Application Load Balancer does"
	}
	return "these do: " + strings.Join(lists.Map(types, func(t routes.Type) string { return string(t) }), ", ")
}
