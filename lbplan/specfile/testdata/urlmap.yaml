creationTimestamp: '2026-03-01T04:05:06.789-08:00'
defaultService: https://www.googleapis.com/compute/v1/projects/acme/global/backendServices/web
fingerprint: q1w2e3r4t5Y=
hostRules:
- hosts:
  - '*.example.com'
  pathMatcher: site
id: 9223372036854775809
kind: compute#urlMap
name: shop
pathMatchers:
- defaultService: https://www.googleapis.com/compute/v1/projects/acme/global/backendServices/web
  name: site
  routeRules:
  - matchRules:
    - prefixMatch: /api/
    priority: 0
    routeAction:
      timeout:
        seconds: '30'
    service: https://www.googleapis.com/compute/v1/projects/acme/global/backendServices/api
selfLink: https://www.googleapis.com/compute/v1/projects/acme/global/urlMaps/shop
status:
  quotaUsage:
    units: '3'
tests:
