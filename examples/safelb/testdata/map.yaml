name: site
defaultService: global/backendServices/web
hostRules:
- hosts: [example.com]
  pathMatcher: main
pathMatchers:
- name: main
  defaultService: global/backendServices/web
  routeRules:
  - priority: 1
    matchRules:
    - prefixMatch: /api/
      headerMatches: [{headerName: X-Canary, exactMatch: "yes"}]
    service: global/backendServices/canary
  - priority: 2
    matchRules: [{prefixMatch: /api/}]
    service: global/backendServices/api
tests:
- {host: example.com, path: /api/cart, service: global/backendServices/api}
