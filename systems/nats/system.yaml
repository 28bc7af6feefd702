about: A key-value bucket in JetStream, on the nats-server on PATH, version 2.9 or later.
binary: nats-server
params:
  direct_reads: true   # as NATS makes buckets: any replica answers. With false, only the leader does
  buckets: 1           # each is a Raft group, and the keys are dealt out to them
  replicas: 0          # of each bucket; 0 is one on every node. Fewer need a server that shows terms
  sync_interval: ""    # how often JetStream syncs, or `always`, from version 2.10. The server's own is 2m
ports: {client: 4222, route: 6222, monitor: 8222}
args:
  - --name={{.Name}}
  - --addr={{.Address}}
  - --port={{.Ports.client}}
  - --http_port={{.Ports.monitor}}
  - --jetstream
  - --store_dir={{.DataDir}}
  - --cluster_name=rift
  - --cluster=nats://{{.Address}}:{{.Ports.route}}
  - --routes={{list .Peers "nats://{address}:6222"}}
  - "{{if .Params.sync_interval}}--config={{.DataDir}}/nats.conf{{end}}"
files:
  nats.conf: '{{with .Params.sync_interval}}jetstream { sync_interval: {{printf "%q" .}} }{{end}}'
init: {driver: true}
start_timeout: 40s
client:
  driver: nats
  options: {replicas: "{{.Params.replicas}}", direct_reads: "{{.Params.direct_reads}}", buckets: "{{.Params.buckets}}"}
status:
  port: monitor   # so that the client's TLS, if it has any, is not used there
  term: {driver: true, optional: true}   # a server without /raftz shows none
  role: {driver: true}
  leader: {driver: true}
crash: ["^panic: ", "^fatal error: ", '\[FTL\]']
# Writes go through Raft. Reads do not, not even the leader's.
promises:
  election_timeout: 4s   # the server draws it from 4 to 9 seconds, and has no setting for it
  quorum: majority
  consistency: eventual
  survives: [partition, loss, delay, duplicate, reorder, throttle, kill, stop, pause, restart]
hunt:
  nodes: [3, 5]   # with no route, JetStream refuses to start as a cluster
  # It acknowledges a write as stored, and keeps a checksum with each record.
  survives: [power-loss, corrupt]
  params: {direct_reads: [true, false], buckets: [1, 1, 3]}
  allow: [terms, elections]   # it has no PreVote
