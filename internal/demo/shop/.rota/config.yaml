provider: openai
model: scripted
api_key_env: ROTA_DEMO_KEY
agents:
  coder:
    allow: ["run_shell sh test.sh"]
  reviewer: {}
