version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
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
    forbidigo:
      forbid:
        - {pattern: ^os\.ReadFile$, msg: "use package bounded, so that no file can fill the memory"}
        - {pattern: ^context\.WithTimeoutCause$, msg: "use awake.WithTimeout, so that sleep does not count"}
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
        no-service-takes-the-app:
          files: ["$all", "!**/cmd/rota/*.go", "!**/internal/cli/*.go", "!**/internal/cli/demo/*.go", "!**/internal/web/*.go", "!**/internal/app/*.go", "!**/internal/testutil/apptest/*.go", "!$test"]
          deny:
            - {pkg: github.com/rota-agents/rota/internal/app$, desc: take the services that you need as fields}
        below-the-worker:
          files: ["$all", "!**/cmd/rota/*.go", "!**/internal/cli/*.go", "!**/internal/cli/demo/*.go", "!**/internal/web/*.go", "!**/internal/app/*.go", "!**/internal/testutil/apptest/*.go", "!**/internal/doctor/*.go", "!$test"]
          deny:
            - {pkg: github.com/rota-agents/rota/internal/worker$, desc: only app and the fronts use these}
            - {pkg: github.com/rota-agents/rota/internal/mcpserver$, desc: only app and the fronts use these}
            - {pkg: github.com/rota-agents/rota/internal/doctor$, desc: only app and the fronts use these}
            - {pkg: github.com/rota-agents/rota/internal/interop$, desc: only app and the fronts use these}
        below-the-operations:
          files: ["$all", "!**/cmd/rota/*.go", "!**/internal/cli/*.go", "!**/internal/cli/attach/*.go", "!**/internal/cli/demo/*.go", "!**/internal/web/*.go", "!**/internal/app/*.go", "!**/internal/testutil/apptest/*.go", "!**/internal/worker/*.go", "!**/internal/mcpserver/*.go", "!**/internal/tools/teamtools/*.go", "!$test"]
          deny:
            - {pkg: github.com/rota-agents/rota/internal/ops$, desc: only the fronts and the worker call operations}
        below-the-team:
          files: ["$all", "!**/cmd/rota/*.go", "!**/internal/cli/*.go", "!**/internal/cli/demo/*.go", "!**/internal/web/*.go", "!**/internal/app/*.go", "!**/internal/testutil/apptest/*.go", "!**/internal/worker/*.go", "!**/internal/mcpserver/*.go", "!**/internal/tools/teamtools/*.go", "!**/internal/ops/*.go", "!**/internal/planrun/*.go", "!**/internal/doctor/*.go", "!**/internal/interop/*.go", "!$test"]
          deny:
            - {pkg: github.com/rota-agents/rota/internal/team$, desc: this service is a higher layer}
            - {pkg: github.com/rota-agents/rota/internal/workspace/checkouts$, desc: this service is a higher layer}
        below-the-services:
          files: ["$all", "!**/cmd/rota/*.go", "!**/internal/cli/*.go", "!**/internal/cli/demo/*.go", "!**/internal/web/*.go", "!**/internal/app/*.go", "!**/internal/testutil/apptest/*.go", "!**/internal/worker/*.go", "!**/internal/mcpserver/*.go", "!**/internal/ops/*.go", "!**/internal/planrun/*.go", "!**/internal/doctor/*.go", "!**/internal/interop/*.go", "!**/internal/interop/adapter/*.go", "!**/internal/team/*.go", "!**/internal/linking/*.go", "!**/internal/workspace/checkouts/*.go", "!**/internal/settings/*.go", "!**/internal/hub/admin/*.go", "!$test"]
          deny:
            - {pkg: github.com/rota-agents/rota/internal/settings$, desc: take a small option struct instead}
            - {pkg: github.com/rota-agents/rota/internal/linking$, desc: take a small option struct instead}
            - {pkg: github.com/rota-agents/rota/internal/hub$, desc: take a small option struct instead}
            - {pkg: github.com/rota-agents/rota/config$, desc: take a small option struct instead}
        fronts-go-through-operations:
          files: ["**/internal/cli/*.go", "**/internal/cli/attach/*.go", "**/internal/web/*.go", "**/internal/tools/teamtools/*.go", "**/internal/mcpserver/*.go", "!$test"]
          deny:
            - {pkg: github.com/rota-agents/rota/internal/workspace/checkouts$, desc: add an operation to ops}
            - {pkg: github.com/rota-agents/rota/internal/workspace/worktree$, desc: add an operation to ops}
            - {pkg: github.com/rota-agents/rota/internal/workspace/writelock$, desc: add an operation to ops}
        only-the-table-names-vendors:
          files: ["$all", "!**/internal/vendors/*.go", "!**/runners/**/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/rota-agents/rota/runners/native]
          deny:
            - {pkg: github.com/rota-agents/rota/runners/, desc: use package vendors}
        base-knows-nothing-of-the-product:
          files: ["**/internal/base/**/*.go", "!$test"]
          allow: [github.com/rota-agents/rota/internal/base]
          list-mode: lax
          deny:
            - {pkg: github.com/rota-agents/rota, desc: base imports only base}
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
    rules:
      - {linters: [forbidigo], path: '_test\.go$|^test/|/testutil/|/clitest/|/fakemodel/'}

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
