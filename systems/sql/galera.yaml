about: Debian's MariaDB with Galera 4. Every node takes writes.
binary: mariadbd
user: nobody    # as root, the rsync that copies a node's state would need a second user
mounts: [/usr, /bin, /etc/passwd, /etc/alternatives]
params:
  snapshot_isolation: false   # innodb_snapshot_isolation
  flush_log_at_trx_commit: 1  # innodb_flush_log_at_trx_commit
  sync_wait: 0                # wsrep_sync_wait; with 1 a read first waits for earlier commits
ports: {client: 3306}
setup:
  - if: "{{eq .Index 1}}"
    binary: mariadb-install-db
    args: [--no-defaults, "--datadir={{.DataDir}}/db", "--tmpdir={{.DataDir}}", --skip-name-resolve, --innodb-log-file-size=8M, --innodb-buffer-pool-size=32M]
  # The others get their data from the cluster. Nodes that meet before it exists take
  # many seconds to join it.
  - if: "{{and .NewCluster (ne .Index 1)}}"
    binary: mariadb-admin
    args: [--no-defaults, "--host={{(index .Nodes 0).Address}}", "--port={{.Ports.client}}", ping]
    retry: true
  # After a crash only InnoDB knows the node's last commit, and Debian's service asks it in
  # this way. Without that, nodes that all crashed would take their data to be equal.
  - binary: mariadbd
    args: [--no-defaults, "--datadir={{.DataDir}}/db", "--tmpdir={{.DataDir}}", --socket=socket, --innodb-log-file-size=8M, --innodb-buffer-pool-size=32M,
      --binlog-format=ROW, --wsrep-on=ON, --wsrep-provider=/usr/lib/galera/libgalera_smm.so, "--wsrep-cluster-address=gcomm://", --wsrep-recover]
    # It fails on a node that was killed while it copied another, which then copies again.
    on_restart: {match: 'Recovered position: (\S+)', pass: --wsrep-start-position=$1, optional: true}
  # The last node to leave a cluster founds it again.
  - binary: cat
    args: [db/grastate.dat]
    on_restart: {match: '^safe_to_bootstrap: 1', pass: --wsrep-new-cluster, optional: true}
files:
  db/.keep: ""  # the server needs its directory to exist
args:
  - --no-defaults
  - "--datadir={{.DataDir}}/db"
  - "--tmpdir={{.DataDir}}"
  - --socket=socket
  - "--bind-address={{.Address}}"
  - "--port={{.Ports.client}}"
  - --skip-grant-tables
  - --skip-name-resolve
  - --max-connections=300
  - --log-warnings=1
  - --innodb-log-file-size=8M
  - --innodb-buffer-pool-size=32M
  - "--innodb-snapshot-isolation={{.Params.snapshot_isolation}}"
  - "--innodb-flush-log-at-trx-commit={{.Params.flush_log_at_trx_commit}}"
  - --binlog-format=ROW
  - --innodb-autoinc-lock-mode=2
  - --wsrep-on=ON
  - --wsrep-provider=/usr/lib/galera/libgalera_smm.so
  - '--wsrep-cluster-address=gcomm://{{list .Nodes "{address}"}}'
  - "--wsrep-node-name={{.Name}}"
  - "--wsrep-node-address={{.Address}}"
  - "--wsrep-sync-wait={{.Params.sync_wait}}"
  # Galera's own timers take 5 s to suspect a node, 15 s to give it up, and 5 s to let it back.
  - "--wsrep-provider-options=gcache.size=16M;gmcast.time_wait=PT1S;evs.keepalive_period=PT0.3S;evs.join_retrans_period=PT0.2S;evs.inactive_check_period=PT0.2S;evs.suspect_timeout=PT1S;evs.inactive_timeout=PT3S;evs.install_timeout=PT3S"
  - "{{if and .NewCluster (eq .Index 1)}}--wsrep-new-cluster{{end}}"
start_timeout: 120s
client: {driver: mysql}
status:
  time: {driver: true}
crash: ["got signal \\d+ ;", "Assertion failure"]
promises:
  election_timeout: 3s
  consistency: eventual
  isolation: read-committed   # stronger levels need snapshot_isolation, and SERIALIZABLE holds only within a node
  # Nodes that all stop at the same moment may need an operator to found their cluster again.
  survives: [partition, loss, delay, duplicate, reorder, throttle, pause]
