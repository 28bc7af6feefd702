package docker

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// This file finds the binary that runs in the containers. That is this one, unless
// the daemon has another OS or processor.

const module = "github.com/rift-harness/rift"

// agents has a function that finds it for each processor, once.
var agents sync.Map

func agentFor(arch string) (executable, error) {
	find, _ := agents.LoadOrStore(arch, sync.OnceValues(func() (executable, error) {
		self, err := os.Executable()
		if err == nil && (runtime.GOOS != "linux" || runtime.GOARCH != arch) {
			self, err = foreignAgent(self, arch)
		}
		if err != nil {
			return executable{}, err
		}
		return inspect(self)
	}))
	return find.(func() (executable, error))()
}

// foreignAgent returns the agent that came in the archive with this program, or else
// builds it from the source that this program was built from.
func foreignAgent(self, arch string) (string, error) {
	name := "rift-agent-linux-" + arch
	self, _ = filepath.EvalSymlinks(self) // A link on the PATH often leads to the archive.
	if _, err := os.Stat(filepath.Join(filepath.Dir(self), name)); err == nil {
		return filepath.Join(filepath.Dir(self), name), nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir, version, err := sourceDir()
	built := filepath.Join(cache, "rift", version, name)
	if err == nil {
		cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", built, "./cmd/rift-agent")
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch, "GOWORK=off")
		if said, failure := cmd.CombinedOutput(); failure != nil {
			err = fmt.Errorf("%w: %s", failure, said)
		}
	}
	if err != nil {
		return "", fmt.Errorf("the containers need %s, which a release's archive has beside rift, and Go could not build it: %w", name, err)
	}
	return built, nil
}

// sourceDir returns the root of Rift's module as this program was built from it.
func sourceDir() (dir, version string, err error) {
	version = "devel"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && strings.HasPrefix(m.Version, "v") {
				version = m.Version
			}
		}
	}
	// The path is not there if the build left paths out, or was made on another machine.
	_, file, _, _ := runtime.Caller(0)
	if _, err := os.Stat(file); err == nil {
		return filepath.Dir(filepath.Dir(file)), version, nil
	}
	text, err := exec.Command("go", "mod", "download", "-json", module+"@"+version).Output()
	return gjson.GetBytes(text, "Dir").String(), version, err
}

// agentImage has the agent and its libraries where containers look for them.
func (r *run) agentImage(ctx context.Context) (nodeImage, error) {
	name, err := r.importImage(ctx, r.self.path, func(w io.Writer) error {
		t := tar.NewWriter(w)
		for _, dir := range []tar.Header{{Name: riftDir[1:], Mode: 0o755}, {Name: socketsDir[1:], Mode: 0o700}, {Name: "tmp", Mode: 0o1777}} {
			dir.Typeflag = tar.TypeDir
			if err := t.WriteHeader(&dir); err != nil {
				return err
			}
		}
		for _, library := range r.self.libraries {
			if err := addFile(t, library, path.Join(libraryDir, path.Base(library))); err != nil {
				return err
			}
		}
		return errors.Join(addFile(t, r.self.path, selfPath), t.Close())
	})
	return nodeImage{name: name, binary: selfPath}, err
}
