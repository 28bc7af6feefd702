package workloads

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/history"
)

// RevisionsWorkload is the name of the revisions workload.
const RevisionsWorkload Name = "revisions"

// OpDelete is the revisions workload's call of Delete. Its OpWrite is Put, its OpRead
// is Scan, and its OpWatch is WatchRange.
const OpDelete Operation = "delete"

type revisionsWorkload struct {
	Watchers bool `json:"watchers"` // each reader brings two, if the client can watch
	Progress bool `json:"progress"` // they ask for notices of progress
}

func init() {
	Define(Kind{
		Name: RevisionsWorkload, Order: 65, About: "Puts, deletes, reads ranges and watches them, and notes each revision.",
		Workload: checker.Workload{
			Checks:     []checker.Name{checker.Revisions},
			Operations: []checker.Operation{OpRead.With(checker.Reads), OpWrite.With(checker.Writes), OpDelete.With(checker.Writes), OpWatch.With(checker.Reads)},
		},
		Keyed: true, Takes: []string{"skew", "value_size", "mix"},
	}, revisionsWorkload{Watchers: true})
}

// maxRangeKeys bounds the history, since each read returns a whole range.
const maxRangeKeys = 1000

func (revisionsWorkload) Validate(s Settings) (key string, err error) {
	if s.Keys > maxRangeKeys {
		return "keys", fmt.Errorf("the revisions workload takes at most %d keys, since each read returns them all", maxRangeKeys)
	} else if slices.ContainsFunc(s.Mix.shares(), func(s share) bool { return s.op == OpWatch }) {
		return "mix", errors.New("watchers take no share of the mix: give weights to read, write and delete")
	}
	return "", nil
}

// Variations has runs without notices of progress too, since a store that sends
// them too early fails at once, and so hides its other bugs.
func (revisionsWorkload) Variations() []Workload {
	return []Workload{revisionsWorkload{Watchers: true}, revisionsWorkload{Watchers: true, Progress: true}}
}

func (revisionsWorkload) Suits(c Client) bool { return is[Revisions](c) }

func (own revisionsWorkload) Generator(s Settings) Generator {
	return &revisions{own: own, settings: s, values: newValues(s), current: &keyRange{}, watching: map[*Worker]bool{}}
}

// revisions works on one range at a time, which is a key of the history. Each
// invocation notes the highest revision that any client had been told by then, and
// each delivery where its watcher stood. So a range can be judged without the
// others, however long the run.
type revisions struct {
	own      revisionsWorkload
	settings Settings
	values   *Values

	mu       sync.Mutex
	current  *keyRange
	known    uint64           // the highest revision that a client has been told
	watching map[*Worker]bool // the readers that have started their watchers
}

// A keyRange is in use until it has had ops_per_key operations for each of its keys.
type keyRange struct {
	number int64
	born   uint64 // all of its changes are above this revision
	ops    int
	last   uint64 // the revision of its last acknowledged change
}

func (r *keyRange) name() string { return KeyName(r.number) }

func (g *revisions) Keys() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return int(g.current.number) + 1
}

// next returns the range for an operation, and the highest revision known before it.
func (g *revisions) next() (*keyRange, uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if s := g.settings; s.OpsPerKey > 0 && g.current.ops/s.Keys >= s.OpsPerKey {
		g.current = &keyRange{number: g.current.number + 1, born: g.known}
	}
	g.current.ops++
	return g.current, g.known
}

// told takes in a revision that a client was told, once the history has it. The
// range is nil unless it is that of the client's own change.
func (g *revisions) told(revision uint64, changed *keyRange) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.known = max(g.known, revision); changed != nil {
		changed.last = max(changed.last, revision)
	}
}

func (g *revisions) Step(w *Worker) {
	if w.ReadOnly && g.own.Watchers {
		g.startWatchers(w)
	}
	r, known := g.next()
	key := "a0"
	if w.Rand.IntN(100) >= g.settings.Skew {
		key = "a" + strconv.Itoa(w.Rand.IntN(g.settings.Keys))
	}
	switch w.Choose() {
	case OpRead:
		_, revision := g.scan(w, r.number, known, false)
		g.told(revision, nil)
	case OpDelete:
		g.delete(w, r, known, key)
	default: // The default mix gives the watchers' share to puts.
		g.put(w, r, known, key)
	}
}

func (g *revisions) put(w *Worker, r *keyRange, known uint64, key string) {
	value := g.values.Next()
	var revision uint64
	w.Do(onRange(OpWrite, r.number, []any{known, key, g.unpadded(value)}), func(ctx context.Context, done *history.Event) (err error) {
		revision, err = w.Client.(Revisions).Put(ctx, r.name(), key, value)
		done.JSON = asJSON(revision)
		return err
	})
	if w.Err == nil {
		g.told(revision, r)
	}
}

func (g *revisions) delete(w *Worker, r *keyRange, known uint64, key string) {
	var revision uint64
	var changed *keyRange
	w.Do(onRange(OpDelete, r.number, []any{known, key}), func(ctx context.Context, done *history.Event) (err error) {
		var found bool
		deleted := 0
		if revision, found, err = w.Client.(Revisions).Delete(ctx, r.name(), key); found {
			deleted, changed = 1, r
		}
		done.JSON = asJSON([]any{revision, deleted})
		return err
	})
	if w.Err == nil {
		g.told(revision, changed)
	}
}

// scan returns the completion, and the store's revision or else 0.
func (g *revisions) scan(w *Worker, number int64, known uint64, final bool) (done history.Event, revision uint64) {
	invocation := onRange(OpRead, number, known)
	invocation.Final = final
	done = w.Do(invocation, func(ctx context.Context, done *history.Event) error {
		at, held, err := w.Client.(Revisions).Scan(ctx, KeyName(number))
		if err == nil {
			slices.SortStableFunc(held, func(a, b Update) int { return strings.Compare(a.Key, b.Key) })
			revision, done.JSON = at, asJSON(append([]any{at}, g.listed(held)...))
		}
		return err
	})
	return done, revision
}

// FinalRead adds nothing to what is known, since not all such reads are in the history.
func (g *revisions) FinalRead(w *Worker, key int64) history.Event {
	g.mu.Lock()
	known := g.known
	g.mu.Unlock()
	done, _ := g.scan(w, key, known, true)
	return done
}

// listed gives updates as a history has them: [key revision value], with no value for
// a delete, and a revision alone for a notice of progress.
func (g *revisions) listed(updates []Update) []any {
	list := make([]any, len(updates))
	for i, u := range updates {
		switch key := Value(u.Key).text(); {
		case key == "":
			list[i] = u.Revision
		case u.Value == Absent:
			list[i] = []any{key, u.Revision, nil}
		default:
			list[i] = []any{key, u.Revision, g.unpadded(u.Value)}
		}
	}
	return list
}

// unpadded keeps the padding of a whole range out of each read's line. A value whose
// padding is damaged gets its length, and so is none that was written.
func (g *revisions) unpadded(v Value) string {
	number := strings.TrimRight(string(v), "x")
	if len(v) != max(len(number), g.settings.ValueSize) || len(number) > 20 {
		return fmt.Sprintf("%.20s (%d bytes)", number, len(v))
	}
	return number
}

func onRange(op Operation, number int64, input any) history.Event {
	return history.Event{F: string(op), Keyed: true, Key: number, JSON: asJSON(input)}
}

func asJSON(value any) json.RawMessage {
	text, _ := json.Marshal(value) // Numbers, strings and lists of them always can be.
	return text
}
