# yaml-language-server: $schema=../../docs/spec.schema.json
# One region, with a canary. The region's network needs a proxy-only subnet.
# To try it, start the simulator with --seed regional-external.json, which holds what the spec uses and does not make.
project: acme
name: api
omitted: reset
type: regional-external
region: europe-west1
domains: [api.example.net]
sslPolicy: {profile: RESTRICTED}
urlMap:
  defaultRouteAction:
    weightedBackendServices:
      - {backendService: stable, weight: 95}
      - {backendService: canary, weight: 5}
backendServices:
  - {name: stable, backends: [{group: stable}]}
  - {name: canary, backends: [{group: canary}]}
networkEndpointGroups:
  - {name: stable, cloudRun: {service: api}}
  - {name: canary, cloudRun: {service: api, tag: canary}}
