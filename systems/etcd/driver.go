// Package etcd is Rift's driver for etcd, on the official client. Of Rift it
// imports only workloads and checker/trace.
package etcd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rift-harness/rift/workloads"
)

const (
	registerPrefix = "register/"
	setPrefix      = "set/"
)

// Driver returns a client of one etcd member, for every workload and for admin
// actions. With the option serializable_reads set to "true", the member
// answers reads from its own copy, which may be stale.
func Driver(t workloads.Target) (workloads.Client, error) {
	var serializable bool
	for _, name := range slices.Sorted(maps.Keys(t.Options)) {
		value := t.Options[name]
		if name != "serializable_reads" {
			return nil, fmt.Errorf("unknown client option %q: etcd takes only serializable_reads", name)
		}
		if value != "true" && value != "false" {
			return nil, fmt.Errorf("client option %s is %q: want true or false", name, value)
		}
		serializable = value == "true"
	}
	c, err := newClient(t)
	if err != nil {
		return nil, err
	}
	c.serializable = serializable
	return c, nil
}

func newClient(t workloads.Target) (*client, error) {
	etcd, err := connect(t)
	if err != nil {
		return nil, err
	}
	return &client{target: t, etcd: etcd, kv: plainKV(etcd)}, nil
}

type client struct {
	target       workloads.Target
	etcd         *clientv3.Client
	kv           clientv3.KV
	serializable bool
}

func (c *client) Close() error { return c.etcd.Close() }

// OwnCopy reads serializably, which a member does without asking any other.
func (c *client) OwnCopy() (workloads.Client, error) {
	own, err := newClient(c.target)
	if err != nil {
		return nil, err
	}
	own.serializable = true
	return own, nil
}

func (c *client) Read(ctx context.Context, key string) (workloads.Value, error) {
	return c.value(ctx, registerPrefix+key)
}

func (c *client) value(ctx context.Context, key string) (workloads.Value, error) {
	response, err := c.get(ctx, key)
	if err != nil {
		return workloads.Absent, err
	}
	return valueOf(response), nil
}

func (c *client) Write(ctx context.Context, key string, value workloads.Value) error {
	_, err := c.do(clientv3.WithRequireLeader(ctx), assign(registerPrefix+key, value))
	return err
}

func (c *client) CompareAndSet(ctx context.Context, key string, old, value workloads.Value) (bool, workloads.Value, error) {
	return c.swap(ctx, registerPrefix+key, old, value)
}

func (c *client) swap(ctx context.Context, key string, old, value workloads.Value) (bool, workloads.Value, error) {
	holds := clientv3.Compare(clientv3.Value(key), "=", string(old))
	if old == workloads.Absent {
		// Comparing the value of a missing key always fails.
		holds = clientv3.Compare(clientv3.CreateRevision(key), "=", 0)
	}
	txn := clientv3.OpTxn([]clientv3.Cmp{holds}, []clientv3.Op{assign(key, value)}, []clientv3.Op{clientv3.OpGet(key)})
	response, err := c.do(clientv3.WithRequireLeader(ctx), txn)
	if err != nil || response.Txn().Succeeded {
		return err == nil, workloads.Absent, err
	}
	results := response.Txn().Responses
	if len(results) != 1 || results[0].GetResponseRange() == nil {
		return false, workloads.Absent, errors.New("a rejected transaction did not read its key")
	}
	return false, valueOf((*clientv3.GetResponse)(results[0].GetResponseRange())), nil
}

func (c *client) Add(ctx context.Context, element workloads.Value) error {
	_, err := c.do(clientv3.WithRequireLeader(ctx), clientv3.OpPut(setPrefix+string(element), ""))
	return err
}

func (c *client) Elements(ctx context.Context) ([]workloads.Value, error) {
	response, err := c.get(ctx, setPrefix, clientv3.WithPrefix(), clientv3.WithKeysOnly())
	if err != nil {
		return nil, err
	}
	elements := make([]workloads.Value, len(response.Kvs))
	for i, pair := range response.Kvs {
		elements[i] = workloads.Value(strings.TrimPrefix(string(pair.Key), setPrefix))
	}
	return elements, nil
}

func (c *client) get(ctx context.Context, key string, options ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	if c.serializable {
		options = append(options, clientv3.WithSerializable())
	} else {
		ctx = clientv3.WithRequireLeader(ctx)
	}
	response, err := c.do(ctx, clientv3.OpGet(key, options...))
	return response.Get(), err
}

// assign returns the operation that makes key hold value.
func assign(key string, value workloads.Value) clientv3.Op {
	if value == workloads.Absent {
		return clientv3.OpDelete(key)
	}
	return clientv3.OpPut(key, string(value))
}

func valueOf(response *clientv3.GetResponse) workloads.Value {
	if len(response.Kvs) == 0 {
		return workloads.Absent
	}
	return workloads.Value(response.Kvs[0].Value)
}
