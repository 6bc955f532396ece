# Kafka, Freshet, made-up events, Prometheus and Grafana: docker compose up --build
#
#   http://127.0.0.1:8790   Freshet's page: any name, and the read token as the password
#   http://127.0.0.1:3000   Grafana
#   http://127.0.0.1:9090   Prometheus
#   127.0.0.1:9092          Kafka
name: freshet

services:
  # Makes the tokens once, at random: docker compose exec freshet cat /tokens/read
  tokens:
    image: debian:12.12-slim
    command:
      - sh
      - -c
      - for right in read admin; do [ -s /tokens/$$right ] || od -An -N16 -tx8 /dev/urandom | tr -d ' ' > /tokens/$$right; done
    volumes: ["tokens:/tokens"]

  kafka:
    image: apache/kafka:4.2.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:19092"]
      interval: 10s
      timeout: 20s
      retries: 12

  freshet:
    build: .
    command: [serve, --config, /etc/freshet/compose.json]
    depends_on:
      kafka: {condition: service_healthy}
      tokens: {condition: service_completed_successfully}
    ports: ["127.0.0.1:8790:8790"]
    volumes: ["./config/compose.json:/etc/freshet/compose.json:ro", "tokens:/tokens:ro", "freshet:/var/lib/freshet"]
    stop_grace_period: 1m
    restart: unless-stopped
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8790/readyz"]
      interval: 5s
      retries: 24

  events:
    build: .
    command: [demo, --feed-only, --brokers, "kafka:19092"]
    depends_on:
      freshet: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    depends_on:
      tokens: {condition: service_completed_successfully}
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./config/prometheus:/etc/prometheus:ro", "tokens:/tokens:ro", "prometheus:/prometheus"]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/ready"]
      interval: 5s

  grafana:
    image: grafana/grafana:12.1.1
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/quality.json
    depends_on:
      prometheus: {condition: service_healthy}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./config/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./config/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:3000/api/health"]
      interval: 5s
      retries: 24

volumes:
  tokens:
  kafka:
  freshet:
  prometheus:
  grafana:
