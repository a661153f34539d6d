# An engine and its broker. The four passwords come from a file `.env` beside this one.
name: linelens

x-service: &service
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # Docker's default log grows until the disk is full.

services:
  broker:
    <<: *service
    image: eclipse-mosquitto:2.0
    user: "1883:1883"
    entrypoint: [sh, /mosquitto/config/start]
    environment:
      ENGINE_PASSWORD: ${ENGINE_PASSWORD:?}
      CAMERA_PASSWORD: ${CAMERA_PASSWORD:?}
      CONTROLLER_PASSWORD: ${CONTROLLER_PASSWORD:?}
    ports: ["${LISTEN:-127.0.0.1}:1883:1883"]
    volumes:
      - ./broker:/mosquitto/config:ro
      - broker:/mosquitto/data
    stop_grace_period: 1m # It saves the frames that wait.

  engine:
    <<: *service
    build: &build
      context: ../..
      dockerfile: deploy/Dockerfile
    init: true
    depends_on: [broker]
    environment:
      ENGINE_PASSWORD: ${ENGINE_PASSWORD:?}
      OPERATOR_PASSWORD: ${OPERATOR_PASSWORD:?}
    ports: ["${LISTEN:-127.0.0.1}:8080:8080"]
    volumes:
      - ./engine:/etc/linelens:ro # The folder, so that an edit of the file is seen.
      - home:/var/lib/linelens
    tmpfs: [/tmp]
    stop_grace_period: 1m
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen("http://127.0.0.1:8080/readyz", timeout=3)
      interval: 10s
      start_period: 1m

  train:
    profiles: [train]
    build:
      <<: *build
      target: train
    volumes:
      - home:/var/lib/linelens

volumes:
  broker:
  home:
