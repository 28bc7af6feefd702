package etcd

import (
	"context"
	"strconv"
	"strings"

	"github.com/rift-harness/rift/workloads"
)

// etcd can neither append nor add, so both are loops of compare-and-set.
const (
	listPrefix    = "list/"
	counterPrefix = "counter/"
)

// Append keeps a list as one line for each element.
func (c *client) Append(ctx context.Context, key string, element workloads.Value) error {
	return c.update(ctx, listPrefix+key, func(old workloads.Value) (workloads.Value, error) { return old + element + "\n", nil })
}

func (c *client) List(ctx context.Context, key string) ([]workloads.Value, error) {
	lines, err := c.value(ctx, listPrefix+key)
	return listOf(lines), err
}

func listOf(lines workloads.Value) (list []workloads.Value) {
	for line := range strings.Lines(string(lines)) {
		list = append(list, workloads.Value(strings.TrimSuffix(line, "\n")))
	}
	return list
}

func (c *client) Increment(ctx context.Context, key string, by int64) error {
	return c.update(ctx, counterPrefix+key, func(old workloads.Value) (workloads.Value, error) {
		count, err := countOf(old)
		return workloads.Value(strconv.FormatInt(count+by, 10)), err
	})
}

func (c *client) Count(ctx context.Context, key string) (int64, error) {
	value, err := c.value(ctx, counterPrefix+key)
	if err != nil {
		return 0, err
	}
	return countOf(value)
}

func countOf(value workloads.Value) (int64, error) {
	if value == workloads.Absent {
		return 0, nil
	}
	return strconv.ParseInt(string(value), 10, 64)
}

// update changes a key's value. It tries again only after a clear rejection,
// and until ctx ends.
func (c *client) update(ctx context.Context, key string, change func(workloads.Value) (workloads.Value, error)) error {
	old, err := c.value(ctx, key)
	for err == nil {
		var next workloads.Value
		if next, err = change(old); err != nil {
			break
		}
		var swapped bool
		if swapped, old, err = c.swap(ctx, key, old, next); swapped || err != nil {
			return err
		}
	}
	return workloads.NotApplied(err)
}
