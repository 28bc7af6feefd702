package docker

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/client"
)

// A daemon is what Rift must know of one to put its own binary in containers.
type daemon struct {
	arch string // as Go names it
	near bool   // It shares this process's kernel and files, so they can be mounted and descriptors passed.

	desktop, podman bool // Docker Desktop and Podman each need a few things done another way.
}

// streamVariable, if set, has Rift treat every daemon as one on another machine.
const streamVariable = "RIFT_DOCKER_STREAM"

// daemons has those that this process has looked at, by address.
var daemons sync.Map

func examine(ctx context.Context, api *client.Client) (daemon, error) {
	key := api.DaemonHost() + " " + os.Getenv(streamVariable)
	if known, ok := daemons.Load(key); ok {
		return known.(daemon), nil
	}
	version, err := api.ServerVersion(ctx)
	if err != nil {
		return daemon{}, fmt.Errorf("ask Docker for its version: %w", err)
	} else if version.Os != "linux" {
		return daemon{}, fmt.Errorf("the Docker daemon runs %s containers: switch it to Linux ones", version.Os)
	}
	d := daemon{
		arch:    version.Arch,
		desktop: strings.HasPrefix(version.Platform.Name, "Docker Desktop"),
		podman:  slices.ContainsFunc(version.Components, func(c types.ComponentVersion) bool { return c.Name == "Podman Engine" }),
	}
	// Under WSL2, Docker Desktop has this kernel, but a proxy rewrites every path that is mounted.
	d.near = os.Getenv(streamVariable) == "" && !d.desktop && isNear(ctx, api, version.KernelVersion)
	daemons.Store(key, d)
	return d, nil
}
