# The image holds one static binary and the campaign files, so it needs no base
# image. Build it from the repository's root:
#
#   CGO_ENABLED=0 go build -o rift ./cmd/rift
#   docker build -f deploy/Dockerfile -t rift .
#
# Docker's defaults forbid the sandbox's namespaces and mounts, so run it with
# --security-opt seccomp=unconfined, apparmor=unconfined and systempaths=unconfined.
#
# For your own store, add its binary and its system file, as /store/system.yaml, or
# start FROM an image that has them.
FROM scratch
COPY rift /usr/local/bin/rift
COPY examples/campaign*.yaml /campaigns/
# WORKDIR makes the directories, and there is no shell to do it.
WORKDIR /tmp
WORKDIR /results
ENTRYPOINT ["/usr/local/bin/rift"]
