package cluster

import (
	"cmp"
	"errors"
	"slices"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
)

// A Host says what one node must be able to run.
type Host struct {
	Programs []Program // all that it may be asked to start; at least one
	Tools    []string  // other binaries of this machine that it may run
	Named    []string  // paths of this machine that its arguments and environment name
	Mounts   []Mount
	Data     []string // directories in its image that hold data, beside the image's volumes

	User       string // that programs run as, in the form that [LookupUser] takes; the image's, or root, if empty
	StopSignal string // what [Terminate] sends, such as SIGINT; the image's, or SIGTERM, if empty

	Aliases []string // other names by which every host finds it
	Service *Service // if a Compose file describes it
}

// Sources returns the files and directories of this machine that are mounted in the host.
func (h Host) Sources() (all []string) {
	for _, m := range h.Mounts {
		all = append(all, m.Source)
	}
	for _, m := range cmp.Or(h.Service, &Service{}).HostConfig.Mounts {
		if m.Type == mount.TypeBind {
			all = append(all, m.Source)
		}
	}
	return all
}

// A Mount shows a node a file or directory of this machine, read-only.
type Mount struct{ Source, Target string }

// A Service is a container as its Compose file describes it, in the terms of
// Docker's API. The names of its volumes have yet to be made the run's own.
type Service struct {
	Config     container.Config
	HostConfig container.HostConfig
	Build      []string          // the arguments of the `docker build` that makes its image, if any does
	Files      map[string]string // secrets and configs that are in no file, by path
	Prepared   map[string]Origin // the directories of Host.Data that a job fills first
	Job        bool              // it runs once, and has no data of its own
}

// An Origin is a directory in a job's container.
type Origin struct{ Job, Dir string }

// ErrNoHealthCheck is the answer of a node that has none.
var ErrNoHealthCheck = errors.New("it has no health check")

// Alike returns the hosts of nodes that all run the same programs, and need nothing else.
func Alike(nodes []string, programs ...Program) map[string]Host {
	hosts := map[string]Host{}
	for _, node := range nodes {
		hosts[node] = Host{Programs: programs}
	}
	return hosts
}

// Image returns an image that one of the nodes runs, or "".
func (s Spec) Image() string {
	for _, node := range s.Nodes {
		programs := s.Hosts[node].Programs
		if i := slices.IndexFunc(programs, func(p Program) bool { return p.Image != "" }); i >= 0 {
			return programs[i].Image
		}
	}
	return ""
}

// A HostError says that a node cannot have what one of its settings asks for.
type HostError struct {
	Node    string
	Setting string // user, image or build
	Err     error
}

func (e *HostError) Error() string { return e.Err.Error() }
