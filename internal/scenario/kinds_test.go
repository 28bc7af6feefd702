package scenario_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rift-harness/rift"
	"github.com/rift-harness/rift/internal/testenv"
	"github.com/rift-harness/rift/rifttest"
)

// twoKinds is one riftkv node with a second program, which starts after two nodes of another kind.
const twoKinds = `
binary: self
name: store
env: {RIFT_PROCESS: riftkv}
ports: {client: 8000}
args: [--name=n1, "--peers=n1={{.Address}}:7000", "--client-listen={{.Address}}:8000", "--data-dir={{.DataDir}}", --election-timeout=100ms]
processes: [{binary: ./tell.sh, args: ['{{list .Kinds.aide "{name}"}}']}]
after: [aide]
client: {driver: riftkv}
kinds:
  Aide: {count: 2, binary: ./tell.sh, args: [n1], mounts: ["shown:/tmp/shown"], user: "1234", ready: {log: ^done}}
`

const tell = `#!/bin/sh
echo "told $1, finds $(getent hosts aide2), as $(id -u)"
for dir in /tmp /dev/shm; do (set -C; echo >$dir/%s) || echo "$dir is shared"; done
cat /tmp/shown && echo >/tmp/shown
(setsid sh -c 'while sleep 0.05; do echo tick $$; done' &)
sleep 0.2
echo done
exec sleep 60
`

const programFaults = `
system: system.yaml
nodes: 1
duration: 1500ms
faults:
  - {at: 100ms, for: 500ms, kill: {node: main, program: tell.sh}}
  - {at: 200ms, for: 100ms, pause: {node: 1 aide}}
  - {at: 900ms, for: 100ms, pause: {node: n1, program: store}}
`

func TestKindsOfNodesAndTheirPrograms(t *testing.T) {
	testenv.Sandbox(t)
	testenv.Docker(t)
	for _, runtime := range []string{"sandbox", "docker"} {
		t.Run(runtime, func(t *testing.T) {
			dir := t.TempDir()
			testenv.Docker(t, filepath.Join(dir, "tell.sh"))
			mark := "mark-" + filepath.Base(filepath.Dir(dir))
			for name, text := range map[string]string{"system.yaml": twoKinds, "tell.sh": fmt.Sprintf(tell, mark), "s.yaml": programFaults, "shown": "a mounted file\n"} {
				if err := errors.Join(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755), os.Chmod(dir, 0o755)); err != nil {
					t.Fatal(err)
				}
			}
			testenv.Exclusive(t)
			run := rifttest.Run(t, filepath.Join(dir, "s.yaml"), rift.Options{Runtime: runtime})[0].Dir
			logs := map[string]string{}
			for _, node := range []string{"n1", "aide1", "aide2"} {
				text, err := os.ReadFile(filepath.Join(run, "logs", node+".log"))
				if logs[node] = string(text); err != nil || (node != "n1" && strings.Contains(logs[node], "is shared")) {
					t.Fatalf("%v: %s", err, text)
				}
			}
			for node, pattern := range map[string]string{
				"aide1": `(?s)told n1, finds 10.77.0.13 +aide2, as 1234.*a mounted file.*(Read-only file system|Permission denied)`,
				"n1":    `(?s)\[tell.sh\] told aide1,aide2.*\[tell.sh\] told aide1,aide2`,
			} {
				if !regexp.MustCompile(pattern).MatchString(logs[node]) {
					t.Errorf("the log of %s does not match %s:\n%s", node, pattern, logs[node])
				}
			}
			// The daemon of the first start has ended with its program.
			_, second, _ := strings.Cut(logs["n1"][strings.LastIndex(logs["n1"], "told aide1"):], "\n")
			if old := regexp.MustCompile(`tick \d+\n`).FindString(strings.TrimSuffix(logs["n1"], second)); old != "" && strings.Contains(second, old) {
				t.Errorf("the kill missed a daemon:\n%s", logs["n1"])
			}
			var first, ready float64
			_, _ = fmt.Sscan(logs["n1"], &first) // A failure leaves 0, which fails below.
			_, _ = fmt.Sscan(regexp.MustCompile(`\S+ done`).FindString(logs["aide2"]), &ready)
			if ready == 0 || first < ready || !strings.Contains(logs["n1"], "[store] ") {
				t.Errorf("n1 started at %v, and aide2 was ready at %v:\n%s", first, ready, logs["n1"])
			}
			if _, err := os.Stat("/tmp/" + mark); err == nil {
				t.Error("a node wrote to this machine's /tmp")
			}
		})
	}
}
