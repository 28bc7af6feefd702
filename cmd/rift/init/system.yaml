# How to start one node of your store, and how to talk to it. As it stands this
# describes riftkv, which is part of Rift, so it works before you change a line.
# After each change: rift doctor system.yaml
about: My store.

# A program on PATH, or a path from this file. Or `image: name:tag`, for Docker.
binary: self
env: {RIFT_PROCESS: riftkv}

# Settings that a scenario may change, with their defaults.
params:
  election_timeout: 200ms
  bug: none

ports: {client: 8000, peer: 7000}

# Go templates over .Name (n1), .Index (1), .Address, .DataDir, .Nodes, .Peers,
# .Ports and .Params. Each item is one argument, and no shell sees it.
args:
  - --name={{.Name}}
  - --peers={{list .Nodes "{name}={address}:7000"}}
  - --client-listen={{.Address}}:{{.Ports.client}}
  - --data-dir={{.DataDir}}
  - --election-timeout={{.Params.election_timeout}}
  - --bug={{.Params.bug}}

# For a store that does not speak HTTP, name a bundled driver (etcd, zookeeper,
# nats, redis, postgres, mysql), or write a client in any language:
#   client: {driver: exec, command: [python3, client.py]}
client:
  driver: http
  read:
    request: GET /kv?key={key}
    # absent: 404                 # if a missing key is not an empty body
    # result: {json: data.value}  # if the value is not the whole body
  write:
    request: PUT /kv?key={key}
    body: "{value}"
  cas:                            # optional: compare-and-set
    request: PUT /kv?key={key}&old={old}
    body: "{value}"
    rejected: 409
    saw: body                     # what the key held instead
  # Only responses by which the store promises that it did nothing and never
  # will. Never a timeout: that makes false violations.
  not_applied: [400, 503]

# Optional. With it, faults can aim at the leader and elections are checked.
status:
  path: /metrics
  term: {metric: raft_term}       # or {json: path.to.term}
  role: {metric: raft_role}
  roles: {0: follower, 1: candidate, 2: leader, 3: pre-candidate}

# Log lines that mean a crash.
crash: ["^panic: "]

# What the store claims. Checks and `rift run chaos --system system.yaml` follow it.
promises:
  election_timeout: "{{.Params.election_timeout}}"
  quorum: majority
  consistency: linearizable
  survives: [partition, loss, delay, kill, pause, restart]
