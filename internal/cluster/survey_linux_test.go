package cluster_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis"
)

func add(path, text string) Call {
	return Call{Op: "append", Path: path, Data: []byte(text), Mode: 0o666}
}

// A habit is how a store uses files. A path that starts with @ is outside the
// data directory.
type habit struct {
	start, load []Call
	missed      string // how the impact's text ends, if the data is not in the directory
}

const logLine = "2026-01-02 10:11:12 added 1\n"

var habits = map[string]habit{
	"only a pid file":   {[]Call{add("pid", "1")}, nil, "which held only pid"},
	"beside a pid file": {[]Call{add("pid", "1")}, []Call{add("@/set", "1\n")}, "/set"},
	"beside a log":      {nil, []Call{add("server.log", "added 1\n"), add("@/set", "1\n"), add("@/gc.log", logLine)}, "/set"},
	"beside an identity": {[]Call{add("id", "n1")},
		[]Call{add("@/set.tmp", "1\n"), {Op: "rename", Path: "@/set.tmp", To: "@/set"}}, "/set"},
	"through a link":      {[]Call{{Op: "symlink", Path: "sub", To: "@"}}, []Call{add("sub/set", "1\n")}, "/set"},
	"beside a checkpoint": {nil, []Call{add("checkpoint", "7\n"), add("@/1.bin", "1\n2\n3\n")}, "/1.bin"},
	"its WAL is apart":    {nil, []Call{add("db", "\x00"), add("@/wal", "\x00")}, "/wal"},

	"logs elsewhere":       {nil, []Call{add("store.log", "1\n"), add("@/server.log", "added 1\n"), add("@/log", logLine)}, ""},
	"logs of queries":      {nil, []Call{add("set", "1\n"), add("@/db-queries.log", "add 1\n"), add("@/db-queries.log.gz", "\x1f\x8b\x00")}, ""},
	"temporary files":      {nil, []Call{add("set", "1\n"), add("@/tmp7.db", "\x00"), add("@/sort", "1\n"), add("@/db", "\x00"), {Op: "remove", Path: "@/db"}}, ""},
	"an idle follower":     {[]Call{add("wal", ""), add("@/settings", "x")}, []Call{add("@/server.log", "a heartbeat\n")}, ""},
	"data that has times":  {nil, []Call{add("events", logLine), add("@/server.log", logLine)}, ""},
	"data in its own name": {nil, []Call{{Op: "symlink", Path: "key", To: "value"}}, ""},
}

// live starts a store of that habit on n1, and puts it under load.
func (s stage) live(t *testing.T, h habit) puppet {
	outside := fmt.Sprint("/tmp/outside", time.Now().UnixNano()) // A node's /tmp is its own.
	p := s.raise(t, "n1", 0)
	t.Cleanup(p.kill)
	if p.do(Call{Op: "mkdir", Path: outside, Mode: 0o777}); s.Runtime() == "docker" {
		// Images' entry scripts give up root, which hides a process from most others.
		p.do(Call{Op: "become", Mode: 1000})
	}
	do := func(calls []Call) {
		for _, c := range calls {
			c.Path, c.To = strings.Replace(c.Path, "@", outside, 1), strings.Replace(c.To, "@", outside, 1)
			p.do(c)
		}
	}
	do(h.start)
	check(t, s.Mark("n1"))
	do(h.load)
	return p
}

func (h habit) want(t *testing.T, fault string, impact trace.Impact) {
	t.Helper()
	if (impact.Met == 0) != (h.missed != "") || !strings.HasSuffix(impact.Text, h.missed) {
		t.Errorf("%s has the impact %+v", fault, impact)
	}
}

func TestAFaultThatMissesTheDataHasNotBitten(t *testing.T) {
	for _, name := range runtimes {
		t.Run(name, func(t *testing.T) {
			runtime := need(t, name)
			plain, served := newStage(t, runtime, cluster.Spec{Watch: true}), newStage(t, runtime, cluster.Spec{Disks: true})
			for name, h := range habits {
				t.Run(name, func(t *testing.T) {
					plain.live(t, h).kill()
					if h.missed != "" {
						h.want(t, "corruption", must(plain.once("n1", nemesis.Damage{}))(t))
					}
					h.want(t, "a wipe", must(plain.once("n1", nemesis.WipeDisk{}))(t))

					served.live(t, h).kill()
					h.want(t, "a power loss", must(served.once("n1", nemesis.LosePower{}))(t))
					if h.missed == "" { // the first has left the directory empty
						h.want(t, "a second power loss", must(served.once("n1", nemesis.LosePower{}))(t))
					}
					must(served.once("n1", nemesis.WipeDisk{}))(t)
				})
			}
			t.Run("a stall", func(t *testing.T) {
				undo := must(served.hold("n1", nemesis.Stall{Delay: 1}))(t)
				h := habits["beside a log"]
				served.live(t, h)
				h.want(t, "a stall", must(undo())(t))
			})
			t.Run("an identity that each start rewrites", func(t *testing.T) {
				h := habits["beside an identity"]
				plain.live(t, h).kill()
				p := plain.raise(t, "n1", 0)
				p.do(add("id", "again"))
				p.kill()
				h.want(t, "a wipe", must(plain.once("n1", nemesis.WipeDisk{}))(t))
			})
		})
	}
}
