// Package testenv gives tests what they need of the machine, or skips them
// with the reason. Only tests import it, and it imports nothing of Rift.
package testenv

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/client"
)

// IsLong reports whether the longer suite was asked for.
func IsLong() bool { return os.Getenv("RIFT_LONG") != "" }

// Long skips a test unless it was.
func Long(t testing.TB) {
	t.Helper()
	if _, isTest := t.(*testing.T); isTest && !IsLong() {
		t.Skip("this is in the longer suite: set RIFT_LONG=1")
	}
}

// Program returns the path of an installed program, or skips the test.
func Program(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	t.Skipf("%s is not installed", name)
	return ""
}

// Docker skips the test unless this user can reach a Docker daemon. When the
// test ends, it removes the images that Rift built from the test's own binary
// and from the others.
func Docker(t testing.TB, binaries ...string) *client.Client {
	t.Helper()
	api, err := client.NewClientWithOpts(client.FromEnv, client.WithAPIVersionNegotiation())
	if err != nil {
		t.Skipf("Docker cannot be reached: %v", err)
	}
	t.Cleanup(func() { api.Close() })
	if !strings.HasPrefix(api.DaemonHost(), "unix://") {
		t.Skipf("Docker is not on this machine, but at %s", api.DaemonHost())
	}
	if _, err := api.Ping(t.Context()); err != nil {
		t.Skipf("Docker cannot be reached: %v", err)
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		for _, binary := range append(binaries, self) {
			for _, built := range Images(t, api, binary) {
				if _, err := api.ImageRemove(context.Background(), built, image.RemoveOptions{PruneChildren: true}); err != nil {
					t.Errorf("remove the image of %s: %v", binary, err)
				}
			}
		}
	})
	return api
}

// Images returns the IDs of the images that Rift built from a binary.
func Images(t testing.TB, api *client.Client, binary string) []string {
	t.Helper()
	label := filters.NewArgs(filters.Arg("label", "io.rift.image="+url.QueryEscape(binary)))
	images, err := api.ImageList(context.Background(), image.ListOptions{Filters: label})
	if err != nil {
		t.Fatal(err)
	}
	ids := make([]string, len(images))
	for i, found := range images {
		ids[i] = found.ID
	}
	return ids
}
