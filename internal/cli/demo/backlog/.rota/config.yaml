provider: openai
model: scripted
api_key_env: ROTA_DEMO_KEY
check: sh test.sh
agents:
  coder: {}
  reviewer: {}
