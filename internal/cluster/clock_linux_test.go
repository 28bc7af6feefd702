package cluster_test

import (
	"bufio"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/testenv"
	"github.com/rift-harness/rift/nemesis"
)

// ahead reports whether the puppet's wall clock is just so far from the host's.
func (p puppet) ahead(by time.Duration) bool {
	before, shown, after := time.Now(), p.times().Wall.Add(-by), time.Now()
	return !shown.Before(before) && !shown.After(after)
}

func (p puppet) wantAhead(by time.Duration) {
	if p.t.Helper(); !p.ahead(by) {
		p.t.Fatalf("the clock shows %v at %v, and should be %v ahead", p.times().Wall, time.Now(), by)
	}
}

func (s stage) testStep(t *testing.T) {
	p, other := s.raise(t, "n1", 0), s.raise(t, "n2", 0)
	defer other.kill()
	defer func() { p.kill() }()
	p.wantAhead(0)
	began := time.Now()
	forward := must(s.hold("n1", nemesis.Skew{Step: time.Hour}))(t)
	p.wantAhead(time.Hour)
	other.wantAhead(0)
	if gap := time.Now().Round(0).Sub(began.Round(0)) - time.Since(began); gap.Abs() > time.Minute {
		t.Fatalf("the host's clock moved by %v", gap)
	}
	back := must(s.hold("n1", nemesis.Skew{Step: -3 * time.Hour}))(t)
	p.wantAhead(-2 * time.Hour)
	if impact := must(forward())(t); impact.Met < 2 {
		t.Errorf("the impact is %+v", impact)
	}
	p.kill()
	p = s.raise(t, "n1", 1)
	p.wantAhead(-3 * time.Hour)
	must(back())(t)
	p.wantAhead(0)

	strobe := must(s.hold("n1", nemesis.Skew{Step: time.Hour, Strobe: 20 * time.Millisecond}))(t)
	for _, by := range []time.Duration{time.Hour, 0, time.Hour} {
		eventually(t, fmt.Sprint("a strobe to ", by), func() bool { return p.ahead(by) })
	}
	must(strobe())(t)
	p.wantAhead(0)
}

func (s stage) testRate(t *testing.T) {
	p := s.raise(t, "n1", 0)
	defer p.kill()
	check(t, p.Call("Puppet.Tick", true, new(bool)))
	for _, rate := range []float64{0.25, 4} {
		undo := must(s.hold("n1", nemesis.Skew{Rate: rate}))(t)
		outer, first, inner := time.Now(), p.times(), time.Now()
		time.Sleep(3 * tick)
		least, last, most := time.Since(inner), p.times(), time.Since(outer)
		if gone := time.Duration(float64(last.Monotonic-first.Monotonic) / rate); gone < least || gone > most {
			t.Errorf("at %v×, %v passed in %v", rate, last.Monotonic-first.Monotonic, most)
		}
		p.wantAhead(0)
		// An idle program's timers keep up too.
		eventually(t, "the ticker to run at that rate", func() bool {
			began, before := time.Now(), p.times().Ticks
			time.Sleep(3 * tick)
			ticks, due := float64(p.times().Ticks-before), rate*float64(time.Since(began))/float64(tick)
			return ticks <= due+1 && ticks >= 0.75*due-1
		})
		must(undo())(t)
	}
}

func (s stage) testNeverBack(t *testing.T) {
	p := s.raise(t, "n1", 0)
	defer p.kill()
	check(t, p.Call("Puppet.Spin", true, new(bool)))
	for id := range 100 {
		must(must(s.hold("n1", nemesis.Skew{Rate: []float64{100, 0.01}[id%2]}))(t)())(t)
	}
	if n := p.times().Backwards; n > 0 {
		t.Errorf("the monotonic clock went back %d times", n)
	}
}

// compile builds a C program of testdata.
func compile(t *testing.T, compiler, name string, flags ...string) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), name)
	if said, err := exec.Command(testenv.Program(t, compiler), append(flags, "-pthread", fmt.Sprint("-DPORT=", echoPort), "-o", binary, "testdata/"+name+".c")...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	return binary
}

// A C program that the store starts has the node's time from its first reading.
func TestClockOfACProgram(t *testing.T) {
	runtime := need(t, "sandbox")
	for _, linking := range []string{"-static", "-pie"} {
		t.Run(linking, func(t *testing.T) {
			const step = -48 * time.Hour
			binary := compile(t, "gcc", "times", linking)
			s := newStage(t, runtime, cluster.Spec{Clocks: true})
			p := s.raise(t, "n1", 0)
			defer p.kill()
			ahead := func(by time.Duration) bool {
				var ns, us, seconds int64
				must(fmt.Fscanln(p.output, &ns, &us, &seconds))(t)
				return !slices.ContainsFunc([]time.Time{time.Unix(0, ns), time.UnixMicro(us), time.Unix(seconds, 0)}, func(shown time.Time) bool {
					return (time.Until(shown) - by).Abs() > time.Minute
				})
			}
			undo := must(s.hold("n1", nemesis.Skew{Step: step}))(t)
			check(t, p.Call("Puppet.Spawn", binary, new(bool)))
			if !ahead(step) {
				t.Error("the first readings are not under the fault")
			}
			must(undo())(t)
			eventually(t, "all three calls to give the true time", func() bool { return ahead(0) })
		})
	}
}

// A script is the test's end of a C program that runs as the store of n1.
type script struct {
	*testing.T
	stage
	lines chan string
}

func (s stage) startScript(t *testing.T, args ...string) script {
	output, wait, err := s.Start("n1", cluster.Process{Program: s.programs[1], Args: args})
	check(t, err)
	c := script{t, s, make(chan string, 1000)}
	go func() {
		defer close(c.lines)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			c.lines <- lines.Text()
		}
	}()
	t.Cleanup(func() {
		defer output.Close()
		check(t, s.Signal("n1", cluster.Kill))
		if exit, err := wait(); exit != "signal SIGKILL" {
			t.Errorf("the program ended with %q: %v", exit, err)
		}
	})
	return c
}

func (c script) line() string {
	c.Helper()
	select {
	case line := <-c.lines:
		return line
	case <-time.After(patience):
		c.Fatal("the program says no more")
		return ""
	}
}

func (c script) skew(s nemesis.Skew) (undo func()) {
	unskew := must(c.hold("n1", s))(c)
	undo = sync.OnceFunc(func() { must(unskew())(c) })
	c.Cleanup(undo)
	return undo
}

func (c script) signal(s cluster.Signal, want cluster.State) {
	c.Helper()
	check(c, c.Signal("n1", s))
	if state := must(c.State("n1"))(c); state != want {
		c.Fatalf("the node is %s, want %s", state, want)
	}
}

// wait has testdata/waits.c wait so long in every way, and does something once
// they have begun. None may end before its clock shows the deadline. Each case is
// built so that a wait which goes by another clock ends too early, or not in time.
func (c script) wait(clock int, span time.Duration, meanwhile func()) {
	c.Helper()
	conn := must(c.Dial(c.Context(), "n1", "tcp", fmt.Sprint(c.Address("n1"), ":", echoPort)))(c)
	defer conn.Close()
	must(fmt.Fprintln(conn, clock, span.Milliseconds()))(c)
	ended := 0
	for line := c.line(); line != "done"; line = c.line() {
		var way string
		var late time.Duration
		if line == "begun" {
			meanwhile()
		} else if _, err := fmt.Sscan(line, &way, &late); err != nil {
			c.Fatalf("the program said %q", line)
		} else if ended++; late < 0 {
			c.Errorf("%s ended %v early", way, -late)
		}
	}
	if ended < 9 {
		c.Errorf("only %d ways of waiting were tried", ended)
	}
}

func TestWaitsFollowTheClock(t *testing.T) {
	const (
		wall, monotonic = unix.CLOCK_REALTIME, unix.CLOCK_MONOTONIC
		short           = 100 * time.Millisecond
		long            = patience + 10*time.Second
	)
	nothing := func() {}
	fast, slow := nemesis.Skew{Rate: 100}, nemesis.Skew{Rate: 0.01}
	ahead, behind := nemesis.Skew{Step: time.Hour}, nemesis.Skew{Step: -time.Hour}
	cases := []struct {
		name string
		run  func(script)
	}{
		{"under a step", func(c script) {
			undo := c.skew(ahead)
			c.wait(wall, short, nothing)
			undo()
			c.skew(behind)
			c.wait(wall, short, nothing)
		}},
		{"a step begins", func(c script) { c.wait(wall, time.Hour, func() { c.skew(ahead) }) }},
		{"a step ends", func(c script) { c.wait(wall, time.Hour, c.skew(behind)) }},
		{"a step ends during a pause", func(c script) {
			undo := c.skew(behind)
			c.wait(wall, time.Hour, func() {
				c.signal(cluster.Freeze, cluster.Paused)
				undo()
				c.signal(cluster.Thaw, cluster.Running)
			})
		}},
		{"under a slow clock and after it", func(c script) {
			undo := c.skew(nemesis.Skew{Rate: 0.25})
			c.wait(monotonic, short, nothing)
			undo()
			c.wait(monotonic, short, nothing)
		}},
		{"a slow clock begins", func(c script) { c.wait(monotonic, 3*short, func() { c.skew(nemesis.Skew{Rate: 0.5}) }) }},
		{"a slow clock ends", func(c script) { c.wait(monotonic, long/100, c.skew(slow)) }},
		{"a fast clock begins, and after it", func(c script) {
			var undo func()
			c.wait(monotonic, long, func() { undo = c.skew(fast) })
			undo()
			c.wait(monotonic, short, nothing)
		}},
		{"the clock changes all the time", func(c script) {
			// A signal or a timeout that the kernel gives just as a clock slows down cannot be
			// taken back, so the changes end well before the deadline.
			stop := sync.OnceFunc(c.churn())
			defer stop()
			c.wait(monotonic, 8*short, func() {
				time.Sleep(3 * short)
				stop()
			})
		}},
	}
	for _, build := range []struct{ runtime, compiler, linking string }{
		{"sandbox", "gcc", "-pie"}, {"sandbox", "musl-gcc", "-static"}, {"docker", "gcc", "-static"},
	} {
		t.Run(build.runtime+" "+build.compiler, func(t *testing.T) {
			binary := compile(t, build.compiler, "waits", build.linking)
			s := newStage(t, need(t, build.runtime, binary), cluster.Spec{Clocks: true}, binary)
			for _, test := range cases {
				t.Run(test.name, func(t *testing.T) {
					c := s.startScript(t)
					if line := c.line(); line != "listening" {
						t.Fatalf("the program said %q", line)
					}
					test.run(c)
				})
			}
		})
	}
}

// churn makes the clock of n1 fast and true by turns, until stop is called.
func (c script) churn() (stop func()) {
	var stopped atomic.Bool
	var churning errgroup.Group
	churning.Go(func() (err error) {
		for err == nil && !stopped.Load() {
			var undo func() (trace.Impact, error)
			if undo, err = c.hold("n1", nemesis.Skew{Rate: 1.5}); err == nil {
				time.Sleep(time.Millisecond)
				_, err = undo()
			}
		}
		return err
	})
	return func() {
		stopped.Store(true)
		check(c, churning.Wait())
	}
}

// Tracing loses no signal, and a thread that Rift holds for a moment is no pause.
func TestClockKeepsSignals(t *testing.T) {
	binary := compile(t, "gcc", "signals", "-pie")
	c := newStage(t, need(t, "sandbox"), cluster.Spec{Clocks: true}, binary).startScript(t)
	defer c.churn()()
	for range 10 {
		if line := c.line(); line != "50 more" {
			t.Fatalf("the program said %q", line)
		}
		c.signal(cluster.Freeze, cluster.Paused)
		c.signal(cluster.Thaw, cluster.Running)
		for range 20 {
			if state := must(c.State("n1"))(t); state != cluster.Running {
				t.Fatalf("the node is %s", state)
			}
		}
	}
}

// A stalled disk can keep a process's memory locked, and a fault still begins and ends.
func TestClockOfLockedMemory(t *testing.T) {
	s := newStage(t, need(t, "sandbox"), cluster.Spec{Disks: true, Clocks: true})
	p := s.withFile(t, "old")
	defer p.kill()
	unstall := must(s.hold("n1", nemesis.Stall{}))(t)
	p.hung(Call{Op: "munmap", Path: "f"})
	p.hung(Call{Op: "munmap", Path: "f"})
	must(must(s.hold("n1", nemesis.Skew{Step: time.Minute, Rate: 2}))(t)())(t)
	must(s.hold("n1", nemesis.Skew{Step: time.Hour}))(t)
	must(unstall())(t)
	p.wantAhead(time.Hour)
}

func TestAFakedClockHidesIOUring(t *testing.T) {
	s := newStage(t, need(t, "sandbox"), cluster.Spec{Clocks: true}, compile(t, "gcc", "uring", "-pie"))
	if got := s.startScript(t).line(); got != "ENOSYS" {
		t.Errorf("io_uring_setup gave %s", got)
	}
}
