# yaml-language-server: $schema=../../docs/spec.schema.json
# Plain HTTP inside a network, with its name in a private zone.
# To try it, start the simulator with --seed regional-internal.json, which holds what the spec uses and does not make.
project: acme
name: tools
omitted: reset
type: regional-internal
region: europe-west1
https: none
domains: [tools.corp.example]
frontends:
  - address: {subnetwork: apps}
    http: {allowGlobalAccess: true}
urlMap: {defaultService: tools}
backendServices:
  - name: tools
    healthChecks: [tools]
    backends:
      - group: zones/europe-west1-b/instanceGroups/g1
healthChecks:
  - {name: tools, httpHealthCheck: {portSpecification: USE_SERVING_PORT}}
zones:
  - {name: corp, dnsName: corp.example, visibility: private, networks: [main]}
