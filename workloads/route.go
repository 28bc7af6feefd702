package workloads

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/contention"
)

// A Route says which nodes a worker sends its operations to.
type Route string

// The routes. The empty one is OwnNode.
const (
	OwnNode  Route = "own"     // the node that it was dealt to, and no other
	Primary  Route = "primary" // a node whose status says that it leads
	AllNodes Route = "all"     // any node, and another after each error
)

// Choices lists the routes. The first is the default.
func (Route) Choices() []string { return []string{string(OwnNode), string(Primary), string(AllNodes)} }

// Moves reports whether workers go from node to node, so that replicas may refuse them.
func (r Route) Moves() bool { return r == Primary || r == AllNodes }

var errNoPrimary = fmt.Errorf("%w: no node's status says that it leads", ErrNotApplied)

// stepsAway is how many steps a worker takes elsewhere before it tries its own
// node again. If workers stayed with whichever node served them, they would all
// stay with a deposed primary, and none would see that there are two.
const stepsAway = 16

// maxLosses is how many conflicts in a row a worker takes at the node that took the latest write.
// They show that the node serves, unless it has become a replica that uses the same word to refuse.
const maxLosses = 16

// A router moves one worker among the nodes. It has a client for each node that
// the worker has been to, so drivers need to know nothing of routes, and the
// history names the node that was really asked.
type router struct {
	load     *Load
	clients  map[int]Client // by position among the load's targets, as are home and at
	home, at int
	returns  bool // whether it tries home again
	away     int  // steps since it was last there
	failed   bool // its last operation met an error
	losses   int  // operations in a row that lost to others
}

// withRoute lets a worker move, if the load's route says so.
func (l *Load) withRoute(w *Worker) *Worker {
	if l.settings.Route.Moves() {
		home := slices.IndexFunc(l.targets, func(t Target) bool { return t.Node == w.Node })
		w.router = &router{load: l, clients: map[int]Client{home: w.Client}, home: home, at: home}
	}
	return w
}

// FollowLeaders tells the route [Primary] how to find out whether a node says
// that it leads. Call it before the load is used.
func (l *Load) FollowLeaders(leads func(node string) bool) { l.leads = leads }

// suits reports whether the route allows a node just now. Like a proxy's health
// check it takes each node's word, even if another leads in a later term.
func (r *router) suits(node int) bool {
	return r.load.settings.Route != Primary || r.load.leads(r.load.targets[node].Node)
}

// beginStep may take the worker home. That never happens between the operations
// of one step, such as those under a lock.
func (r *router) beginStep() {
	if r == nil || !r.returns || r.at == r.home {
		return
	}
	if r.away++; r.away > stepsAway && r.suits(r.home) {
		r.at, r.away, r.failed = r.home, 0, false
	}
}

// aim sets the worker's node and client for its next operation. After an error,
// nothing may be sent.
func (r *router) aim(w *Worker) error {
	if r == nil || w.pinned {
		return nil
	}
	if (r.failed || !r.suits(r.at)) && !r.move() {
		return errNoPrimary
	}
	target := r.load.targets[r.at]
	if w.Node = target.Node; r.clients[r.at] == nil {
		client, _, err := r.load.connect(target)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrNotApplied, err)
		}
		if c, ok := client.(*sharded); ok {
			home := r.clients[r.home].(*sharded)
			c.lane, c.lanes = home.lane, home.lanes
		}
		r.clients[r.at] = client
	}
	w.Client = r.clients[r.at]
	return nil
}

// move goes to the node that took the latest write, or else to the next that suits.
func (r *router) move() bool {
	if writer := r.load.lastWriter.Load(); writer != nil && *writer != r.at && r.suits(*writer) {
		r.at = *writer
		return true
	}
	for i := range r.load.targets {
		if next := (r.at + 1 + i) % len(r.load.targets); r.suits(next) {
			r.at = next
			return true
		}
	}
	return false
}

// note takes in how an operation ended.
func (r *router) note(effect checker.Effect, err error) {
	if r == nil {
		return
	}
	writer := r.load.lastWriter.Load()
	isWriter := writer != nil && *writer == r.at
	if isWriter && err != nil && r.losses < maxLosses && contention.In(err.Error()) {
		r.losses, r.failed = r.losses+1, false
		return
	}
	if r.losses, r.failed = 0, err != nil; r.failed && isWriter {
		r.load.lastWriter.CompareAndSwap(writer, nil)
	} else if !r.failed && !isWriter && effect != checker.Reads {
		r.load.lastWriter.Store(new(r.at))
	}
}

// close closes all of the worker's clients.
func (w *Worker) close() (err error) {
	if w.router == nil {
		return w.Client.Close()
	}
	for _, client := range w.router.clients {
		err = errors.Join(err, client.Close())
	}
	return err
}

// ownCopy returns a client that reads the node's own copy, if there can be one.
func (l *Load) ownCopy(client Client) (Client, bool) {
	replica, ok := client.(Replica)
	if !ok {
		return nil, false
	}
	own, err := replica.OwnCopy()
	if err == nil && !l.settings.readsWith(own) {
		own.Close()
		return nil, false
	}
	return own, err == nil
}

// awaitOwnCopy is for a node that may refuse ordinary reads. It returns at once
// if the client has no other kind.
func (l *Load) awaitOwnCopy(ctx context.Context, client Client, node string) error {
	own, ok := l.ownCopy(client)
	if !ok {
		return nil
	}
	defer own.Close()
	if err := l.awaitRead(ctx, l.unrecorded(ctx, own, node)); err != nil {
		return fmt.Errorf("its own copy cannot be read: %w", err)
	}
	return nil
}
