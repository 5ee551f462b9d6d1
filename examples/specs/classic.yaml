# yaml-language-server: $schema=../../docs/spec.schema.json
# Instance groups, with Compute certificates. Change the type to global-external to migrate it.
# To try it, start the simulator with --seed classic.json, which holds what the spec uses and does not make.
project: acme
name: legacy
omitted: reset
type: classic
domains: [www.example.net]
certificates: {mode: compute}
urlMap: {defaultService: web}
backendServices:
  - name: web
    healthChecks: [web]
    backends:
      - group: zones/europe-west1-b/instanceGroups/g1
healthChecks:
  - {name: web, httpHealthCheck: {port: 80, requestPath: /healthz}}
