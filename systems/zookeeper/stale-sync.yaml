about: >-
  ZooKeeper's leader answers a sync without asking the quorum. Its followers lose their
  connections and elect another at once, while it goes on answering for five ticks.
source: https://github.com/apache/zookeeper/pull/2069
system: zookeeper
params: {tick: 600ms}
workload: {rate: 200, keys: 1, ops_per_key: 0, mix: {read: 1, write: 1}, timeout: 1s}
duration: 5s
roles: {old: leader}
requires: [linearizable]
faults:
  - {at: 1s, for: 3500ms, partition: {from: others, to: old, drop: reject}}
assert: {leader_changes: {min: 1}}
variants:
  sync:
    params: {reads: sync}
    expect: [linearizable]
  quorum:
    about: No release has a fix, so the control sends an empty write before each read.
    params: {reads: quorum}
