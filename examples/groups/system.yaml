about: Two Raft groups, a and b. Each node runs one riftkv for each.
binary: self
env: &env {RIFT_PROCESS: riftkv}
params: {pre_vote: true, check_quorum: true}   # of group b
ports: {client: 7001, peer: 7000, b_client: 8001, b_peer: 8000}
args:
  - --name={{.Name}}
  - --peers={{list .Nodes "{name}={address}:7000"}}
  - --client-listen={{.Address}}:{{.Ports.client}}
  - --data-dir={{.DataDir}}/a
  - --heartbeat=20ms
  - --election-timeout=200ms
processes:
  - binary: self
    env: *env
    args:
      - --name={{.Name}}
      - --peers={{list .Nodes "{name}={address}:8000"}}
      - --client-listen={{.Address}}:{{.Ports.b_client}}
      - --data-dir={{.DataDir}}/b
      - --heartbeat=20ms
      - --election-timeout=200ms
      - --pre-vote={{.Params.pre_vote}}
      - --check-quorum={{.Params.check_quorum}}
groups:
  a: {}
  b: {ports: {client: b_client, peer: b_peer}}
client: {driver: riftkv}
status:
  path: /metrics
  term: {metric: raft_term}
  role: {metric: raft_role}
  id: {metric: raft_id}
  leader: {metric: raft_leader}
  roles: {0: follower, 1: candidate, 2: leader, 3: pre-candidate}
promises: {election_timeout: 200ms}
