# The whole stack on one machine. docs/operations.md says how to start it.
# PostgreSQL and Grafana read their passwords only when their volumes are new.
name: erisk-monitor

x-server: &server
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-monitor: &monitor
  <<: *server
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  init: true

services:
  monitor:
    <<: *monitor
    environment:
      MONITOR_MODEL: ${MONITOR_MODEL:?put a model in deploy/models and name it in deploy/.env as /models/NAME}
      MONITOR_KAFKA: kafka:19092
      MONITOR_STORE: postgresql://monitor@postgres/monitor
      # Outside the URL, a password needs no escaping.
      PGPASSWORD: &postgres-password ${POSTGRES_PASSWORD:?choose one in deploy/.env}
      MONITOR_HTTP_HOST: 0.0.0.0
      # These pass through from .env, if they are there.
      MONITOR_POLICY:
      MONITOR_BASE_RATE:
      MONITOR_FIELDS:
      MONITOR_WORKERS:
      MONITOR_RETENTION_DAYS:
      MONITOR_RESET_EVIDENCE:
    volumes:
      - ./models:/models:ro
      # numba does not read a cache that it cannot write. The volume starts as a copy of the image's.
      - /var/cache/numba
    ports: ["127.0.0.1:9464:9464"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:9464/readyz')"]
      interval: 10s
      timeout: 5s
      start_period: 2m
    stop_grace_period: 45s
    depends_on:
      kafka: {condition: service_healthy}
      postgres: {condition: service_healthy}

  desk:
    <<: *monitor
    command: [desk]
    environment:
      MONITOR_KAFKA: kafka:19092
      MONITOR_STORE: postgresql://monitor@postgres/monitor
      PGPASSWORD: *postgres-password
      MONITOR_DESK_HOST: 0.0.0.0
      MONITOR_DESK_PROXIES:
      MONITOR_DESK_SSO_HEADER:
    volumes: [/var/cache/numba]
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8080/static/icon.svg')"]
      interval: 10s
      timeout: 5s
      start_period: 1m
    stop_grace_period: 30s
    # The service makes the store.
    depends_on:
      monitor: {condition: service_healthy}

  invented-feed:
    <<: *monitor
    profiles: [demo]
    command: [publish, /opt/demo/feed, --kafka, "kafka:19092", --rate, "10"]
    restart: "no"
    depends_on:
      monitor: {condition: service_healthy}

  kafka:
    <<: *server
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,STACK://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,STACK://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,STACK:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # The service makes its topics. A producer that came first would get one with a single partition.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      # The topics hold people's text and the alerts on them. Kafka deletes only whole segments.
      KAFKA_LOG_RETENTION_HOURS: 168
      KAFKA_LOG_ROLL_HOURS: 24
    volumes: ["kafka:/var/lib/kafka/data"]
    ports: ["127.0.0.1:9092:9092"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 20s
      timeout: 20s
      start_period: 2m
    stop_grace_period: 1m

  postgres:
    <<: *server
    image: postgres:17.11-trixie
    environment:
      POSTGRES_USER: monitor
      POSTGRES_DB: monitor
      POSTGRES_PASSWORD: *postgres-password
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256mb
    healthcheck:
      # Over TCP, because the server that sets up a new volume answers on the socket and then stops.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, monitor]
      interval: 5s
      start_period: 1m
    stop_grace_period: 1m

  prometheus:
    <<: *server
    image: prom/prometheus:v3.13.1
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    <<: *server
    image: grafana/grafana:13.2.3
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose one in deploy/.env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/erisk-monitor.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_SNAPSHOTS_EXTERNAL_ENABLED: "false"
    volumes:
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]

volumes:
  kafka:
  postgres:
  prometheus:
  grafana:
