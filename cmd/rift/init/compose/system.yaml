# The Compose file says how the nodes run, and this file how to talk to them.
# After each change: rift doctor system.yaml
compose: [{{join .Files ", "}}]

# The services that clients use. Those that they depend on start too.
services: [{{join .Services ", "}}]
{{- if .Others}}
# The Compose file also has {{join .Others ", "}}. List any that the store needs, or that run once:
#   kinds: {support: {services: [NAME]}}
#   jobs: [NAME]
{{- end}}

# The port inside the containers, not the published one.
ports: {client: {{.Port}}}

client:
{{- if .Driver}}
  driver: {{.Driver}}
{{- else}}
  # Change these requests to your store's. If it does not speak HTTP, name a bundled
  # driver, or write a client in any language: {driver: exec, command: [python3, client.py]}
  driver: http
  read: {request: "GET /kv?key={key}", absent: 404}
  write: {request: "PUT /kv?key={key}", body: "{value}"}
{{- end}}
  # tls: {ca: certs/ca.pem, cert: certs/client.pem, key: certs/client-key.pem}

# With a status, faults can aim at the leader and elections are checked.
# status: {path: /metrics, term: {metric: raft_term}, role: {metric: raft_role}}

# What the store claims. The checks' thresholds rest on its election timeout.
promises:
  election_timeout: 1s
  quorum: majority
  consistency: linearizable
