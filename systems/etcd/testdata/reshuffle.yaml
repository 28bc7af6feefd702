about: Watchers follow a cluster that changes its leader, replaces a member, compacts and defragments.
system: etcd
workload: {name: watch, rate: 200}
duration: 3s
roles: {heir: follower}
faults:
  - {at: 300ms, admin: {action: transfer, node: heir}}
  - {at: 1s, for: 1s, admin: {action: remove, node: follower}}
  - {at: 1500ms, admin: {action: compact, node: leader}}
  - {at: 2500ms, admin: {action: defrag, node: heir}}
assert: {led: heir, faults: 4}
