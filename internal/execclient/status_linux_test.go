package execclient_test

import (
	"slices"
	"testing"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/execclient"
	"github.com/rift-harness/rift/workloads"
)

func TestStatusAndGroups(t *testing.T) {
	const program = `echo '{"can": ["write", "status"]}'
read l; echo '{"id": 1, "type": "ok", "value": [{"group": "a", "role": "leader", "term": 3, "leader": 1, "id": 1}, {"group": "b", "role": "follower"}]}'
read l; echo '{"id": 2, "type": "ok", "group": "b"}'
read l; echo '{"id": 3, "type": "info"}'
read l; echo '{"id": 4, "type": "info"}'
read l; echo '{"id": 5, "type": "ok", "value": "leader"}'`
	c, err := execclient.Driver([]string{"sh", "-c", program}, t.TempDir())(workloads.Target{})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	got, err := workloads.Statuses(t.Context(), c)
	if want := []workloads.Status{
		{Group: "a", Role: trace.Leader, Term: 3, ID: "1", Leader: "1", Missing: "time"},
		{Group: "b", Role: trace.Follower, Missing: "id leader term time"},
	}; err != nil || !slices.Equal(got, want) {
		t.Errorf("the statuses are %+v, %v", got, err)
	}
	for _, step := range [][2]string{{"k0", "b"}, {"k1", ""}, {"k0", "b"}} {
		err := c.(workloads.Register).Write(t.Context(), step[0], "1")
		if group := c.(workloads.Grouped).LastGroup(); group != step[1] {
			t.Errorf("a write of %s went to group %q, with %v", step[0], group, err)
		}
	}
	if _, err := workloads.Statuses(t.Context(), c); err == nil {
		t.Error("a word was taken for a status")
	}
}
