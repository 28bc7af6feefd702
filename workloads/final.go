package workloads

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/internal/retry"
)

// ReadBack says how the final reads go.
type ReadBack struct {
	Nodes []string
	// Patience is how long nodes that disagree get, from the last time that any of
	// them showed something new. Limit bounds the whole wait.
	Patience, Limit time.Duration
	// Copies records the reads of each node's own copy, where the client can make them.
	Copies *Recorder
}

const (
	// A read may go to any replica. Once reads of a key have disagreed, it takes
	// this many in a row that agree to rule out a replica which luck passed over.
	confirmations = 40
	// sampling bounds the time spent on confirming keys that never disagreed.
	sampling = 500 * time.Millisecond
	// The rest between rounds doubles from the first to the last.
	firstPause, lastPause = 10 * time.Millisecond, time.Second
)

// FinalReads reads every key through each of the nodes, after [Load.Stop]. A
// node may still be catching up, so it reads a key again until all agree on it,
// or patience has run out. It never stops at a round that agrees by luck, which
// is why the checks can go by each node's last read.
func (l *Load) FinalReads(ctx context.Context, r ReadBack) {
	if g, ok := l.generator.(Finisher); ok {
		patient, cancel := context.WithTimeout(ctx, r.Patience)
		g.Finish(patient, slices.DeleteFunc(slices.Clone(l.workers), func(w *Worker) bool { return w.router == nil && !slices.Contains(r.Nodes, w.Node) }))
		cancel()
	}
	keys := l.usedKeys()
	l.allowForSize(len(keys))
	workers, closeAll := l.finalReaders(ctx, r)
	defer closeAll()
	if len(workers) == 0 {
		return // and the checks say that reads are missing
	}
	ordinary, own := workers[:len(r.Nodes)], workers[len(r.Nodes):]
	defer l.addLanes(ctx, workers, len(keys))()
	// Own copies go first, because an ordinary read may repair what it finds.
	ofCopies, ofReads := newFinalKeys(keys), newFinalKeys(keys)
	if len(own) > 0 {
		l.readUntilSettled(ctx, r, own, 0, ofCopies)
		if slices.ContainsFunc(ofCopies, func(k *finalKey) bool { return k.wrong }) {
			r.Patience /= 10 // The store has had its time, and the run has failed already.
		}
	}
	l.readUntilSettled(ctx, r, ordinary, len(ordinary), ofReads)
	// Copies that agreed with each other may all have been behind.
	l.readUntilSettled(ctx, r, workers, len(ordinary), slices.DeleteFunc(ofReads, func(k *finalKey) bool {
		copies := ofCopies[k.position]
		return k.streak == 0 || copies.streak == 0 || copies.state == k.state
	}))
}

func newFinalKeys(numbers []int64) []*finalKey {
	keys := make([]*finalKey, len(numbers))
	for i := range keys {
		keys[i] = &finalKey{number: numbers[i], position: i}
	}
	return keys
}

// readUntilSettled reads keys with the workers, of which the first so many make
// ordinary reads. A key that never settled is left with a streak of 0.
func (l *Load) readUntilSettled(ctx context.Context, r ReadBack, workers []*Worker, ordinary int, keys []*finalKey) {
	open := slices.Clone(keys)
	began, seen := time.Now(), map[uint64]bool{}
	for progress, pause := began, firstPause; len(open) > 0 && ctx.Err() == nil; {
		answers := l.readRound(workers, open)
		for i, k := range open {
			k.observe(answers[i], ordinary)
			for _, a := range answers[i] {
				if id := a.state ^ uint64(k.number); k.streak == 0 && a.read && !seen[id] {
					seen[id], progress = true, time.Now()
				}
			}
		}
		// A turn that an error cut short is no reason to give up on the keys after it.
		advanced := slices.ContainsFunc(open, func(k *finalKey) bool { return k.streak > 0 && !k.agreed })
		for _, k := range open {
			k.agreed = k.agreed || k.streak > 0
		}
		if advanced {
			progress, pause = time.Now(), firstPause
		}
		late := time.Since(progress) > r.Patience || time.Since(began) > r.Limit
		sampled := ordinary == 0 || !l.settings.Eventual || time.Since(began) > sampling
		open = slices.DeleteFunc(open, func(k *finalKey) bool {
			return (k.streak == 0 && late) || k.streak >= confirmations || (k.streak > 0 && !k.disputed && sampled)
		})
		if len(open) > 0 && !slices.ContainsFunc(open, func(k *finalKey) bool { return k.streak > 0 }) {
			retry.Sleep(ctx, pause)
			pause = min(2*pause, lastPause)
		}
	}
}

// finalReaders returns a worker for each node, and then one for each node whose
// own copy can be read.
func (l *Load) finalReaders(ctx context.Context, r ReadBack) (workers []*Worker, closeAll func()) {
	var made []*Worker
	closeAll = func() {
		for _, w := range made {
			w.close()
		}
	}
	for i, node := range r.Nodes {
		// A worker that moves may be anywhere by now, so a new one starts at the node.
		if at := slices.IndexFunc(l.workers, func(w *Worker) bool { return w.Node == node && w.router == nil }); at >= 0 {
			workers = append(workers, l.workers[at])
		} else if client, _, err := l.connect(l.target(node)); err == nil {
			w := l.withRoute(&Worker{load: l, Context: ctx, Client: client, Node: node, process: -1 - i})
			made, workers = append(made, w), append(workers, w)
		} else {
			return nil, closeAll
		}
	}
	for i := 0; i < len(r.Nodes) && r.Copies != nil; i++ {
		if client, ok := l.ownCopy(workers[i].Client); ok {
			w := l.reader(ctx, client, r.Nodes[i], i, r.Copies)
			made, workers = append(made, w), append(workers, w)
		}
	}
	return workers, closeAll
}

// readsWith reports whether a client can make the workload's final reads.
func (s Settings) readsWith(c Client) bool {
	limited, ok := c.(Limited)
	return s.Workload().Suits(c) && (!ok || limited.Can(s.Name, OpRead))
}

// An answer is what one worker found under one key.
type answer struct {
	read     bool
	complete bool   // it reflects every acknowledged write, as far as the ledger knows
	state    uint64 // a hash
}

// readRound reads the keys with every worker, and returns the answers by key
// and then by worker. A worker's turn ends at its first error.
func (l *Load) readRound(workers []*Worker, keys []*finalKey) [][]answer {
	answers := make([][]answer, len(keys))
	for i := range answers {
		answers[i] = make([]answer, len(workers))
	}
	var wg sync.WaitGroup
	for i, w := range workers {
		lanes := append([]*Worker{w}, w.lanes...)
		for first, lane := range lanes {
			wg.Go(func() {
				for k := first; k < len(keys); k += len(lanes) {
					done := l.generator.FinalRead(lane, keys[k].number)
					if done.Type != history.OK {
						return
					}
					state := done.Value.Text + strings.Join(done.Elements, "\n") + string(done.JSON)
					answers[k][i] = answer{true, l.ledger.reflectedIn(&done), maphash.String(stateSeed, state)}
				}
			})
		}
	}
	wg.Wait()
	for _, w := range workers { // The store may have no room for so many clients.
		if slices.ContainsFunc(w.lanes, func(lane *Worker) bool { return lane.Err != nil }) {
			w.lanes = w.lanes[:len(w.lanes)/2]
		}
	}
	return answers
}

var stateSeed = maphash.MakeSeed()

// A finalKey is a key whose final reads go on.
type finalKey struct {
	number   int64
	position int    // among the keys that were used
	state    uint64 // of the last round
	streak   int    // ordinary reads in a row that agreed, in rounds in which all did
	agreed   bool   // the streak has been above 0
	wrong    bool   // the last round disagreed, or missed a write
	disputed bool   // ordinary reads have disagreed, or missed a write
}

// observe takes in a round, of whose answers the first so many are ordinary reads.
func (k *finalKey) observe(answers []answer, ordinary int) {
	first := answers[0]
	wrong := func(a answer) bool { return a.read && (!a.complete || (first.read && a.state != first.state)) }
	changed := k.streak > 0 && first.read && first.state != k.state
	k.disputed = k.disputed || (changed && ordinary > 0) || slices.ContainsFunc(answers[:ordinary], wrong)
	k.wrong = slices.ContainsFunc(answers, wrong)
	if k.streak, k.state = k.streak+max(ordinary, 1), first.state; changed || k.wrong || slices.ContainsFunc(answers, func(a answer) bool { return !a.read }) {
		k.streak = 0
	}
}

func (l *Load) target(node string) Target {
	return l.targets[slices.IndexFunc(l.targets, func(t Target) bool { return t.Node == node })]
}

// reader returns a worker whose operations go to another recorder than the history's.
func (l *Load) reader(ctx context.Context, client Client, node string, process int, to *Recorder) *Worker {
	apart := &Load{settings: l.settings, operations: l.operations, recorder: to}
	return &Worker{load: apart, Context: ctx, Client: client, Node: node, process: process}
}
