package main

import (
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

const maxCommand = 1 << 20

// A server is the store's HTTP interface.
type server struct {
	node    *raft.Raft
	state   *store
	members raft.Configuration
	port    string // the same on every node

	verifyReads bool
	caughtUpIn  atomic.Value // the last term in which a barrier passed
}

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /commands", s.propose)
	mux.HandleFunc("GET /local/{key}", func(w http.ResponseWriter, r *http.Request) {
		reply(w, s.state.execute(command{Key: r.PathValue("key")}))
	})
	mux.HandleFunc("POST /leader/{name}", s.transfer)
	mux.HandleFunc("GET /status", s.status)
	return mux
}

// propose answers 307 or 503 only if the command never reached the log. Any
// other failure is a 500, since a later leader may still commit the entry.
func (s *server) propose(w http.ResponseWriter, r *http.Request) {
	var c command
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxCommand)).Decode(&c); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	carryOut := s.apply
	if c.Value == nil && s.verifyReads {
		carryOut = s.readVerified
	}
	switch found, err := carryOut(c); {
	case err == nil:
		reply(w, found)
	case errors.Is(err, raft.ErrNotLeader):
		s.redirect(w, r)
	case errors.Is(err, raft.ErrEnqueueTimeout), errors.Is(err, raft.ErrLeadershipTransferInProgress):
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	default:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func (s *server) apply(c command) (result, error) {
	entry, _ := json.Marshal(c) // Strings always can be.
	future := s.node.Apply(entry, time.Second)
	if err := future.Error(); err != nil {
		return result{}, err
	}
	return future.Response().(result), nil
}

// readVerified reads without a log entry. A barrier, once in each term, applies what
// earlier leaders committed. VerifyLeader is then to show that no later one had been
// elected when the read began.
func (s *server) readVerified(c command) (result, error) {
	term := s.node.Stats()["term"]
	if s.caughtUpIn.Load() != term {
		if err := s.node.Barrier(time.Second).Error(); err != nil {
			return result{}, err
		}
		s.caughtUpIn.Store(term)
	}
	found := s.state.execute(c)
	if err := s.node.VerifyLeader().Error(); err != nil {
		return result{}, err
	}
	if s.node.Stats()["term"] != term {
		return result{}, errors.New("the term changed during the read")
	}
	return found, nil
}

// transfer hands the leadership to the named node, unless it has it.
func (s *server) transfer(w http.ResponseWriter, r *http.Request) {
	i := slices.IndexFunc(s.members.Servers, func(m raft.Server) bool { return m.ID == raft.ServerID(r.PathValue("name")) })
	if i < 0 {
		http.Error(w, "no such node", http.StatusNotFound)
		return
	}
	heir := s.members.Servers[i]
	if _, leader := s.node.LeaderWithID(); leader == heir.ID {
		return
	}
	switch err := s.node.LeadershipTransferToServer(heir.ID, heir.Address).Error(); {
	case errors.Is(err, raft.ErrNotLeader):
		s.redirect(w, r)
	case err != nil:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
}

func (s *server) redirect(w http.ResponseWriter, r *http.Request) {
	leader, _ := s.node.LeaderWithID()
	host, _, err := net.SplitHostPort(string(leader))
	if err != nil {
		http.Error(w, "no leader", http.StatusServiceUnavailable)
		return
	}
	http.Redirect(w, r, "http://"+net.JoinHostPort(host, s.port)+r.URL.Path, http.StatusTemporaryRedirect)
}

type status struct {
	Term   json.Number   `json:"term"`
	Role   string        `json:"role"`
	Leader raft.ServerID `json:"leader"`
}

// status reads the term before and after the role, because the library has no
// call that gives both at once. A role from one term beside the number of the
// next could show two leaders in that term.
func (s *server) status(w http.ResponseWriter, _ *http.Request) {
	before, role := s.node.Stats(), s.node.State()
	_, leader := s.node.LeaderWithID()
	if s.node.Stats()["term"] != before["term"] {
		http.Error(w, "the term is changing", http.StatusServiceUnavailable)
		return
	}
	reply(w, status{json.Number(before["term"]), role.String(), leader})
}

func reply[T result | status](w http.ResponseWriter, body T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has gone.
}
