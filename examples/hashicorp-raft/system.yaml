about: A key-value store on hashicorp/raft. Build it with ./build.sh 1.7.3.
binary: bin/kv-1.7.3
params:
  heartbeat_timeout: 300ms
  election_timeout: 500ms
  reads: log   # or verify, which calls VerifyLeader in place of writing an entry
ports: {client: 8000, peer: 7000}
args:
  - -name={{.Name}}
  - -peers={{list .Nodes "{name}={address}:7000"}}
  - -client-port={{.Ports.client}}
  - -data-dir={{.DataDir}}
  - -heartbeat-timeout={{.Params.heartbeat_timeout}}
  - -election-timeout={{.Params.election_timeout}}
  - -reads={{.Params.reads}}
client:
  driver: http
  read: {request: POST /commands, json: '{"key": "{key}"}', result: {json: value}}
  write: {request: POST /commands, json: '{"key": "{key}", "value": "{value}"}'}
  cas:
    request: POST /commands
    json: '{"key": "{key}", "old": "{old}", "value": "{value}"}'
    rejected: {status: 200, has: rejected, equals: true}
    saw: {json: value}
  own_copy:
    read: {request: "GET /local/{key}", result: {json: value}}
  redirect: 307
  not_applied: 503
admin:
  transfer: {http: {port: client, path: "/leader/{{.Target.Name}}"}}
status:
  path: /status
  term: {json: term}
  role: {json: role}
  leader: {json: leader}
  roles: {Follower: follower, Candidate: candidate, Leader: leader}
crash: ["^panic: ", "^fatal error: "]
promises:
  election_timeout: "{{.Params.election_timeout}}"
  survives: [partition, loss, delay, duplicate, reorder, throttle, kill, stop, pause, restart, transfer]
hunt:
  survives: [power-loss, disk-stall]
  params: {reads: [log, verify]}
