about: The redis-server on PATH, version 7 or later, with a Sentinel beside it on every node. n1 starts as the primary.
binary: redis-server
params:
  down_after: 500ms          # Sentinel's down-after-milliseconds
  sentinel_period: 100ms     # of Sentinel's pings, polls and announcements; 0s leaves Redis's own 1s, 10s and 2s
  quorum: 2                  # Sentinels that must agree that the primary is down
  min_replicas_to_write: 0
ports: {client: 6379, sentinel: 26379}
args: ["{{.DataDir}}/redis.conf"]
processes:
  - {name: sentinel, binary: redis-server, args: ["{{.DataDir}}/sentinel.conf", --sentinel]}
# Both programs rewrite their file, which is how a failover outlasts a restart.
files:
  redis.conf: |
    bind {{.Address}}
    port {{.Ports.client}}
    protected-mode no
    dir "{{.DataDir}}"
    save ""
    appendonly yes
    appendfsync always
    repl-diskless-sync no
    min-replicas-to-write {{.Params.min_replicas_to_write}}
    {{if ne .Index 1}}replicaof {{(index .Nodes 0).Address}} {{.Ports.client}}{{end}}
  # Naming the others spares the ten seconds that discovering them takes.
  sentinel.conf: |
    bind {{.Address}}
    port {{.Ports.sentinel}}
    protected-mode no
    dir "{{.DataDir}}"
    sentinel myid {{printf "%040d" .Index}}
    sentinel monitor rift {{(index .Nodes 0).Address}} {{.Ports.client}} {{.Params.quorum}}
    sentinel down-after-milliseconds rift {{ms .Params.down_after}}
    sentinel failover-timeout rift 2000
    {{range slice .Nodes 1}}sentinel known-replica rift {{.Address}} {{$.Ports.client}}
    {{end}}
    {{range .Peers}}sentinel known-sentinel rift {{.Address}} {{$.Ports.sentinel}} {{printf "%040d" .Index}}
    {{end}}
init: {driver: true}
client:
  driver: redis
  options: {sentinel_period: "{{.Params.sentinel_period}}"}
status:
  role: {driver: true}
  leader: {driver: true}
  time: {driver: true}
crash: ["REDIS BUG REPORT START"]
# Replication is asynchronous, so any fault that can cause a failover can lose
# acknowledged writes.
promises:
  election_timeout: "{{.Params.down_after}}"
  quorum: majority
  consistency: eventual
  survives: [duplicate, reorder]
