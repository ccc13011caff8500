# Three nodes on one machine. In this folder:
#
#   FOUND=--bootstrap docker compose up -d    the first time
#   docker compose up -d                      ever after
#   for n in a b c; do docker compose up -d --build --no-deps --wait $n || break; done    to upgrade
#
# Without FOUND every node only joins, so one that has lost its volume cannot found a second cluster.
name: tsdl

x-node: &node
  build: {context: .., dockerfile: deploy/Dockerfile}
  entrypoint: [platform, node, --no-link, --data-dir=/data, --files=/files, --bind=0.0.0.0:7401, --http=0.0.0.0:7501]
  restart: unless-stopped
  # A node takes up to 10 s to hand over, and up to 20 s to close the agents that stay.
  stop_grace_period: 45s
  healthcheck: {test: [CMD, platform, ready], interval: 5s, timeout: 5s, start_period: 2m}
  read_only: true
  tmpfs: ["/tmp:mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# The nodes share the volume "config", in which the first to start makes the key.
services:
  a:
    <<: *node
    hostname: a
    command: ["${FOUND:---join=b,c}"]
    ports: ["127.0.0.1:7501:7501"]
    volumes: ["config:/config", "a-data:/data", "a-files:/files"]
  b:
    <<: *node
    hostname: b
    command: ["--join=a,c"]
    ports: ["127.0.0.1:7502:7501"]
    volumes: ["config:/config", "b-data:/data", "b-files:/files"]
  c:
    <<: *node
    hostname: c
    command: ["--join=a,b"]
    ports: ["127.0.0.1:7503:7501"]
    volumes: ["config:/config", "c-data:/data", "c-files:/files"]

volumes:
  config:
  a-data:
  a-files:
  b-data:
  b-files:
  c-data:
  c-files:
