package probe

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/workloads"
)

const (
	byLabel  = "  command: [ask]\n  groups: {label: shard}\n  term: {metric: term}\n  role: {metric: role}\n  id: {metric: id}\n  leader: {metric: lead}\n  roles: {0: follower, 2: leader}\n"
	inJSON   = "\n  command: [ask]\n  term: {json: term}\n  role: {json: role}\n  id: {json: id}\n"
	byKey    = "  groups: {json: shards}" + inJSON
	byName   = "  groups: {json: shards, name: shard}" + inJSON
	byMatch  = "  command: [ask]\n  groups: {match: 'shard (\\w+)'}\n  term: {match: 'term (\\d+)'}\n  role: {match: 'is (\\w+)'}\n"
	byColumn = "  query: SELECT\n  groups: {column: shard}\n  term: {column: term}\n  role: {column: role}\n"
	told     = "  term: {driver: true, optional: true}\n  role: {driver: true}\n"
)

type manyGroups struct{ reporter }

func (manyGroups) Statuses(context.Context) ([]workloads.Status, error) {
	return []workloads.Status{{Group: "b", Role: trace.Follower, Missing: "term"}, {Group: "a", Role: trace.Leader, Term: 3}}, nil
}

func (manyGroups) Query(context.Context, string) ([]map[string]string, error) {
	return []map[string]string{{"shard": "a", "term": "3", "role": "leader"}, {"shard": "b", "role": "follower"}}, nil
}

// watchPages gives a node's samples of each page in turn.
func watchPages(t testing.TB, status string, pages ...string) (got []string) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	target := Target{Target: workloads.Target{Node: "n1"}, Client: manyGroups{}, Running: func() bool { return true }}
	target.Command = func(time.Duration) ([]byte, error) {
		if len(pages) == 0 {
			stop()
			return nil, nil
		}
		page := pages[0]
		pages = pages[1:]
		return []byte(page), nil
	}
	asksClient := len(pages) == 0
	New(withStatus(t, status), []workloads.Member{{Name: "n1", Address: "10.0.0.1"}}, time.Now()).Watch(ctx, target, func(s trace.Sample) {
		if got = append(got, strings.Join(strings.Fields(fmt.Sprint(s.Group, " ", s.Role, " ", s.Term, " ", s.Leader, " ", s.Error)), " ")); asksClient {
			stop()
		}
	})
	return got
}

func TestGroups(t *testing.T) {
	const a = `"a": {"term": 3, "role": "leader"}`
	for _, c := range []struct {
		name, status string
		pages        []string
		want         string
	}{
		{"a label", byLabel, []string{"id 7\nterm{shard=\"a\"} 3\nterm{shard=\"b\"} 5\nrole{shard=\"a\"} 2\nrole{shard=\"b\"} 0\nlead{shard=\"a\"} 7\nlead{shard=\"b\"} 8\n"}, "a leader 3 n1; b follower 5"},
		{"a missing label", byLabel, []string{"role 2\n"}, "a group without a name"},
		{"an object", byKey, []string{`{"id": 1, "shards": {` + a + `, "b": {"term": 5, "role": "follower"}}}`}, "a leader 3; b follower 5"},
		{"an array", byName, []string{`{"shards": [{"shard": 9, "id": 1, "term": 3, "role": "leader"}]}`}, "9 leader 3"},
		{"a name twice", byKey, []string{`{"shards": {` + a + "," + a + `}}`}, `group "a" twice`},
		{"no group", byKey, []string{`{}`}, "shows no group"},
		{"too many", byMatch, []string{strings.Repeat("shard a ", 1000)}, "more than 64 groups"},
		{"matches lend nothing to each other", byMatch, []string{"shard a term 3 is leader\nshard b is candidate\nshard c term 4 is follower"}, "a leader 3; b candidate 0 store.yaml:7: term: nothing matches"},
		{"a group that goes", byMatch, []string{"shard a term 3 is leader shard b term 1 is leader", "shard a term 3 is leader", "shard a term 4 is leader"}, "b 0 " + trace.GroupGone + "; a leader 4"},
		{"a query", byColumn, nil, "a leader 3; b follower 0 store.yaml:7: term: the query gave no value for term"},
		{"rows that are not divided", "  query: SELECT\n  role: {column: role}\n", nil, "the query gave 2 rows"},
		{"the driver", told, nil, "b follower 0; a leader 3"},
	} {
		if got := strings.Join(watchPages(t, c.status, c.pages...), "; "); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func FuzzDivide(f *testing.F) {
	f.Add([]byte("role{shard=\"a\"} 2\nshard a is leader"))
	f.Add([]byte(`{"shards": [{"shard": 9, "term": 3, "role": "leader"}]}`))
	var probes []*Probe
	for _, status := range []string{byLabel, byKey, byName, byMatch} {
		probes = append(probes, New(withStatus(f, status), nil, time.Now()))
	}
	f.Fuzz(func(t *testing.T, page []byte) {
		for _, p := range probes {
			parts, _ := p.divide(answer{sources: sources{page: page, matches: p.matches}})
			for _, part := range parts {
				if s := p.read("n1", part, time.Now()); s.Group == "" || (s.Error == "" && s.Role == "") {
					t.Errorf("%q gave %+v", page, s)
				}
			}
		}
	})
}
