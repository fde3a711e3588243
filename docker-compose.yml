# A team's bus: three NATS nodes and two coordinators. docs/operations.md says how to start it.
name: rota

x-service: &service
  image: rota:local
  build: .
  pull_policy: never
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  logging: {driver: local}

x-node: &node
  <<: *service
  command: [nats-server, --config, /etc/nats.conf]
  stop_grace_period: 30s

# NATS reads each value as a piece of its configuration, so text needs the inner quotes.
x-node-environment: &node-environment
  NATS_STORE: /data
  NATS_PASSWORD: '"${ROTA_BUS_PASSWORD:?set it in .env, to the output of openssl rand -hex 24}"'
  NATS_ROUTE_PASSWORD: '"${ROTA_ROUTE_PASSWORD:?set it in .env, to the output of openssl rand -hex 24}"'
  NATS_ROUTES: >-
    ["nats://route:${ROTA_ROUTE_PASSWORD}@nats1:6222",
    "nats://route:${ROTA_ROUTE_PASSWORD}@nats2:6222",
    "nats://route:${ROTA_ROUTE_PASSWORD}@nats3:6222"]

x-health: &health {interval: 10s, timeout: 10s, retries: 6, start_period: 60s}

x-coordinator: &coordinator
  <<: *service
  command: [rota, hub, run]
  environment:
    ROTA_BUS_URL: nats://nats1:4222,nats://nats2:4222,nats://nats3:4222
    ROTA_BUS_USER: rota
    ROTA_BUS_PASSWORD: ${ROTA_BUS_PASSWORD}
  healthcheck: {<<: *health, test: [CMD, rota, hub, status]}
  depends_on:
    nats1: {condition: service_healthy}
    nats2: {condition: service_healthy}
    nats3: {condition: service_healthy}

services:
  nats1:
    <<: *node
    environment: {<<: *node-environment, NATS_NAME: nats1, NATS_CLIENTS: '"nats1:4222"', NATS_PEERS: '"nats1:6222"', NATS_MONITOR: '"nats1:8222"'}
    healthcheck: {<<: *health, test: [CMD, wget, -q, -O, /dev/null, "http://nats1:8222/healthz"]}
    ports: ["${ROTA_BIND:-127.0.0.1}:4222:4222"]
    volumes: ["./deploy/nats.conf:/etc/nats.conf:ro", "nats1:/data"]
  nats2:
    <<: *node
    environment: {<<: *node-environment, NATS_NAME: nats2, NATS_CLIENTS: '"nats2:4222"', NATS_PEERS: '"nats2:6222"', NATS_MONITOR: '"nats2:8222"'}
    healthcheck: {<<: *health, test: [CMD, wget, -q, -O, /dev/null, "http://nats2:8222/healthz"]}
    ports: ["${ROTA_BIND:-127.0.0.1}:4223:4222"]
    volumes: ["./deploy/nats.conf:/etc/nats.conf:ro", "nats2:/data"]
  nats3:
    <<: *node
    environment: {<<: *node-environment, NATS_NAME: nats3, NATS_CLIENTS: '"nats3:4222"', NATS_PEERS: '"nats3:6222"', NATS_MONITOR: '"nats3:8222"'}
    healthcheck: {<<: *health, test: [CMD, wget, -q, -O, /dev/null, "http://nats3:8222/healthz"]}
    ports: ["${ROTA_BIND:-127.0.0.1}:4224:4222"]
    volumes: ["./deploy/nats.conf:/etc/nats.conf:ro", "nats3:/data"]
  coordinator1: *coordinator
  coordinator2: *coordinator

volumes: {nats1: {}, nats2: {}, nats3: {}}
