package hunt

import (
	"slices"
	"testing"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/rundir"
)

func logOf(lines ...string) logReader {
	return func(_ string, each func(time.Duration, string)) error {
		for _, line := range lines {
			each(time.Second, line)
		}
		return nil
	}
}

func TestACrashIsNamedByItsMessageAndPlace(t *testing.T) {
	named := func(text string, log ...string) string {
		return crash(checker.Finding{From: time.Second, Nodes: []string{"n1"}, Text: text}, logOf(log...))
	}
	stack := []string{"\t/usr/lib/go/src/runtime/panic.go:115 +0x1", "\t/src/store/log.go:237 +0x103"}
	first := named("at 1.00 s, during kill n2, n1 logged: panic: tocommit(12) is out of range [lastIndex(3)]", stack...)
	if same := named("at 9.50 s, with no fault, n3 logged: panic: tocommit(907) is out of range [lastIndex(88)]", stack...); same != first {
		t.Errorf("one crash has two names: %q and %q", first, same)
	}
	for _, other := range []string{
		named("n1 logged: panic: tocommit(12) is out of range [lastIndex(3)]", stack[0], "\t/src/store/raft.go:9 +0x1"),
		named("n1 logged: panic: assignment to entry in nil map", stack...),
	} {
		if other == first {
			t.Errorf("two crashes are both %q", first)
		}
	}
	if got := named(`n1 logged: {"level":"fatal","ts":"2027-01-02","caller":"wal/wal.go:12","msg":"failed to save","error":"EIO"}`); got != "crash in wal.go:12: failed to save" {
		t.Errorf("got %q", got)
	}
}

func TestTheDeepestDamageStandsForARun(t *testing.T) {
	for _, c := range []struct {
		failed map[checker.Name][]string
		want   []string
	}{
		{map[checker.Name][]string{checker.Linearizable: {"stale read on key 3: a", "lost update on key 4: b"}, checker.Terms: {"n1 went"}}, []string{"stale read"}},
		{map[checker.Name][]string{checker.Linearizable: {"stale read: a"}, checker.Durability: {"1 write"}}, []string{writesLost}},
		{map[checker.Name][]string{checker.Durability: {"1 write"}, checker.Converges: {"replicas"}, checker.Availability: {"no write"}}, []string{diverged}},
		{map[checker.Name][]string{checker.Watch: {"watcher 1 went back in time"}}, []string{"a watcher is sent changes again"}},
		{map[checker.Name][]string{checker.Watch: {"missed delete: a", "early progress: b", "missed delete: c"}}, []string{"a watcher misses a delete", "a watcher is told of progress too early"}},
		{map[checker.Name][]string{checker.Terms: {"n1 went"}, checker.Elections: {"n2, leader"}}, []string{"a node raises its term in vain"}},
	} {
		r := &rundir.Result{Checks: map[checker.Name]checker.Result{}}
		for check, texts := range c.failed {
			var findings []checker.Finding
			for _, text := range texts {
				findings = append(findings, checker.Finding{Text: text})
			}
			r.Checks[check] = checker.Conclude(findings, nil, "")
		}
		var got []string
		for _, s := range signs(r, &checker.Timeline{}, logOf()) {
			got = append(got, s.Name)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%v: got %q, want %q", c.failed, got, c.want)
		}
	}
}
