// Command hashicorp-raft is a small key-value store on hashicorp/raft, for Rift
// to test. It imports nothing of Rift, and uses only what the library has had
// since 1.6.0, so that it builds against older releases too.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
)

func main() {
	config := raft.DefaultConfig()
	config.LogLevel = "INFO"
	name := flag.String("name", "", "this node's name in -peers")
	peers := flag.String("peers", "", "every node, as name=host:port with commas between")
	port := flag.String("client-port", "8000", "the port on which every node serves HTTP")
	dir := flag.String("data-dir", ".", "where the log and the snapshots are kept")
	flag.DurationVar(&config.HeartbeatTimeout, "heartbeat-timeout", config.HeartbeatTimeout, "how long a follower waits for its leader")
	flag.DurationVar(&config.ElectionTimeout, "election-timeout", config.ElectionTimeout, "how long a candidate waits for votes")
	reads := flag.String("reads", "log", "how a read is confirmed: log, or verify for VerifyLeader")
	flag.Parse()
	if *reads != "log" && *reads != "verify" {
		log.Fatalf("-reads is %q: want log or verify", *reads)
	}
	config.LocalID = raft.ServerID(*name)
	// No read relies on the lease, so it can be as long as the library allows.
	config.LeaderLeaseTimeout = config.HeartbeatTimeout
	log.Fatal(run(config, *peers, *port, *dir, *reads == "verify"))
}

func run(config *raft.Config, peers, port, dir string, verifyReads bool) error {
	var members raft.Configuration
	var own string
	for peer := range strings.SplitSeq(peers, ",") {
		name, address, _ := strings.Cut(peer, "=")
		members.Servers = append(members.Servers, raft.Server{ID: raft.ServerID(name), Address: raft.ServerAddress(address)})
		if raft.ServerID(name) == config.LocalID {
			own = address
		}
	}
	host, _, err := net.SplitHostPort(own)
	if err != nil {
		return fmt.Errorf("find the address of %q in -peers: %w", config.LocalID, err)
	}
	state := &store{values: map[string]string{}}
	node, err := startRaft(config, state, members, own, dir)
	if err != nil {
		return err
	}
	s := &server{node: node, state: state, members: members, port: port, verifyReads: verifyReads}
	web := http.Server{Addr: net.JoinHostPort(host, port), Handler: s.routes(), ReadHeaderTimeout: time.Minute}
	return web.ListenAndServe()
}

func startRaft(config *raft.Config, state raft.FSM, members raft.Configuration, address, dir string) (*raft.Raft, error) {
	const snapshotsKept, connectionsKept = 2, 3
	entries, err := raftboltdb.NewBoltStore(filepath.Join(dir, "raft.db"))
	if err != nil {
		return nil, fmt.Errorf("open the log: %w", err)
	}
	snapshots, err := raft.NewFileSnapshotStore(dir, snapshotsKept, os.Stderr)
	if err != nil {
		return nil, fmt.Errorf("open the snapshots: %w", err)
	}
	transport, err := raft.NewTCPTransport(address, nil, connectionsKept, 2*config.ElectionTimeout, os.Stderr)
	if err != nil {
		return nil, fmt.Errorf("listen for peers: %w", err)
	}
	// Every node may bootstrap, as long as all give the same members. One that
	// has started before is refused, and goes on from its log.
	err = raft.BootstrapCluster(config, entries, entries, snapshots, transport, members)
	if err != nil && !errors.Is(err, raft.ErrCantBootstrap) {
		return nil, fmt.Errorf("bootstrap: %w", err)
	}
	return raft.NewRaft(config, state, entries, entries, snapshots, transport)
}
