about: >-
  A watcher that has yet to catch up asks for progress. etcd 3.4.23 answers with its latest
  revision, ahead of the changes. This takes no fault, and was fixed in 3.4.25.
source: https://github.com/etcd-io/etcd/issues/15220
system: etcd
nodes: 1
workload: {name: revisions, rate: 300, readers: 4, progress: true}
duration: 2s
assert: {writes: some}
variants:
  3.4.23: {expect: [revisions]}
  current: {binary: bin/etcd-current}
