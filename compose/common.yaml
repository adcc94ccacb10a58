# What the services of edge.yaml and server.yaml extend.
services:
  any:
    user: ${OWNER:-1000:1000}
    # The line file means the same inside as outside, and no address translation delays an item.
    network_mode: host
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    init: true
    logging:
      driver: json-file
      options: { max-size: 10m, max-file: "3" }

  lasting:
    extends: any
    restart: unless-stopped
    stop_grace_period: 60s
    healthcheck: { interval: 30s, timeout: 20s, start_period: 30s, retries: 3 }

  node:
    extends: lasting
    # IMAGE=full adds what VMD models and Parquet, Excel or MATLAB files need.
    image: spectraline-${IMAGE:-edge}
    build: { context: .., dockerfile: compose/Dockerfile, target: "${IMAGE:-edge}" }
    pull_policy: never
    environment:
      SPECTRALINE_BROKER_CA_FILE: /run/secrets/ca
      SPECTRALINE_BROKER_PASSWORD_FILE: /run/secrets/password
    volumes:
      - ./line.toml:/line/line.toml:ro

  full-node:
    extends: node
    image: spectraline-full
    build: { target: full }
    volumes:
      - state:/line/.spectraline
