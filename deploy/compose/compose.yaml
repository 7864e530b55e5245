# A whole installation with simulated traffic: docker compose -f deploy/compose/compose.yaml up
# Grafana is then on localhost:3000, and the map on localhost:9340.
name: ibscope

x-ibscope: &ibscope
  build: {context: ../.., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  stop_grace_period: 30s
  depends_on:
    migrate: {condition: service_completed_successfully}

x-servers: &servers
  IBSCOPE_KAFKA: kafka:9092
  IBSCOPE_CLICKHOUSE: clickhouse:9000
  IBSCOPE_CLICKHOUSE_USER: ibscope
  IBSCOPE_CLICKHOUSE_PASSWORD: ${IBSCOPE_DB_PASSWORD:-ibscope}
  IBSCOPE_HTTP: ":9343"

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: [kafka:/var/lib/kafka/data]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:9092"]
      interval: 10s
      retries: 12

  clickhouse:
    image: clickhouse/clickhouse-server:26.7
    restart: unless-stopped
    environment:
      CLICKHOUSE_USER: ibscope
      CLICKHOUSE_PASSWORD: ${IBSCOPE_DB_PASSWORD:-ibscope}
      IBSCOPE_READER_PASSWORD: ${IBSCOPE_READER_PASSWORD:-reader}
    volumes:
      - clickhouse:/var/lib/clickhouse
      - ../grafana/clickhouse-reader.xml:/etc/clickhouse-server/users.d/reader.xml:ro
      - ./clickhouse-profile.xml:/etc/clickhouse-server/users.d/profile.xml:ro
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:8123/ping"]
      interval: 5s
      retries: 24

  migrate:
    <<: *ibscope
    command: [migrate]
    environment: *servers
    restart: on-failure
    depends_on:
      kafka: {condition: service_healthy}
      clickhouse: {condition: service_healthy}

  receiver:
    <<: *ibscope
    command: [ingest]
    environment:
      <<: *servers
      IBSCOPE_LISTEN: ":6343"
    # For real agents, set IBSCOPE_SFLOW_ADDRESS to an address that they reach.
    ports: ["${IBSCOPE_SFLOW_ADDRESS:-127.0.0.1}:6343:6343/udp"]

  worker:
    <<: *ibscope
    command: [worker]
    environment: *servers

  attribute:
    <<: *ibscope
    command: [attribute]
    environment: *servers

  findings:
    <<: *ibscope
    command: [findings]
    environment:
      <<: *servers
      IBSCOPE_UI_URL: ${IBSCOPE_UI_URL:-http://localhost:9340}
      # With no value here, these come from your environment or .env, if they are set there.
      IBSCOPE_NOTIFY_ALERTMANAGER:
      IBSCOPE_NOTIFY_WEBHOOK:

  ui:
    <<: *ibscope
    command: [ui]
    environment:
      <<: *servers
      IBSCOPE_CLICKHOUSE_USER: ibscope_reader
      IBSCOPE_CLICKHOUSE_PASSWORD: ${IBSCOPE_READER_PASSWORD:-reader}
      IBSCOPE_UI_LISTEN: ":9340"
      IBSCOPE_UI_PASSWORD: ${IBSCOPE_UI_PASSWORD:-ibscope}
    ports: ["127.0.0.1:9340:9340"]

  simulator:
    <<: *ibscope
    command: [demo]
    environment:
      <<: *servers
      IBSCOPE_COLLECTOR: receiver:6343

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/rules.yaml:/etc/prometheus/rules.yaml:ro

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_PLUGINS_PREINSTALL_SYNC: grafana-clickhouse-datasource
      IBSCOPE_DB_HOST: clickhouse
      IBSCOPE_DB_PORT: 9000
      IBSCOPE_READER_PASSWORD: ${IBSCOPE_READER_PASSWORD:-reader}
    volumes:
      - ../grafana/provisioning/alerting:/etc/grafana/provisioning/alerting:ro
      - ../grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../grafana/provisioning/datasources/ibscope.yaml:/etc/grafana/provisioning/datasources/ibscope.yaml:ro
      - ./grafana-prometheus.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ../grafana/dashboards:/var/lib/grafana/dashboards/ibscope:ro
    ports: ["127.0.0.1:3000:3000"]

volumes:
  kafka:
  clickhouse:
