about: A test of one's own as the workload, while etcd's leader is cut off.
system: etcd
workload: {name: command, command: [python3, test.py], history: register}
duration: 2s
faults: {at: 300ms, for: 1500ms, partition: {from: leader, to: followers, both: true}}
variants:
  control:
    about: Reads that go through Raft are linearizable.
  stale-reads:
    about: The old leader answers reads from its own copy. The test's own assertion holds, and its history shows them.
    workload: {command: [python3, test.py, --serializable]}
    expect: [command-history]
