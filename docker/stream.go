package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis/agent"
)

// streamed is the [carrier] to any daemon, through the Engine API alone. A volume of
// the run has Rift's binary, the keepers' sockets, and a copy of what the nodes mount.
// All else crosses the standard input and output of the clients' container, whose
// relay ends when they do, and takes the nodes with it.
type streamed struct {
	*run
	relay *agent.Relay
}

func (s *streamed) volume() mount.Mount {
	return mount.Mount{Type: mount.TypeVolume, Source: s.name + "-rift", Target: riftDir, VolumeOptions: &mount.VolumeOptions{Labels: s.labels}}
}

func (s *streamed) Close() error {
	if s.relay == nil {
		return nil
	}
	_ = s.relay.Close() // The connection may be lost already.
	return nil
}

func (s *streamed) open(ctx context.Context, _ *node, nodes []*node) (func() (*agent.Peer, error), error) {
	if len(s.spec.Guest.Writable) > 0 {
		return nil, errors.New("the command workload runs a program of this machine, so it needs the sandbox or a Docker daemon that shares this machine's files")
	}
	image, err := s.agentImage(ctx)
	if err != nil {
		return nil, err
	}
	// The daemon fills the volume from the image, so the binary crosses the network only once.
	name := s.containerName(trace.Clients, 0)
	config, hostConfig := s.configure(&node{name: trace.Clients, images: []nodeImage{image}}, 0, "", []mount.Mount{s.volume()})
	config.AttachStdin, config.OpenStdin, config.StdinOnce, hostConfig.LogConfig.Type = true, true, true, "none"
	if _, err := s.api.ContainerCreate(ctx, &config, &hostConfig, nil, nil, name); err != nil {
		return nil, fmt.Errorf("create container %s: %w", name, err)
	} else if err := s.copyMounts(ctx, name, nodes); err != nil {
		return nil, err
	}
	attached, err := s.api.ContainerAttach(context.WithoutCancel(ctx), name, container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return nil, fmt.Errorf("attach to container %s: %w", name, err)
	}
	output, sink := io.Pipe()
	said := make(chan []byte, 1)
	go func() {
		var complaints bytes.Buffer
		_, err := stdcopy.StdCopy(sink, &complaints, attached.Reader)
		said <- bytes.TrimSpace(complaints.Bytes())
		sink.CloseWithError(err)
	}()
	if s.relay, err = agent.NewRelay(attachment{output, attached.Conn}); err != nil {
		return nil, err
	} else if err := s.api.ContainerStart(ctx, name, container.StartOptions{}); err != nil {
		return nil, fmt.Errorf("start container %s: %w", name, err)
	}
	peer, err := s.relay.Agent(ctx)
	if err != nil && len(said) > 0 {
		err = fmt.Errorf("container %s did not come up; it said: %s", name, <-said)
	}
	return func() (*agent.Peer, error) { return peer, nil }, err
}

// An attachment is a container's standard output and input.
type attachment struct {
	*io.PipeReader
	input io.WriteCloser
}

func (a attachment) Write(p []byte) (int, error) { return a.input.Write(p) }
func (a attachment) Close() error                { return errors.Join(a.input.Close(), a.PipeReader.Close()) }

func (s *streamed) listen(ctx context.Context, name string) ([]mount.Mount, func(context.Context) (*agent.Peer, error), error) {
	volume := s.volume()
	volume.ReadOnly, volume.VolumeOptions.NoCopy = true, true
	accept, err := s.relay.Listen(ctx, path.Join(socketsDir, name))
	return []mount.Mount{volume}, accept, err
}

// maxCopied bounds what the nodes mount of this machine.
const maxCopied = 256 << 20

// copyMounts copies what the nodes mount into the volume, and points their mounts at
// the copies, where the daemon keeps that volume on its own machine.
func (s *streamed) copyMounts(ctx context.Context, into string, nodes []*node) error {
	volume, err := s.api.VolumeInspect(ctx, s.volume().Source)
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
				mounts[i].Source = path.Join(volume.Mountpoint, "mounts", strconv.Itoa(slices.Index(sources, m.Source)))
			}
		}
	}
	var archive bytes.Buffer
	t := tar.NewWriter(&archive)
	err = t.WriteHeader(&tar.Header{Name: "mounts/", Typeflag: tar.TypeDir, Mode: 0o700})
	for i, source := range sources {
		if err == nil {
			err = addTree(t, source, "mounts/"+strconv.Itoa(i), func() int { return maxCopied - archive.Len() })
		}
	}
	if err = errors.Join(err, t.Close()); err != nil {
		return err
	}
	return s.api.CopyToContainer(ctx, into, riftDir, &archive, container.CopyToContainerOptions{})
}

// addTree adds a file or a directory under another name, with its owners and modes.
func addTree(t *tar.Writer, source, name string, room func() int) error {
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
