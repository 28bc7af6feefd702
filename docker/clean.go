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
	"github.com/docker/docker/api/types/image"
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
	gone, err := removeImages(ctx, api)
	return append(removed, gone...), err
}

// removeImages goes one by one, because Podman 4 prunes only images without a tag.
func removeImages(ctx context.Context, api *client.Client) (removed []string, err error) {
	ours, err := api.ImageList(ctx, image.ListOptions{Filters: filters.NewArgs(filters.Arg("label", imageLabel))})
	for _, found := range ours {
		names := slices.DeleteFunc(found.RepoTags, func(tag string) bool { return tag == "<none>:<none>" })
		if len(names) == 0 {
			names = []string{found.ID}
		}
		for _, name := range names {
			if _, failure := api.ImageRemove(ctx, name, image.RemoveOptions{PruneChildren: true}); failure == nil {
				removed = append(removed, "image "+name)
			} else if inUse := errdefs.IsConflict(failure); !inUse && !errdefs.IsNotFound(failure) {
				err = errors.Join(err, failure)
			}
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
			options := container.RemoveOptions{Force: true, RemoveVolumes: true}
			failure := api.ContainerRemove(ctx, c.ID, options)
			if failure != nil { // Podman fails if the container ends by itself just then, as a keeper does.
				failure = api.ContainerRemove(ctx, c.ID, options)
			}
			note("container "+strings.TrimPrefix(strings.Join(c.Names, ""), "/"), failure)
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
