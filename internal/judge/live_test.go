package judge

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/isolation"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/systems/riftkv"
)

var cases = flag.Int("cases", 156, "how many runs TestLiveAndOfflineVerdictsAgree makes up")

// A madeUpRun is that of a store which now and then reads an old state, loses a
// write, or invents a value.
type madeUpRun struct {
	*rand.Rand
	workload string
	flaws    float64          // the chance of one, at each step
	versions map[int][]string // every write to each key
	written  int
	soak     bool           // the keys come to rest before their final reads
	delayed  [][]madeUpStep // timed out, and have not taken effect
	gains    [3]int         // of a bank's accounts
	index    int64
	out      *rundir.Writer
}

type madeUpStep struct {
	key   int
	write string // "" for a read
}

func (m *madeUpRun) transactional() bool { return strings.HasPrefix(m.workload, "txn") }

// event returns the operation that makes the steps. With apply, it takes effect.
func (m *madeUpRun) event(steps []madeUpStep, apply bool) history.Event {
	write := map[string]string{"register": "write", "lock": "write", "append": "append", "counter": "add", "txn": "append", "txn-register": "w"}[m.workload]
	var texts []string
	for _, s := range steps {
		f, value, flawed := write, s.write, apply && m.Float64() < m.flaws
		switch seen := m.versions[s.key]; {
		case s.write != "" && apply && !flawed:
			m.versions[s.key] = append(seen, s.write)
		case s.write == "" && !apply:
			f, value = "read", "null"
		case s.write == "":
			if flawed && m.IntN(4) == 0 {
				seen = append(slices.Clone(seen), "999999")
			} else if flawed {
				seen = seen[:m.IntN(len(seen)+1)]
			}
			f, value = "read", map[string]string{"append": "[" + strings.Join(seen, ",") + "]", "add": strconv.Itoa(len(seen))}[write]
			if value == "" {
				value = append([]string{"null"}, seen...)[len(seen)]
			}
		}
		if !m.transactional() {
			return history.Event{F: f, Keyed: true, Key: int64(s.key), JSON: []byte(value)}
		}
		texts = append(texts, fmt.Sprintf("[%q,%d,%s]", f, s.key, value))
	}
	return history.Event{F: "txn", JSON: []byte("[" + strings.Join(texts, ",") + "]")}
}

func (m *madeUpRun) line(e history.Event, t history.Type, process int, final bool) []byte {
	m.index++
	e.Index, e.Time, e.Type, e.Process, e.Node, e.Final = m.index, m.index*1e7, t, process, fmt.Sprint("n", 1+process%3), final
	return e.AppendJSON(nil)
}

func (m *madeUpRun) draw(era int) []madeUpStep {
	steps := make([]madeUpStep, 1)
	if m.transactional() {
		steps = make([]madeUpStep, 1+m.IntN(3))
	}
	for i := range steps {
		if steps[i].key = era*history.ShelfKeys + m.IntN(3); m.IntN(2) == 0 {
			m.written++
			steps[i].write = strconv.Itoa(m.written)
		}
		if m.workload == "counter" && steps[i].write != "" {
			steps[i].write = "1"
		}
	}
	return steps
}

const madeUpEras, opsPerEra = 4, 30

// do records an operation that no other overlaps.
func (m *madeUpRun) do(process int, invoked history.Event, outcome history.Type, done history.Event) {
	_, _ = m.out.History.Write(append(m.line(invoked, history.Invoke, process, false), m.line(done, outcome, process, false)...))
}

func (m *madeUpRun) doSteps(steps ...madeUpStep) {
	m.do(2000, m.event(steps, false), history.OK, m.event(steps, true))
}

// rest reads each key a last time and lets a minute pass, as a long run does. Now
// and then something happens to a key even after that.
func (m *madeUpRun) rest() {
	for n := range 3 * madeUpEras {
		m.doSteps(madeUpStep{key: n/3*history.ShelfKeys + n%3})
	}
	m.index += 6000
	elsewhere := m.event([]madeUpStep{{key: 1000}}, false)
	m.do(2000, elsewhere, history.Fail, elsewhere)
	if m.IntN(3) == 0 && len(m.delayed) > 0 {
		m.event(m.delayed[m.IntN(len(m.delayed))], true)
	} else if m.IntN(3) == 0 {
		m.doSteps(m.draw(m.IntN(madeUpEras))...)
	}
}

// holdLocks has a holder read an old value now and then.
func (m *madeUpRun) holdLocks() {
	for n := range madeUpEras * opsPerEra / 4 {
		key, name := m.IntN(madeUpEras)*history.ShelfKeys+m.IntN(2), strconv.Itoa(n+1)
		e := history.Event{F: "acquire", Keyed: true, Key: int64(key), JSON: []byte(name)}
		m.do(2000, e, history.Fail, e)
		m.do(2000, e, history.OK, e)
		m.doSteps(madeUpStep{key: key})
		m.doSteps(madeUpStep{key, name})
		e.F = "release"
		m.do(2000, e, history.OK, e)
	}
}

// transfer now and then makes half of a transfer, or forgets them all.
func (m *madeUpRun) transfer() {
	for n := range madeUpEras * opsPerEra {
		if n > 5 && m.IntN(2) == 0 {
			m.do(n, history.Event{F: "read"}, history.OK, m.balances())
			continue
		}
		from, outcome := m.IntN(2), []history.Type{history.Fail, history.Info, history.OK}[min(m.IntN(12), 2)]
		if outcome == history.OK || (outcome == history.Info && m.IntN(2) == 0) {
			m.gains[from], m.gains[2] = m.gains[from]-3, m.gains[2]+3
		}
		if m.Float64() < m.flaws {
			m.gains = [][3]int{{}, {m.gains[0], m.gains[1], m.gains[2] - 3}}[m.IntN(2)]
		}
		e := history.Event{F: "transfer", JSON: fmt.Appendf(nil, `{"from":%d,"to":2,"amount":3}`, from)}
		m.do(n, e, outcome, e)
	}
}

func (m *madeUpRun) balances() history.Event {
	const opening = checker.OpeningBalance
	return history.Event{F: "read", JSON: fmt.Appendf(nil, `{"0":%d,"1":%d,"2":%d}`, opening+m.gains[0], opening+m.gains[1], opening+m.gains[2])}
}

func (m *madeUpRun) play() {
	m.out.Event(trace.Event{Type: trace.Ready})
	switch m.workload {
	case "lock":
		m.holdLocks()
	case "bank":
		m.transfer()
	default:
		if m.contend(); m.soak {
			m.rest()
		}
	}
	m.readBack()
}

func (m *madeUpRun) contend() {
	processes, open := []int{0, 1, 2, 3}, map[int][]madeUpStep{}
	for left := madeUpEras * opsPerEra; left > 0 || len(open) > 0; {
		p := &processes[m.IntN(len(processes))]
		steps := open[*p]
		if steps == nil && left > 0 {
			left--
			open[*p] = m.draw(madeUpEras - 1 - left/opsPerEra)
			_, _ = m.out.History.Write(m.line(m.event(open[*p], false), history.Invoke, *p, false))
		} else if steps != nil {
			delete(open, *p)
			outcome := []history.Type{history.Fail, history.Info, history.OK}[min(m.IntN(12), 2)]
			if outcome == history.Info && m.IntN(2) == 0 {
				m.event(steps, true)
			} else if outcome == history.Info {
				m.delayed = append(m.delayed, steps)
			}
			if _, _ = m.out.History.Write(m.line(m.event(steps, outcome == history.OK), outcome, *p, false)); outcome == history.Info {
				*p += len(processes)
			}
		}
	}
}

func (m *madeUpRun) readBack() {
	m.out.Event(trace.Event{Time: time.Duration(m.index * 1e7), Type: trace.Settled})
	for n := range 6 * 3 * madeUpEras {
		read, reader := []madeUpStep{{key: n/18*history.ShelfKeys + n%3}}, 3000+n/3%6
		invoked, done := m.event(read, false), m.event(read, true)
		if m.workload == "bank" {
			invoked, done = history.Event{F: "read"}, m.balances()
		}
		if text := append(m.line(invoked, history.Invoke, reader, true), m.line(done, history.OK, reader, true)...); m.Float64() < m.flaws {
			continue
		} else if reader < 3003 {
			_, _ = m.out.History.Write(text)
		} else {
			_, _ = m.out.Copies.Write(text)
		}
	}
	m.out.Event(trace.Event{Time: time.Duration(m.index * 1e7), Type: trace.Finished})
}

func variantWith(t *testing.T, set ...string) *scenario.Variant {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{"s.yaml": "system: store.yaml\nnodes: 3\nduration: 5s\n", "store.yaml": string(riftkv.File),
		"eventual.yaml": strings.Replace(string(riftkv.File), "consistency: linearizable", "consistency: eventual", 1)} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
	variants, err := scenario.Loader{Set: set}.Load("s.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return variants[0]
}

// A stage notes what it is told.
type stage struct {
	sync.Mutex
	now           time.Duration
	told, stopped []checker.Name
}

func (s *stage) Now() time.Duration                        { return s.now }
func (s *stage) Settled() bool                             { return false }
func (s *stage) Tell(name checker.Name, _ checker.Finding) { s.note(&s.told, name) }
func (s *stage) Stop(name checker.Name)                    { s.note(&s.stopped, name) }

func (s *stage) note(list *[]checker.Name, name checker.Name) {
	s.Lock()
	defer s.Unlock()
	*list = slices.Sorted(slices.Values(append(*list, name)))
}

func TestLiveAndOfflineVerdictsAgree(t *testing.T) {
	var variants []*scenario.Variant
	for _, text := range []string{
		"register", "append", "counter", "txn", "txn-register", "append system=eventual.yaml",
		"txn checks.level=snapshot-isolation", "txn checks.level=read-committed", "txn-register checks.level=serializable", "txn checks.level=strong-snapshot-isolation",
		"lock", "bank", "bank checks.level=strong-session-serializable",
	} {
		variants = append(variants, variantWith(t, strings.Fields("workload.name="+text)...))
	}
	seen := map[string]int{}
	for seed := range *cases {
		v, dir := variants[seed%len(variants)], filepath.Join(t.TempDir(), "run")
		m := &madeUpRun{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), workload: string(v.Workload.Name), versions: map[int][]string{}}
		m.flaws, m.soak = []float64{0, 0.004, 0.03}[seed%3], seed%4 != 0
		var err error
		if m.out, err = rundir.Create(dir, v, time.Now()); err != nil {
			t.Fatal(err)
		}
		text := m.out.History.Follow()
		if m.play(); m.out.Close() != nil {
			t.Fatal("the run was not saved")
		}
		live, s := NewLive(v, true), &stage{}
		live.reader.Hold, live.rest = 8, func(time.Duration) time.Duration { return 0 }
		followed := live.Follow(t.Context(), text, s)
		text.Close()
		if slices.ContainsFunc(followed.History.Divide(), func(s history.Selection) bool { return s.Mark != 0 }) {
			seen["forecast "+m.workload]++
		}

		judged := func(rd rundir.Reader, long bool) *rundir.Result {
			saved, err := rd.Open(t.Context(), dir)
			if err != nil || (saved.Parts != nil) != long {
				t.Fatalf("seed %d: %v", seed, err)
			}
			r, err := Run(t.Context(), saved, consistency.Options{})
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			return r
		}
		whole := judged(rundir.Reader{}, false)
		var failed []checker.Name
		for name, c := range whole.Checks {
			if seen[fmt.Sprint(name, " ", c.Verdict)]++; name.Kind().Live && c.Verdict == checker.Invalid {
				failed = append(failed, name)
			}
		}
		if !slices.Equal(s.told, failed) || !slices.Equal(s.stopped, failed) {
			t.Errorf("seed %d: %v failed, %v were told, and %v stopped the run", seed, failed, s.told, s.stopped)
		}
		for _, rd := range []rundir.Reader{followed, {Hold: 1 + m.IntN(100)}} {
			if got, want := withoutExamples(judged(rd, true)), withoutExamples(whole); !reflect.DeepEqual(got, want) {
				a, _ := json.Marshal(got)
				b, _ := json.Marshal(want)
				t.Fatalf("seed %d: in parts\n%s\nand whole\n%s", seed, a, b)
			}
		}
	}
	for _, name := range []checker.Name{checker.Linearizable, checker.Isolation, checker.Integrity, checker.Durability, checker.Converges, checker.Lock} {
		if seen[string(name)+" valid"] == 0 || seen[string(name)+" invalid"] == 0 {
			t.Errorf("%s was not seen both to pass and to fail: %v", name, seen)
		}
	}
	for _, workload := range []string{"register", "append", "counter", "txn", "txn-register"} {
		if seen["forecast "+workload] == 0 {
			t.Errorf("no part of a run of %s was passed before its end: %v", workload, seen)
		}
	}
}

// withoutExamples leaves out which of several violations was picked to be shown.
func withoutExamples(r *rundir.Result) rundir.Result {
	plain := *r
	plain.Checks, plain.Counterexample = map[checker.Name]checker.Result{}, nil
	for name, c := range r.Checks {
		if c.Verdict == checker.Invalid && name.Kind().Live {
			c = checker.Result{Verdict: c.Verdict, Summary: fmt.Sprint(len(c.Findings) > 0, c.Counterexample != nil, c.Isolation != nil && c.Isolation.Levels["serializable"] == checker.Valid)}
		}
		if c.Isolation != nil { // Over several parts, the levels of sessions may be left undecided.
			found := *c.Isolation
			found.Levels, found.Evidence, found.Anomalies, found.Summary = maps.Clone(found.Levels), nil, nil, ""
			maps.DeleteFunc(found.Levels, func(l isolation.Level, _ checker.Verdict) bool { return !l.Local() })
			c.Isolation, c.Summary = &found, strings.Split(c.Summary, ", which allows")[0]
		}
		plain.Checks[name] = c
	}
	return plain
}

const staleRead = `{"index":0,"type":"invoke","process":0,"f":"write","value":[1,5]}
{"index":1,"type":"ok","process":0,"f":"write","value":[1,5]}
{"index":2,"type":"invoke","process":0,"f":"read","value":[1,null]}
{"index":3,"type":"ok","process":0,"f":"read","value":[1,null]}
`

func TestOnlyAnUnforeseenViolationStopsARun(t *testing.T) {
	for set, want := range map[string][]checker.Name{"seed=1": {checker.Crashes, checker.Linearizable}, "allow=[crashes]": {checker.Linearizable}, "expect=[linearizable]": {checker.Crashes}} {
		live, s := NewLive(variantWith(t, set), true), &stage{now: time.Minute}
		live.rest = func(time.Duration) time.Duration { return 0 }
		live.Event(trace.Event{Time: time.Second, Type: trace.Exit, Nodes: []string{"n1"}})
		if live.Follow(t.Context(), bytes.NewBufferString(staleRead), s); len(s.told) != 2 || !slices.Equal(s.stopped, want) {
			t.Errorf("with %s, %v were told and %v stopped the run", set, s.told, s.stopped)
		}
	}
}

func TestARunThatWasEndedEarlyIsNoPass(t *testing.T) {
	for _, e := range []trace.Event{{Type: trace.Stopped, Text: "a limit"}, {Type: trace.Violation, Kind: string(checker.Linearizable), Text: "a stale read"}} {
		m := &madeUpRun{Rand: rand.New(rand.NewPCG(1, 0)), workload: "register", versions: map[int][]string{}}
		dir := filepath.Join(t.TempDir(), "run")
		m.out, _ = rundir.Create(dir, variantWith(t, "allow=[one-leader, terms, elections]"), time.Now())
		m.play()
		for _, want := range []rundir.Status{rundir.Passed, rundir.Inconclusive} {
			_ = m.out.Flush()
			saved, err := rundir.Open(t.Context(), dir, 0)
			if err != nil {
				t.Fatal(err)
			}
			if r, err := Run(t.Context(), saved, consistency.Options{}); err != nil || r.Status != want {
				t.Errorf("%s: got %+v, %v", e.Type, r, err)
			}
			m.out.Event(e)
		}
		m.out.Close()
	}
}
