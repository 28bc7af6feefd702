about: >-
  A follower is killed between taking an entry and applying it. etcd 3.5.2 has saved
  the entry's index meanwhile, so it never applies it, and fails this. It was fixed in 3.5.3.
source: https://github.com/etcd-io/etcd/issues/13766
system: etcd
workload: {name: set, rate: 400}
duration: 3500ms
roles: {victim: follower}
faults:
  - at: 300ms
    for: 50ms
    every: 800ms
    # The backend commits every 100 ms, if an earlier entry has left it something to commit.
    when: {event: function, node: victim, match: 'mvcc\.\(\*watchableStore\)\.Write$', count: 10, after: 200ms}
    kill: {node: trigger}
assert: {faults: {min: 1}}
