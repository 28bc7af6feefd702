about: >-
  etcd compacts at the revision of a delete. 3.4.23 discards that delete too, and
  still lets a watch start there, which then never gets it. It was fixed in 3.4.34.
source: https://github.com/etcd-io/etcd/issues/18089
system: etcd
nodes: 1
# Half of the changes to one key are deletes.
workload: {name: revisions, keys: 1, ops_per_key: 0, rate: 300, readers: 4}
duration: 5s
faults:
  - {at: 200ms, every: 200ms, admin: {action: compact, node: n1}}
assert: {faults: {min: 5}}
variants:
  3.4.23: {expect: [revisions]}
  current: {binary: bin/etcd-current}
