package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/volume"
	"github.com/docker/docker/client"

	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/testenv"
)

const cutScenario = `
workload: {clients: 2}
duration: 700ms
faults: [{at: 100ms, partition: {from: n1, to: clients}}]
`

// A machine is where a test runs the real program, on one runtime.
type machine struct {
	runtime string
	docker  *client.Client // nil for the sandbox
}

// sandboxed holds the machine for a test of runs in the sandbox.
func sandboxed(t *testing.T) machine {
	t.Helper()
	testenv.Sandbox(t)
	testenv.Exclusive(t)
	return machine{runtime: "sandbox"}
}

// A session is one command, with a temporary directory of its own.
type session struct {
	*testing.T
	machine
	cmd      *exec.Cmd
	dir, tmp string
	env      []string
}

// prepare makes a session's directory, with the scenario as s.yaml.
func (m machine) prepare(t *testing.T, scenario string) *session {
	t.Helper()
	s := &session{T: t, machine: m, dir: t.TempDir()}
	s.tmp = filepath.Join(s.dir, strings.Repeat("longer-than-a-socket's-address ", 4))
	s.check(os.Mkdir(s.tmp, 0o700))
	s.write("s.yaml", scenario)
	return s
}

func (s *session) write(name, text string) {
	s.Helper()
	s.check(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

func (m machine) launch(t *testing.T, scenario string, args ...string) *session {
	t.Helper()
	return m.prepare(t, scenario).run(args...)
}

func (s *session) run(args ...string) *session {
	s.Helper()
	return s.start(append([]string{"run", "s.yaml", "--seed=1", "--out=runs", "--runtime=" + s.runtime}, args...)...)
}

// start runs a command in a process group of its own, as a shell does.
func (s *session) start(args ...string) *session {
	s.Helper()
	log, err := os.Create(filepath.Join(s.dir, "output"))
	s.check(err)
	defer log.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute+time.Duration(*leakRuns)*5*time.Second)
	cmd := exec.CommandContext(ctx, "rift", args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, slices.Concat(os.Environ(), s.env, []string{"TMPDIR=" + s.tmp}), log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	s.Cleanup(func() {
		defer cancel()
		if cmd.Process != nil && cmd.Process.Signal(os.Interrupt) == nil { // the test failed early
			_ = cmd.Wait()
		}
	})
	s.check(cmd.Start())
	s.cmd = cmd
	return s
}

// inspect runs a command that only reads what the session saved.
func (s *session) inspect(args ...string) (status int, output string) {
	cmd := exec.CommandContext(s.Context(), "rift", args...)
	cmd.Dir = s.dir
	said, _ := cmd.CombinedOutput() // the status tells
	return cmd.ProcessState.ExitCode(), string(said)
}

func (s *session) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *session) output() string {
	text, err := os.ReadFile(filepath.Join(s.dir, "output"))
	s.check(err)
	return string(text)
}

func (s *session) await(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("still waiting for %s:\n%s", what, s.output())
		}
	}
}

// saved returns a file of the run directory, as far as it is written.
func (s *session) saved(name string) []byte {
	paths, _ := filepath.Glob(filepath.Join(s.dir, "runs/*/[^.]*", name))
	if len(paths) == 0 {
		return nil
	}
	data, err := os.ReadFile(paths[0])
	s.check(err)
	return data
}

func (s *session) result() (r rundir.Result) {
	s.Helper()
	s.check(json.Unmarshal(s.saved(rundir.ResultFile), &r))
	return r
}

// awaitWork returns once a fault is in force and more operations have succeeded.
func (s *session) awaitWork() {
	s.Helper()
	before := s.succeeded()
	s.await("work under a fault", func() bool {
		return s.succeeded() > before && bytes.Contains(s.saved(rundir.FaultsFile), []byte(`"type":"start"`))
	})
}

func (s *session) succeeded() int {
	return bytes.Count(s.saved(rundir.HistoryFile), []byte(`"type":"ok"`))
}

// wantExit waits for the end. A starved machine may leave a verdict open.
func (s *session) wantExit(status int, says string) {
	s.Helper()
	_ = s.cmd.Wait() // the status is checked next
	got, output := s.cmd.ProcessState.ExitCode(), s.output()
	starved := got == 3 && (status == 0 || status == 1) && strings.Contains(output, "stalled")
	if !starved && (got != status || !strings.Contains(output, says)) {
		s.Errorf("exit status %d, want %d and %q:\n%s", got, status, says, output)
	}
}

// remains lists what the run has on this machine, but for its results.
func (s *session) remains() (found []string) {
	entries, err := os.ReadDir(s.tmp)
	s.check(err)
	for _, e := range entries {
		found = append(found, "file "+e.Name())
	}
	// Each process of a sandbox names its directory.
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, name := range lines {
		if line, _ := os.ReadFile(name); bytes.Contains(line, []byte(s.tmp)) {
			found = append(found, fmt.Sprintf("process %q", line))
		}
	}
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	s.check(err)
	if bytes.Contains(mounts, []byte(strings.ReplaceAll(s.tmp, " ", `\040`))) {
		found = append(found, "a mount")
	}
	if s.docker == nil {
		return found
	}
	note := func(what string, labels map[string]string) {
		if s.owns(labels) {
			found = append(found, what)
		}
	}
	containers, err := s.docker.ContainerList(s.Context(), container.ListOptions{All: true})
	s.check(err)
	for _, c := range containers {
		note("container", c.Labels)
	}
	volumes, err := s.docker.VolumeList(s.Context(), volume.ListOptions{})
	s.check(err)
	for _, v := range volumes.Volumes {
		note("volume", v.Labels)
	}
	networks, err := s.docker.NetworkList(s.Context(), network.ListOptions{})
	s.check(err)
	for _, n := range networks {
		note("network", n.Labels)
	}
	return found
}

// owns reports whether the labels are those of a thing that the session made in Docker.
func (s *session) owns(labels map[string]string) bool {
	return strings.Contains(labels["io.rift.owner"], fmt.Sprint(" ", s.cmd.Process.Pid, " "))
}

func (s *session) wantNothingLeft() {
	s.Helper()
	if left := s.remains(); left != nil {
		s.Errorf("left behind: %q", left)
	}
}

// wantInconclusive checks a run that was cut short.
func (s *session) wantInconclusive() {
	s.Helper()
	if status, output := s.inspect("check", "runs"); status != 3 || !strings.Contains(output, "interrupted") || s.succeeded() == 0 {
		s.Errorf("%d operations were saved, and the check gave %d:\n%s", s.succeeded(), status, output)
	}
}

func TestRunLeavesNothing(t *testing.T) {
	binary, err := exec.LookPath("rift")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"sandbox", "docker"} {
		t.Run(name, func(t *testing.T) {
			testenv.Exclusive(t)
			m := machine{runtime: name}
			if name == "docker" {
				m.docker = testenv.Docker(t, binary)
			} else {
				testenv.Sandbox(t)
			}
			t.Run("a node will not start", m.testWillNotStart)
			t.Run("success beside failure", m.testTwoAtOnce)
			t.Run("kill beside interrupt", m.testSignals)
			t.Run("signals while a disk hangs", m.testHungDisk)
			if m.docker != nil {
				t.Run("containers are tampered with", m.testTampering)
				if images := testenv.Images(t, m.docker, binary); len(images) != 1 {
					t.Errorf("runs of one binary have the images %v", images)
				}
			}
		})
	}
}

func (m machine) testWillNotStart(t *testing.T) {
	s := m.launch(t, cutScenario, "--set=params.transport=pigeon")
	s.wantExit(2, "would not start: it ended with exit status")
	if !strings.Contains(s.output(), "its last log lines:") {
		t.Errorf("the node's own words are missing:\n%s", s.output())
	}
	s.wantNothingLeft()
}

func (m machine) testTwoAtOnce(t *testing.T) {
	good, bad := m.launch(t, cutScenario), m.launch(t, cutScenario+"assert: {faults: 2}")
	good.wantExit(0, "valid")
	bad.wantExit(1, "faults")
	for _, s := range []*session{good, bad} {
		if s.wantNothingLeft(); s.succeeded() == 0 || s.saved(rundir.ResultFile) == nil {
			t.Errorf("the history or the result is not on disk:\n%s", s.output())
		}
	}
}

func (m machine) testSignals(t *testing.T) {
	const forever = "--set=duration=1h"
	live, doomed := m.launch(t, cutScenario, forever), m.launch(t, cutScenario, forever)
	live.awaitWork()
	doomed.awaitWork()
	held := live.remains()
	if len(held) < 7 {
		t.Fatalf("a live run of three nodes shows only %q", held)
	}

	doomed.check(doomed.cmd.Process.Kill())
	doomed.wantExit(-1, "")
	if m.docker == nil {
		doomed.await("the sandbox to go by itself", func() bool { return doomed.remains() == nil })
	} else if output, err := exec.Command("rift", "clean").CombinedOutput(); err != nil {
		t.Errorf("rift clean: %v: %s", err, output)
	}
	doomed.wantNothingLeft()
	doomed.wantInconclusive()

	if live.awaitWork(); !slices.Equal(live.remains(), held) {
		t.Errorf("the live run had %q, and now has %q", held, live.remains())
	}
	// The one is Ctrl-C, and the other a terminal that closes.
	live.check(syscall.Kill(-live.cmd.Process.Pid, map[bool]syscall.Signal{true: syscall.SIGINT, false: syscall.SIGHUP}[m.docker == nil]))
	live.wantExit(130, "interrupted")
	live.wantNothingLeft()
	live.wantInconclusive()
}
