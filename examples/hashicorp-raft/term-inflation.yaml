about: >-
  A follower is cut off, and raises its term at each election timeout. When it returns,
  that deposes a leader in good health. 1.7.0 added pre-votes, which prevent both.
source: https://github.com/hashicorp/raft/issues/411
system: system.yaml
workload: {rate: 100, timeout: 500ms}
duration: 7s
roles: {away: follower}
faults:
  - {at: 500ms, for: 4s, partition: {shape: isolate, node: away, drop: reject}}
variants:
  1.6.0:
    binary: bin/kv-1.6.0
    expect: [terms, elections]
  1.7.3:
    about: The control has the same fault, and a release with pre-votes.
    assert: {leader_changes: 0, term_growth: 0}
