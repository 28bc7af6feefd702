package bench

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/rift-harness/rift"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/retry"
	"github.com/rift-harness/rift/internal/sandbox"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/testenv"
)

// Each turn has a new cluster, and counts the answers after the warm-up.
const warmUp, counted = time.Second, 3 * time.Second

// BenchmarkEtcd compares `rift run` with a bare loop on etcd's client. Both
// have three members in a sandbox, started from the same system file, and as
// many unpaced clients, each with one connection to one member. Both read,
// write and compare-and-set in equal parts, on keys that retire alike. The
// loop has no recorder, probe or timeouts, and throws the members' logs away.
func BenchmarkEtcd(b *testing.B) {
	testenv.Sandbox(b)
	etcd, binary := testenv.Program(b, "etcd"), testenv.Rift(b)
	for _, clients := range []int{6, 48} {
		b.Run(fmt.Sprint("clients=", clients), func(b *testing.B) {
			text := etcdScenario(etcd, clients, "[]")
			file := filepath.Join(b.TempDir(), "scenario.yaml")
			check(b, os.WriteFile(file, []byte(text), 0o600))
			plan, err := rift.Plan(file, rift.Options{})
			check(b, err)

			through, bare, share := takeTurns(b,
				func() float64 { return startRun(b, binary, "sandbox", text).wait().throughput() },
				func() float64 { return bareThroughput(b, plan[0]) })
			report(b, map[string]float64{"rift-ops/s": through, "bare-ops/s": bare})
			testenv.AtLeast(b, "%-of-bare", share, 90)
		})
	}
}

// BenchmarkFUSE compares etcd on a disk that Rift serves, with no fault in
// force, and on plain memory.
func BenchmarkFUSE(b *testing.B) {
	testenv.Sandbox(b)
	etcd, binary := testenv.Program(b, "etcd"), testenv.Rift(b)
	if err := (sandbox.Runtime{}).Supports(cluster.Spec{Disks: true}); err != nil {
		b.Skip(err)
	}
	for _, clients := range []int{6, 48} {
		b.Run(fmt.Sprint("clients=", clients), func(b *testing.B) {
			with := func(faults string) func() float64 {
				return func() float64 {
					return startRun(b, binary, "sandbox", etcdScenario(etcd, clients, faults)).wait().throughput()
				}
			}
			served, plain, share := takeTurns(b, with("[flush: {node: n1}]"), with("[]"))
			report(b, map[string]float64{"fuse-ops/s": served, "plain-ops/s": plain})
			testenv.AtLeast(b, "%-of-plain", share, 50)
		})
	}
}

// BenchmarkStream compares etcd in Docker as it is reached on another machine,
// through the Engine API alone, and as it is on this one.
func BenchmarkStream(b *testing.B) {
	etcd, binary := testenv.Program(b, "etcd"), testenv.Rift(b)
	testenv.Docker(b, etcd, binary)
	for _, clients := range []int{6, 48} {
		b.Run(fmt.Sprint("clients=", clients), func(b *testing.B) {
			with := func(stream string) func() float64 {
				return func() float64 {
					b.Setenv("RIFT_DOCKER_STREAM", stream)
					return startRun(b, binary, "docker", etcdScenario(etcd, clients, "[]")).wait().throughput()
				}
			}
			streamed, direct, share := takeTurns(b, with("1"), with(""))
			report(b, map[string]float64{"stream-ops/s": streamed, "direct-ops/s": direct})
			testenv.AtLeast(b, "%-of-direct", share, 70)
		})
	}
}

func etcdScenario(etcd string, clients int, faults string) string {
	return fmt.Sprintf("{system: etcd, binary: %q, duration: %v, workload: {clients: %d, readers: 0, rate: 0}, faults: %s}", etcd, warmUp+counted, clients, faults)
}

// takeTurns measures two things, each going first in every other pair, so that
// a drift of the machine hits both alike. It returns the median of each, and
// that of the pairs' ratios in percent.
func takeTurns(b *testing.B, measure ...func() float64) (first, second, share float64) {
	var seen [2][]float64
	var shares []float64
	for b.Loop() {
		for range 6 {
			pair := len(shares)
			for _, i := range []int{pair % 2, 1 - pair%2} {
				seen[i] = append(seen[i], measure[i]())
			}
			shares = append(shares, 100*seen[0][pair]/seen[1][pair])
		}
	}
	b.Logf("each pair, in percent: %.0f", shares)
	return median(seen[0]), median(seen[1]), median(shares)
}

func (r *run) throughput() float64 {
	from, answers := r.at(trace.Ready)+warmUp, 0
	for at := range r.answers() {
		if at >= from && at < from+counted {
			answers++
		}
	}
	return float64(answers) / counted.Seconds()
}

func bareThroughput(b *testing.B, v *scenario.Variant) float64 {
	c, err := sandbox.Runtime{}.Create(b.Context(), cluster.Spec{Nodes: v.Cluster.Nodes, Hosts: cluster.Alike(v.Cluster.Nodes, v.Program())})
	check(b, err)
	defer func() { check(b, c.Close()) }()
	endpoints, settings := startMembers(b, c, v), v.Settings()
	ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
	defer cancel()
	clients := make([]*clientv3.Client, settings.Clients)
	for i := range clients {
		clients[i] = connect(ctx, b, c, endpoints[i%len(endpoints)])
		defer clients[i].Close()
	}

	loop := bareLoop{slots: make([]slot, settings.Keys), opsPerKey: settings.OpsPerKey}
	from := time.Now().Add(warmUp)
	var answers atomic.Int64
	var group errgroup.Group
	for _, client := range clients {
		group.Go(func() error {
			for {
				err := loop.step(ctx, client)
				if at := time.Since(from); err != nil || at >= counted {
					return err
				} else if at >= 0 {
					answers.Add(1)
				}
			}
		})
	}
	check(b, group.Wait())
	return float64(answers.Load()) / counted.Seconds()
}

// startMembers returns the addresses for clients.
func startMembers(b *testing.B, c cluster.Cluster, v *scenario.Variant) (endpoints []string) {
	for _, node := range v.Store.Nodes(v.Cluster.Topology, func(node string) string { return c.Address(node).String() }, v.Params) {
		name := node.Name
		node.DataDir = c.DataDir(name)
		process, err := v.Store.Process(node)
		check(b, err)
		process.Program = v.Program()
		log, wait, err := c.Start(name, process)
		check(b, err)
		go func() {
			defer log.Close()
			_, _ = io.Copy(io.Discard, log)
			_, _ = wait() // a member that ends early fails the clients
		}()
		endpoints = append(endpoints, v.Store.Endpoint(node, v.Store.Client.Port))
	}
	return endpoints
}

// connect returns a client once its member serves.
func connect(ctx context.Context, b *testing.B, c cluster.Cluster, endpoint string) *clientv3.Client {
	dial := func(ctx context.Context, _ string) (net.Conn, error) {
		return c.Dial(ctx, trace.Clients, "tcp", endpoint)
	}
	client, err := clientv3.New(clientv3.Config{
		Endpoints: []string{endpoint}, Logger: zap.NewNop(),
		DialOptions: []grpc.DialOption{
			grpc.WithContextDialer(dial), grpc.WithNoProxy(),
			grpc.WithStaticStreamWindowSize(1 << 20), grpc.WithStaticConnWindowSize(1 << 20), // as the driver has them
		},
	})
	check(b, err)
	if err := retry.Until(ctx, 10*time.Millisecond, func() error {
		_, err := client.Get(ctx, "ready")
		return err
	}); err != nil {
		client.Close()
		b.Fatal(err)
	}
	return client
}

// A bareLoop sends the requests of the register workload, with none of Rift's code.
type bareLoop struct {
	slots     []slot
	opsPerKey int
	last      atomic.Int64 // keys and values are never used twice
}

type slot struct {
	mu          sync.Mutex
	key, latest string
	ops         int
}

func (l *bareLoop) fresh() string { return strconv.FormatInt(l.last.Add(1), 10) }

func (l *bareLoop) step(ctx context.Context, client *clientv3.Client) error {
	s := &l.slots[rand.IntN(len(l.slots))]
	s.mu.Lock()
	if s.ops%l.opsPerKey == 0 {
		s.key, s.latest = "register/k"+l.fresh(), ""
	}
	s.ops++
	key, old := s.key, s.latest
	s.mu.Unlock()

	holds, err := request(ctx, client, key, old, l.fresh())
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.key == key {
		s.latest = holds
	}
	return err
}

// request does one random operation, and returns what the key then holds.
func request(ctx context.Context, client *clientv3.Client, key, old, value string) (holds string, err error) {
	var read *clientv3.GetResponse
	switch rand.IntN(3) {
	case 0:
		_, err = client.Put(ctx, key, value)
		return value, err
	case 1:
		read, err = client.Get(ctx, key)
	default:
		unchanged := clientv3.Compare(clientv3.Value(key), "=", old)
		if old == "" {
			unchanged = clientv3.Compare(clientv3.CreateRevision(key), "=", 0)
		}
		txn, err := client.Txn(ctx).If(unchanged).Then(clientv3.OpPut(key, value)).Else(clientv3.OpGet(key)).Commit()
		if err != nil || txn.Succeeded {
			return value, err
		}
		read = (*clientv3.GetResponse)(txn.Responses[0].GetResponseRange())
	}
	if err != nil || len(read.Kvs) == 0 {
		return "", err
	}
	return string(read.Kvs[0].Value), nil
}
