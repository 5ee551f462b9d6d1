version: "2"
run:
  tests: true
  build-tags: [peers]
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, misspell, nilerr, unconvert, unparam, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
