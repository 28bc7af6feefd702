package examples_test

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/filters"

	"github.com/rift-harness/rift"
	"github.com/rift-harness/rift/internal/testenv"
	"github.com/rift-harness/rift/rifttest"
)

// more adds to the example what it leaves out: a job that prepares a node's second
// volume, a service that waits for a health check, a secret, and a hardened container.
const more = `
services:
  etcd1:
    depends_on: {prepare: {condition: service_completed_successfully}}
    volumes: [wal:/wal]
    environment: {ETCD_WAL_DIR: /wal/made}
    entrypoint: [/bin/sh, -c, 'read word </wal/word; echo "the job left $$word"; exec /entrypoint.sh --pre-vote']
    read_only: true
    cap_drop: [ALL]
  prepare:
    image: rift-example-etcd
    user: root
    entrypoint: [/bin/sh, -c, 'echo this >/var/lib/etcd/word']
    volumes: [wal:/var/lib/etcd]
  telltale:
    image: rift-example-etcd
    depends_on: {etcd3: {condition: service_healthy}}
    secrets: [token]
    volumes: [./certs:/certs:ro]
    entrypoint: [/bin/sh, -c]
    command:
      - |
        echo "home $$HOME"; echo x >/certs/x
        for file in /run/secrets/token /certs/node-key.pem /proc/self/status; do while read line; do echo "$$line"; done <$$file; done
        exec etcd --data-dir=/var/lib/etcd/idle
volumes: {wal: }
secrets: {token: {file: token}}
`

func TestCompose(t *testing.T) {
	api := testenv.Docker(t)
	for _, program := range []string{"etcd", "etcdctl", "openssl", "docker"} {
		testenv.Program(t, program)
	}
	dir := copyOut(t, "compose")
	if out, err := exec.Command(filepath.Join(dir, "prepare.sh")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	t.Cleanup(func() {
		if _, err := api.ImagesPrune(context.Background(), filters.NewArgs(filters.Arg("label", "io.rift.image=compose"), filters.Arg("dangling", "false"))); err != nil {
			t.Error(err)
		}
	})
	system, err := os.ReadFile(filepath.Join(dir, "system.yaml"))
	if lines := bytes.Count(system, []byte("\n")); err != nil || lines > 15 {
		t.Fatalf("the system file has %d lines: %v", lines, err)
	}
	system = bytes.Replace(system, []byte("compose.yaml"), []byte("[compose.yaml, more.yaml]\nkinds: {other: {services: [telltale], needs: none}}"), 1)
	for name, text := range map[string]string{"system.yaml": string(system), "more.yaml": more, "token": "open-sesame\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	testenv.Exclusive(t)
	run := rifttest.Run(t, filepath.Join(dir, "wipe.yaml"), rift.Options{})[0].Dir

	var saved string
	err = fs.WalkDir(os.DirFS(run), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var text []byte
			text, err = os.ReadFile(filepath.Join(run, name))
			saved += string(text)
		}
		return err
	})
	key, missing := os.ReadFile(filepath.Join(dir, "certs/node-key.pem"))
	if err != nil || missing != nil {
		t.Fatal(err, missing)
	}
	for _, secret := range []string{"open-sesame", "an-example-token", strings.Split(string(key), "\n")[1]} {
		if strings.Contains(saved, secret) {
			t.Errorf("the run directory has %s", secret)
		}
	}
	for _, sign := range []string{"BEGIN PRIVATE KEY", "Uid:\t1000", "home /var/lib/etcd", "Read-only file system"} {
		if !strings.Contains(saved, sign) {
			t.Errorf("no log has %q", sign)
		}
	}
	if log, _ := os.ReadFile(filepath.Join(run, "logs/etcd1.log")); bytes.Count(log, []byte("the job left this")) != 2 {
		t.Errorf("etcd1 did not find the job's file both at first and after the wipe:\n%.2000s", log)
	}
}
