# docker compose up --detach                      one replica, on http://127.0.0.1:8123
# docker compose up --detach --scale waypost=3    three, behind the same address
# docker compose logs waypost                     shows the API key that the first start created
name: waypost

services:
  proxy:
    image: nginx:1.28-alpine
    ports:
      - 127.0.0.1:${WAYPOST_PORT:-8123}:8123
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro
    depends_on:
      waypost:
        condition: service_healthy
    restart: unless-stopped

  waypost:
    build: .
    image: waypost
    pull_policy: build
    init: true
    environment:
      WAYPOST_DATABASE_URL: postgresql://waypost:${POSTGRES_PASSWORD:-waypost}@postgres/waypost
    # Model keys and other settings.
    env_file:
      - path: .env
        required: false
    # To serve your own project in place of the examples:
    # volumes:
    #   - ./my-project:/app:ro
    depends_on:
      postgres:
        condition: service_healthy
    # WAYPOST_DRAIN_SECONDS (25) and up to 10 s for the last writes, so that runs are handed over and not cut off.
    stop_grace_period: 40s
    restart: unless-stopped

  # Publishes no port. To change the password, set POSTGRES_PASSWORD (URL-safe) before the first start.
  postgres:
    image: pgvector/pgvector:pg18
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: waypost
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-waypost}
    volumes:
      - postgres:/var/lib/postgresql
    shm_size: 256mb
    healthcheck:
      # Over TCP, because the temporary server of the first start already answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=waypost]
      interval: 2s
      start_period: 60s
    restart: unless-stopped

volumes:
  postgres:
