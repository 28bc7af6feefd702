package cluster_test

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis"
)

func (c script) wantLines(lines ...string) {
	c.Helper()
	for _, want := range lines {
		if got := c.line(); got != want {
			c.Fatalf("the program said %q, want %q", got, want)
		}
	}
}

// wantThirdHeld starts testdata/functions.c, whose third call must wait for the trap.
func (s stage) wantThirdHeld(t *testing.T, function string, args ...string) (script, cluster.Armed) {
	trap := must(s.Arm("n1", nemesis.Trap{Function: "^commit", Count: 3}))(t)
	c := s.startScript(t, args...)
	c.wantLines("in 1", "in 2")
	if met := must(trap.Wait())(t); met.Function != function {
		t.Errorf("the thread is held in %q", met.Function)
	}
	select {
	case line := <-c.lines:
		t.Fatalf("the held thread said %q", line)
	case <-time.After(20 * time.Millisecond):
	}
	return c, trap
}

func TestAThreadIsHeldAtAFunction(t *testing.T) {
	for _, build := range []struct {
		runtime, compiler, linking string
		clocks                     bool
	}{{"sandbox", "gcc", "-pie", false}, {"sandbox", "musl-gcc", "-pie", true}, {"docker", "gcc", "-static", true}} {
		t.Run(build.runtime+" "+build.compiler, func(t *testing.T) {
			binary, library := compile(t, build.compiler, "functions", build.linking), ""
			modes, programs := map[string]string{"plain": "commit", "child": "commit", "program": "commit"}, []string{binary}
			if build.linking == "-pie" {
				library = compile(t, build.compiler, "functions", "-shared", "-fPIC", "-DLIBRARY")
				modes["library"], programs = "commit_in_library", append(programs, library)
			}
			s := newStage(t, need(t, build.runtime, binary), cluster.Spec{Functions: true, Clocks: build.clocks}, programs...)
			for mode, function := range modes {
				t.Run(mode, func(t *testing.T) {
					c, trap := s.wantThirdHeld(t, function, mode, library)
					check(t, trap.Disarm())
					c.wantLines("in 3", "in 4")
				})
			}
			t.Run("let go during a pause", func(t *testing.T) {
				c, trap := s.wantThirdHeld(t, "commit", "plain")
				c.signal(cluster.Freeze, cluster.Paused)
				c.signal(cluster.Thaw, cluster.Running)
				c.signal(cluster.Freeze, cluster.Paused)
				check(t, trap.Disarm())
				for range 50 {
					if state := must(c.State("n1"))(t); state != cluster.Paused || len(c.lines) > 0 {
						t.Fatalf("the node is %s, and has said %d lines", state, len(c.lines))
					}
				}
				c.signal(cluster.Thaw, cluster.Running)
				c.wantLines("in 3", "in 4")
			})
			t.Run("killed while held", func(t *testing.T) {
				c, trap := s.wantThirdHeld(t, "commit", "plain")
				c.signal(cluster.Kill, cluster.Down)
				check(t, trap.Disarm())
				if line, more := <-c.lines; more {
					t.Errorf("the killed thread said %q", line)
				}
			})
		})
	}
}

func TestBreakpointsChangeNothingElse(t *testing.T) {
	s := newStage(t, need(t, "sandbox"), cluster.Spec{Functions: true, Coverage: true, Clocks: true}, compile(t, "gcc", "functions", "-pie"))
	t.Run("no call of any thread is missed", func(t *testing.T) {
		exact, stepped := must(s.hold("n1", nemesis.Hold{Function: "^exact_", By: 1}))(t), must(s.hold("n1", nemesis.Hold{Function: "^stepped$", By: 1}))(t)
		s.startScript(t, "round").wantLines("round")
		if impact := must(exact())(t); impact.Met != 7*102 {
			t.Errorf("the impact is %+v", impact)
		}
		// Other threads may slip past while one steps, but none counts twice.
		if impact := must(stepped())(t); impact.Met == 0 || impact.Met > 102 {
			t.Errorf("the impact is %+v", impact)
		}
	})
	t.Run("faults come and go at any moment", func(t *testing.T) {
		c := s.startScript(t, "rounds")
		defer c.churn()()
		for i := range 40 {
			undo := must(s.hold("n1", nemesis.Hold{Function: []string{"^stepped$", "^(exact_|stepped|v?fork$|ignore)"}[i%2], By: time.Duration(i % 3)}))(t)
			time.Sleep(time.Duration(i%5) * time.Millisecond)
			c.signal(cluster.Freeze, cluster.Paused)
			if i%4 < 2 {
				c.signal(cluster.Thaw, cluster.Running)
			}
			must(undo())(t)
			c.signal(cluster.Thaw, cluster.Running)
			for more := true; more; more = len(c.lines) > 0 {
				c.wantLines("round")
			}
		}
	})
	t.Run("a crash of Rift's making is not the store's", func(t *testing.T) {
		output, wait, err := s.Start("n1", cluster.Process{Program: s.programs[1], Args: []string{"debugger"}})
		check(t, err)
		defer output.Close()
		if exit, err := wait(); err == nil || !strings.Contains(err.Error(), "SIGTRAP blocked") {
			t.Errorf("the program ended with %q: %v", exit, err)
		}
	})
}

// A Go function starts over when its stack has grown, which is no second call.
func TestCallsOfAStrippedGoProgram(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "deep")
	if said, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "./testdata/deep").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	s := newStage(t, need(t, "sandbox"), cluster.Spec{Functions: true}, binary)
	undo := must(s.hold("n1", nemesis.Hold{Function: `^main\.descend$`, By: 1}))(t)
	s.startScript(t).wantLines("done")
	if impact := must(undo())(t); impact.Met != 1000 || !strings.HasSuffix(impact.Text, "main.descend") {
		t.Errorf("the impact is %+v", impact)
	}
	if why := must(s.Missing("n1", nemesis.FunctionPattern{Match: `main\.dexcend`}))(t); !strings.Contains(why, "the nearest are main.descend") {
		t.Errorf("a misspelt function is missing because: %q", why)
	}
}

func TestCoverageLastsThroughRestarts(t *testing.T) {
	s := newStage(t, need(t, "sandbox"), cluster.Spec{Functions: true, Coverage: true}, compile(t, "gcc", "functions", "-pie"))
	t.Run("first", func(t *testing.T) { s.startScript(t, "child").wantLines("in 1") })
	restarted := time.Now()
	t.Run("second", func(t *testing.T) { s.startScript(t, "recover").wantLines("recovered", "in 1") })
	least, functions, most := time.Since(restarted), must(s.Coverage("n1"))(t), time.Since(restarted)
	got := map[string]string{}
	for _, f := range functions {
		switch {
		case f.Name != "commit" && f.Name != "recover" && f.Name != "never" && f.Name != "printf":
		case !f.Ran:
			got[f.Name] = "never"
		case f.Name == "commit" && f.Ago >= least, f.Name == "recover" && f.Ago <= most:
			got[f.Name] = "in time"
		default:
			got[f.Name] = fmt.Sprint(f.Ago, " ago, and the restart ", most)
		}
	}
	if want := map[string]string{"commit": "in time", "recover": "in time", "never": "never"}; !maps.Equal(got, want) {
		t.Errorf("the functions ran %v", got)
	}
}
