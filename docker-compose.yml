# Copy .env.example to .env, fill it in, and run: docker compose up --wait
name: rollcall

x-rollcall: &rollcall
  build: .
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  stop_grace_period: 30s
  # Every setting in .env reaches every role, except where a line below gives its own value.
  env_file: [{ path: .env, required: false }]
  environment:
    DATABASE_URL: postgres://rollcall:${POSTGRES_PASSWORD:?see .env.example}@postgres:5432/rollcall
    REDIS_URL: redis://redis:6379
    # Published ports cannot reach a container's loopback.
    ROLLCALL_HOST: '::'
    ROLLCALL_ROOT_TOKEN: ${ROLLCALL_ROOT_TOKEN:?see .env.example}
    ROLLCALL_SEAL_KEYS: ${ROLLCALL_SEAL_KEYS:?see .env.example}
    ROLLCALL_ALLOWED_CIDRS: ${ROLLCALL_ALLOWED_CIDRS:-}
    ROLLCALL_PUBLIC_URL: ${ROLLCALL_PUBLIC_URL:-https://127.0.0.1:${ROLLCALL_TLS_PORT:-7443}}
    ROLLCALL_PORT: ${ROLLCALL_PORT:-7480}
    ROLLCALL_TLS_PORT: ${ROLLCALL_TLS_PORT:-7443}
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  healthcheck:
    test:
      - CMD
      - node
      - -e
      - >-
        fetch('http://127.0.0.1:' + process.env.ROLLCALL_PORT + '/readyz')
        .then((response) => process.exit(response.ok ? 0 : 1))
    interval: 5s
    timeout: 5s
    start_period: 30s

services:
  api:
    <<: *rollcall
    command: [serve, --roles, api]
    # Plain HTTP carries tokens and kubeconfigs, so it is published on loopback only.
    ports:
      - 127.0.0.1:${ROLLCALL_PORT:-7480}:${ROLLCALL_PORT:-7480}
      - ${TLS_ADDRESS:-127.0.0.1}:${ROLLCALL_TLS_PORT:-7443}:${ROLLCALL_TLS_PORT:-7443}

  prober:
    <<: *rollcall
    command: [serve, --roles, prober]
    # They share the fleet. For more, run: docker compose up --scale prober=3
    deploy: { replicas: 2 }
    # A prober hands its clusters over before it stops.
    stop_grace_period: 150s
    # One kept connection for each cluster.
    ulimits: { nofile: 65536 }

  notifier:
    <<: *rollcall
    command: [serve, --roles, notifier]

  bridge:
    <<: *rollcall
    command: [serve, --roles, bridge]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: rollcall
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see .env.example}
    volumes: ['postgres:/var/lib/postgresql/data']
    healthcheck:
      # Over TCP, which the image's temporary server does not serve while it initialises.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, rollcall]
      interval: 2s
      start_period: 30s

  redis:
    image: redis:7
    restart: unless-stopped
    # The queue holds no truth, so nothing is saved: Rollcall fills it again from PostgreSQL.
    command: [redis-server, --save, '', --maxmemory-policy, noeviction]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s

volumes:
  postgres:
