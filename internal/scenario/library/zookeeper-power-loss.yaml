about: >-
  ZooKeeper's leader has written to its transaction log, and has not yet synced it,
  when every server loses power. No acknowledged write is lost.
system: zookeeper
workload: {name: set, rate: 200}
duration: 3s
faults:
  - {at: 500ms, flush: {node: all}}   # ZooKeeper never syncs its first snapshot, and cannot start without it
  - at: 1s
    for: 200ms
    when: {event: disk, node: leader, op: sync, files: "log.*", count: 5, after: 50ms}
    power-loss: {node: all}
assert: {faults: 2, writes: some}
