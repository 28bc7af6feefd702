package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rift-harness/rift/internal/rundir"
)

// unrulyScenario and unrulySystem run a store of one node that is this binary.
// The param `page` names the endpoint that has the `vice`, if it is an endpoint's.
const (
	unrulyScenario = `
system: unruly.yaml
nodes: 1
workload: {clients: 1, mix: {read: 1, write: 1}}
duration: 600ms
`
	unrulySystem = `
binary: self
env: {RIFT_TEST_VICE: "{{.Params.vice}}"}
args: ["{{.Params.page}}", "{{.DataDir}}"]
params: {vice: none, page: none}
ports: {client: 80}
ready: {port: client, path: /ready}
status: {path: /status, term: {json: term}, role: {json: role}}
admin: {compact: {http: {path: /admin}}}
crash: ["panic: the end"]
promises: {election_timeout: 200ms}
client:
  driver: http
  read: {request: "GET /kv/{key}", absent: 404}
  write: {request: "PUT /kv/{key}", body: "{value}"}
`
)

func (m machine) prepareUnruly(t *testing.T, more string) *session {
	s := m.prepare(t, unrulyScenario+more)
	s.write("unruly.yaml", unrulySystem)
	// A child's peak of memory starts at its parent's, which other tests have raised.
	debug.FreeOSMemory()
	s.check(os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	return s
}

func init() {
	if vice := os.Getenv("RIFT_TEST_VICE"); vice != "" {
		log.Fatal(serveUnruly(vice, os.Args[1], os.Args[2]))
	}
}

func serveUnruly(vice, page, dataDir string) error {
	fmt.Println("my data is in", dataDir, "and my environment is", os.Environ())
	host, _ := os.Hostname()
	fmt.Println("my host is", host)
	switch vice {
	case "stubborn":
		signal.Ignore(syscall.SIGTERM)
		// A child, and a daemon whose parent is gone. Each names the data directory.
		for _, script := range []string{`sleep 600; :`, `(sleep 600; :) &`} {
			child := exec.Command("/bin/sh", "-c", script, dataDir)
			child.Stdout, child.SysProcAttr = os.Stdout, &syscall.SysProcAttr{Setsid: true}
			if err := child.Start(); err != nil {
				return err
			}
		}
	case "lines":
		flood(strings.Repeat("x", 1023) + "\n")
	case "one-line":
		flood(strings.Repeat("x", 1024))
	}
	var one sync.Mutex // request for a key at a time
	var written atomic.Bool
	return http.ListenAndServe(":80", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		// Status and reads go wrong only once the cluster is under load.
		case strings.HasPrefix(path, "/"+page) && r.Method != http.MethodPut && (page == "ready" || written.Load()):
			misbehave(vice, w)
		case path == "/status":
			fmt.Fprint(w, `{"term": 1, "role": "leader"}`)
		case strings.HasPrefix(path, "/kv/"):
			one.Lock()
			defer one.Unlock()
			file := filepath.Join(dataDir, filepath.Base(path))
			if r.Method == http.MethodGet {
				http.ServeFile(w, r, file)
			} else if value, err := io.ReadAll(r.Body); err != nil || errors.Join(os.WriteFile(file+".new", value, 0o600), os.Rename(file+".new", file)) != nil {
				w.WriteHeader(http.StatusInternalServerError)
			} else {
				written.Store(true)
			}
		}
	}))
}

// flood logs more than Rift keeps, and then a crash, and carries on.
func flood(kibibyte string) {
	mebibyte := strings.Repeat(kibibyte, 1024)
	for range 300 {
		fmt.Print(mebibyte)
	}
	fmt.Print(strings.Repeat("x", rundir.MaxLogLine-5), "panic: the end") // across a split
}

// misbehave answers a request badly, until the caller hangs up.
func misbehave(vice string, w http.ResponseWriter) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	mebibyte := strings.Repeat("x", 1<<20)
	repeat := func(head, text string, pause time.Duration) {
		_, err := io.WriteString(conn, head)
		for n := 0; err == nil && n < 4096; n++ {
			time.Sleep(pause)
			_, err = io.WriteString(conn, text)
		}
	}
	switch vice {
	case "hang":
		_, _ = io.Copy(io.Discard, conn)
	case "trickle":
		repeat("HTTP/1.1 500 Slow\r\n\r\n", "x", 20*time.Millisecond)
	case "gigabytes":
		repeat("HTTP/1.1 500 Big\r\n\r\n", mebibyte, 0)
	case "garbage":
		fmt.Fprint(conn, mebibyte, "\r\n\r\n")
	case "bloat":
		fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n"+`{"term": "%s", "role": "leader"}`, mebibyte)
	}
}
