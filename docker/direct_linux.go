package docker

import (
	"context"
	"fmt"
	"net"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/client"
	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis/agent"
)

// isNear asks the daemon for a container of an image that cannot exist, with two of
// this process's files mounted. Docker checks the mounts first, so if it gets as far as
// the image it sees those files. Podman looks for the image first, so the answer counts
// only if it was another while one of the files was missing.
func isNear(ctx context.Context, api *client.Client, kernel string) bool {
	var own unix.Utsname
	if unix.Uname(&own) != nil || unix.ByteSliceToString(own.Release[:]) != kernel || !strings.HasPrefix(api.DaemonHost(), "unix://") {
		return false
	}
	self, _ := os.Executable() // Without it, the daemon refuses the mount.
	dir, err := os.MkdirTemp("", "rift-probe-")
	if err != nil {
		return true // The run fails with a better message for the same reason.
	}
	defer os.RemoveAll(dir)
	// A rootless daemon of another user can see the directory, but not into it.
	file, _ := filepath.Abs(filepath.Join(dir, "file"))
	reachesImage := func() bool {
		_, err := api.ContainerCreate(ctx, &container.Config{Image: "sha256:" + strings.Repeat("0", 64)},
			&container.HostConfig{Mounts: []mount.Mount{bind(file, "/a"), bind(self, "/b")}}, nil, nil, "")
		return errdefs.IsNotFound(err)
	}
	return !reachesImage() && os.WriteFile(file, nil, 0o600) == nil && reachesImage()
}

// nearSupports is Supports for a daemon on this kernel. The daemon opens devices, so
// this user need not be able to.
func nearSupports(spec cluster.Spec) error {
	return agent.Supports(spec, unix.F_OK, "load the kernel's fuse module")
}

// direct is the [carrier] to a daemon that is near. Containers mount this binary, and
// call a Unix socket of this process's.
type direct struct{ *run }

func newDirect(r *run) carrier { return direct{r} }

func (direct) Close() error { return nil }

func (d direct) open(ctx context.Context, clients *node, _ []*node) (func() (*agent.Peer, error), error) {
	for _, path := range d.spec.Guest.ReadOnly {
		clients.mounts = append(clients.mounts, bind(path, path))
	}
	for _, path := range d.spec.Guest.Writable {
		clients.mounts = append(clients.mounts, mount.Mount{Type: mount.TypeBind, Source: path, Target: path})
	}
	return func() (*agent.Peer, error) { return d.start(ctx, clients, 0) }, nil
}

func (d direct) listen(_ context.Context, name string) ([]mount.Mount, func(context.Context) (*agent.Peer, error), error) {
	socket, err := filepath.Abs(filepath.Join(socketDir(d.name), name))
	if err != nil {
		return nil, nil, err
	}
	listener, err := listen(socket)
	if err != nil {
		return nil, nil, err
	}
	mounts := []mount.Mount{bind(d.self.path, selfPath), bind(socket, path.Join(socketsDir, name))}
	for _, library := range d.self.libraries {
		mounts = append(mounts, bind(library, path.Join(libraryDir, path.Base(library))))
	}
	return mounts, func(ctx context.Context) (*agent.Peer, error) {
		defer listener.Close()
		defer context.AfterFunc(ctx, func() { listener.Close() })()
		conn, err := listener.AcceptUnix()
		if err != nil {
			return nil, err
		}
		return agent.Greet(ctx, conn)
	}, nil
}

// listen binds through the directory's descriptor, because a socket's address
// holds only 107 bytes and $TMPDIR may be longer.
func listen(socket string) (*net.UnixListener, error) {
	dir, err := os.Open(filepath.Dir(socket))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(socket))})
	if err == nil {
		listener.SetUnlinkOnClose(false)
	}
	return listener, err
}
