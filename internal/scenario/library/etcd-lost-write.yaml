about: >-
  A lone member is killed while it is about to save entries to its log. etcd 3.5.2
  has acknowledged them already, and fails this. It was fixed in 3.5.5.
source: https://github.com/etcd-io/etcd/issues/14370
system: etcd
nodes: 1
workload: {name: set, clients: 8, rate: 400}
duration: 4500ms
faults:
  - at: 300ms
    for: 50ms
    every: 750ms
    # A commit of the backend, which comes every 100 ms, would save the entry after all.
    when: {event: function, match: 'wal\.\(\*WAL\)\.saveEntry$', count: 10, after: 15ms}
    kill: {node: trigger}
assert: {faults: {min: 1}}
