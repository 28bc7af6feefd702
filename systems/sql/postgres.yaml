about: >-
  Debian's PostgreSQL, version 14 or later, under Patroni, which keeps its leader's lock in an
  etcd on three nodes of its own. Clients follow the primary.
binary: patroni
args: ["{{.DataDir}}/patroni.yaml"]
env:
  # Debian keeps each version's programs off the PATH.
  PATH: "/usr/lib/postgresql/18/bin:/usr/lib/postgresql/17/bin:/usr/lib/postgresql/16/bin:/usr/lib/postgresql/15/bin:/usr/lib/postgresql/14/bin:/usr/bin:/bin"
user: nobody              # PostgreSQL refuses to run as root
after: [etcd]
params:
  synchronous: false      # true has each commit wait for a standby, and promotes only that one
  ttl: 5                  # these three are in seconds; Patroni's own are 30, 10 and 10
  loop_wait: 1
  retry_timeout: 2
  bin_dir: ""             # of PostgreSQL's programs, if not the highest version's
  deadlock_timeout: 20ms  # PostgreSQL's own 1s would leave contended clients idle
ports: {client: 5432, patroni: 8008, etcd: 2379, etcd_peer: 2380}
files:
  patroni.yaml: |
    scope: rift
    name: {{.Name}}
    restapi: {listen: "{{.Address}}:{{.Ports.patroni}}", connect_address: "{{.Address}}:{{.Ports.patroni}}"}
    etcd3: {hosts: "{{list .Kinds.etcd "{address}:2379"}}"}
    watchdog: {mode: "off"}
    bootstrap:
      dcs:
        ttl: {{.Params.ttl}}
        loop_wait: {{.Params.loop_wait}}
        retry_timeout: {{.Params.retry_timeout}}
        synchronous_mode: {{.Params.synchronous}}
        synchronous_mode_strict: {{.Params.synchronous}}
        postgresql:
          use_pg_rewind: true
          remove_data_directory_on_rewind_failure: true
          parameters: {max_connections: 300, max_wal_senders: 130, max_replication_slots: 64, wal_keep_size: 256MB}
      initdb: [no-locale, no-sync, no-instructions, encoding: UTF8, wal-segsize: "1"]
    postgresql:
      listen: "{{.Address}}:{{.Ports.client}}"
      connect_address: "{{.Address}}:{{.Ports.client}}"
      data_dir: "{{.DataDir}}/pg"
      bin_dir: "{{.Params.bin_dir}}"
      pgpass: "{{.DataDir}}/pgpass"
      authentication: {superuser: {username: postgres}, replication: {username: replicator}}
      basebackup: [checkpoint: fast, no-manifest]
      pg_hba: [host all all all trust, host replication all all trust]
      parameters:
        unix_socket_directories: ""
        shared_buffers: 32MB
        wal_retrieve_retry_interval: 200ms
        deadlock_timeout: {{ms .Params.deadlock_timeout}}
        log_min_messages: log   # leaves out the error of each refused transaction
        log_min_error_statement: panic
kinds:
  etcd:
    count: 3
    binary: etcd
    args:
      - --name={{.Name}}
      - --data-dir={{.DataDir}}/etcd
      - --listen-client-urls=http://{{.Address}}:{{.Ports.etcd}}
      - --advertise-client-urls=http://{{.Address}}:{{.Ports.etcd}}
      - --listen-peer-urls=http://{{.Address}}:{{.Ports.etcd_peer}}
      - --initial-advertise-peer-urls=http://{{.Address}}:{{.Ports.etcd_peer}}
      - --initial-cluster={{list .Nodes "{name}=http://{address}:2380"}}
      - --pre-vote=true
      - --heartbeat-interval=50
      - --election-timeout=500
      - --logger=zap
    ready: {port: etcd, path: /health}
start_timeout: 60s
client:
  driver: postgres
  route: primary
  options: {own_copy: true}
status:
  role: {driver: true}
  leader: {driver: true}
  time: {driver: true}
crash: ["PANIC: ", "was terminated by signal (6|7|11):", "^panic: "]
# Any fault that can cause an asynchronous failover can lose commits. And a synchronous
# primary that reaches etcd and no standby keeps its lock, and commits nothing.
promises:
  election_timeout: "{{.Params.ttl}}s"
  quorum: majority
  consistency: eventual       # a primary that is cut off answers until it steps down
  isolation: read-committed   # PostgreSQL's default
  survives: [duplicate, reorder]
