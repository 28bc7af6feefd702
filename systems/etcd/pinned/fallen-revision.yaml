about: >-
  etcd compacts at its latest revision, which is a delete's, and is killed before it has saved
  that it finished. 3.4.23 then starts at an older revision. It was fixed in 3.4.32.
source: https://github.com/etcd-io/etcd/issues/17780
system: etcd
nodes: 1
# The last change is nearly always a delete.
workload: {name: revisions, keys: 1, rate: 100, mix: {write: 1, delete: 8, read: 1}, watchers: false, timeout: 1et}
duration: 9s
faults:
  # A later change would keep the revision up, so the clients are cut off meanwhile.
  - {at: 700ms, for: 900ms, every: 3s, partition: {from: clients, to: n1, drop: reject}}
  - {at: 750ms, for: 50ms, every: 3s, when: {event: log, match: finished scheduled compaction}, kill: {node: trigger}}
  - {at: 850ms, every: 3s, admin: {action: compact, node: n1}}
assert: {faults: {min: 6}}
# The removals and the mark that they are finished are saved together, unless
# the removals fill a whole number of batches. Batches of one always do.
variants:
  3.4.23:
    params: {flag: --experimental-compaction-batch-limit=1}
    expect: [revisions]
  current:
    binary: bin/etcd-current
    params: {flag: --compaction-batch-limit=1}
