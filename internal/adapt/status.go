package adapt

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/workloads"
)

// Status is the call that asks for the node's part in each of its Raft groups.
const Status F = "status"

// A reporter is a client whose carrier has the call Status.
type reporter struct{ client }

func (r reporter) Statuses(ctx context.Context) ([]workloads.Status, error) {
	a, err := r.Carry(ctx, Call{F: Status})
	return a.Statuses, err
}

// LastGroup is "" unless the carrier knows.
func (c client) LastGroup() string {
	if g, ok := c.Carrier.(workloads.Grouped); ok {
		return g.LastGroup()
	}
	return ""
}

// parseStatuses reads one object, or a list with one for each group.
func parseStatuses(found gjson.Result) (a Answer, err error) {
	for _, item := range found.Array() {
		if !item.IsObject() {
			return a, fmt.Errorf(`a status is an object such as {"role": "leader", "term": 3}, or a list of them, not %.100s`, found.Raw)
		}
		var missing []string
		field := func(key string) string {
			value := item.Get(key)
			if value.Type == gjson.Null {
				missing = append(missing, key)
			}
			return value.String()
		}
		s := workloads.Status{Group: item.Get("group").String(), Role: trace.Role(field("role")), ID: field("id"), Leader: field("leader")}
		if term := field("term"); term != "" {
			if s.Term, err = strconv.ParseUint(term, 10, 64); err != nil {
				return a, fmt.Errorf("a term is a whole number, not %.40q", term)
			}
		}
		if seconds, err := strconv.ParseFloat(field("time"), 64); err == nil {
			s.Time = time.UnixMicro(int64(seconds * 1e6))
		}
		s.Missing = strings.Join(missing, " ")
		a.Statuses = append(a.Statuses, s)
	}
	return a, nil
}
