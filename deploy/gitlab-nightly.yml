# Include this in your store's .gitlab-ci.yml, set SYSTEM, and add a pipeline schedule.
# Three jobs each hunt for two hours, and a last one merges what they found. A shard that
# finds a bug (1), breaks (2) or proves nothing (3) fails, and the others go on.
#
# The nodes run in the Docker service, which shares no files with the job, and which the
# runner must allow to be privileged. Raise the project's job timeout to match.
.rift:
  image: golang:1.26
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  variables:
    SYSTEM: system.yaml
    RIFT: github.com/rift-harness/rift/cmd/rift@main # Name a tag or a commit to pin it.
  before_script:
    - go install "$RIFT"

hunt:
  extends: .rift
  parallel: 3
  timeout: 150m
  services:
    - {name: "docker:dind", alias: docker}
  variables:
    DOCKER_HOST: tcp://docker:2375
    DOCKER_TLS_CERTDIR: ""
  script:
    # Build your store here. A Compose file with `build` also needs the docker command.
    - rift hunt "$SYSTEM" --budget 2h --shard "$((CI_NODE_INDEX - 1))/$CI_NODE_TOTAL" --seed "$CI_PIPELINE_ID" --out shards --runtime docker
  artifacts: {when: always, paths: [shards], expire_in: 3 days}

hunt-merge:
  extends: .rift
  needs: [hunt]
  rules:
    - {if: $CI_PIPELINE_SOURCE == "schedule", when: always}
  script:
    - rift campaign merge shards --out tonight
  artifacts:
    when: always
    paths: [tonight]
    reports: {junit: tonight/junit.xml}
