about: >-
  A node of Galera is cut off, takes no write, and returns. Then every node is killed at
  once. They find their last commits, and form their cluster again.
source: https://galeracluster.com/library/documentation/crash-recovery.html
system: galera
workload: {name: set, rate: 300, readers: 0, timeout: 1s}
duration: 15s   # a merge whose first try times out takes nine seconds
parallel: 2
faults:
  - {at: 300ms, for: 4s, partition: {shape: isolate, node: n3}}
  # Galera forms again by itself only out of just those nodes that it had last.
  - {at: 4.3s, for: 300ms, when: {event: log, node: n3, match: Synchronized with group, after: 700ms}, kill: {node: all}}
assert:
  - {faults: 2}
  - {from: 1s, to: 4.2s, nodes: n3, writes: none}
  - {from: 1s, nodes: [n1, n2], writes: some}
variants:
  flushed:
    about: Each commit is flushed to the log, and none is lost.
  unflushed:
    about: The log is written once a second, so the last commits are in no node's.
    params: {flush_log_at_trx_commit: 0}
    checks: {recovery: 8s}   # no longer wait for them to turn up
    expect: [durability]
