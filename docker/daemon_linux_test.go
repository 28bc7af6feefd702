package docker

import (
	"archive/tar"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/volume"
	"github.com/docker/docker/client"
)

// mock returns a client of a daemon on a Unix socket, which answers only those routes.
func mock(t *testing.T, routes map[string]http.HandlerFunc) *client.Client {
	t.Helper()
	mux := http.NewServeMux()
	for pattern, handler := range routes {
		mux.Handle("/v1.51"+pattern, handler)
	}
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: mux}}
	server.Start()
	t.Cleanup(server.Close)
	api, err := client.NewClientWithOpts(client.WithHost("unix://"+socket), client.WithVersion("1.51"))
	if err != nil {
		t.Fatal(err)
	}
	return api
}

func answer(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
}

func decode[T any](t *testing.T, r *http.Request) (body T) {
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		t.Error(err)
	}
	return body
}

func TestWhichDaemonIsNear(t *testing.T) {
	t.Setenv(streamVariable, "")
	release, err := os.ReadFile("/proc/sys/kernel/osrelease")
	if err != nil {
		t.Fatal(err)
	}
	kernel := strings.TrimSpace(string(release))
	exists := func(path string) bool { return ifExists(path) != "" }
	for name, c := range map[string]struct {
		platform, kernel string
		accepts          func(source string) bool
		near             bool
	}{
		"Docker":       {"Docker Engine", kernel, exists, true},
		"other kernel": {"Docker Engine", "0.1", exists, false},
		"other files":  {"Docker Engine", kernel, func(string) bool { return false }, false},
		"other user": {"Docker Engine", kernel, func(path string) bool {
			return exists(path) && !strings.Contains(filepath.Dir(path), "rift-probe-")
		}, false},
		"Podman":  {"linux/amd64/fedora-42", kernel, func(string) bool { return true }, false},
		"Desktop": {"Docker Desktop 4.50.0", kernel, exists, false},
	} {
		t.Run(name, func(t *testing.T) {
			api := mock(t, map[string]http.HandlerFunc{
				"/version": answer(fmt.Sprintf(`{"Os": "linux", "Platform": {"Name": %q}, "KernelVersion": %q}`, c.platform, c.kernel)),
				"/containers/create": func(w http.ResponseWriter, r *http.Request) {
					status := http.StatusNotFound
					if slices.ContainsFunc(decode[container.CreateRequest](t, r).HostConfig.Mounts, func(m mount.Mount) bool { return !c.accepts(m.Source) }) {
						status = http.StatusBadRequest
					}
					w.WriteHeader(status)
				},
			})
			if d, err := examine(t.Context(), api); err != nil || d.near != c.near {
				t.Errorf("got %+v and %v, want near = %t", d, err, c.near)
			}
		})
	}
}

func TestAVolumeDoesNotDependOnTheOptionsOfItsMount(t *testing.T) {
	volumes, binds := make(chan volume.CreateOptions, 1), make(chan []string, 1)
	r := &run{labels: map[string]string{runLabel: "rift-a"}, api: mock(t, map[string]http.HandlerFunc{
		"/volumes/create": func(w http.ResponseWriter, r *http.Request) {
			volumes <- decode[volume.CreateOptions](t, r)
			fmt.Fprint(w, "{}")
		},
		"/containers/create": func(w http.ResponseWriter, r *http.Request) {
			binds <- decode[container.CreateRequest](t, r).HostConfig.Binds
			fmt.Fprint(w, "{}")
		},
	})}
	err := r.createWithVolumes(t.Context(), "n1", container.Config{}, container.HostConfig{Mounts: []mount.Mount{r.dataVolume("v", "/data")}})
	if err != nil || len(volumes) == 0 {
		t.Fatalf("%d volumes were created: %v", len(volumes), err)
	}
	if v := <-volumes; v.Name != "v" || v.Labels[runLabel] != "rift-a" || v.DriverOpts["type"] != "tmpfs" {
		t.Errorf("the volume is %+v", v)
	}
	if got := <-binds; !slices.Equal(got, []string{"v:/data:nocopy"}) {
		t.Errorf("it is mounted as %q", got)
	}
}

func TestCopiesSuitTheDaemon(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	write(t, file, "")
	const owner = 1234567
	if err := os.Chown(file, owner, owner); err != nil {
		t.Skipf("this user cannot give a file away: %v", err)
	}
	for name, c := range map[string]struct {
		desktop         bool
		security        string
		source, subpath string
		owner           int
	}{
		"Docker":   {source: "/volumes/v/mounts/0", owner: owner},
		"rootless": {security: "name=rootless", source: "/volumes/v/mounts/0"},
		"Desktop":  {desktop: true, source: "a-rift", subpath: "mounts/0", owner: owner},
	} {
		owners := make(chan int, 1)
		s := &streamed{run: &run{name: "a", daemon: daemon{desktop: c.desktop}, api: mock(t, map[string]http.HandlerFunc{
			"/info":           answer(fmt.Sprintf(`{"SecurityOptions": [%q]}`, c.security)),
			"/volumes/a-rift": answer(`{"Name": "a-rift", "Mountpoint": "/volumes/v"}`),
			"/containers/clients/archive": func(_ http.ResponseWriter, r *http.Request) {
				entries := tar.NewReader(r.Body)
				for entry, err := entries.Next(); err == nil; entry, err = entries.Next() {
					if entry.Name == "mounts/0" {
						owners <- entry.Uid
					}
				}
			},
		})}}
		n := &node{mounts: []mount.Mount{bind(file, "/file")}}
		if err := s.copyMounts(t.Context(), "clients", []*node{n}); err != nil || len(owners) == 0 {
			t.Fatalf("%s got %d files: %v", name, len(owners), err)
		}
		m, subpath := n.mounts[0], ""
		if m.Type == mount.TypeVolume {
			subpath = m.VolumeOptions.Subpath
		}
		if got := <-owners; got != c.owner || m.Source != c.source || subpath != c.subpath || !m.ReadOnly {
			t.Errorf("%s got a file of the user %d, mounted as %+v with the subpath %q", name, got, m, subpath)
		}
	}
}

func TestABuiltImageIsFoundWhateverIDTheBuildPrints(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "docker"), "#!/bin/sh\necho \"$@\" >\"$0.args\"\necho sha256:config\n")
	t.Setenv("PATH", dir)
	r := &run{api: mock(t, map[string]http.HandlerFunc{"/images/{name}/json": func(w http.ResponseWriter, r *http.Request) {
		args, _ := os.ReadFile(filepath.Join(dir, "docker.args"))
		if name := r.PathValue("name"); name != "sha256:index" && !slices.Contains(strings.Fields(string(args)), "--tag="+name) {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, `{"Id": "sha256:index"}`)
	}})}
	if image, err := r.build(t.Context(), []string{"--", dir}); err != nil || image.name != "sha256:index" {
		t.Errorf("got %q and %v", image.name, err)
	}
}

func TestRemovalIsTriedTwice(t *testing.T) {
	for failures, wantRemoved := range []bool{true, true, false} {
		var calls atomic.Int64
		api := mock(t, map[string]http.HandlerFunc{
			"/containers/json": answer(`[{"Id": "n1"}]`),
			"/volumes":         answer("{}"),
			"/containers/n1": func(w http.ResponseWriter, _ *http.Request) {
				if calls.Add(1) <= int64(failures) {
					http.Error(w, "container state improper: stopped", http.StatusInternalServerError)
				}
			},
		})
		if _, err := removeRun(t.Context(), api, "run"); (err == nil) != wantRemoved {
			t.Errorf("%d failures gave %v", failures, err)
		}
	}
}

func TestOnlyUnusedImagesAreRemoved(t *testing.T) {
	api := mock(t, map[string]http.HandlerFunc{
		"/images/json": answer(`[{"Id": "a", "RepoTags": ["used:1"]}, {"Id": "b", "RepoTags": ["idle:1"]}, {"Id": "c", "RepoTags": ["<none>:<none>"]}]`),
		"/images/{name}": func(w http.ResponseWriter, r *http.Request) {
			if r.PathValue("name") == "used:1" && r.FormValue("force") == "" {
				w.WriteHeader(http.StatusConflict)
			}
			fmt.Fprint(w, "[]")
		},
	})
	if removed, err := removeImages(t.Context(), api); err != nil || !slices.Equal(removed, []string{"image idle:1", "image c"}) {
		t.Errorf("got %q and %v", removed, err)
	}
}
