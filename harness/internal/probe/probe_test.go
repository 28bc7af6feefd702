package probe

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/workloads"
)

func withStatus(t testing.TB, status string) *system.System {
	s, err := system.Parse("store.yaml", []byte("binary: store\nports: {client: 80}\nclient: {driver: riftkv}\nstatus:\n"+status))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

const (
	metrics = "  path: /\n  term: {metric: 'term{shard=\"1\"}'}\n  role: {metric: role}\n  roles: {2: leader}\n"
	object  = "  path: /\n  term: {json: raft.term}\n  role: {json: raft.state}\n  id: {json: raft.id}\n  leader: {json: raft.lead}\n  nobody: 0\n"
	logs    = "  term: {log: 'at term (\\d+)'}\n  role: {log: 'became (\\w+)'}\n"
	driver  = "  role: {driver: true}\n  leader: {driver: true}\n"
)

type reporter workloads.Status

func (r reporter) Status(context.Context) (workloads.Status, error) { return workloads.Status(r), nil }

func (reporter) Close() error { return nil }

func TestSample(t *testing.T) {
	for _, c := range []struct {
		name, status, page string
		log                []string
		want               trace.Sample
		fails              string
	}{
		{name: "metrics", status: metrics, page: "# TYPE term gauge\r\nterm{shard=\"2\"} 9\r\nterm{a=\"b\",shard=\"1\"} 1.5403e+04\r\nterms 1\r\nrole 2",
			want: trace.Sample{Term: 15403, Role: trace.Leader}},
		{name: "a missing metric", status: metrics, page: "raft_term 3\nrole 2\n", fails: `store.yaml:6: term: the page has no metric term{shard="1"}; it has raft_term, role`},
		{name: "two series", status: metrics, page: "term{shard=\"1\"} 3\nrole{a=\"1\"} 2\nrole{a=\"2\"} 2\n", fails: "2 series of role"},
		{name: "a role that is not listed", status: metrics, page: "term{shard=\"1\"} 3\nrole 7\n", fails: `store.yaml:7: role: the node says "7"`},
		{name: "json", status: object, page: `{"raft": {"term": 18446744073709551615, "state": "Leader", "id": "a1", "lead": "a1"}}`,
			want: trace.Sample{Term: 1<<64 - 1, Role: trace.Leader, Leader: "n1"}},
		{name: "a leader by address", status: object, page: `{"raft": {"term": 2, "state": "follower", "id": "a1", "lead": "10.0.0.2:80"}}`,
			want: trace.Sample{Term: 2, Role: trace.Follower, Leader: "n2"}},
		{name: "no leader", status: object, page: `{"raft": {"term": 2, "state": "candidate", "id": "a1"}}`, want: trace.Sample{Term: 2, Role: trace.Candidate}},
		{name: "a node that is stopping", status: object, page: `{"raft": {"term": 0, "state": "follower", "id": "0", "lead": "0"}}`, fails: "no id"},
		{name: "a missing key", status: object, page: `{"status": {}}`, fails: `its keys are ["status"]`},
		{name: "not json", status: object, page: "<html>", fails: "not JSON"},
		{name: "an endless page", status: object, page: strings.Repeat(" ", maxPage+1), fails: "is over"},
		{name: "logs", status: logs, log: []string{"became follower at term 1", "hello", "became candidate at term 2"}, want: trace.Sample{Term: 2, Role: trace.Candidate}},
		{name: "a silent log", status: logs, fails: "no log line has matched"},
		{name: "the driver", status: driver, want: trace.Sample{Role: trace.Follower, Leader: "n2"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, c.page) }))
			defer server.Close()
			p := New(withStatus(t, c.status), []workloads.Member{{Name: "n1", Address: "10.0.0.1"}, {Name: "n2", Address: "10.0.0.2"}}, time.Now())
			p.Logged("n1", []byte("became leader at term 99"))
			p.Forget("n1")
			for _, line := range c.log {
				p.Logged("n1", []byte(line))
			}

			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			var got trace.Sample
			p.Watch(ctx, Target{
				Target: workloads.Target{Node: "n1", Address: server.Listener.Addr().String(), Dial: new(net.Dialer).DialContext},
				Client: reporter{Role: trace.Follower, Leader: "n2"}, Running: func() bool { return true },
			}, func(s trace.Sample) { got = s; stop() })

			c.want.Node, c.want.Time = "n1", got.Time
			if c.fails != "" && !strings.Contains(got.Error, c.fails) {
				t.Errorf("got %+v, want an error with %q", got, c.fails)
			} else if c.fails == "" && got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("term{shard=\"1\"} 3\nrole 2\n"))
	f.Add([]byte(`{"raft": {"term": 2, "state": "follower", "id": "a1"}}`))
	systems := []*system.System{withStatus(f, metrics), withStatus(f, object)}
	f.Fuzz(func(t *testing.T, page []byte) {
		for _, s := range systems {
			if r, err := parse(s, sources{page: page}); err == nil && r.role == "" && !slices.Contains(r.missing, "role") {
				t.Errorf("%q gave a reading that neither has a role nor says so", page)
			}
		}
	})
}
