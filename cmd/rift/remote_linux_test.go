package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/docker/docker/api/types/container"

	"github.com/rift-harness/rift/internal/testenv"
)

// throughContext has a session reach Docker by a context, over a connection that cut
// breaks, and as it would a daemon on another machine.
func (s *session) throughContext() (cut func()) {
	socket := filepath.Join(s.dir, "d")
	listener, err := net.Listen("unix", socket)
	s.check(err)
	ctx, cut := context.WithCancel(s.Context())
	context.AfterFunc(ctx, func() { listener.Close() })
	pass := func(to, from net.Conn) {
		defer to.Close()
		defer context.AfterFunc(ctx, func() { to.Close() })()
		_, _ = io.Copy(to, from) // Either end may hang up.
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			if far, err := s.docker.Dialer()(ctx); err == nil {
				go pass(near, far)
				go pass(far, near)
			}
		}
	}()
	meta := fmt.Sprintf("config/contexts/meta/%x", sha256.Sum256([]byte("far")))
	s.check(os.MkdirAll(filepath.Join(s.dir, meta), 0o700))
	s.write("config/config.json", `{"currentContext": "far"}`)
	s.write(meta+"/meta.json", fmt.Sprintf(`{"Endpoints": {"docker": {"Host": "unix://%s"}}}`, socket))
	s.env = []string{"DOCKER_HOST=", "DOCKER_CONTEXT=", "DOCKER_CONFIG=" + filepath.Join(s.dir, "config"), "RIFT_DOCKER_STREAM=1"}
	return cut
}

const remoteScenario = `
workload: {name: set, clients: 3}
params: {bug: no-fsync}
duration: 1500ms
faults:
  - {at: 100ms, for: 200ms, partition: {from: clients, to: all}}
  - {at: 500ms, for: 50ms, when: {event: function, match: 'wal\.', node: n2}, pause: {node: trigger}}
  - {at: 1s, for: 100ms, power-loss: {node: all}}
expect: [durability]
allow: [linearizable, terms, one-leader]
`

func TestAnotherMachine(t *testing.T) {
	binary, err := exec.LookPath("rift")
	if err != nil {
		t.Fatal(err)
	}
	m := machine{runtime: "docker", docker: testenv.Docker(t, binary)}
	testenv.Exclusive(t)
	whole := m.prepare(t, remoteScenario)
	whole.throughContext()
	whole.run().wantExit(0, "as expected")
	whole.wantNothingLeft()

	lost := m.prepare(t, cutScenario)
	cut := lost.throughContext()
	lost.run("--set=duration=1h").awaitWork()
	cut()
	lost.wantExit(2, "was lost")
	lost.await("the nodes to stop by themselves", func() bool {
		running, err := m.docker.ContainerList(t.Context(), container.ListOptions{})
		return err == nil && !slices.ContainsFunc(running, func(c container.Summary) bool { return lost.owns(c.Labels) })
	})
	if status, output := lost.inspect("check", "runs"); status < 2 || lost.succeeded() == 0 {
		t.Errorf("%d operations were saved, and the check gave %d:\n%s", lost.succeeded(), status, output)
	}
	if output, err := exec.Command("rift", "clean").CombinedOutput(); err != nil {
		t.Errorf("rift clean: %v: %s", err, output)
	}
	lost.wantNothingLeft()
}
