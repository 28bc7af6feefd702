package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/versions"
)

// This file gives the nodes copies of the files that they mount, if the daemon cannot see them.

// maxCopied bounds what the nodes mount of this machine.
const maxCopied = 256 << 20

// maxMapped is the highest user or group that a rootless daemon is sure to have. It
// refuses an archive with an owner that it lacks, so such files become root's.
const maxMapped = 65535

// copyMounts copies what the nodes mount into the volume, and points their mounts at
// the copies.
func (s *streamed) copyMounts(ctx context.Context, into string, nodes []*node) error {
	volume, err := s.api.VolumeInspect(ctx, s.volume().Source)
	if err != nil {
		return err
	}
	info, err := s.api.Info(ctx)
	if err != nil {
		return err
	}
	var sources []string
	for _, n := range nodes {
		for _, mounts := range [][]mount.Mount{n.mounts, n.copied} {
			for i, m := range mounts {
				if m.Type != mount.TypeBind {
					continue
				} else if !slices.Contains(sources, m.Source) {
					sources = append(sources, m.Source)
				}
				copied := "mounts/" + strconv.Itoa(slices.Index(sources, m.Source))
				mounts[i].Source = path.Join(volume.Mountpoint, copied)
				// Docker Desktop takes the source of a bind for a path of the user's machine.
				if s.daemon.desktop && versions.GreaterThanOrEqualTo(s.api.ClientVersion(), "1.45") {
					mounts[i].Type, mounts[i].Source = mount.TypeVolume, volume.Name
					mounts[i].VolumeOptions = &mount.VolumeOptions{Subpath: copied, NoCopy: true}
				}
			}
		}
	}
	var archive bytes.Buffer
	t := tar.NewWriter(&archive)
	err = t.WriteHeader(&tar.Header{Name: "mounts/", Typeflag: tar.TypeDir, Mode: 0o700})
	for i, source := range sources {
		if err == nil {
			err = addTree(t, source, "mounts/"+strconv.Itoa(i), slices.Contains(info.SecurityOptions, "name=rootless"), func() int { return maxCopied - archive.Len() })
		}
	}
	if err = errors.Join(err, t.Close()); err != nil {
		return err
	}
	return s.api.CopyToContainer(ctx, into, riftDir, &archive, container.CopyToContainerOptions{})
}

// addTree adds a file or a directory under another name, with its owners and modes.
func addTree(t *tar.Writer, source, name string, rootless bool, room func() int) error {
	root, err := filepath.EvalSymlinks(source)
	if err != nil {
		return err
	}
	return filepath.Walk(root, func(file string, info fs.FileInfo, err error) error {
		if err != nil || info.Mode()&(fs.ModeSocket|fs.ModeDevice|fs.ModeNamedPipe) != 0 {
			return err
		} else if info.Size() > int64(room()) {
			return fmt.Errorf("the Docker daemon does not share this machine's files, and with %s the nodes mount over %d MiB of them: put them in an image", source, maxCopied>>20)
		}
		link, _ := os.Readlink(file) // Most files are no links.
		header, err := tar.FileInfoHeader(info, filepath.ToSlash(link))
		if err != nil {
			return err
		}
		if rootless && max(header.Uid, header.Gid) > maxMapped {
			header.Uid, header.Gid = 0, 0
		}
		// Docker Desktop lets every user of a container read what is mounted.
		if header.Name = name + filepath.ToSlash(file[len(root):]); runtime.GOOS != "linux" {
			header.Mode |= 0o555
		}
		if err := t.WriteHeader(header); err != nil || !info.Mode().IsRegular() {
			return err
		}
		data, err := os.ReadFile(file)
		if err == nil {
			_, err = t.Write(data)
		}
		return err
	})
}
