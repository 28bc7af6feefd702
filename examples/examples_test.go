package examples_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/rift-harness/rift"
	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/testenv"
	"github.com/rift-harness/rift/rifttest"
)

// copyOut copies an example to an empty directory outside the checkout.
func copyOut(t *testing.T, name string) string {
	t.Helper()
	testenv.Sandbox(t)
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(name)); err != nil {
		t.Fatal(err)
	}
	return dir
}

// catchesStaleRead returns the run that did.
func catchesStaleRead(t *testing.T, dir string, o rift.Options) *rundir.Result {
	t.Helper()
	testenv.Exclusive(t)
	results := rifttest.Run(t, filepath.Join(dir, "stale-read.yaml"), o)
	caught := results[len(results)-1]
	blamesRead := false
	if caught.Counterexample != nil {
		for _, op := range caught.Counterexample.Ops {
			blamesRead = blamesRead || op.F == "read"
		}
	}
	if !blamesRead {
		t.Errorf("no read is blamed: %s", caught.Checks[checker.Linearizable].Summary)
	}
	return caught
}

func TestHTTP(t *testing.T) {
	testenv.Program(t, "etcd")
	dir := copyOut(t, "http")
	lines := 0
	for _, name := range []string{"system.yaml", "stale-read.yaml"} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		lines += bytes.Count(text, []byte("\n"))
	}
	if lines >= 40 {
		t.Errorf("the example has %d lines", lines)
	}
	catchesStaleRead(t, dir, rift.Options{})
}

func TestExec(t *testing.T) {
	testenv.Program(t, "python3")
	dir := copyOut(t, "exec")
	caught := catchesStaleRead(t, dir, rift.Options{})

	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", "")
	saved, err := rundir.Open(t.Context(), caught.Dir, 0)
	if err != nil || saved.Variant.Store.Client.Dir != dir {
		t.Errorf("the saved run should load without its client, and say where that was: %v", err)
	}
}

func TestExecOnDocker(t *testing.T) {
	testenv.Program(t, "python3")
	testenv.Docker(t)
	catchesStaleRead(t, copyOut(t, "exec"), rift.Options{Runtime: "docker", Variants: []string{"follower-read"}})
}

func TestCommand(t *testing.T) {
	testenv.Program(t, "etcd")
	testenv.Program(t, "python3")
	testenv.Docker(t)
	file := filepath.Join(copyOut(t, "command"), "scenario.yaml")
	testenv.Exclusive(t)
	rifttest.Run(t, file, rift.Options{Variants: []string{"control"}})
	caught := rifttest.Run(t, file, rift.Options{Runtime: "docker", Variants: []string{"stale-reads"}})[0]
	if f := caught.Checks[checker.CommandHistory].Findings[0]; f.To-f.From > 3*time.Second || !strings.Contains(f.Text, "stale read") {
		t.Errorf("want a stale read with its place in the run, got %+v", f)
	}
}

func TestHashicorpRaft(t *testing.T) {
	dir := copyOut(t, "hashicorp-raft")
	if out, err := exec.CommandContext(t.Context(), "sh", filepath.Join(dir, "build.sh"), "1.7.3").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	testenv.Exclusive(t)
	rifttest.Doctor(t, filepath.Join(dir, "system.yaml"), rift.Options{})
}

func TestGo(t *testing.T) {
	dir := copyOut(t, "go")
	checkout, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	version := strings.TrimPrefix(strings.FieldsFunc(runtime.Version(), func(r rune) bool { return r == '-' || r == ' ' })[0], "go")
	for name, text := range map[string]string{
		"go.mod":  "module example.com/store\n\ngo " + version + "\n",
		"go.work": fmt.Sprintf("go %s\n\nuse .\nuse %q\n", version, checkout),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	run := func(program string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK="+filepath.Join(dir, "go.work"), "GOFLAGS=")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return string(out)
	}
	run("go", "test", "-c", "-tags", "rift", "-o", "store.test")
	testenv.Exclusive(t)
	if out := run("./store.test", "-test.v"); !strings.Contains(out, "invalid (expected)") {
		t.Errorf("nothing was caught:\n%s", out)
	}
}
