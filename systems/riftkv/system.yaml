about: Rift's reference store, on etcd's Raft library. It is part of the rift binary.
binary: self
env: {RIFT_PROCESS: riftkv}
params:
  pre_vote: true
  check_quorum: true
  heartbeat: 20ms
  election_timeout: 200ms
  transport: stream     # or request: a request and a response for each message
  snapshot_every: 500
  bug: none
ports: {client: 7001, peer: 7000}
args:
  - --name={{.Name}}
  - --peers={{list .Nodes "{name}={address}:7000"}}
  - --join={{if .Joining}}{{list .Peers "{address}:7001"}}{{end}}
  - --client-listen={{.Address}}:{{.Ports.client}}
  - --data-dir={{.DataDir}}
  - --pre-vote={{.Params.pre_vote}}
  - --check-quorum={{.Params.check_quorum}}
  - --heartbeat={{.Params.heartbeat}}
  - --election-timeout={{.Params.election_timeout}}
  - --transport={{.Params.transport}}
  - --snapshot-every={{.Params.snapshot_every}}
  - --bug={{.Params.bug}}
client: {driver: riftkv}
admin:
  transfer: {driver: true}
  remove: {driver: true}
  add: {driver: true}
  compact: {driver: true}
status:
  path: /metrics
  term: {metric: raft_term}
  role: {metric: raft_role}
  id: {metric: raft_id}
  leader: {metric: raft_leader}
  time: {metric: wall_clock_seconds}
  roles: {0: follower, 1: candidate, 2: leader, 3: pre-candidate}
crash: ["^panic: ", "^fatal error: "]
promises:
  election_timeout: "{{.Params.election_timeout}}"
  quorum: majority
  consistency: linearizable
  # It also survives power-loss, disk-stall and clock, which not every machine can do: see chaos-machines.
  survives: [partition, loss, delay, duplicate, reorder, throttle, kill, stop, pause, restart, transfer, remove, compact]
hunt:
  survives: [power-loss, disk-stall, clock]
  params: {transport: [stream, request], snapshot_every: [50, 500]}
  snapshot_lag: 1000
