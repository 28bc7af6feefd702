package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/volume"
	"github.com/docker/docker/client"
)

// Labels on what Rift makes.
const (
	runLabel   = "io.rift.run"
	ownerLabel = "io.rift.owner"
	imageLabel = "io.rift.image" // the binary's path, escaped as in a URL's query
)

// Clean removes the containers and volumes of runs whose controller
// is dead, and with images set also the images that Rift built and no
// container uses. It returns a line for each thing removed.
func Clean(ctx context.Context, images bool) (removed []string, err error) {
	api, err := connect(ctx)
	if err != nil {
		return nil, err
	}
	defer api.Close()
	dead, err := deadRuns(ctx, api)
	for _, name := range dead {
		gone, failure := removeRun(ctx, api, name)
		removed, err = append(removed, gone...), errors.Join(err, failure)
	}
	if err != nil || !images {
		return removed, err
	}
	report, err := api.ImagesPrune(ctx, filters.NewArgs(filters.Arg("label", imageLabel), filters.Arg("dangling", "false")))
	for _, image := range report.ImagesDeleted {
		if image.Untagged != "" {
			removed = append(removed, "image "+image.Untagged)
		}
	}
	return removed, err
}

// deadRuns looks at every kind of leftover, since a run may be killed with only
// one of them made, or left.
func deadRuns(ctx context.Context, api *client.Client) ([]string, error) {
	ours := filters.NewArgs(filters.Arg("label", runLabel))
	volumes, volumesErr := api.VolumeList(ctx, volume.ListOptions{Filters: ours})
	containers, containersErr := api.ContainerList(ctx, container.ListOptions{All: true, Filters: ours})
	if err := cmp.Or(volumesErr, containersErr); err != nil {
		return nil, err
	}
	owners := map[string]owner{} // by run
	active := map[string]bool{}  // it has a running container, or may be about to
	for _, v := range volumes.Volumes {
		owners[v.Labels[runLabel]] = owner(v.Labels[ownerLabel])
	}
	for _, c := range containers {
		name := c.Labels[runLabel]
		owners[name] = owner(c.Labels[ownerLabel])
		active[name] = active[name] || c.State == container.StateRunning || time.Since(time.Unix(c.Created, 0)) < apiTimeout
	}
	// Containers end soon after their controller does. So when the controller
	// cannot be seen from here, a running container is the sign that it lives.
	return slices.DeleteFunc(slices.Sorted(maps.Keys(owners)), func(name string) bool {
		if alive, known := owners[name].alive(); known {
			return alive
		}
		return active[name]
	}), nil
}

func removeRun(ctx context.Context, api *client.Client, name string) (removed []string, err error) {
	var mu sync.Mutex
	note := func(what string, failure error) {
		mu.Lock()
		defer mu.Unlock()
		if failure == nil {
			removed = append(removed, what)
		} else if !errdefs.IsNotFound(failure) {
			err = errors.Join(err, fmt.Errorf("%s: %w", what, failure))
		}
	}
	ours := filters.NewArgs(filters.Arg("label", runLabel+"="+name))
	containers, err := api.ContainerList(ctx, container.ListOptions{All: true, Filters: ours})
	var wg sync.WaitGroup
	for _, c := range containers {
		wg.Go(func() {
			note("container "+strings.TrimPrefix(strings.Join(c.Names, ""), "/"),
				api.ContainerRemove(ctx, c.ID, container.RemoveOptions{Force: true, RemoveVolumes: true}))
		})
	}
	if wg.Wait(); err != nil {
		return removed, err
	}
	volumes, err := api.VolumeList(ctx, volume.ListOptions{Filters: ours})
	for _, v := range volumes.Volumes {
		note("volume "+v.Name, api.VolumeRemove(ctx, v.Name, false))
	}
	if runName.MatchString(name) {
		err = errors.Join(err, os.RemoveAll(socketDir(name)))
	}
	return removed, err
}
