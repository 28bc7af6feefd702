package workloads

// This file keeps the final reads of a long or wide run short.

import (
	"context"
	"time"
)

// usedKeys leaves out the keys of a [Keyspace] that no operation was on.
func (l *Load) usedKeys() (keys []int64) {
	space, tells := l.generator.(interface{ unused(key int64) bool })
	for key := range int64(l.generator.Keys()) {
		// A generator may have a Keyspace, and yet number a few keys by itself.
		if !tells || l.settings.Keys <= keysPerLane || !space.unused(key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// opsPerTimeout is how many operations on a key earn its final read one more
// timeout. A read of a set returns all that was ever added.
const opsPerTimeout = 10_000

// allowForSize lengthens the timeout, once the clients have stopped.
func (l *Load) allowForSize(keys int) {
	t := l.recorder.Tally()
	l.settings.Timeout *= time.Duration(1 + min((t.OK+t.Info)/int64(max(keys, 1))/opsPerTimeout, 1000))
}

// A node gets another reader for every so many keys, since a store answers reads
// that come together with one round of its protocol.
const keysPerLane, maxLanes = 256, 16

// addLanes gives each of the final readers others like it. Those that move from
// node to node get none: the checks know such a reader by its process.
func (l *Load) addLanes(ctx context.Context, workers []*Worker, keys int) (closeAll func()) {
	var made []Client
	for i, w := range workers {
		for n := 1; n < min(keys/keysPerLane, maxLanes) && w.router == nil; n++ {
			client, _, err := l.connect(l.target(w.Node))
			if err != nil {
				break
			}
			if made = append(made, client); w.load != l {
				own, ok := l.ownCopy(client)
				if !ok {
					break
				}
				made, client = append(made, own), own
			}
			w.lanes = append(w.lanes, &Worker{load: w.load, Context: ctx, Client: client, Node: w.Node, process: -1 - i - n*len(workers)})
		}
	}
	return func() {
		for _, client := range made {
			client.Close()
		}
	}
}
