version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point one way. docs/architecture.md draws the layers.
    depguard:
      rules:
        only-bus-speaks-nats:
          files: ["$all", "!**/bus/*.go", "!**/internal/testutil/bustest/*.go", "!$test"]
          deny:
            - {pkg: github.com/nats-io, desc: only bus spells subjects and stream names}
        sdks-stay-in-their-drivers:
          files: ["$all", "!**/runners/native/anthropic/*.go", "!**/runners/native/openai/*.go", "!$test"]
          deny:
            - {pkg: github.com/anthropics, desc: use the driver}
            - {pkg: github.com/openai, desc: use the driver}
        nothing-imports-the-front-ends:
          files: ["$all", "!**/cmd/rota/*.go", "!**/internal/cli/manpages/*.go", "!$test"]
          deny:
            - {pkg: github.com/rota-agents/rota/internal/cli$, desc: cli is the top layer}
        only-cli-starts-the-web:
          files: ["$all", "!**/internal/cli/*.go", "!$test"]
          deny:
            - {pkg: github.com/rota-agents/rota/internal/web$, desc: web is a front end}
        below-app:
          files: ["$all", "!**/cmd/rota/*.go", "!**/internal/cli/*.go", "!**/internal/cli/demo/*.go", "!**/internal/web/*.go", "!$test"]
          deny:
            - {pkg: github.com/rota-agents/rota/internal/app$, desc: only front ends use app}
        below-the-services:
          files: ["$all", "!**/cmd/rota/*.go", "!**/internal/cli/*.go", "!**/internal/cli/demo/*.go", "!**/internal/view/*.go", "!**/internal/app/*.go", "!**/internal/hub/admin/*.go", "!$test"]
          deny:
            - {pkg: github.com/rota-agents/rota/agents, desc: app wires the services together}
            - {pkg: github.com/rota-agents/rota/internal/hub, desc: app wires the services together}
            - {pkg: github.com/rota-agents/rota/internal/tools$, desc: app wires the services together}
            - {pkg: github.com/rota-agents/rota/config, desc: take a small option struct instead}
        bus-and-runners-stand-alone:
          files: ["**/bus/*.go", "**/runners/**/*.go", "**/runners/*.go", "**/config/*.go", "!$test"]
          deny:
            - {pkg: github.com/rota-agents/rota/keeper, desc: keeper is a higher layer}
            - {pkg: github.com/rota-agents/rota/threads, desc: threads is a higher layer}
            - {pkg: github.com/rota-agents/rota/bus$, desc: runners and config know nothing of the bus}
        threads-know-no-runner:
          files: ["**/threads/*.go", "**/keeper/*.go", "**/bus/*.go", "!$test"]
          deny:
            - {pkg: github.com/rota-agents/rota/runners, desc: only agents joins threads to runners}
  exclusions:
    presets: [std-error-handling]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
