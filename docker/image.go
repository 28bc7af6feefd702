package docker

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/mount"
	dockerspec "github.com/moby/docker-image-spec/specs-go/v1"

	"github.com/rift-harness/rift/internal/cluster"
)

// imageRepository holds the images that Rift builds. The tag is a hash of
// their files.
const imageRepository = "rift-node"

// A nodeImage is an image, and what it says of how to run it.
type nodeImage struct {
	name   string
	binary string // where it has the program of this machine that it was made of
	config dockerspec.DockerOCIImageConfig
	mounts []mount.Mount // of this machine's files, without which its program would not run
}

// These let clusters that start together share one build, or one import.
var building, importing sync.Mutex

func (r *run) image(ctx context.Context, n *node, p cluster.Program) (_ nodeImage, err error) {
	building.Lock()
	defer building.Unlock()
	key := fmt.Sprintf("%q", [][]string{{p.Binary, p.Image}, n.Tools, n.Named, n.service.Build})
	self, _ := os.Executable() // The run has failed already if this does.
	switch _, known := r.images[key]; {
	case known:
	case n.service.Build != nil && p.Image == n.service.Config.Image:
		r.images[key], err = r.build(ctx, n.service.Build)
	case p.Image != "":
		r.images[key], err = r.namedImage(ctx, p.Image)
	case p.Binary == self && self != r.self.path:
		r.images[key], err = r.agentImage(ctx)
	default:
		r.images[key], err = r.imageOf(ctx, append([]string{p.Binary}, n.Tools...), n.Named)
	}
	return r.images[key], err
}

// imageOf makes an image of programs of this machine, unless there is one.
func (r *run) imageOf(ctx context.Context, programs, named []string) (nodeImage, error) {
	exe := executable{path: programs[0]}
	for _, path := range programs {
		if exe.libraries = append(exe.libraries, path); interpreter(path) != "" && r.daemon.near {
			continue
		} else if !r.daemon.near && (interpreter(path) != "" || filepath.Base(path) == "java") {
			return nodeImage{}, fmt.Errorf("%s needs this machine's files, which the Docker daemon does not share: give the system an `image` or a Compose file", path)
		}
		own, err := inspect(path)
		if err != nil {
			return nodeImage{}, err
		}
		exe.loader, exe.libraries = cmp.Or(exe.loader, own.loader), append(exe.libraries, own.libraries...)
	}
	made := nodeImage{binary: inImage(exe.path)}
	if r.daemon.near {
		made.mounts = machineMounts(programs, named)
	}
	// What a mount would hide is left out, which spares hashing a server's libraries.
	exe.hidden = func(file string) bool {
		return slices.ContainsFunc(made.mounts, func(m mount.Mount) bool { return within(file, m.Target) })
	}
	var err error
	made.name, err = r.importImage(ctx, exe.path, exe.archive)
	return made, err
}

// importImage returns the name of the image of a program with those files, which it
// makes unless the daemon has it.
func (r *run) importImage(ctx context.Context, program string, archive func(io.Writer) error) (string, error) {
	importing.Lock()
	defer importing.Unlock()
	hash := sha256.New()
	if err := archive(hash); err != nil {
		return "", err
	}
	name := fmt.Sprintf("%s:%x", imageRepository, hash.Sum(nil)[:8])
	if _, err := r.api.ImageInspect(ctx, name); !errdefs.IsNotFound(err) {
		return name, err
	}
	source, sink := io.Pipe()
	defer source.Close()
	go func() { sink.CloseWithError(archive(sink)) }()
	err := awaitProgress(r.api.ImageImport(ctx, image.ImportSource{Source: source, SourceName: "-"}, name,
		image.ImportOptions{Changes: []string{"LABEL " + imageLabel + "=" + url.QueryEscape(program)}}))
	if err != nil {
		return name, fmt.Errorf("build an image of %s: %w", program, err)
	}
	return name, nil
}

// awaitProgress reads the daemon's progress messages to their end, which is where it
// reports a failure.
func awaitProgress(progress io.ReadCloser, err error) error {
	if err != nil {
		return err
	}
	defer progress.Close()
	for messages := json.NewDecoder(progress); messages.More(); {
		var m struct{ ErrorDetail struct{ Message string } }
		if err := messages.Decode(&m); err != nil {
			return err
		}
		if m.ErrorDetail.Message != "" {
			return errors.New(m.ErrorDetail.Message)
		}
	}
	return nil
}

// An executable is a program of this machine and the files it needs to start.
type executable struct {
	path      string
	loader    string                 // empty for a static program
	libraries []string               // the loader included
	hidden    func(file string) bool // if set, the files that an archive leaves out
}

var libraryLine = regexp.MustCompile(`(?m)(?:^\s*|=> )(/.*) \(0x[0-9a-f]+\)$`)

// inspect asks a program's own loader for its libraries, as ldd does.
func inspect(path string) (executable, error) {
	exe := executable{path: path}
	file, err := elf.Open(path)
	if err != nil {
		return exe, fmt.Errorf("build an image of %s, which must be a program compiled for Linux or a script that starts with #!: %w", path, err)
	}
	defer file.Close()
	i := slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	if i < 0 {
		return exe, nil
	}
	name, err := io.ReadAll(file.Progs[i].Open())
	if err != nil {
		return exe, err
	}
	exe.loader = strings.TrimRight(string(name), "\x00")
	resolved, err := filepath.EvalSymlinks(path) // Libraries may be named from where the file really is.
	if err != nil {
		return exe, err
	}
	list := exec.Command(exe.loader, "--list", resolved)
	list.Env = []string{} // a node gets none of the user's, LD_LIBRARY_PATH included
	listing, err := list.CombinedOutput()
	if err != nil {
		return exe, fmt.Errorf("list the libraries of %s: %w: %s", path, err, listing)
	}
	exe.libraries = []string{exe.loader}
	for _, match := range libraryLine.FindAllStringSubmatch(string(listing), -1) {
		if library := filepath.Clean(match[1]); filepath.Base(library) != filepath.Base(exe.loader) {
			exe.libraries = append(exe.libraries, library)
		}
	}
	return exe, nil
}

// archive writes the image's file system. It depends only on the files' paths
// and contents.
func (exe executable) archive(w io.Writer) error {
	files := append([]string{exe.path}, exe.libraries...)
	const loaderCache = "/etc/ld.so.cache" // how glibc finds libraries outside its own directories
	if _, err := os.Stat(loaderCache); err == nil && exe.loader != "" {
		files = append(files, loaderCache)
	}
	t := tar.NewWriter(w)
	if err := t.WriteHeader(&tar.Header{Name: "tmp/", Mode: 0o1777, Typeflag: tar.TypeDir}); err != nil {
		return err
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(files))) {
		if exe.hidden != nil && exe.hidden(name) {
			continue
		} else if err := addFile(t, name, inImage(name)); err != nil {
			return err
		}
	}
	return t.Close()
}

// inImage returns the path that a file of this machine has in an image.
func inImage(file string) string { return filepath.ToSlash(file[len(filepath.VolumeName(file)):]) }

func addFile(t *tar.Writer, source, name string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	// A JVM finds its libraries from where its file really is, which a mount shows.
	if resolved, _ := filepath.EvalSymlinks(source); filepath.Base(resolved) == "java" && resolved != source {
		return t.WriteHeader(&tar.Header{Name: name[1:], Typeflag: tar.TypeSymlink, Linkname: resolved})
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := t.WriteHeader(&tar.Header{Name: name[1:], Mode: 0o755, Size: info.Size()}); err != nil {
		return err
	}
	_, err = io.Copy(t, file)
	return err
}
