package bench

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/retry"
	"github.com/rift-harness/rift/internal/testenv"
)

// composeNode has what Rift's nodes have: the image, a volume, and no
// way out of the network, for names either.
const composeNode = `
  %[1]s:
    image: %[2]q
    entrypoint: [%[3]q, --name=%[1]s, "--peers=n1=n1:7000,n2=n2:7000,n3=n3:7000", "--client-listen=%[1]s:7001", --data-dir=/data]
    environment: {RIFT_PROCESS: riftkv}
    volumes: [/data]
    dns: 127.0.0.1`

// BenchmarkDocker takes turns between Rift and docker-compose, on three riftkv
// nodes from one cached image. Rift's time is the whole command less the time
// under load, so it includes the wait for a leader, the check and the report.
// Compose's is `up -d` and `down` alone, of nodes that end at once on SIGTERM.
// Rift also starts the same Compose file, until its nodes serve.
func BenchmarkDocker(b *testing.B) {
	const scenario = "{nodes: 3, duration: 1s}"
	compose, rift := testenv.Program(b, "docker-compose"), testenv.Rift(b)
	api := testenv.Docker(b, rift)
	startRun(b, rift, "docker", scenario).wait() // builds the image
	images := testenv.Images(b, api, rift)
	if len(images) != 1 {
		b.Fatalf("the images of %s are %v", rift, images)
	}
	text := "version: '2.4'\nnetworks: {default: {internal: true}}\nservices:"
	for _, node := range []string{"n1", "n2", "n3"} {
		text += fmt.Sprintf(composeNode, node, images[0], rift)
	}
	file := filepath.Join(b.TempDir(), "compose.yaml")
	check(b, os.WriteFile(file, []byte(text), 0o600))
	system := filepath.Join(filepath.Dir(file), "system.yaml")
	check(b, os.WriteFile(system, []byte("{compose: compose.yaml, ports: {client: 7001}, client: {driver: riftkv}}"), 0o600))
	project := func(args ...string) []string {
		return append([]string{"--file", file, "--project-name", fmt.Sprint("riftbench", os.Getpid())}, args...)
	}
	b.Cleanup(func() { timeCommand(b, compose, project("down")...) })

	t := timings{}
	for b.Loop() {
		for range rounds {
			r := startRun(b, rift, "docker", scenario).wait()
			start, stop := r.at(trace.Ready), r.took-r.at(trace.Healed)
			t.add("rift-start", start)
			t.add("rift-stop", stop)
			t.add("rift", start+stop)

			t.add("rift-compose-start", startRun(b, rift, "docker", fmt.Sprintf("{system: %q, duration: 1s}", system)).wait().at(trace.Ready))

			up := timeCommand(b, compose, project("up", "-d")...)
			awaitLeader(b, compose, project("logs"))
			down := timeCommand(b, compose, project("down")...)
			t.add("compose-up", up)
			t.add("compose-down", down)
			t.add("compose", up+down)
		}
	}
	t.report(b)
	testenv.AtMost(b, "of-compose", t.ms("rift")/t.ms("compose"), 0.5)
	testenv.AtMost(b, "of-compose-up", t.ms("rift-compose-start")/t.ms("compose-up"), 1)
}

// awaitLeader shows, off the clock, that compose started a working cluster.
func awaitLeader(b *testing.B, compose string, logs []string) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.Context(), 30*time.Second)
	defer cancel()
	check(b, retry.Until(ctx, 100*time.Millisecond, func() error {
		out, err := exec.Command(compose, logs...).CombinedOutput()
		if err == nil && !bytes.Contains(out, []byte("became leader")) {
			err = fmt.Errorf("compose's nodes elected no leader: %s", out)
		}
		return err
	}))
}
