# Needs askrow.toml and .env in this folder. See docs/deployment.md.
name: askrow

x-askrow: &askrow
  image: askrow
  # Built here, so never pulled from whoever holds that name on a registry.
  pull_policy: never
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    args:
      EXTRAS: ${EXTRAS:-all}
  env_file: .env
  environment:
    ASKROW_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    ASKROW_WEAVIATE_URL: http://weaviate:8080
  volumes:
    - type: bind
      source: ./askrow.toml
      target: /etc/askrow/askrow.toml
      read_only: true
      bind:
        create_host_path: false
    - home:/var/lib/askrow
  tmpfs: [/tmp]
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  restart: unless-stopped
  healthcheck:
    test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1', 3000); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
    interval: 15s
    timeout: 5s
    start_period: 120s

services:
  bot:
    <<: *askrow
    command: [bot, --host, 0.0.0.0, --port, "3000"]
    # Only for a proxy on this host, which adds TLS. Socket Mode needs no port at all.
    ports: ["127.0.0.1:3000:3000"]
    depends_on:
      redis:
        condition: service_healthy

  worker:
    <<: *askrow
    command: [worker, --host, 127.0.0.1, --port, "3000"]
    # Longer than budget.seconds, so that running questions finish.
    stop_grace_period: 150s
    deploy:
      replicas: 2
    depends_on:
      redis:
        condition: service_healthy
      weaviate:
        condition: service_healthy

  redis:
    image: redis:8.2-alpine
    command:
      - redis-server
      - --appendonly
      - "yes"
      # A question is on disk before it is acknowledged.
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?set it in .env}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    volumes: ["redis:/data"]
    restart: unless-stopped
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      timeout: 3s
      start_period: 60s

  weaviate:
    image: cr.weaviate.io/semitechnologies/weaviate:1.39.0
    command: [--host, 0.0.0.0, --port, "8080", --scheme, http]
    environment:
      AUTHENTICATION_ANONYMOUS_ACCESS_ENABLED: "false"
      AUTHENTICATION_APIKEY_ENABLED: "true"
      AUTHENTICATION_APIKEY_ALLOWED_KEYS: ${ASKROW_WEAVIATE_API_KEY:?set it in .env}
      AUTHENTICATION_APIKEY_USERS: askrow
      DISABLE_TELEMETRY: "true"
      AUTOSCHEMA_ENABLED: "false"
      API_BASED_MODULES_DISABLED: "true"
      GO_PROFILING_DISABLE: "true"
      DEFAULT_VECTORIZER_MODULE: none
      PERSISTENCE_DATA_PATH: /var/lib/weaviate
      # Its stored cluster state names the node, and a container's own name changes.
      CLUSTER_HOSTNAME: node1
    volumes: ["weaviate:/var/lib/weaviate"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/v1/.well-known/ready"]
      interval: 5s
      timeout: 3s
      start_period: 120s

volumes:
  home:
  redis:
  weaviate:
