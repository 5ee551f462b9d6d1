project: acme
name: shop
adopt: [shop-ip]
type: global-external
domains: [example.com, "*.example.com"]
certificates: {mode: map, map: shop-certs, authorization: dns}
sslPolicy: {minTlsVersion: TLS_1_2, profile: MODERN}
httpsProxy: {name: shop-https-proxy, quicOverride: ENABLE}
http: redirect
frontends:
  - address: {name: shop-ip, labels: {old: null, team: web}}
    https: {name: shop-https, IPProtocol: TCP, portRange: "443"}
urlMap:
  defaultService: web
  hostRules:
    - {hosts: [example.com], pathMatcher: site}
  pathMatchers:
    - name: site
      defaultService: web
      routeRules:
        - priority: 10
          matchRules:
            - headerMatches: [{headerName: x-version, exactMatch: "1.10"}]
              prefixMatch: /
          service: assets
  tests: []
backendServices:
  - name: web
    backends: [{group: web-run}]
    cdnPolicy: {clientTtl: 0, maxTtl: null, signedUrlCacheMaxAgeSec: 60}
    customRequestHeaders: []
    enableCDN: true
    logConfig: {enable: true, sampleRate: 0.1}
  - name: partner
    backends: [{group: partner}]
    protocol: HTTPS
networkEndpointGroups:
  - name: web-run
    region: europe-west1
    networkEndpointType: SERVERLESS
    cloudRun: {service: web}
  - name: partner
    networkEndpointType: INTERNET_FQDN_PORT
    endpoints: [{fqdn: api.example.net, port: 443}]
backendBuckets: [{name: assets, bucketName: acme-assets}]
healthChecks: []
zones:
  - name: example
    dnsName: example.com
    description: null
    dnssec: "off"
    labels: {cost: "42", team: null}
    prune: true
    records:
      - {name: "@", type: MX, ttl: 300, rrdatas: [10 mail.example.com.]}
      - {name: now, type: TXT, ttl: 0, rrdatas: [fresh]}
      - {name: gone, type: A, rrdatas: []}
