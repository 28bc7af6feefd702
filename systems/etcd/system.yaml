about: The etcd on PATH, version 3.4 or later (Debian and Ubuntu call it etcd-server).
binary: etcd
params:
  pre_vote: true
  heartbeat: 30ms
  election_timeout: 300ms
  snapshot_count: 100000
  serializable_reads: false   # true lets a member answer from its own copy
  # true refuses changes of membership until members have been in touch for 5 s
  strict_reconfig_check: false
  flag: ""   # one more argument, such as one that only some releases take
ports: {client: 2379, peer: 2380}
args:
  - --name={{.Name}}
  - --data-dir={{.DataDir}}/etcd
  - --listen-client-urls=http://{{.Address}}:{{.Ports.client}}
  - --advertise-client-urls=http://{{.Address}}:{{.Ports.client}}
  - --listen-peer-urls=http://{{.Address}}:{{.Ports.peer}}
  - --initial-advertise-peer-urls=http://{{.Address}}:{{.Ports.peer}}
  - --initial-cluster={{list .Nodes "{name}=http://{address}:2380"}}
  - --initial-cluster-state={{if .Joining}}existing{{else}}new{{end}}
  - --strict-reconfig-check={{.Params.strict_reconfig_check}}
  - --pre-vote={{.Params.pre_vote}}
  - --heartbeat-interval={{ms .Params.heartbeat}}
  - --election-timeout={{ms .Params.election_timeout}}
  - --snapshot-count={{.Params.snapshot_count}}
  - --logger=zap
  - "{{.Params.flag}}"
client:
  driver: etcd
  options: {serializable_reads: "{{.Params.serializable_reads}}"}
admin:
  transfer: {driver: true}
  remove: {driver: true}
  add: {driver: true}
  compact: {driver: true}
  defrag: {driver: true}
# The Status API gives the term of the last applied entry, which stands still
# while a member campaigns. This page has the live one.
status:
  path: /debug/vars
  term: {json: raft\.status.term}
  role: {json: raft\.status.raftState}
  id: {json: raft\.status.id}
  leader: {json: raft\.status.lead}
  nobody: 0   # a member that is stopping shows this id, and term 0
  roles: {StateFollower: follower, StatePreCandidate: pre-candidate, StateCandidate: candidate, StateLeader: leader}
crash: ["^panic: ", "^fatal error: ", '^\{"level":"(panic|fatal)"']
promises:
  election_timeout: "{{.Params.election_timeout}}"
  quorum: majority
  consistency: linearizable
  # It also survives power-loss, disk-stall and clock, which not every machine can do: see chaos-machines.
  survives: [partition, loss, delay, duplicate, reorder, throttle, kill, stop, pause, restart, transfer, remove, compact, admin]
hunt:
  survives: [power-loss, disk-stall, clock]
  params: {snapshot_count: [100, 100, 1000]}
  snapshot_lag: 6000   # a leader keeps 5,000 entries behind its snapshot
