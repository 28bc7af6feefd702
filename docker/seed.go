package docker

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/network"
)

// maxSeed bounds what a data directory may start with. A copy is kept in memory
// for each wipe.
const maxSeed = 256 << 20

// seed returns the [agent.Node.Seed] of a node. It has Docker fill the volumes of a
// container that never runs, and takes their files from there. What a job
// prepares is taken when the node first starts, which is after the job.
func (r *run) seed(ctx context.Context, n *node) (func() (map[string][]byte, error), error) {
	dirs := n.seeded()
	if len(dirs) == 0 {
		return nil, nil
	}
	name, mounts := r.name+"-seed."+n.name, slices.Clone(n.copied)
	for _, dir := range dirs {
		if !slices.ContainsFunc(mounts, func(m mount.Mount) bool { return m.Target == dir }) {
			mounts = append(mounts, mount.Mount{Type: mount.TypeVolume, Target: dir, VolumeOptions: &mount.VolumeOptions{Labels: r.labels}})
		}
	}
	config := container.Config{Image: n.images[0].name, Entrypoint: []string{riftDir + "/none"}, Labels: r.labels, NetworkDisabled: true}
	if err := r.createWithVolumes(ctx, name, config, container.HostConfig{Mounts: mounts, UsernsMode: "host", NetworkMode: network.NetworkNone}); err != nil {
		return nil, fmt.Errorf("create container %s: %w", name, err)
	}
	if r.daemon.podman { // It fills the volumes only at a start, before it finds that there is no program.
		_ = r.api.ContainerStart(ctx, name, container.StartOptions{})
	}
	archives := map[string][]byte{}
	for _, dir := range dirs {
		var err error
		if archives[dir], err = r.archive(ctx, name, dir); err != nil {
			return nil, fmt.Errorf("copy %s for %s: %w", dir, n.name, err)
		}
	}
	return sync.OnceValues(func() (_ map[string][]byte, err error) {
		ctx, cancel := context.WithTimeout(context.Background(), apiTimeout)
		defer cancel()
		for _, dir := range slices.Sorted(maps.Keys(n.service.Prepared)) {
			if from := n.service.Prepared[dir]; err == nil {
				archives[dir], err = r.archive(ctx, r.containerName(from.Job, 0), from.Dir)
			}
		}
		return archives, err
	}), nil
}

func (r *run) archive(ctx context.Context, container, dir string) ([]byte, error) {
	files, _, err := r.api.CopyFromContainer(ctx, container, dir)
	if err != nil {
		return nil, err
	}
	defer files.Close()
	archive, err := io.ReadAll(io.LimitReader(files, maxSeed+1))
	if len(archive) > maxSeed {
		return nil, fmt.Errorf("it holds over %d MiB, the most that a data directory can start with; if the store only reads it, mount it read-only", maxSeed>>20)
	}
	return archive, err
}
