# `docker compose up -d` runs Quaero on SQLite. docs/operations.md describes the postgres profile.
x-quaero: &quaero
  build: .
  restart: unless-stopped
  stop_grace_period: 15s
  volumes: [data:/data]
  # Chromium's sandbox needs user namespaces, which Docker's default seccomp profile forbids.
  security_opt: [seccomp=unconfined]
  environment:
    QUAERO_PUBLIC_URL: ${QUAERO_PUBLIC_URL:-http://localhost:8000}
    # With POSTGRES_PASSWORD set, Quaero uses the database of the postgres profile.
    QUAERO_DATABASE_URL: ${POSTGRES_PASSWORD:+postgresql://quaero:${POSTGRES_PASSWORD}@database/quaero}
    QUAERO_SECRET_KEY: ${QUAERO_SECRET_KEY:-}
  depends_on:
    database: {condition: service_healthy, required: false}

services:
  quaero:
    <<: *quaero
    ports: ["127.0.0.1:8000:8000"]

  workers:
    <<: *quaero
    profiles: [postgres]
    command: [workers]
    healthcheck: {disable: true}

  database:
    profiles: [postgres]
    image: postgres:17
    restart: unless-stopped
    volumes: [database:/var/lib/postgresql/data]
    environment:
      POSTGRES_USER: quaero
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, quaero]
      interval: 2s
      retries: 30

volumes:
  data:
  database:
