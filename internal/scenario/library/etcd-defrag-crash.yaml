about: >-
  A follower is killed as it defragments. etcd 3.5.5 has committed entries without their
  index, so it applies them twice, and fails this. It was fixed in 3.5.6.
source: https://github.com/etcd-io/etcd/pull/14685
system: etcd
workload: {name: watch, rate: 400}
duration: 3s
roles: {victim: follower}
faults:
  - {at: 300ms, for: 50ms, every: 1300ms, times: 2, when: {event: function, node: victim, match: 'backend\.defragdb$'}, kill: {node: trigger}}
  - {at: 700ms, every: 1300ms, times: 2, admin: {action: defrag, node: victim}}
assert: {faults: {min: 2}}
