package bench

import (
	"fmt"
	"testing"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/testenv"
)

// BenchmarkFunctions compares etcd that is traced, with coverage on and with a
// failpoint armed on every node that is never met, and etcd that is not.
func BenchmarkFunctions(b *testing.B) {
	testenv.Sandbox(b)
	etcd, binary := testenv.Program(b, "etcd"), testenv.Rift(b)
	const unmet = "[{when: {event: function, match: 'backend\\.defragdb$|EtcdServer..(AddMember|RemoveMember)$', within: 1h}, kill: {node: trigger}}, " +
		"{hold: {node: n1, function: 'EtcdServer..applyAll$', count: 1, by: 1us}}], coverage: true" // A run in which no fault bites does not pass.
	b.Run("start", func(b *testing.B) {
		// An election comes after a random time, unless a member is alone.
		seen := timings{}
		for b.Loop() {
			for range 3 * rounds {
				for name, faults := range map[string]string{"traced": unmet, "plain": "[]"} {
					text := fmt.Sprintf("{system: etcd, binary: %q, nodes: 1, duration: 200ms, faults: %s}", etcd, faults)
					r := startRun(b, binary, "sandbox", text).wait()
					seen.add(name, r.at(trace.Ready)-r.at(trace.Created))
				}
			}
		}
		seen.report(b)
		testenv.AtMost(b, "ms-later", seen.ms("traced")-seen.ms("plain"), 300)
	})
	for _, clients := range []int{6, 48} {
		b.Run(fmt.Sprint("clients=", clients), func(b *testing.B) {
			with := func(faults string) func() float64 {
				return func() float64 {
					return startRun(b, binary, "sandbox", etcdScenario(etcd, clients, faults)).wait().throughput()
				}
			}
			traced, plain, share := takeTurns(b, with(unmet), with("[]"))
			report(b, map[string]float64{"traced-ops/s": traced, "plain-ops/s": plain})
			testenv.AtLeast(b, "%-of-plain", share, 90)
		})
	}
}
