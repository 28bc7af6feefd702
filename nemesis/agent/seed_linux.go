package agent

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// seed gives a node's empty data directories what Docker would put in new
// volumes. Docker cannot do that itself: a tmpfs forgets it before the container
// starts, a served disk hides it, and a wipe needs it again.
func (c *remote) seed(name string) error {
	node := c.Nodes[name]
	if node.Seed == nil || node.seeded.Swap(true) {
		return nil
	}
	archives, err := node.Seed()
	for dir, archive := range archives {
		if err == nil {
			_, err = c.unstalled(name, message{Op: opSeed, Path: dir, Archive: archive})
		}
	}
	if err == nil && c.Spec.Disks {
		_, err = c.Agent.ask(message{Op: opFlush, Name: name})
	}
	if err != nil {
		return fmt.Errorf("fill the volumes of %s: %w", name, err)
	}
	return nil
}

// unpack fills a directory from a tar archive of one, with owners and modes, and
// tells of each file.
func unpack(dir string, archive []byte, gave func(path string)) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	inside := func(name string) string {
		_, rest, _ := strings.Cut(name, "/")
		return path.Clean(rest)
	}
	for entries := tar.NewReader(bytes.NewReader(archive)); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		name := inside(entry.Name)
		switch entry.Typeflag {
		case tar.TypeDir:
			err = root.MkdirAll(name, 0o700)
		case tar.TypeSymlink:
			err = root.Symlink(entry.Linkname, name)
		case tar.TypeLink:
			err = root.Link(inside(entry.Linkname), name)
		case tar.TypeReg:
			data, _ := io.ReadAll(entries) // A short archive fails at the next entry.
			err = root.WriteFile(name, data, 0o600)
		default:
			continue // Devices and pipes hold no data.
		}
		if err = errors.Join(err, root.Lchown(name, entry.Uid, entry.Gid)); err == nil && entry.Typeflag != tar.TypeSymlink {
			err = root.Chmod(name, entry.FileInfo().Mode()&^fs.ModeType)
		}
		if err != nil {
			return err
		}
		gave(filepath.Join(dir, name))
	}
}
