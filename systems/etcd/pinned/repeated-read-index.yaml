about: >-
  A follower that waits for a read index asks again under the same ID. Late answers to the
  leader's first round of heartbeats then confirm the repeat, and with it the leader's
  own later reads, though it has been replaced. It was fixed in 3.4.42.
source: https://github.com/etcd-io/etcd/issues/20418
system: etcd
params: {election_timeout: 500ms, heartbeat: 50ms}
workload: {name: revisions, clients: 60, readers: 16, rate: 150, timeout: 1500ms, watchers: false}
duration: 12s
roles: {old: leader}
faults:
  # Delays add up, here to 2.7 s. One step of an election timeout would make the leader step down.
  - {at: 200ms, delay: &step {from: others, to: old, by: 300ms}}
  - {at: 600ms, delay: *step}
  - {at: 1000ms, delay: *step}
  - {at: 1400ms, delay: *step}
  - {at: 1800ms, delay: *step}
  - {at: 2200ms, delay: *step}
  - {at: 2600ms, delay: *step}
  - {at: 3000ms, delay: *step}
  - {at: 3400ms, delay: *step}
  # The followers' reads begin at 3.6 s, so the answers and the repeats meet from 9 s on.
  - {for: 3600ms, partition: {from: clients, to: followers, drop: reject}}
  - {at: 8700ms, partition: {from: old, to: others, drop: payload}}
assert: {leader_changes: {min: 1}}
variants:
  3.4.23: {expect: [revisions]}
  current: {binary: bin/etcd-current}
