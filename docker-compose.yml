# firstfault on Postgres, Redis and Celery. docs/cluster/deployment.md has the details.
#
# 1. Write .env beside this file. Any setting of docs/reference/settings.md may go there too.
#      POSTGRES_PASSWORD=       from `openssl rand -hex 24`
#      FIRSTFAULT_SECRET_KEY=   from `openssl rand -hex 32`
#      WATCH_KUBECONFIG=        the path of a kubeconfig that user 10001 can read
# 2. docker compose up --build --detach
# 3. docker compose exec web firstfault user link    # prints a link that signs you in
# 4. docker compose exec worker firstfault doctor
name: firstfault

x-firstfault: &firstfault
  build: .
  env_file:
    - {path: .env, required: false}
  environment:
    DATABASE_URL: postgres://firstfault:${POSTGRES_PASSWORD:?put the output of `openssl rand -hex 24` in .env}@postgres:5432/firstfault
    REDIS_URL: redis://redis:6379/0
    FIRSTFAULT_SECRET_KEY: ${FIRSTFAULT_SECRET_KEY:?put the output of `openssl rand -hex 32` in .env}
    FIRSTFAULT_URL: ${FIRSTFAULT_URL:-http://localhost:${WEB_PORT:-8000}}
    KUBECONFIG: /etc/firstfault/kubeconfig
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
  restart: unless-stopped
  stop_grace_period: 30s
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: firstfault
      POSTGRES_DB: firstfault
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put the output of `openssl rand -hex 24` in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256mb
    restart: unless-stopped
    healthcheck:
      # Over TCP, because the server that the image runs during its first start listens on a socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, firstfault]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:7
    command: [redis-server, --save, ""]  # it holds nothing that must last
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  migrate:
    <<: *firstfault
    command: [firstfault, manage, migrate]
    depends_on:
      postgres: {condition: service_healthy}
    restart: "no"

  web:
    <<: *firstfault
    command: [firstfault, serve, --web-only, --host, 0.0.0.0, --port, "8000"]
    ports: ["${WEB_ADDRESS:-127.0.0.1}:${WEB_PORT:-8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *firstfault
    command: [celery, -A, firstfault, worker]
    volumes:  # only workers reach the cluster
      - type: bind
        source: ${WATCH_KUBECONFIG:?put the path of a kubeconfig in .env}
        target: /etc/firstfault/kubeconfig
        read_only: true
        bind: {create_host_path: false}
    healthcheck:
      test: [CMD-SHELL, 'CELERY_BROKER_URL="$$REDIS_URL" celery inspect ping --timeout 10 --destination "celery@$$(uname -n)"']
      interval: 30s
      timeout: 20s
      start_period: 60s

  beat:
    <<: *firstfault
    command: [celery, -A, firstfault, beat]
    healthcheck:  # it has sent work within the last minute
      test: [CMD-SHELL, 'find "$${TMPDIR:-/tmp}/firstfault-beat" -mmin -1 | grep -q .']
      interval: 30s
      start_period: 60s

volumes:
  postgres:
