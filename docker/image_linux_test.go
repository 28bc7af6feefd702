package docker_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/client"

	"github.com/rift-harness/rift"
	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/docker"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/testenv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scratch imports an image that has no shell, and nothing but this binary.
func scratch(t *testing.T, api *client.Client, changes ...string) string {
	t.Helper()
	var files bytes.Buffer
	check(t, docker.ArchiveSelf(&files))
	name := "rift-test:" + strings.ToLower(rand.Text())
	progress, err := api.ImageImport(t.Context(), image.ImportSource{Source: &files, SourceName: "-"}, name, image.ImportOptions{Changes: changes})
	check(t, err)
	defer progress.Close()
	_, err = io.Copy(io.Discard, progress)
	check(t, err)
	t.Cleanup(func() {
		_, err := api.ImageRemove(context.Background(), name, image.RemoveOptions{})
		check(t, err)
	})
	return name
}

// The upgrade comes under rules that outlast it, and the durability check shows
// that the data did too.
const everyFault = `
image: %s
params: {election_timeout: 300ms}
workload: {name: set, clients: 3}
duration: 7s
faults:
  - {at: 0.1s, for: 0.2s, partition: {shape: link, node: [leader, follower]}}
  - {at: 0.3s, for: 0.2s, partition: {shape: link, node: [leader, follower], drop: payload}}
  - {at: 0.5s, for: 0.2s, partition: {from: clients, to: all, drop: reject}}
  - {at: 0.8s, for: 0.5s, loss: {from: leader, to: followers, percent: 5}}
  - {at: 0.8s, for: 0.5s, delay: {from: leader, to: followers, by: 2ms}}
  - {at: 0.8s, for: 0.5s, duplicate: {from: leader, to: followers, percent: 50}}
  - {at: 0.8s, for: 0.5s, reorder: {from: leader, to: followers, percent: 20}}
  - {at: 0.8s, for: 0.5s, throttle: {from: leader, to: followers, rate: 5mbit}}
  - {at: 1.4s, for: 0.1s, pause: {node: follower}}
  - {at: 1.6s, for: 0.1s, stop: {node: follower}}
  - {at: 1.9s, for: 0.1s, kill: {node: all}}
  - {at: 2.5s, duplicate: {from: all, to: all, percent: 1}}
  - {at: 2.6s, restart: {node: all, image: %s}}
`

func TestScratchImageUnderEveryFault(t *testing.T) {
	testenv.Exclusive(t)
	api := testenv.Docker(t)
	self, err := os.Executable()
	check(t, err)
	first := scratch(t, api, fmt.Sprintf("ENTRYPOINT [%q]", self))
	// Go's runtime logs its packages as they start, which shows that this image ran.
	second := scratch(t, api, "WORKDIR "+filepath.Dir(self), fmt.Sprintf(`CMD ["./%s"]`, filepath.Base(self)), "ENV GODEBUG=inittrace=1")
	file := filepath.Join(t.TempDir(), "s.yaml")
	check(t, os.WriteFile(file, fmt.Appendf(nil, everyFault, first, second), 0o600))

	results, err := rift.Run(t.Context(), file, rift.Options{Out: t.TempDir(), Seed: new(uint64(1))})
	check(t, err)
	r := results[0]
	if starved := r.Status == rundir.Inconclusive && strings.Contains(fmt.Sprint(r.Checks), "stalled"); r.Status != rundir.Passed && !starved {
		t.Errorf("status %d: %+v", r.Status, r.Checks)
	}
	if _, checked := r.Checks[checker.Durability]; !checked || r.Runtime != docker.Name {
		t.Errorf("it ran in %s, with the checks %v", r.Runtime, r.Checks)
	}
	saved, err := rundir.Open(t.Context(), r.Dir, 0)
	check(t, err)
	struck := map[int]bool{}
	for _, e := range saved.Events {
		switch e.Type {
		case trace.Unproven:
			t.Error(e.Text)
		case trace.Start:
			struck[e.Fault] = true
		}
	}
	if len(struck) != len(saved.Variant.Faults) {
		t.Errorf("only the faults %v struck", struck)
	}
	logs, _ := filepath.Glob(filepath.Join(r.Dir, rundir.LogsDir, "n*"))
	for _, name := range logs {
		if log, _ := os.ReadFile(name); !bytes.Contains(log, []byte("init runtime @")) || len(logs) != 3 {
			t.Errorf("%s of %v does not show the second image", name, logs)
		}
	}
}

func TestImageFollowsItsBinary(t *testing.T) {
	testenv.Exclusive(t)
	program, err := os.ReadFile(testenv.Program(t, "true"))
	check(t, err)
	binary := filepath.Join(t.TempDir(), "a $store")
	api := testenv.Docker(t, binary)
	create := func(contents []byte) error {
		check(t, os.WriteFile(binary, contents, 0o700))
		c, err := docker.Runtime{}.Create(t.Context(), cluster.Spec{Nodes: []string{"n1"}, Hosts: cluster.Alike([]string{"n1"}, cluster.Program{Binary: binary})})
		if err != nil {
			return err
		}
		return c.Close()
	}
	check(t, create(program))
	first := testenv.Images(t, api, binary)
	check(t, create(program))
	if again := testenv.Images(t, api, binary); len(first) != 1 || len(again) != 1 || again[0] != first[0] {
		t.Errorf("an unchanged binary had the images %v, and then %v", first, again)
	}
	check(t, create(append(program, 0)))
	if changed := testenv.Images(t, api, binary); len(changed) != 2 {
		t.Errorf("a changed binary has the images %v", changed)
	}
	if err := create([]byte("echo\n")); err == nil || !strings.Contains(err.Error(), "a script that starts with #!") {
		t.Errorf("a file that is no program gave %v", err)
	}
}
