about: >-
  VerifyLeader counts replies to requests that were sent before it was called. A leader
  that hears its followers late hands over, and goes on confirming reads for that long.
system: system.yaml
params: {heartbeat_timeout: 1s, election_timeout: 1s}
workload: {clients: 12, readers: 4, rate: 600, keys: 1, ops_per_key: 0, mix: {read: 1, write: 1}, timeout: 1s}
duration: 6s
faults:
  - {at: 500ms, for: 1500ms, every: 2s, delay: {from: followers, to: leader, by: 200ms}}
  - {at: 1s, every: 2s, admin: {action: transfer, node: follower}}
assert: {leader_changes: {min: 1}}
variants:
  verify:
    params: {reads: verify}
    expect: [linearizable]
  log:
    about: No release has a fix, so the control reads through the log.
