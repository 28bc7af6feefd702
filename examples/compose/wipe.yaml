about: Wiping every node's volume loses all that was written, which shows that faults reach the data.
system: system.yaml
workload: {name: set}
duration: 3s
faults:
  - {at: 1s, for: 100ms, kill: {node: all, wipe: true}}
expect: [durability]
allow: [linearizable, terms, one-leader]
