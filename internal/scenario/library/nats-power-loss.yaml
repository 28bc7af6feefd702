about: >-
  JetStream acknowledges a write at once, and syncs it up to two minutes later.
  When every server loses power, the writes since the last flush are gone.
source: https://jepsen.io/analyses/nats-2.12.1
system: nats
params: {direct_reads: false}
workload: {name: set, rate: 300, timeout: 1s}
duration: 2500ms
assert: {faults: 3, writes: some}
variants:
  power-loss:
    faults:
      - &flush {at: 500ms, flush: {node: all}}   # without it the bucket itself is lost
      # After a crash with writes in flight, 2.9's replicas can differ even though no disk lost anything.
      - &quiet {at: 1600ms, for: 500ms, partition: {from: clients, to: all, drop: reject}}
      - {at: 2s, for: 200ms, power-loss: {node: all}}
    expect: [durability]
  kill:
    about: The page cache outlives the servers, and nothing is lost.
    faults:
      - *flush
      - *quiet
      - {at: 2s, for: 200ms, kill: {node: all}}
