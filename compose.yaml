# Everything on one machine, for trying docsluice out. Kafka and OpenSearch ask for no password, so every port is on
# loopback. docs/deployment.md has the steps.
name: docsluice

x-docsluice: &docsluice
  build: .
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-settings: &settings
  DOCSLUICE_KAFKA: kafka:19092
  DOCSLUICE_OPENSEARCH: http://opensearch:9200
  DOCSLUICE_ALLOW: /srv/documents

x-documents: &documents ${DOCUMENTS:-./examples}:/srv/documents:ro

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
    volumes: ["kafka:/var/lib/kafka/data"]

  opensearch:
    image: opensearchproject/opensearch:3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9200:9200"]
    environment:
      discovery.type: single-node
      DISABLE_SECURITY_PLUGIN: "true"
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
    volumes: ["opensearch:/usr/share/opensearch/data"]

  worker:
    <<: *docsluice
    command: [worker]
    depends_on: [kafka, opensearch] # it waits for both by itself
    stop_grace_period: 45s
    environment:
      <<: *settings
      DOCSLUICE_METRICS_HOST: 0.0.0.0
      DOCSLUICE_METRICS_PORT: 9464
    volumes: [*documents, "worker:/var/lib/docsluice"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/readyz')"]
      interval: 5s
      start_period: 5m

  console:
    <<: *docsluice
    command: [console]
    depends_on:
      worker: {condition: service_healthy} # it creates the index
    ports: ["127.0.0.1:8642:8642"]
    environment:
      <<: *settings
      DOCSLUICE_CONSOLE_HOST: 0.0.0.0
      DOCSLUICE_CONSOLE_TOKEN: ${DOCSLUICE_CONSOLE_TOKEN:?set it to the output of openssl rand -hex 24}
    volumes: [*documents]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./grafana/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./grafana/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.3.0
    restart: unless-stopped
    depends_on: [prometheus]
    ports: ["127.0.0.1:3000:3000"]
    environment: # anyone on this machine may look, and nobody can sign in
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/docsluice.json
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro

volumes:
  kafka:
  opensearch:
  worker:
  prometheus:
