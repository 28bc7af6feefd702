package agent

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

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
