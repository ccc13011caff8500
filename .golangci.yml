version: "2"
run:
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    misspell:
      ignore-rules: [mosquitto]
    depguard:
      # A top-level folder imports only those below it: see docs/architecture.md.
      rules:
        agents:
          files: ["${base-path}/agents/**"]
          deny:
            - pkg: github.com/tsdlplatform/tsdl-platform/tsdl
            - pkg: github.com/tsdlplatform/tsdl-platform/storage
            - pkg: github.com/tsdlplatform/tsdl-platform/plugins
            - pkg: github.com/tsdlplatform/tsdl-platform/managers
            - pkg: github.com/tsdlplatform/tsdl-platform/platform
        sdk:
          files: ["${base-path}/agents/**", "!**/agents/builtin/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/tsdlplatform/tsdl-platform/agents]
        tsdl:
          files: ["${base-path}/tsdl/**"]
          deny:
            - pkg: github.com/tsdlplatform/tsdl-platform/storage
            - pkg: github.com/tsdlplatform/tsdl-platform/plugins
            - pkg: github.com/tsdlplatform/tsdl-platform/managers
            - pkg: github.com/tsdlplatform/tsdl-platform/platform
        storage:
          files: ["${base-path}/storage/**"]
          deny:
            - pkg: github.com/tsdlplatform/tsdl-platform/plugins
            - pkg: github.com/tsdlplatform/tsdl-platform/managers
            - pkg: github.com/tsdlplatform/tsdl-platform/platform
        plugins:
          files: ["${base-path}/plugins/**"]
          deny:
            - pkg: github.com/tsdlplatform/tsdl-platform/storage
            - pkg: github.com/tsdlplatform/tsdl-platform/managers
            - pkg: github.com/tsdlplatform/tsdl-platform/platform
        managers:
          files: ["${base-path}/managers/**"]
          deny:
            - pkg: github.com/tsdlplatform/tsdl-platform/platform
  exclusions:
    presets: [std-error-handling]
    rules:
      # Methods that implement the SDK's interfaces are documented there.
      - linters: [revive]
        text: "exported: exported method .*\\.(Step|Start|Close|Declare|Bind|Flush|Save|Hold) should have comment"
      - linters: [unparam]
        text: "\\)\\.(Step|Start|Close) - result"
formatters:
  enable: [gofmt, goimports]
