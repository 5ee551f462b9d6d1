# yaml-language-server: $schema=../../docs/spec.schema.json
# Cloud Run and a cached bucket, on IPv4 and IPv6, with the zone.
# To try it, start the simulator with --seed global-external.json, which holds what the spec uses and does not make.
project: acme
name: shop
omitted: reset
domains: [example.org, "*.example.org"]
frontends:
  - address: {name: shop-ip}
  - address: {name: shop-v6, ipVersion: IPV6}
urlMap:
  defaultService: web
  hostRules: [{hosts: ["*"], pathMatcher: site}]
  pathMatchers:
    - name: site
      defaultService: web
      pathRules: [{paths: [/static, /static/*], service: static}]
backendServices:
  - {name: web, securityPolicy: armor, backends: [{group: web-run}]}
backendBuckets:
  - {name: static, bucketName: acme-static, enableCdn: true}
networkEndpointGroups:
  - {name: web-run, region: europe-west1, cloudRun: {service: storefront}}
zones:
  - {name: org, dnsName: example.org}
