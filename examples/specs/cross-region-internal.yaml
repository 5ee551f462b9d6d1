# yaml-language-server: $schema=../../docs/spec.schema.json
# An internal address in one region, in front of Cloud Run in two.
# To try it, start the simulator with --seed cross-region-internal.json, which holds what the spec uses and does not make.
project: acme
name: ledger
omitted: reset
type: cross-region-internal
domains: [ledger.example.net]
http: none
frontends:
  - address: {subnetwork: regions/europe-west1/subnetworks/apps}
urlMap: {defaultService: ledger}
backendServices:
  - {name: ledger, backends: [{group: ledger-eu}, {group: ledger-us}]}
networkEndpointGroups:
  - {name: ledger-eu, region: europe-west1, cloudRun: {service: ledger}}
  - {name: ledger-us, region: us-east1, cloudRun: {service: ledger}}
