about: >-
  A leader backs off from a dead follower for ten seconds at a time, and goes on
  sending it heartbeats until that wait ends, even after stepping down. The
  follower returns and believes them. In 1.7.0 it then rejects the pre-votes of
  the very node that it takes for the leader, and its own log is too short to win.
source: https://github.com/hashicorp/raft/pull/605
system: system.yaml
# The follower returns between two rounds of pre-votes, so that a heartbeat reaches it first.
params: {election_timeout: 1s}
checks: {recovery: 5500ms}
workload: {rate: 100, timeout: 500ms}
duration: 23s
roles: {first: follower, second: follower}
# The longest wait begins 10.3 s after the first kill. The leader must lose its
# quorum before the follower returns: if it kept it, writes would stop until the
# end of that wait in every release, for another reason.
faults:
  - {at: 500ms, for: 11950ms, kill: {node: first}}
  - {at: 11200ms, kill: {node: second}}
variants:
  1.7.0:
    about: The bug is missed if a pre-vote reaches the follower before any heartbeat does.
    binary: bin/kv-1.7.0
    expect: [availability]
  1.7.3:
    about: The control has the same faults, and a release with the fix.
    assert: {from: 12s, longest_outage_ms: {max: 4000}}
