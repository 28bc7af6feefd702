about: Trouble in group b is reported for b, while a goes on taking writes.
system: system.yaml
duration: 20et
workload: {rate: 400}
roles: {ghost: follower}
assert: &a-is-healthy {group: a, writes: some, leader_changes: 0, term_growth: 0}
variants:
  storm:
    about: A follower of b can send and hears nothing. Without PreVote it deposes each leader.
    params: {pre_vote: false, check_quorum: false}
    duration: 50et
    faults: {at: 1et, for: 48et, group: b, partition: {from: others, to: ghost, drop: payload, ports: b_peer}}
    expect: [terms, elections]
    allow: [availability]
    assert: [*a-is-healthy, {group: b, term_growth: {min: 3}, stood: ghost}]
  outage:
    about: The leader of b hears nothing. Without CheckQuorum it stays, and commits nothing.
    params: {check_quorum: false}
    faults: {at: 1et, for: 18et, group: b, partition: {from: others, to: leader, drop: payload, ports: b_peer}}
    expect: [availability]
    assert: [*a-is-healthy, {group: b, from: 2et, to: 18et, writes: none}]
  healthy:
    duration: 5et
    assert: [*a-is-healthy, {group: b, writes: some, leader_changes: 0}]
