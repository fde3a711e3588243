name: shop-api
model: gpt-4.1
compress: lanes
bus:
  url: nats://127.0.0.1:4222
threads:
  policy: round-robin
  rounds: 3
  dir: notes/threads
agents:
  writer:
    runner: claude
    role: Implement the change, with tests.
    approval: full_auto
    allow: ["run_shell go test *"]
    effort: high
    keeper_tags: [style]
    fallback: qwen2.5
    expose: true
  reviewer:
    runner: codex
    role: |
      Read the diff.
      Prüfe alles.
    command: [/opt/bin/codex, "--flag"]
    approval: read_only
    timeout: 45m
    idle_timeout: 4m
    env:
      CODEX_HOME: /opt/codex
      http_proxy: none
      Dotted.Name: 8080
  qwen2.5:
    provider: openai
    model: Qwen/Qwen2.5-Coder:7b
    base_url: http://127.0.0.1:11434/v1
    api_key_env: MY_KEY
  lint:
    runner: script
    command: [./lint-agent.sh]
mcp_servers:
  My.Files:
    command: mcp-files
    args: ["--depth", "2"]
  Web:
    url: http://127.0.0.1:8000/mcp
    headers:
      X-Team.Id: Blue
