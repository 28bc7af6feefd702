about: >-
  A follower of ZooKeeper is cut off, and until it gives up its leader it answers
  reads from its own copy. That is documented, and it is not linearizable.
source: https://zookeeper.apache.org/doc/current/zookeeperInternals.html#sc_consistency
system: zookeeper
workload: {rate: 300, keys: 2, ops_per_key: 0, timeout: 1et}
duration: 3et
roles: {cut: follower}
requires: [linearizable]
faults:
  - {at: 1et, for: 1.5et, partition: {shape: isolate, node: cut}}
variants:
  local:
    expect: [linearizable]
    assert: {from: 1.2et, to: 2.4et, nodes: cut, writes: none, ops_ok: {min: 1}}
  quorum:
    about: A read that follows an empty write waits for the quorum, so the follower answers none.
    params: {reads: quorum}
    assert: {from: 1.2et, to: 2.4et, nodes: cut, ops_ok: 0}
