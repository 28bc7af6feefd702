about: >-
  PostgreSQL's primary is cut off from its standbys and from etcd, and not from its
  clients. Patroni promotes a standby, and rewinds the old primary when it is back.
system: postgres
workload: {name: set, rate: 200, timeout: 1s}
roles: {old: leader, standbys: followers}
parallel: 2
variants:
  asynchronous:
    about: The commits that the primary acknowledged before it stepped down are lost.
    duration: 10500ms
    faults: {at: 500ms, for: 10s, partition: &cut {from: old, to: [standbys, etcd], both: true}}
    checks: {recovery: 10s}   # which is also how long the final reads wait for lost commits
    expect: [durability, linearizable]
    assert:
      - {from: 700ms, to: 2s, nodes: old, writes: some}
      - {led: standbys, nodes: standbys, writes: some}
  synchronous:
    about: The primary acknowledges nothing without its standby, so nothing is lost.
    params: {synchronous: true}
    requires: [linearizable]
    duration: 12500ms
    faults: {at: 2500ms, for: 10s, partition: *cut}   # by then Patroni has named the synchronous standby
    assert:
      - {to: 2500ms, nodes: old, writes: some}
      - {led: standbys, nodes: standbys, writes: some}
