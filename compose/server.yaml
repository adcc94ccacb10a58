# On the server: the broker, the middle nodes, the archive and the console.
name: spectraline-${LINE:-eggs}

services:
  broker:
    extends: { file: common.yaml, service: lasting }
    image: eclipse-mosquitto:2
    working_dir: /broker
    ulimits: { nofile: 16384 } # Each lane holds two connections.
    command: [mosquitto, -c, mosquitto.conf]
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "${BROKER_PORT:-8883}"]
    volumes:
      - { type: bind, source: secrets/broker, target: /broker, read_only: true }

  preprocess:
    extends: { file: common.yaml, service: node }
    command: [node, preprocess, line.toml]
    healthcheck:
      test: [CMD, spectraline, status, line.toml, --node, preprocess]
    environment:
      SPECTRALINE_BROKER_USERNAME: ${LINE:-eggs}.preprocess
    secrets: [ca, { source: preprocess, target: password }]
    depends_on: [broker]

  selector:
    extends: { file: common.yaml, service: node }
    command: [node, selector, line.toml]
    healthcheck:
      test: [CMD, spectraline, status, line.toml, --node, selector]
    environment:
      SPECTRALINE_BROKER_USERNAME: ${LINE:-eggs}.selector
    secrets: [ca, { source: selector, target: password }]
    depends_on: [broker]

  classifier:
    extends: { file: common.yaml, service: node }
    command: [node, classifier, line.toml]
    healthcheck:
      test: [CMD, spectraline, status, line.toml, --node, classifier]
    environment:
      SPECTRALINE_BROKER_USERNAME: ${LINE:-eggs}.classifier
    secrets: [ca, { source: classifier, target: password }]
    depends_on: [broker]

  archiver:
    extends: { file: common.yaml, service: full-node }
    command: [node, archiver, line.toml]
    healthcheck:
      test: [CMD, spectraline, status, line.toml, --node, archiver]
    environment:
      SPECTRALINE_BROKER_USERNAME: ${LINE:-eggs}.archiver
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
    secrets: [ca, { source: archiver, target: password }]
    volumes: ["archive:/line/archive"]
    depends_on: [broker]

  monitor:
    extends: { file: common.yaml, service: full-node }
    command: [node, monitor, line.toml]
    healthcheck:
      test: [CMD, spectraline, status, line.toml, --node, monitor]
    environment:
      SPECTRALINE_BROKER_USERNAME: ${LINE:-eggs}.monitor
    secrets: [ca, { source: monitor, target: password }]
    volumes: ["archive:/line/archive:ro"]
    depends_on: [broker]

  console:
    extends: { file: common.yaml, service: full-node }
    command: [node, console, line.toml]
    healthcheck:
      test: [CMD, spectraline, status, line.toml, --node, console]
    environment:
      SPECTRALINE_BROKER_USERNAME: ${LINE:-eggs}.console
      SPECTRALINE_CONSOLE_PASSWORD:
    secrets: [ca, { source: console, target: password }]
    volumes: ["archive:/line/archive"]
    depends_on: [broker]

  # Any command, in this folder: docker compose run --rm operator status line.toml
  operator:
    extends: { file: common.yaml, service: any }
    profiles: [commands]
    image: spectraline-full
    build: { context: .., dockerfile: compose/Dockerfile, target: full }
    pull_policy: never
    environment:
      USER: ${USER:-spectraline}
    volumes:
      - .:/line
      - archive:/line/archive

volumes:
  state:
  archive:

secrets:
  ca: { file: secrets/ca.crt }
  preprocess: { file: "secrets/${LINE:-eggs}.preprocess.password" }
  selector: { file: "secrets/${LINE:-eggs}.selector.password" }
  classifier: { file: "secrets/${LINE:-eggs}.classifier.password" }
  archiver: { file: "secrets/${LINE:-eggs}.archiver.password" }
  monitor: { file: "secrets/${LINE:-eggs}.monitor.password" }
  console: { file: "secrets/${LINE:-eggs}.console.password" }
