package workloads

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/retry"
)

// A Digester client can have the store sum up its node's own copy.
type Digester interface {
	// Digest first waits until the node has applied all that was committed when it was called.
	Digest(ctx context.Context) (trace.Digest, error)
}

const (
	digestTimeout = 5 * time.Second
	digestPause   = 100 * time.Millisecond
	// A write that timed out, or the end of a lease, may still move the store on, and
	// a compaction runs in the background. So digests that differ count only once
	// each node has given the same for this long.
	digestsSteady = 2 * time.Second
)

// Digests returns those of the nodes that give one, after [Load.Stop]. It returns
// none if they differ and never come to rest.
func (l *Load) Digests(ctx context.Context, r ReadBack) map[string]trace.Digest {
	clients := map[string]Digester{}
	for _, node := range r.Nodes {
		if client, _, err := l.connect(l.target(node)); err == nil {
			defer client.Close()
			if d, ok := client.(Digester); ok {
				clients[node] = d
			}
		}
	}
	var last map[string]trace.Digest
	for began, since := time.Now(), time.Now(); len(clients) > 1 && time.Since(began) < r.Patience; {
		asked := time.Now()
		digests, distinct := askForDigests(ctx, clients), map[trace.Digest]bool{}
		for _, d := range digests {
			distinct[d] = true
		}
		if last == nil || !maps.Equal(digests, last) {
			last, since = digests, time.Now()
		}
		// If no node gives one, the store or this user has no such call.
		if len(digests) == 0 || (len(distinct) == 1 && len(digests) == len(clients)) || asked.Sub(since) > digestsSteady {
			return digests
		}
		retry.Sleep(ctx, digestPause)
	}
	return nil
}

func askForDigests(ctx context.Context, clients map[string]Digester) map[string]trace.Digest {
	ctx, cancel := context.WithTimeout(ctx, digestTimeout)
	defer cancel()
	digests := map[string]trace.Digest{}
	var mu sync.Mutex
	var wg sync.WaitGroup
	for node, client := range clients {
		wg.Go(func() {
			if d, err := client.Digest(ctx); err == nil {
				mu.Lock()
				defer mu.Unlock()
				digests[node] = d
			}
		})
	}
	wg.Wait()
	return digests
}
