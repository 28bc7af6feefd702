package riftkv

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/rift-harness/rift/systems/riftkv/internal/api"
	"github.com/rift-harness/rift/systems/riftkv/internal/kv"
	"github.com/rift-harness/rift/workloads"
)

// Transact is optimistic. Its reads all hold at one moment, and its writes wait
// for a commit that the store makes only if those reads still hold.
func (c *client) Transact(ctx context.Context, _ string, body func(workloads.Txn) error) error {
	t := &txn{client: c, Txn: kv.Txn{Reads: map[string]string{}}}
	err := body(t)
	c.lastRead = slices.Collect(maps.Keys(t.Reads))
	if err != nil || len(t.Writes) == 0 {
		return workloads.NotApplied(err)
	}
	encoded, _ := json.Marshal(t.Txn) // it holds only text
	_, err = c.call(ctx, request{http.MethodPost, api.CommitPath, nil, string(encoded)})
	return err
}

type txn struct {
	kv.Txn
	client   *client
	snapshot kv.Store
}

// get returns what key holds once the transaction's own writes are made.
func (t *txn) get(ctx context.Context, key string) (string, error) {
	if _, fetched := t.snapshot[key]; !fetched {
		if err := t.advance(ctx, key); err != nil {
			return "", err
		}
	}
	t.Reads[key] = kv.Digest(t.snapshot[key])
	own := kv.Store{key: t.snapshot[key]}
	own.Commit(kv.Txn{Writes: t.Writes})
	return own[key], nil
}

// advance takes a later snapshot that has key too, and fails if an earlier read
// no longer holds there. The store keeps no old versions, so a long read of busy
// keys would seldom finish. It therefore also fetches what the client read last time.
func (t *txn) advance(ctx context.Context, key string) error {
	keys := slices.AppendSeq(append([]string{key}, t.client.lastRead...), maps.Keys(t.Reads))
	r, err := t.client.read(ctx, api.KeysPath, url.Values{api.Key: keys})
	if err != nil {
		return err
	}
	var snapshot kv.Store
	if err := json.Unmarshal(r.body, &snapshot); err != nil {
		return fmt.Errorf("reading the keys: %w", err)
	} else if !snapshot.Commit(kv.Txn{Reads: t.Reads}).Written {
		return errors.New("conflict: a key that the transaction read has changed")
	}
	t.snapshot = snapshot
	return nil
}

func (t *txn) Read(ctx context.Context, key string) (workloads.Value, error) {
	value, err := t.get(ctx, registerPrefix+key)
	return workloads.Value(value), err
}

func (t *txn) Write(_ context.Context, key string, value workloads.Value) error {
	t.Writes = append(t.Writes, kv.Write{Key: registerPrefix + key, Value: string(value)})
	return nil
}

func (t *txn) List(ctx context.Context, key string) ([]workloads.Value, error) {
	lines, err := t.get(ctx, listPrefix+key)
	return listOf(lines), err
}

func (t *txn) Append(_ context.Context, key string, element workloads.Value) error {
	t.Writes = append(t.Writes, kv.Write{Key: listPrefix + key, Value: string(element) + "\n", Append: true})
	return nil
}
