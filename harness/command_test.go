package harness

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/retry"
	"github.com/rift-harness/rift/internal/scenario"
)

// A guestHost is the cluster in memory, with a function in the place of a command.
type guestHost struct {
	*memory
	script  func(*guestHost) (exit string)
	env     map[string]string
	killed  context.Context
	kill    context.CancelFunc
	packets atomic.Int64
}

func (g *guestHost) Create(ctx context.Context, spec cluster.Spec) (cluster.Cluster, error) {
	_, err := g.memory.Create(ctx, spec)
	g.killed, g.kill = context.WithCancel(ctx)
	return g, err
}

func (g *guestHost) StartGuest(guest cluster.Guest) (io.ReadCloser, func() (string, error), error) {
	g.env = map[string]string{}
	for _, entry := range guest.Env {
		name, value, _ := strings.Cut(entry, "=")
		g.env[name] = value
	}
	return io.NopCloser(strings.NewReader("testing " + g.env["RIFT_NODES"])), func() (string, error) { return g.script(g), nil }, nil
}

func (g *guestHost) GuestPackets() (int, error) { return int(g.packets.Swap(0)), nil }

func (g *guestHost) SignalGuest(cluster.Signal) error {
	g.kill()
	return nil
}

// talk sends packets for some time, or until a file exists.
func (g *guestHost) talk(length time.Duration, file string) {
	for end := time.Now().Add(length); time.Now().Before(end) && retry.Sleep(g.killed, 20*time.Millisecond); {
		if _, err := os.Stat(file); err == nil {
			return
		}
		g.packets.Add(1)
	}
}

func TestACommandAsTheWorkload(t *testing.T) {
	talks := func(length time.Duration, exit string) func(*guestHost) string {
		return func(g *guestHost) string {
			g.talk(length, "")
			return exit
		}
	}
	writes := func(text string) func(*guestHost) string {
		return func(g *guestHost) string {
			g.talk(time.Hour, g.env["RIFT_STOP"])
			if text != "" && os.WriteFile(g.env["RIFT_HISTORY"], []byte(text), 0o666) != nil {
				return "exit status 1"
			}
			return trace.Success
		}
	}
	op := func(f string, value int) string {
		return fmt.Sprintf("0 :invoke :%s %d\n0 :ok :%[1]s %[2]d\n", f, value)
	}
	sound := strings.Repeat(op("write", 1)+op("read", 1), 10)
	const register = "history: register"
	for name, c := range map[string]struct {
		settings string
		script   func(*guestHost) string
		check    checker.Name
		want     checker.Verdict
		says     string
	}{
		"it outlasts the faults": {"", talks(3*time.Second, trace.Success), checker.Command, checker.Valid, "in 1 run"},
		"faults wait for it": {"", func(g *guestHost) string {
			time.Sleep(10 * time.Second)
			return talks(3*time.Second, trace.Success)(g)
		}, checker.Evidence, checker.Valid, "2 faults"},
		"it ends early":  {"", talks(time.Second, trace.Success), checker.Evidence, checker.Unknown, "before fault 2"},
		"it is repeated": {"repeat: true", talks(300*time.Millisecond, trace.Success), checker.Command, checker.Valid, "runs"},
		"it falls silent": {"", func(g *guestHost) string {
			g.talk(100*time.Millisecond, "")
			time.Sleep(5 * time.Second)
			return trace.Success
		}, checker.Evidence, checker.Unknown, "before fault 1"},
		"it fails":             {"repeat: true", talks(600*time.Millisecond, "exit status 3"), checker.Command, checker.Invalid, "exit status 3"},
		"it fails at once":     {"", talks(100*time.Millisecond, "exit status 3"), checker.Command, checker.Invalid, "before any fault"},
		"it never ends":        {"patience: 2s", talks(time.Hour, trace.Success), checker.Command, checker.Unknown, "still running 2s after"},
		"it sends nothing":     {"repeat: true", talks(0, trace.Success), checker.Evidence, checker.Unknown, "before it sent anything"},
		"a sound history":      {register, writes(sound), checker.CommandHistory, checker.Valid, ""},
		"a stale read":         {register, writes(sound + op("write", 2) + op("read", 1)), checker.CommandHistory, checker.Invalid, "read"},
		"no history":           {register, writes(""), checker.CommandHistory, checker.Unknown, "wrote nothing"},
		"a garbled history":    {register, writes("{]\n"), checker.CommandHistory, checker.Unknown, "line 1"},
		"a history of writes":  {register, writes(strings.Repeat(op("write", 1), 30)), checker.CommandHistory, checker.Unknown, "nothing was read"},
		"a history of reads":   {register, writes(strings.Repeat("0 :invoke :read nil\n0 :ok :read nil\n", 30)), checker.CommandHistory, checker.Unknown, ""},
		"a short history":      {register, writes(op("write", 1) + op("read", 1)), checker.CommandHistory, checker.Unknown, "too few"},
		"a history is cut off": {register, writes(sound + "0 :inv"), checker.CommandHistory, checker.Unknown, "cut off"},
		"the wrong model":      {"history: list-append", writes(sound), checker.CommandHistory, checker.Unknown, "cannot be checked"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, g := t.TempDir(), &guestHost{memory: &memory{}, script: c.script}
			file := filepath.Join(dir, "scenario.yaml")
			text := fmt.Sprintf("system: memory\nduration: 2s\nworkload: {name: command, command: [%q], %s}\n", os.Args[0], c.settings) +
				"faults: [{at: 500ms, for: 200ms, kill: {node: n3}}, {at: 1500ms, for: 200ms, kill: {node: n2}}]"
			if err := os.WriteFile(file, []byte(text), 0o666); err != nil {
				t.Fatal(err)
			}
			variants, err := scenario.Loader{Systems: map[string][]byte{"memory": []byte(memorySystem)}, Set: []string{"seed=1"}}.Load(file)
			if err != nil {
				t.Fatal(err)
			}
			job := Job{Variant: variants[0], Runtime: g, Driver: g.driver, Dir: filepath.Join(dir, "run")}
			saved, result := judged(t, job)
			got := result.Checks[c.check]
			if result.AsExpected != (c.want == checker.Valid) || got.Verdict != c.want || !strings.Contains(got.Summary, c.says) {
				t.Errorf("the run has %v, and %s is %s: %s", result.Unmet, c.check, got.Verdict, got.Summary)
			}
			var output string
			if err := saved.ReadLog(trace.Clients, func(_ time.Duration, text string) { output = text }); output != "testing n1,n2,n3" {
				t.Errorf("its saved output ends with %q: %v", output, err)
			}
			if settings, _ := saved.Variant.Settings().Command(); settings.Dir != dir {
				t.Errorf("a replay would run it in %s", settings.Dir)
			}
		})
	}
}
